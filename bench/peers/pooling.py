"""Pooling as a product with a cached sparse matrix, for each form that codes can take."""

import numpy as np
from geometry import lay_out, trapezoids
from registry import Work, peer
from scipy import sparse


def pool_labels(averaging, labels, words):
    """Relabels the matrix's columns by their words; making it dense then sums the repeats."""
    entries = (averaging.data, labels.take(averaging.indices), averaging.indptr)
    return sparse.csr_array(entries, shape=(averaging.shape[0], words)).toarray()


def root(values):
    return np.sqrt(values, out=values)


def problem_of(given):
    values = given.codes.values
    entries = values.offsets[-1]
    arrays = (values.data[:entries], values.indices[:entries], values.offsets)
    layers = lay_out(given.size.width, given.size.height, given.geometry)
    averaging = trapezoids(layers, given.extent)[1]
    return averaging, sparse.csr_array(arrays, shape=(values.rows, values.cols))


@peer("pool", "SciPy sparse")
def sparse_codes(given):
    averaging, codes = problem_of(given)

    def run():
        pooled = averaging @ codes
        root(pooled.data)
        return pooled

    return Work(run, convert=lambda pooled: pooled.toarray())


@peer("pool", "SciPy dense")
def dense_codes(given):
    averaging, codes = problem_of(given)
    nodes, words = codes.shape
    if codes.nnz == nodes:
        return lambda: root(pool_labels(averaging, codes.indices, words))
    dense = codes.toarray()
    return lambda: root(averaging @ dense)
