"""Compile every kernel, or load it from the cache, before a job needs it."""

import numpy as np

from wscore.stats.clustering.agglomerate import agglomerate
from wscore.stats.clustering.distances import condensed_distances
from wscore.stats.clustering.fit import cluster
from wscore.stats.clustering.plan import MANY_TERMS, Plan, silent
from wscore.stats.clustering.tree import first_joins


def warm() -> None:
    points = np.random.default_rng(0).normal(size=(20, 2))
    cluster(points, Plan("kmeans", max_k=2))
    cluster(points, Plan("kmeans", k=18))
    cluster(points, Plan("hierarchical", k=2))
    agglomerate(points, np.ones(len(points), np.int64), False, silent)
    condensed_distances(np.eye(MANY_TERMS), manhattan=False)
    first_joins(np.array([[0, 1]]), 2, 2)
