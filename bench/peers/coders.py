"""The coding stage in NumPy: one float32 BLAS product for all of an image's nodes.

Each coder has `code(rows)`, `total(codes)` for the output, and `pool(averaging, codes)`.
"""

import numpy as np
from pooling import pool_labels
from scipy import sparse


class HardCoder:
    kind = "vq"

    def __init__(self, coder):
        means = coder.mixture.means
        self.words = len(means)
        self.weights = np.ascontiguousarray(means.T)
        self.bias = -0.5 * np.square(means).sum(axis=1)

    def code(self, rows):
        scores = rows @ self.weights
        scores += self.bias
        return scores.argmax(axis=1).astype(np.int32)

    def total(self, labels):
        return np.bincount(labels, minlength=self.words)

    def pool(self, averaging, labels):
        return pool_labels(averaging, labels, self.words)


class SoftCoder:
    """Scores are [x, x², 1] times one matrix, into which the temperature is folded."""

    kind = "gmm"

    def __init__(self, coder):
        means = coder.mixture.means.astype(np.float64)
        variances = coder.mixture.variances.astype(np.float64)
        spreads = (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
        constants = np.log(coder.mixture.weights) - spreads / 2
        weights = np.vstack([(means / variances).T, -0.5 / variances.T, constants])
        self.weights = (weights / coder.temperature).astype(np.float32)
        self.floor = np.float32(np.log(coder.cutoff))

    def scores(self, rows):
        """Each row's scores, and its best one as a column."""
        count, width = rows.shape
        powers = np.empty((count, 2 * width + 1), np.float32)
        powers[:, :width] = rows
        np.square(rows, out=powers[:, width:-1])
        powers[:, -1] = 1
        scores = powers @ self.weights
        # NumPy's argmax is much faster along short rows than its max.
        return scores, np.take_along_axis(scores, scores.argmax(axis=1)[:, None], axis=1)


class DenseSoftCoder(SoftCoder):
    def code(self, rows):
        scores, best = self.scores(rows)
        scores -= best
        is_kept = scores >= self.floor
        # The floor also keeps exp() from making subnormal numbers.
        votes = np.exp(np.maximum(scores, self.floor, out=scores), out=scores)
        votes *= is_kept
        votes *= 1 / (votes @ np.ones(votes.shape[1], np.float32))[:, None]
        return votes

    def total(self, votes):
        return np.ones(len(votes), np.float32) @ votes

    def pool(self, averaging, votes):
        return averaging @ votes


class SparseSoftCoder(SoftCoder):
    """Takes exponentials only of the scores that pass the cutoff."""

    def code(self, rows):
        scores, best = self.scores(rows)
        count, words = scores.shape
        kept = np.flatnonzero(scores >= best + self.floor)
        nodes = kept // words
        votes = np.exp(scores.take(kept) - best.take(nodes))
        offsets = np.searchsorted(nodes, np.arange(count + 1)).astype(np.int32)
        votes /= np.add.reduceat(votes, offsets[:-1]).take(nodes)
        columns = (kept - nodes * words).astype(np.int32)
        return sparse.csr_array((votes, columns, offsets), shape=scores.shape)

    def total(self, votes):
        return np.bincount(votes.indices, votes.data, votes.shape[1])

    def pool(self, averaging, votes):
        return (averaging @ votes).toarray()
