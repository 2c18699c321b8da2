"""Trainable segmentation by ilastik's method: a bank of filters, and a random forest on each pixel.

The settings are those of scikit-image's own example. A mask's value is 0 for the background, a class
counted from 1, or 255 for void.
"""

import cv2
import numpy as np
from registry import peer
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

VOID = 255

#: Each tree sees this share of the labelled pixels, but no fewer than the least and no more than the most.
SHARE, LEAST, MOST = 0.05, 50_000, 130_000


def features_of(file, is_colour):
    picture = cv2.imread(file, cv2.IMREAD_COLOR if is_colour else cv2.IMREAD_GRAYSCALE)
    features = multiscale_basic_features(
        picture, sigma_min=1, sigma_max=16, channel_axis=-1 if is_colour else None, workers=1
    )
    return features.reshape(-1, features.shape[-1])


class Segmenter:
    def __init__(self, examples):
        self.is_colour = cv2.imread(examples[0].image, cv2.IMREAD_ANYCOLOR).ndim == 3
        labelled = sum(np.count_nonzero(one.mask != VOID) for one in examples)
        random = np.random.default_rng(0)
        rows, labels = [], []
        for one in examples:
            mask = one.mask.ravel()
            kept = (mask != VOID) & (random.random(mask.size) < MOST / SHARE / labelled)
            rows.append(features_of(one.image, self.is_colour)[kept])
            labels.append(mask[kept])
        labels = np.concatenate(labels)
        samples = min(max(int(SHARE * len(labels)), LEAST), len(labels))
        self.forest = RandomForestClassifier(
            50, max_depth=10, max_samples=samples, random_state=0
        ).fit(np.concatenate(rows), labels)

    def probabilities(self, file):
        return self.forest.predict_proba(features_of(file, self.is_colour))


@peer("train", "scikit-image+scikit-learn")
def train(given):
    return lambda: Segmenter(given.training)


@peer("files", "scikit-image+scikit-learn")
def from_files(given):
    segmenter = Segmenter(given.training)
    return lambda: [segmenter.probabilities(one.image).argmax(axis=1) for one in given.test]


#: What the background's probability is multiplied by, in search of the best threshold.
BIASES = 2.0 ** np.arange(-7, 3.5, 0.5)


@peer("accuracy", "scikit-image+scikit-learn")
def accuracy(given):
    """The mean IoU as it is, and at the threshold that is best on the test set itself."""

    def measure():
        segmenter = Segmenter(given.training)
        count = len(segmenter.forest.classes_)
        confusions = np.zeros((len(BIASES), count, count))
        for one in given.test:
            is_labelled = one.mask.ravel() != VOID
            truth = one.mask.ravel()[is_labelled].astype(int)
            odds = segmenter.probabilities(one.image)[is_labelled]
            best, label = odds[:, 1:].max(axis=1), odds[:, 1:].argmax(axis=1) + 1
            for confusion, bias in zip(confusions, BIASES):
                pairs = truth * count + np.where(best > bias * odds[:, 0], label, 0)
                confusion += np.bincount(pairs, minlength=count**2).reshape(count, count)
        shared = np.einsum("bkk->bk", confusions)
        ious = (shared / (confusions.sum(1) + confusions.sum(2) - shared))[:, 1:].mean(axis=1)
        return np.float32([ious[BIASES == 1][0], ious.max()])

    return measure
