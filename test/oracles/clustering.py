"""k-means and EM by scikit-learn, in float64, for a fixed number of rounds from a given start."""

import warnings

from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

warnings.simplefilter("ignore", ConvergenceWarning)


def kmeans(rows, init, iterations):
    fit = KMeans(len(init), init=init, n_init=1, max_iter=iterations, tol=0).fit(rows)
    return {"centres": fit.cluster_centers_, "inertia": fit.inertia_, "labels": fit.labels_}


def gmm(rows, means, variances, weights, iterations):
    fit = GaussianMixture(
        len(means),
        covariance_type="diag",
        means_init=means,
        precisions_init=1 / variances,
        weights_init=weights / weights.sum(),
        max_iter=iterations,
        tol=0,
        reg_covar=0,
        random_state=0,
    ).fit(rows)
    return {
        "means": fit.means_,
        "variances": fit.covariances_,
        "weights": fit.weights_,
        "logLikelihood": fit.lower_bound_,
        "posteriors": fit.predict_proba(rows),
    }
