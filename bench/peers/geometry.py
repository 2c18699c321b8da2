"""Our pyramid and our trapezoids, for the peers to compute the same thing on."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse

cv2.setNumThreads(1)

CELLS = 4


def nearest(value):
    """Rounds halves up, as JavaScript does."""
    return math.floor(value + 0.5)


@dataclass
class Axis:
    """The patches along one side of a layer."""

    pixels: int
    #: Where each patch starts, in the layer's pixels.
    starts: np.ndarray
    #: The patches' centres, and the step between them, in the image's pixels.
    centres: np.ndarray
    step: float


@dataclass
class Layer:
    index: int
    x: Axis
    y: Axis

    def shrink(self, image):
        size = (self.x.pixels, self.y.pixels)
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA) if self.index else image


def lay_out(width, height, geometry):
    """The layers of an image's pyramid, from the finest."""
    patch, stride = CELLS * geometry.cell_size, geometry.stride

    def axis(side, scale):
        pixels = nearest(side * scale)
        starts = np.arange((pixels - patch) % stride // 2, pixels - patch + 1, stride)
        return Axis(pixels, starts, (starts + patch / 2) * side / pixels, stride * side / pixels)

    scales = [2 ** (-index / geometry.layers_per_octave) for index in range(geometry.layers)]
    return [
        Layer(index, axis(width, scale), axis(height, scale))
        for index, scale in enumerate(scales)
        if nearest(min(width, height) * scale) >= patch
    ]


def windows(target, source, width):
    """Ones where a node of `source` is centred in the window of a node of `target`."""
    offsets = source.centres - target.centres[:, None] + 1e-6 * source.step
    reach = width * target.step / 2
    return sparse.csr_array((-reach <= offsets) & (offsets < reach), dtype=np.float32)


def trapezoids(sources, extent):
    """The layers of the next level, and the sparse matrix that averages their neighbourhoods."""
    width, height, depth = extent
    targets = sources[1:] or sources

    def block(target, source):
        down, across = windows(target.y, source.y, height), windows(target.x, source.x, width)
        ones = sparse.kron(down, across, format="csr")
        is_near = -depth / 2 <= source.index - target.index < depth / 2
        return ones if is_near else sparse.csr_array(ones.shape, dtype=np.float32)

    blocks = [[block(target, source) for source in sources] for target in targets]
    matrix = sparse.block_array(blocks, format="csr", dtype=np.float32)
    counts = np.diff(matrix.indptr)
    matrix.data /= np.repeat(counts, counts)
    return targets, matrix
