"""Our features, with our codebooks, from OpenCV, VLFeat and BLAS.

Filters and pooling matrices are made once for each image size, before any timing.
"""

import cv2
import numpy as np
from coders import DenseSoftCoder, HardCoder, SparseSoftCoder
from geometry import CELLS, lay_out, nearest, trapezoids
from model_file import read_encoder
from pooling import root
from registry import peer
from sift import LayerFilter

#: libjpeg can skip the colour planes, and most of the work on a photo that will be scaled down.
DECODING_MODES = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    1: cv2.IMREAD_GRAYSCALE,
}


class Plan:
    """All that depends only on the working size."""

    def __init__(self, size, stream):
        self.size = size
        layers = lay_out(*size, stream.descriptor)
        self.filters = [LayerFilter(layer, stream.descriptor) for layer in layers]
        self.averaging = []
        for level in stream.levels[:-1]:
            layers, matrix = trapezoids(layers, level.neighbourhood)
            self.averaging.append(matrix)


class Pipeline:
    def __init__(self, encoder, coder):
        (self.stream,) = encoder.streams
        self.bounds = encoder.preparation.bounds
        self.coders = [coder(level.coder) for level in self.stream.levels]
        self.plans = {}

    def plan_for(self, image):
        height, width = image.shape[:2]
        long, short = self.bounds
        scale = min(1, long / max(width, height), short / min(width, height))
        size = (nearest(width * scale), nearest(height * scale))
        if size not in self.plans:
            self.plans[size] = Plan(size, self.stream)
        return self.plans[size]

    def describe(self, grey, plan):
        if grey.shape[::-1] != plan.size:
            grey = cv2.resize(grey, plan.size, interpolation=cv2.INTER_AREA)
        image = grey.astype(np.float32)
        descriptors, gradients = zip(*(layer.describe(image) for layer in plan.filters))
        rows = np.concatenate(descriptors)

        # Blank patches fade by n / √(n² + ε²), n being the raw length. VLFeat reports only the raw
        # sum, over the area between the outer cells' centres. The unit descriptor's sum gives n.
        cell, epsilon = self.stream.descriptor.cell_size, self.stream.descriptor.epsilon
        scale = ((CELLS - 1) * cell + 1) ** 2 / cell**2 / 255
        unit_sums = rows @ np.ones(rows.shape[1], np.float32)
        lengths = scale * np.concatenate(gradients, dtype=np.float32) / (unit_sums + 1e-12)
        rows *= (lengths / np.sqrt(lengths**2 + epsilon**2))[:, None]
        return rows

    def encode(self, grey, plan):
        rows = self.describe(grey, plan)
        histograms = []
        for level, coder in enumerate(self.coders):
            codes = coder.code(rows)
            histograms.append(coder.total(codes) / len(rows))
            if level < len(plan.averaging):
                rows = root(coder.pool(plan.averaging[level], codes))
        return root(np.concatenate(histograms))


def pipeline_peer(task):
    """Enters a function of a pipeline and the images, once with each coder that fits the model."""

    def register(function):
        def set_up(given, coder):
            encoder = read_encoder(given.model)
            if encoder.streams[0].levels[0].coder.kind != coder.kind:
                return None
            return function(Pipeline(encoder, coder), given.images)

        peer(task, "OpenCV+VLFeat+BLAS", coder=HardCoder)(set_up)
        peer(task, "OpenCV+VLFeat+BLAS, dense", coder=DenseSoftCoder)(set_up)
        peer(task, "OpenCV+VLFeat+BLAS, sparse", coder=SparseSoftCoder)(set_up)

    return register


@pipeline_peer("pixels")
def from_pixels(pipeline, images):
    jobs = [(image, pipeline.plan_for(image)) for image in images]
    return lambda: [
        pipeline.encode(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), plan) for image, plan in jobs
    ]


def jobs_for(pipeline, files):
    """Each file, with how to decode it. The peer is thus spared reading the header first."""

    def job_for(file):
        image = cv2.imread(file, cv2.IMREAD_GRAYSCALE)
        plan = pipeline.plan_for(image)
        excess = image.shape[1] / plan.size[0]
        reduction = max(factor for factor in DECODING_MODES if factor <= excess)
        return file, DECODING_MODES[reduction], plan

    return [job_for(file) for file in files]


@pipeline_peer("files")
def from_files(pipeline, images):
    jobs = jobs_for(pipeline, images)
    return lambda: [pipeline.encode(cv2.imread(file, mode), plan) for file, mode, plan in jobs]
