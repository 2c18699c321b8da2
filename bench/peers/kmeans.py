"""Assignment to the nearest centre, and k-means from a given start."""

import faiss
import numpy as np
import sklearn
import vlfeat
from registry import peer
from sklearn.cluster import KMeans
from sklearn.cluster._kmeans import _labels_inertia
from vlfeat import library

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
faiss.omp_set_num_threads(1)


@peer("assign", "scikit-learn")
def sklearn_assign(given):
    # This is KMeans.predict without its checks.
    weights = np.ones(len(given.rows), np.float32)
    return lambda: _labels_inertia(given.rows, weights, given.centres, return_inertia=False)


@peer("assign", "FAISS")
def faiss_assign(given):
    index = faiss.IndexFlatL2(given.centres.shape[1])
    index.add(given.centres)
    return lambda: index.search(given.rows, 1)[1]


@peer("assign", "VLFeat")
def vlfeat_assign(given):
    kmeans = library.vl_kmeans_new(vlfeat.FLOAT, vlfeat.DISTANCE_L2)
    library.vl_kmeans_set_centers(kmeans, given.centres, given.centres.shape[1], given.k)
    labels = np.empty(len(given.rows), np.uint32)

    def run():
        library.vl_kmeans_quantize(kmeans, labels, None, given.rows, len(given.rows))
        return labels

    return run


@peer("fit", "scikit-learn Lloyd", algorithm="lloyd")
@peer("fit", "scikit-learn Elkan", algorithm="elkan")
def sklearn_fit(given, algorithm):
    rows = given.rows.copy()  # With copy_x off it centres them in place, and shifts them back.
    settings = {"n_init": 1, "max_iter": given.rounds, "tol": 0, "copy_x": False}
    kmeans = KMeans(given.k, init=given.start, algorithm=algorithm, **settings)
    return lambda: kmeans.fit(rows).cluster_centers_


@peer("fit", "FAISS")
def faiss_fit(given):
    kmeans = faiss.Kmeans(
        given.rows.shape[1],
        given.k,
        niter=given.rounds,
        min_points_per_centroid=1,
        max_points_per_centroid=len(given.rows),  # Otherwise it trains on a subsample.
        check_input_data_for_NaNs=False,
    )

    def run():
        kmeans.train(given.rows, init_centroids=given.start)
        return kmeans.centroids

    return run


@peer("fit", "VLFeat Lloyd", algorithm=vlfeat.LLOYD)
@peer("fit", "VLFeat Elkan", algorithm=vlfeat.ELKAN)
def vlfeat_fit(given, algorithm):
    kmeans = library.vl_kmeans_new(vlfeat.FLOAT, vlfeat.DISTANCE_L2)
    fields = kmeans.contents
    fields.algorithm, fields.rounds, fields.tolerance = algorithm, given.rounds, 0

    def run():
        library.vl_kmeans_set_centers(kmeans, given.start, given.start.shape[1], given.k)
        library.vl_kmeans_refine_centers(kmeans, given.rows, len(given.rows))
        return vlfeat.view(fields.centres, given.start.shape)

    return run
