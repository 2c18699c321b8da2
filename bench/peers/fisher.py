"""VLFeat's improved Fisher vector and VLAD: of given rows, and the whole way from files."""

import cv2
import numpy as np
import vlfeat
from coders import HardCoder
from model_file import read_encoder
from pipeline import Pipeline, jobs_for
from registry import namespace, peer
from vlfeat import library


def fisher_vector(mixture, rows):
    count, width = mixture.means.shape
    out = np.empty(2 * count * width, np.float32)
    parameters = (mixture.means, width, count, mixture.variances, mixture.weights)
    flags = vlfeat.FISHER_IMPROVED
    library.vl_fisher_encode(out, vlfeat.FLOAT, *parameters, rows, len(rows), flags)
    return out


@peer("encode", "VLFeat")
def vlfeat_fisher(given):
    return lambda: fisher_vector(given.mixture, given.rows)


@peer("vlad", "BLAS+VLFeat")
def vlfeat_vlad(given):
    coder = HardCoder(namespace({"mixture": namespace({"means": given.centres})}))
    count, width = given.rows.shape
    out = np.empty(given.centres.size, np.float32)

    def run():
        votes = np.zeros((count, given.k), np.float32)
        votes[np.arange(count), coder.code(given.rows)] = 1
        shape = (given.centres, width, given.k, given.rows, count)
        library.vl_vlad_encode(out, vlfeat.FLOAT, *shape, votes, vlfeat.VLAD_SQUARE_ROOT)
        return out

    return run


@peer("files", "OpenCV+VLFeat")
def from_files(given):
    encoder = read_encoder(given.rival)
    (level,) = encoder.streams[0].levels
    pipeline = Pipeline(encoder, lambda coder: None)
    jobs = jobs_for(pipeline, given.images)

    def encode(file, mode, plan):
        rows = pipeline.describe(cv2.imread(file, mode), plan)
        rows /= rows.sum(axis=1, keepdims=True) + 1e-12
        projected = np.sqrt(rows, out=rows) @ level.projection.weights + level.projection.bias
        return fisher_vector(level.coder.mixture, projected)

    return lambda: [encode(*job) for job in jobs]
