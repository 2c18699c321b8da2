"""Posteriors of a diagonal Gaussian mixture, and one round of EM from a given start."""

import weakref

import numpy as np
import sklearn
import vlfeat
from registry import Work, peer
from sklearn.mixture import GaussianMixture
from vlfeat import library

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)

#: Far smaller posteriors are subnormal in float32, and some processors multiply those very slowly.
MIN_LOG_POSTERIOR = -40


def sklearn_mixture(given):
    mixture = GaussianMixture(given.k, covariance_type="diag", reg_covar=given.variance_floor)
    mixture.weights_ = given.mixture.weights
    mixture.means_ = given.mixture.means
    mixture.precisions_cholesky_ = given.mixture.variances ** -0.5
    return mixture


@peer("posteriors", "scikit-learn")
def sklearn_posteriors(given):
    mixture = sklearn_mixture(given)
    return lambda: mixture.predict_proba(given.rows)


@peer("posteriors", "VLFeat")
def vlfeat_posteriors(given):
    mixture, (count, width) = given.mixture, given.rows.shape
    parameters = (mixture.weights, mixture.means, width, mixture.variances)
    out = np.empty((count, given.k), np.float32)

    def run():
        library.vl_get_gmm_data_posteriors_f(out, given.k, count, *parameters, given.rows)
        return out

    return run


@peer("round", "scikit-learn", is_floored=False)
@peer("round", "scikit-learn, floored", is_floored=True)
def sklearn_round(given, is_floored):
    def run():
        # fit() would add an initialisation before these two steps, and an E-step after them.
        mixture = sklearn_mixture(given)
        _, log_posteriors = mixture._e_step(given.rows)
        if is_floored:
            np.maximum(log_posteriors, MIN_LOG_POSTERIOR, out=log_posteriors)
        mixture._m_step(given.rows, log_posteriors)
        return mixture

    def parameters(mixture):
        # It adds the floor to every variance, where we only raise those that are below it.
        variances = np.maximum(mixture.covariances_ - given.variance_floor, given.variance_floor)
        return mixture.means_, variances, mixture.weights_

    return Work(run, convert=parameters)


@peer("round", "VLFeat")
def vlfeat_round(given):
    start, (count, width) = given.mixture, given.rows.shape
    mixture = library.vl_gmm_new(vlfeat.FLOAT, width, given.k)
    library.vl_gmm_set_covariance_lower_bound(mixture, given.variance_floor)

    def em(rounds):
        library.vl_gmm_set_max_num_iterations(mixture, rounds)
        library.vl_gmm_em(mixture, given.rows, count)

    def run():
        library.vl_gmm_set_means(mixture, start.means)
        library.vl_gmm_set_covariances(mixture, start.variances)
        library.vl_gmm_set_priors(mixture, start.weights)
        em(1)
        return (
            vlfeat.view(library.vl_gmm_get_means(mixture), start.means.shape),
            vlfeat.view(library.vl_gmm_get_covariances(mixture), start.variances.shape),
            vlfeat.view(library.vl_gmm_get_priors(mixture), start.weights.shape),
        )

    weakref.finalize(run, library.vl_gmm_delete, mixture)
    # Its EM always ends with one more E-step, and with no rounds that is all it does.
    return Work(run, refund=lambda: em(0))
