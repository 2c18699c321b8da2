"""An evaluation's figures from scikit-learn, its intervals from SciPy, and the best calibration."""

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import bootstrap
from sklearn import metrics


def class_figures(is_positive, scores):
    alarms, hits, _ = metrics.roc_curve(is_positive, scores)
    # Along the curve, hits + alarms only rises, and the two errors are equal where it is 1.
    return {
        "missRate": 1 - metrics.roc_auc_score(is_positive, scores),
        "equalErrorHitRate": np.interp(1, hits + alarms, hits),
        "averagePrecision": metrics.average_precision_score(is_positive, scores),
    }


def auroc(truth, scores):
    return metrics.roc_auc_score(truth, scores)


def pixel_auroc(maps, masks):
    """Each map is interpolated at the centre of each pixel of its mask."""

    def at_pixels(own, mask):
        rows, columns = np.indices(mask.shape) + 0.5
        places = [(rows - own["y"]) / own["stepY"], (columns - own["x"]) / own["stepX"]]
        return map_coordinates(np.array(own["values"]), places, order=1, mode="nearest").ravel()

    return auroc(masks.ravel() > 0, np.concatenate([at_pixels(*pair) for pair in zip(maps, masks)]))


def guess(scores, has_background):
    return np.where(has_background & (scores.max(axis=1) <= 0), -1, scores.argmax(axis=1))


def figures(sets):
    def of(labels, scores, hasBackground):
        labels, scores = np.array(labels), np.array(scores)
        guesses, classes = guess(scores, hasBackground), range(scores.shape[1])
        order = [*classes, -1] if hasBackground else classes
        return {
            "accuracy": metrics.accuracy_score(labels, guesses),
            "meanClassAccuracy": metrics.balanced_accuracy_score(labels, guesses),
            "classes": [class_figures(labels == c, scores[:, c]) for c in classes],
            "counts": metrics.confusion_matrix(labels, guesses, labels=order),
        }

    return [of(**one) for one in sets]


def multi_label_figures(truth, scores):
    truth, scores = np.array(truth), np.array(scores)
    given = scores > 0
    return {
        "overall": {
            "accuracy": metrics.accuracy_score(truth, given),
            "meanClassAccuracy": metrics.recall_score(truth, given, average="macro"),
            "macroF1": metrics.f1_score(truth, given, average="macro"),
            "microF1": metrics.f1_score(truth, given, average="micro"),
            "meanAveragePrecision": metrics.average_precision_score(truth, scores),
            "meanMissRate": 1 - metrics.roc_auc_score(truth, scores),
        },
        "classes": {
            "precision": metrics.precision_score(truth, given, average=None),
            "accuracy": metrics.recall_score(truth, given, average=None),
            "f1": metrics.f1_score(truth, given, average=None),
        },
    }


def intervals(labels, scores):
    """Percentile intervals of the accuracy and the mean miss rate, from resampling the rows."""

    def miss_rate(is_positive, column):
        gaps = column[is_positive, None] - column[~is_positive]
        return np.mean(gaps < 0) + np.mean(gaps == 0) / 2

    def statistics(rows):
        rates = [miss_rate(labels[rows] == c, scores[rows, c]) for c in range(scores.shape[1])]
        return np.mean(scores[rows].argmax(axis=1) == labels[rows]), np.mean(rates)

    rows = (np.arange(len(labels)),)
    found = bootstrap(rows, statistics, n_resamples=3000, method="percentile", rng=0)
    return np.transpose(found.confidence_interval)


def best_probabilities(labels, scores):
    """The likeliest softmax of a scale and an offset for each class, beside a background."""

    def logits(parameters):
        scales, offsets = parameters.reshape(2, -1)
        return np.pad(scores * scales + offsets, [(0, 0), (0, 1)])

    def loss(parameters):
        return -log_softmax(logits(parameters), axis=1)[range(len(labels)), labels.astype(int)].mean()

    return softmax(logits(minimize(loss, np.ones(2 * scores.shape[1])).x), axis=1)[:, :-1]
