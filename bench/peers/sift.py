"""Dense SIFT over our pyramid and our grid. Whatever depends only on the size is made once."""

import weakref

import cv2
import numpy as np
from geometry import CELLS, lay_out
from registry import Work, peer
from vlfeat import library, view

ORIENTATIONS = 8


class LayerFilter:
    """VLFeat's filter for one layer, with the flat window that is its fast mode."""

    def __init__(self, layer, geometry):
        self.layer = layer
        cell = geometry.cell_size
        self.filter = library.vl_dsift_new_basic(
            layer.x.pixels, layer.y.pixels, geometry.stride, cell
        )
        weakref.finalize(self, library.vl_dsift_delete, self.filter)

        # The bounds are the centres of the outer cells. VLFeat centres a cell on a pixel, so with
        # an even size its cells lie half a pixel from ours.
        first, last = cell // 2, cell // 2 + (CELLS - 1) * cell
        fields = self.filter.contents
        fields.left, fields.right = layer.x.starts[0] + first, layer.x.starts[-1] + last
        fields.top, fields.bottom = layer.y.starts[0] + first, layer.y.starts[-1] + last
        fields.flat_window = 1
        library._vl_dsift_update_buffers(self.filter)

    def describe(self, image):
        """Views of the unit descriptors, and of each one's mean gradient."""
        library.vl_dsift_process(self.filter, self.layer.shrink(image))
        fields = self.filter.contents
        descriptors = view(fields.descriptors, (fields.count, fields.length))
        return descriptors, view(fields.frames, (fields.count, 4))[:, 3]


def layers_of(given):
    height, width = given.images[0].shape
    return lay_out(width, height, given.geometry)


@peer("describe", "VLFeat")
def vlfeat_describe(given):
    filters = [LayerFilter(layer, given.geometry) for layer in layers_of(given)]

    def run():
        for image in given.images:
            grey = image.astype(np.float32)
            descriptors = [layer.describe(grey)[0] for layer in filters]
        return descriptors

    return run


@peer("describe", "OpenCV")
def opencv_describe(given):
    # One layer to an octave and no added blur leave it the least scale space to build.
    sift = cv2.SIFT_create(nOctaveLayers=1, sigma=0.5)
    cell = given.geometry.cell_size
    middle = CELLS * cell / 2
    size = cell / 1.5  # A cell is one and a half times a key point's size.

    def points_of(layer):
        across, down = layer.x.starts + middle, layer.y.starts + middle
        return [cv2.KeyPoint(x, y, size, 0) for y in down for x in across]

    grids = [(layer, points_of(layer)) for layer in layers_of(given)]

    def run():
        for image in given.images:
            descriptors = [sift.compute(layer.shrink(image), points)[1] for layer, points in grids]
        return descriptors

    def mirror_angles(descriptors):
        cells = np.concatenate(descriptors).reshape(-1, ORIENTATIONS)
        return cells[:, -np.arange(ORIENTATIONS)]

    return Work(run, convert=mirror_angles)
