"""VLFeat 0.9.21 through ctypes. Its setters are inline, so we write the structs' fields."""

import ctypes.util
import sys
from ctypes import (
    CDLL,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_size_t,
    c_ssize_t,
    c_void_p,
)
from pathlib import Path

import numpy as np

FLOAT = 1
DISTANCE_L2 = 1
LLOYD, ELKAN = 0, 1
FISHER_IMPROVED = 3
VLAD_SQUARE_ROOT = 2
PAD_BY_ZERO, TRANSPOSE = 0, 4


def fields(kind, names):
    return [(name, kind) for name in names.split()]


class DenseSift(Structure):
    """The leading fields of VlDsiftFilter."""

    _fields_ = [
        *fields(c_int, "width height step_x step_y left top right bottom"),
        *fields(c_int, "orientations cells_x cells_y cell_width cell_height flat_window"),
        ("window_size", c_double),
        *fields(c_int, "count length"),
        ("frames", POINTER(c_double)),
        ("descriptors", POINTER(c_float)),
    ]


class KMeans(Structure):
    """The leading fields of VlKMeans."""

    _fields_ = [
        ("data_type", c_int),
        *fields(c_size_t, "dimension count trees most_comparisons"),
        *fields(c_int, "initialisation algorithm distance"),
        ("rounds", c_size_t),
        ("tolerance", c_double),
        ("repetitions", c_size_t),
        ("verbosity", c_int),
        ("centres", POINTER(c_float)),
    ]


FLOATS = np.ctypeslib.ndpointer(np.float32, flags="C_CONTIGUOUS")
DOUBLES = np.ctypeslib.ndpointer(np.float64, flags="C_CONTIGUOUS")
LABELS = np.ctypeslib.ndpointer(np.uint32, flags="C_CONTIGUOUS")
SIZE = c_size_t

#: Each function's result, then its parameters.
SIGNATURES = {
    "vl_get_version_string": [c_char_p],
    "vl_set_num_threads": [None, SIZE],
    "vl_dsift_new_basic": [POINTER(DenseSift), c_int, c_int, c_int, c_int],
    "_vl_dsift_update_buffers": [None, c_void_p],
    "vl_dsift_process": [None, c_void_p, FLOATS],
    "vl_dsift_delete": [None, c_void_p],
    "vl_imgradient_polar_f": [None, FLOATS, FLOATS, SIZE, SIZE, FLOATS, SIZE, SIZE, SIZE],
    "vl_imconvcol_vf": [
        *(None, FLOATS, SIZE, FLOATS, SIZE, SIZE, SIZE),
        *(FLOATS, c_ssize_t, c_ssize_t, c_int, c_int),
    ],
    "vl_kmeans_new": [POINTER(KMeans), c_int, c_int],
    "vl_kmeans_set_centers": [None, c_void_p, FLOATS, SIZE, SIZE],
    "vl_kmeans_quantize": [None, c_void_p, LABELS, c_void_p, FLOATS, SIZE],
    "vl_kmeans_refine_centers": [c_double, c_void_p, FLOATS, SIZE],
    "vl_get_gmm_data_posteriors_f": [
        *(c_double, FLOATS, SIZE, SIZE),
        *(FLOATS, FLOATS, SIZE, FLOATS, FLOATS),
    ],
    "vl_gmm_new": [c_void_p, c_int, SIZE, SIZE],
    "vl_gmm_set_means": [None, c_void_p, FLOATS],
    "vl_gmm_set_covariances": [None, c_void_p, FLOATS],
    "vl_gmm_set_priors": [None, c_void_p, FLOATS],
    "vl_gmm_set_covariance_lower_bound": [None, c_void_p, c_double],
    "vl_gmm_set_max_num_iterations": [None, c_void_p, SIZE],
    "vl_gmm_em": [c_double, c_void_p, FLOATS, SIZE],
    "vl_gmm_get_means": [POINTER(c_float), c_void_p],
    "vl_gmm_get_covariances": [POINTER(c_float), c_void_p],
    "vl_gmm_get_priors": [POINTER(c_float), c_void_p],
    "vl_gmm_delete": [None, c_void_p],
    "vl_fisher_encode": [SIZE, FLOATS, c_int, FLOATS, SIZE, SIZE, *[FLOATS] * 3, SIZE, c_int],
    "vl_vlad_encode": [None, FLOATS, c_int, FLOATS, SIZE, SIZE, FLOATS, SIZE, FLOATS, c_int],
    "vl_get_rand": [c_void_p],
    "vl_rand_seed": [None, c_void_p, c_int],
    "vl_svm_new": [c_void_p, c_int, DOUBLES, SIZE, SIZE, DOUBLES, c_double],
    "vl_svm_set_loss": [None, c_void_p, c_int],
    "vl_svm_set_epsilon": [None, c_void_p, c_double],
    "vl_svm_set_max_num_iterations": [None, c_void_p, SIZE],
    "vl_svm_train": [None, c_void_p],
    "vl_svm_get_model": [POINTER(c_double), c_void_p],
    "vl_svm_get_bias": [c_double, c_void_p],
    "vl_svm_delete": [None, c_void_p],
}


def load():
    path = next(Path(sys.prefix, "lib").glob("libvl.*"), None) or ctypes.util.find_library("vl")
    if path is None:
        raise ImportError("VLFeat's library, libvl, was not found")
    loaded = CDLL(str(path))
    for name, (result, *parameters) in SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype = result
        function.argtypes = parameters
    loaded.vl_set_num_threads(1)
    return loaded


library = load()
__version__ = library.vl_get_version_string().decode()

#: An array over VLFeat's own memory, from a pointer and a shape.
view = np.ctypeslib.as_array
