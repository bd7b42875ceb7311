"""Compile every kernel, or load it from the cache, before a job needs it."""

import numpy as np

from wscore.stats.clustering.agglomerate import agglomerate
from wscore.stats.clustering.fit import cluster
from wscore.stats.clustering.plan import Plan, silent


def warm() -> None:
    points = np.random.default_rng(0).normal(size=(8, 2))
    cluster(points, Plan("kmeans", max_k=2))
    cluster(points, Plan("hierarchical", k=2))
    agglomerate(points, np.ones(len(points), np.int64), False, silent)
