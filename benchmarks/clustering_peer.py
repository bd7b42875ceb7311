"""Time one peer on a saved matrix, in the peers' environment: NAME MATRIX.npy K.

Prints the seconds of the computation alone, and its answer: D, or the tree's last heights.
"""

import json
import sys
import time

import fastcluster
import numpy as np
import quitefastmst
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.mixture import GaussianMixture

PEERS = {
    "fastcluster ward, vector": lambda x, k: fastcluster.linkage_vector(x, "ward")[-k:, 2],
    "fastcluster ward, matrix": lambda x, k: fastcluster.linkage(x, "ward")[-k:, 2],
    "fastcluster complete": lambda x, k: fastcluster.linkage(x, "complete")[-k:, 2],
    "fastcluster average": lambda x, k: fastcluster.linkage(x, "average")[-k:, 2],
    "quitefastmst": lambda x, k: quitefastmst.mst_euclid(x)[0][-k:],
    "scikit-learn KMeans": lambda x, k: KMeans(k, n_init=10, random_state=0).fit(x).inertia_,
    "scikit-learn HDBSCAN": lambda x, k: HDBSCAN(
        len(x) // 100, min_samples=15, copy=False
    ).fit_predict(x),
    "scikit-learn GaussianMixture": lambda x, k: GaussianMixture(k, random_state=0).fit_predict(x),
}


def main():
    name, path, k = sys.argv[1:]
    matrix = np.load(path)
    start = time.perf_counter()
    answer = PEERS[name](matrix, int(k))
    print(json.dumps([time.perf_counter() - start, np.asarray(answer).tolist()]))


if __name__ == "__main__":
    main()
