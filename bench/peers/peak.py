"""A matrix product that is large enough to run at the processor's peak."""

import numpy as np
from registry import peer


@peer("product", "BLAS sgemm")
def sgemm(given):
    left, right, out = np.random.default_rng(0).random((3, given.side, given.side), np.float32)
    return lambda: np.matmul(left, right, out=out)
