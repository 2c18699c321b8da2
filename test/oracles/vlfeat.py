"""VLFeat, through ctypes."""

import ctypes
import sys
from pathlib import Path

import numpy as np

library = ctypes.CDLL(str(next(Path(sys.prefix, "lib").glob("libvl.*"))))


class DsiftFilter(ctypes.Structure):
    """The start of VlDsiftFilter. Its accessors are inline, so the library has none."""

    _fields_ = [
        ("geometry", ctypes.c_int * 13),
        ("use_flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("count", ctypes.c_int),
        ("length", ctypes.c_int),
        ("frames", ctypes.POINTER(ctypes.c_double)),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    ]


def dense_sift(image, cell_size, centres):
    """The flat-window descriptor at each (x, y) of `centres`, where pixel i spans i to i + 1.

    The order is [cell row][cell column][orientation], with y down. VLFeat centres its cells on
    pixels, so with an even cell size a centre falls between four of its patches: they are averaged.
    """
    height, width = image.shape
    pixels = np.ascontiguousarray(image, dtype=np.float32)
    library.vl_dsift_new_basic.restype = ctypes.POINTER(DsiftFilter)
    handle = library.vl_dsift_new_basic(width, height, 1, cell_size)
    sift = handle.contents
    sift.use_flat_window = 1
    library.vl_dsift_process(handle, pixels.ctypes.data_as(ctypes.c_void_p))

    places = np.ctypeslib.as_array(sift.frames, (sift.count, 4))[:, :2] + 0.5
    descriptors = np.ctypeslib.as_array(sift.descriptors, (sift.count, sift.length))
    found = [descriptors[np.abs(places - centre).max(1) <= 0.5].mean(0) for centre in centres]
    library.vl_dsift_delete(handle)
    return found


FLOAT = 1
FISHER_IMPROVED = 3
VLAD_SQUARE_ROOT = 2


def floats(array):
    """The pointer keeps its array alive."""
    return np.ascontiguousarray(array, dtype=np.float32).ctypes.data_as(ctypes.c_void_p)


def fisher(features, means, variances, weights):
    """The improved Fisher vector, from posteriors that VLFeat works out by itself."""
    words, length = map(ctypes.c_uint64, means.shape)
    out = np.zeros(2 * means.size, np.float32)
    library.vl_fisher_encode(
        floats(out), FLOAT, floats(means), length, words, floats(variances), floats(weights),
        floats(features), ctypes.c_uint64(len(features)), FISHER_IMPROVED,
    )
    return out


def vlad(features, means):
    """With signed square roots. Each feature goes to its nearest mean."""
    words, length = map(ctypes.c_uint64, means.shape)
    nearest = ((features[:, None] - means) ** 2).sum(2).argmin(1)
    out = np.zeros(means.size, np.float32)
    library.vl_vlad_encode(
        floats(out), FLOAT, floats(means), length, words, floats(features),
        ctypes.c_uint64(len(features)), floats(np.eye(len(means))[nearest]), VLAD_SQUARE_ROOT,
    )
    return out
