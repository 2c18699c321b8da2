"""Our anomaly score, with our model, from OpenCV, VLFeat, FAISS and BLAS.

VLFeat makes the cells with the two functions that its dense SIFT is built on, since that gives only
normalised descriptors. FAISS finds the words. The model must be of RGB images that need no aligning.
"""

from functools import cache

import cv2
import faiss
import numpy as np
from model_file import read_model
from numpy.lib.stride_tricks import sliding_window_view
from registry import peer
from vlfeat import PAD_BY_ZERO, TRANSPOSE, library

CELL, ORIENTATIONS, BINS, CANDIDATES, RANK = 4, 8, 10, 3, 16
TRIANGLE = np.float32([1, 3, 5, 7, 7, 5, 3, 1]) / 32


def flat_index(centres):
    index = faiss.IndexFlatL2(centres.shape[1])
    index.add(centres)
    return index


def orientation_cells(image):
    height, width = image.shape
    gradient = np.empty((2, height, width), np.float32)
    library.vl_imgradient_polar_f(*gradient, 1, width, image, width, height, width)
    magnitude, angle = gradient.reshape(2, -1)
    angle *= ORIENTATIONS / (2 * np.pi)
    lower = angle.astype(np.int32)
    upper_share = magnitude * (angle - lower)
    votes = np.zeros((ORIENTATIONS, height * width), np.float32)
    pixels = np.arange(height * width)
    votes[lower & 7, pixels] = magnitude - upper_share
    votes[(lower + 1) & 7, pixels] = upper_share

    rows, columns = height // CELL, width // CELL
    turned = np.empty((width, -(-height // CELL)), np.float32)
    cells = np.empty((ORIENTATIONS, turned.shape[1], -(-width // CELL)), np.float32)
    for plane, out in zip(votes, cells):
        for source, target, side in (plane.reshape(height, width), turned, height), (turned, out, width):
            last = 2 - side % CELL // 2
            shape = (source.shape[1], side, source.shape[1])
            taps = (TRIANGLE, last - 7, last, CELL, TRANSPOSE | PAD_BY_ZERO)
            library.vl_imconvcol_vf(target, target.shape[1], source, *shape, *taps)
    return np.ascontiguousarray(cells[:, :rows, :columns].transpose(1, 2, 0))


@cache
def triangles(count, pooled):
    reach = count / pooled
    centres = (np.arange(pooled)[:, None] + 0.5) * reach - 0.5
    weights = np.maximum(reach - np.abs(np.arange(count) - centres), 0)
    return np.float32(weights / weights.sum(axis=1, keepdims=True))


class Scene:
    """The grids of one image, each computed once."""

    def __init__(self, file):
        pixels = cv2.cvtColor(np.float32(cv2.imread(file)), cv2.COLOR_BGR2YCrCb)
        self.size = pixels.shape[1::-1]
        luma = cv2.extractChannel(pixels, 0)
        self.brightness = luma.mean()
        self.logarithm = cv2.log(luma * (10 / self.brightness) + 1)
        self.colours = cv2.resize(pixels, self.cells_at(0), interpolation=cv2.INTER_AREA)
        self.histograms, self.patches = cache(self.histograms), cache(self.patches)

    def cells_at(self, octave):
        return [max(4, min(int(side / (CELL << octave) + 0.5), side // CELL)) for side in self.size]

    def histograms(self, layer, pooling):
        columns, rows = self.cells_at(layer + pooling)
        if pooling > 0:
            cells = self.histograms(layer, pooling - 1)
            down = np.tensordot(triangles(cells.shape[0], rows), cells, 1)
            return triangles(cells.shape[1], columns) @ down
        if layer == 0:
            return orientation_cells(self.logarithm)
        size = (CELL * columns, CELL * rows)
        return orientation_cells(cv2.resize(self.logarithm, size, interpolation=cv2.INTER_AREA))

    def patches(self, stream, layer, pooling, stride):
        if stream == "colour":
            luma, *chroma = cv2.split(
                cv2.resize(self.colours, self.cells_at(layer), interpolation=cv2.INTER_AREA)
            )
            darkness = self.brightness / 4
            red, blue = (4 * (plane - 0.5) / (luma + darkness) for plane in chroma)
            cells = cv2.merge([np.log1p(luma / darkness), blue, red])
        else:
            cells = np.sqrt(self.histograms(layer, pooling) + np.float32(1e-5))
        windows = sliding_window_view(cells, (3, 3), (0, 1))[::stride, ::stride]
        windows = windows.transpose(0, 1, 3, 4, 2)
        patches = windows.reshape(*windows.shape[:2], -1)
        if stream == "shape":
            patches *= np.einsum("ijk,ijk->ij", patches, patches)[..., None] ** -0.4
        return patches


@cache
def bins(count):
    return np.float32(np.int32((np.arange(count) + 0.5) * BINS / count) == np.arange(BINS)[:, None])


def places(count, weight):
    nodes = np.arange(count)
    border = np.exp((nodes + 1 - count) / 2) - np.exp(-nodes / 2)
    return weight * ((nodes + 0.5) / count - 0.5 + border / 4)


class Detector:
    def __init__(self, stored):
        self.stored, self.density = stored, stored.density
        if stored.level < 2:
            self.router = flat_index(self.density.centres)
            self.means = self.density.means
            self.axes = self.density.axes.reshape(*self.means.shape, RANK)

    def count_words(self, patches):
        height, width, length = patches.shape
        vocabulary = self.stored.vocabulary
        votes = vocabulary.weights.T @ patches.reshape(-1, length).T
        votes += vocabulary.bias[:, None]
        votes -= votes.max(axis=0)
        np.exp(votes, out=votes)
        votes /= votes.sum(axis=0)
        counts = bins(height) @ votes.reshape(-1, height, width) @ bins(width).T
        return np.ascontiguousarray(counts.transpose(1, 2, 0))

    def distances(self, features):
        """Each word scores all the rows that have it as a candidate, in one product."""
        height, width, length = features.shape
        rows = features.reshape(-1, length)
        projection, position = self.density.projection, self.stored.position
        keys = (rows @ projection.weights + projection.bias).reshape(height, width, -1)
        keys[..., -2] = places(width, position.x)
        keys[..., -1] = places(height, position.y)[:, None]
        count = min(CANDIDATES, len(self.means))
        words = self.router.assign(keys.reshape(len(rows), -1), count).ravel()

        order = np.argsort(words.astype(np.int16), kind="stable")
        ends = np.searchsorted(words[order], np.arange(len(self.means) + 1)).tolist()
        squares, along = np.empty(len(words), np.float32), np.empty((len(words), RANK), np.float32)
        owners = order // count
        for mean, axes, start, end in zip(self.means, self.axes, ends, ends[1:]):
            if start < end:
                residuals = rows.take(owners[start:end], axis=0)
                residuals -= mean
                np.dot(residuals, axes, out=along[start:end])
                np.vecdot(residuals, residuals, out=squares[start:end])
        distances = np.empty_like(squares)
        distances[order] = self.density.precisions[words[order]] * squares - np.vecdot(along, along)
        best = (distances + self.density.log_determinants[words]).reshape(-1, count).argmin(axis=1)
        return distances[count * np.arange(len(rows)) + best].reshape(height, width) / length

    def map(self, scene, counted, lattice):
        """At level 0 it has a second channel, of logarithms."""
        stored = self.stored
        octave = stored.layer + stored.pooling
        stride = 2 if octave + stored.level == 0 else 1
        source = (stored.stream, stored.layer, stored.pooling, stride)
        patches = scene.patches(*source)
        if stored.level > 0 and source not in counted:
            counted[source] = self.count_words(patches)
        if stored.level == 2:
            shares = counted[source].sum(axis=(0, 1)) / counted[source].sum()
            return np.sqrt(np.mean((shares @ self.density.weights + self.density.bias) ** 2))
        if stored.level == 1:
            near = cv2.boxFilter(counted[source], -1, (3, 3), borderType=cv2.BORDER_CONSTANT)
            shares = np.maximum(near, 0) / near.sum(axis=2, keepdims=True)
            return cv2.resize(self.distances(np.sqrt(shares)), lattice)

        side = 2
        smoothed = cv2.blur(self.distances(patches), (side, side), anchor=(0, 0))
        valid = smoothed[: 1 - side, : 1 - side]
        valid = cv2.merge([valid, np.log1p(10 * valid)])
        x, y = np.divide(scene.cells_at(octave), lattice) / stride
        inset = (3 / stride + side - 1) / 2
        to_source = np.float32([[x, 0, x / 2 - inset], [0, y, y / 2 - inset]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(valid, to_source, lattice, flags=flags, borderMode=cv2.BORDER_REPLICATE)


@peer("files", "OpenCV+VLFeat+FAISS")
def from_files(given):
    model = read_model(given.model)
    if hasattr(model, "alignment"):
        return None
    detectors = [Detector(stored) for stored in model.detectors]
    cells = np.array([CELL << (one.layer + one.pooling) for one in model.detectors if one.level == 0])
    step = 2 * CELL
    halo = np.ones((2 * 64 // step + 1,) * 2, np.uint8)

    def score(file):
        scene, counted = Scene(file), {}
        lattice = [-(-side // step) for side in scene.size]
        levels = [0, 0, 0]
        for detector in detectors:
            stored = detector.stored
            share = 1 / (CELL << (stored.layer + stored.pooling)) / np.sum(1 / cells)
            weight = np.float32([stored.weight, share] if stored.level == 0 else stored.weight)
            levels[stored.level] += weight * detector.map(scene, counted, lattice)
        sums, logarithms = cv2.split(levels[0])
        levels[0] = sums * np.exp(logarithms - cv2.dilate(logarithms, halo))
        return max(np.max(level) + offset for level, offset in zip(levels, model.offsets))

    return lambda: np.float32([score(file) for file in given.images])
