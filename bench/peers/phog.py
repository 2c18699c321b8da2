"""PHOG over our pyramid and our grid, from a library's cell histograms."""

from types import SimpleNamespace

import cv2
import numpy as np
from geometry import CELLS, lay_out
from registry import Work, peer

ORIENTATIONS = 8


def histogram_of_cells(side, cell, step):
    """OpenCV's HOG with one block to a window, flat, and with no gamma and no clipping."""
    window, cells = (side, side), (cell, cell)
    return cv2.HOGDescriptor(
        window, window, (step, step), cells, ORIENTATIONS, 1, 1e6, 0, 1e6, False, 1, True
    )


def with_larger_cells(cells):
    """The whole patch and the 2 x 2 cells before the 4 x 4, which OpenCV stores by column."""
    quarters = cells.reshape(-1, CELLS, CELLS, ORIENTATIONS).swapaxes(1, 2)
    halves = quarters.reshape(-1, 2, 2, 2, 2, ORIENTATIONS).sum(axis=(2, 4))
    levels = [halves.sum(axis=(1, 2)), halves, quarters]
    return np.hstack([level.reshape(len(quarters), -1) for level in levels])


def centre_bins(descriptors):
    """OpenCV's bins lie halfway between ours."""
    cells = descriptors.reshape(-1, ORIENTATIONS)
    return (cells + np.roll(cells, 1, axis=1)) / 2


@peer("describe", "OpenCV")
def opencv_describe(given):
    """Only the finest cells are timed: adding up the larger ones is left out, in its favour."""
    side, stride = given.geometry.patch_size, given.geometry.stride
    height, width = given.images[0].shape
    geometry = SimpleNamespace(**vars(given.geometry), cell_size=side // CELLS)
    layers = lay_out(width, height, geometry)
    hog = histogram_of_cells(side, geometry.cell_size, stride)

    def describe(layer, image):
        pixels = layer.shrink(image)[layer.y.starts[0] :, layer.x.starts[0] :]
        return hog.compute(pixels, (stride, stride))

    def run():
        for image in given.images:
            cells = [describe(layer, image) for layer in layers]
        return cells

    return Work(run, convert=lambda cells: centre_bins(with_larger_cells(np.concatenate(cells))))
