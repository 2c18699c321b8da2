"""A linear SVM whose bias is penalised like a weight, trained until its objective meets a goal."""

import numpy as np
import sklearn
import vlfeat
from registry import peer
from sklearn.svm import LinearSVC
from vlfeat import library

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)

SDCA = 2
VLFEAT_LOSSES = {"hinge": 0, "squared-hinge": 1}


def objective(given, answer):
    slack = np.maximum(0, 1 - given.labels * (given.rows @ answer[:-1] + answer[-1]))
    return answer @ answer / 2 + given.cost * np.sum(slack if given.loss == "hinge" else slack**2)


def at_loosest_tolerance(given, train):
    for tolerance in given.tolerances:
        if objective(given, train(tolerance)) <= given.goal:
            return lambda: train(tolerance)
    raise RuntimeError("no tolerance reaches the objective")


@peer("train", "LIBLINEAR, dual", dual=True)
@peer("train", "LIBLINEAR, primal", dual=False)
def liblinear(given, dual):
    if given.loss == "hinge" and not dual:
        return None
    rows, loss = given.rows.astype(np.float64), given.loss.replace("-", "_")

    def train(tolerance):
        options = {"loss": loss, "dual": dual, "tol": tolerance, "max_iter": 100_000}
        svm = LinearSVC(C=given.cost, random_state=0, **options).fit(rows, given.labels)
        return np.append(svm.coef_, svm.intercept_)

    return at_loosest_tolerance(given, train)


@peer("train", "VLFeat")
def vlfeat_sdca(given):
    count, width = given.rows.shape
    rows, labels = given.rows.astype(np.float64), given.labels.astype(np.float64)

    def train(tolerance):
        # Its objective is ours over C times the rows, and its tolerance is the duality gap.
        scale = 1 / (given.cost * count)
        library.vl_rand_seed(library.vl_get_rand(), 0)
        svm = library.vl_svm_new(SDCA, rows, width, count, labels, scale)
        library.vl_svm_set_loss(svm, VLFEAT_LOSSES[given.loss])
        library.vl_svm_set_epsilon(svm, tolerance * given.goal * scale / 100)
        library.vl_svm_set_max_num_iterations(svm, 10_000 * count)
        library.vl_svm_train(svm)
        weights = vlfeat.view(library.vl_svm_get_model(svm), (width,))
        answer = np.append(weights, library.vl_svm_get_bias(svm))
        library.vl_svm_delete(svm)
        return answer

    return at_loosest_tolerance(given, train)
