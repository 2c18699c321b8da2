"""scikit-learn's LDA inference and linear SVM."""

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.svm import LinearSVC


def topic_shares(counts, topics, alphas):
    """Each document's shares under the given topics, for each alpha."""

    def shares(alpha):
        model = LatentDirichletAllocation(
            len(topics), doc_topic_prior=alpha, mean_change_tol=1e-7, max_doc_update_iter=5000
        )
        model._init_latent_vars(counts.shape[1])
        model.exp_dirichlet_component_ = topics
        return model.transform(counts)

    return [shares(alpha) for alpha in alphas]


def svms(rows, labels, settings):
    def fit(loss, cost, balance):
        sizes = np.where(labels == 1, np.sum(labels == 1), np.sum(labels != 1))
        costs = len(labels) / (2 * sizes) if balance else np.ones(len(labels))
        svm = LinearSVC(C=cost, loss=loss.replace("-", "_"), dual=True, tol=1e-7, max_iter=10**6)
        scores = svm.fit(rows, labels, sample_weight=costs).decision_function(rows)
        weights = np.append(svm.coef_, svm.intercept_)
        slack = np.maximum(0, 1 - labels * scores) ** (1 if loss == "hinge" else 2)
        objective = weights @ weights / 2 + cost * costs @ slack
        return {"weights": weights, "scores": scores, "objective": objective}

    return [fit(**one) for one in settings]


def ridge_errors(rows, targets, folds):
    """Each row's held-out squared error, on centred rows of mean squared length 1 and a constant."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    rows = np.array(rows) - np.mean(rows, axis=0)
    rows = np.c_[rows / np.sqrt((rows**2).sum(axis=1).mean()), np.ones(len(rows))]
    ridge = Ridge(alpha=0.1, fit_intercept=False)
    predicted = cross_val_predict(ridge, rows, np.array(targets), cv=PredefinedSplit(folds))
    return ((predicted - targets) ** 2).sum(axis=1).tolist()
