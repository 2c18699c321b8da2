"""LDA: inference under given topics, and rounds of batch training from given topics.

Every contender stops a document after 100 rounds, or when gamma's mean change is under 0.001.
The peers get their own sparse form of the counts for nothing.
"""

import numpy as np
import sklearn
from gensim.models import LdaModel
from registry import Work, peer
from scipy.sparse import csr_matrix
from sklearn.decomposition import LatentDirichletAllocation

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)

#: The peers must smooth their topics. This much keeps their float32 clear of subnormal numbers.
TOPIC_PRIOR = 0.05


def sklearn_model(given, dtype):
    k, words = given.topics.shape
    model = LatentDirichletAllocation(
        k, doc_topic_prior=given.alpha, topic_word_prior=TOPIC_PRIOR, random_state=0
    )
    model._init_latent_vars(words, dtype=dtype)
    model.exp_dirichlet_component_ = given.topics.astype(dtype)
    return model


def gensim_model(given, dtype):
    k, words = given.topics.shape
    model = LdaModel(
        num_topics=k,
        id2word={word: str(word) for word in range(words)},
        alpha=given.alpha,
        eta=TOPIC_PRIOR,
        iterations=100,
        random_state=0,
        dtype=dtype,
    )
    model.expElogbeta = given.topics.astype(dtype)
    return model


def gensim_corpus(counts):
    return [[(int(word), float(row[word])) for word in np.flatnonzero(row)] for row in counts]


def normalised(rows):
    return rows / rows.sum(axis=1, keepdims=True)


@peer("infer", "scikit-learn", dtype=np.float32)
@peer("infer", "scikit-learn, float64", dtype=np.float64)
def sklearn_infer(given, dtype):
    model, counts = sklearn_model(given, dtype), csr_matrix(given.counts, dtype=dtype)
    return lambda: model.transform(counts)


@peer("infer", "gensim")
def gensim_infer(given):
    model, corpus = gensim_model(given, np.float32), gensim_corpus(given.counts)
    return Work(lambda: model.inference(corpus)[0], convert=normalised)


@peer("train", "scikit-learn", dtype=np.float32)
@peer("train", "scikit-learn, float64", dtype=np.float64)
def sklearn_train(given, dtype):
    counts = csr_matrix(given.counts, dtype=dtype)

    def run():
        # fit() would start from random topics, and end with one more E-step.
        model = sklearn_model(given, dtype)
        for _ in range(given.rounds):
            model._em_step(counts, total_samples=counts.shape[0], batch_update=True)
        return model.components_

    return Work(run, convert=normalised)


@peer("train", "gensim")
def gensim_train(given):
    model, corpus = gensim_model(given, np.float32), gensim_corpus(given.counts)

    def run():
        # update() would blend the given topics away before its first E-step.
        model.expElogbeta = given.topics.copy()
        for _ in range(given.rounds):
            model.state.reset()
            model.do_estep(corpus)
            model.sync_state()
        return model.get_topics()

    return run
