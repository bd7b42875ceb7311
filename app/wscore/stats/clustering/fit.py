"""One clustering from start to end."""

from dataclasses import dataclass, replace

import numpy as np

from wscore.errors import Invalid
from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering import cuts, methods
from wscore.stats.clustering.hartigan import summarise
from wscore.stats.clustering.partition import Partition
from wscore.stats.clustering.plan import MAX_CLUSTERS, Plan, Progress, silent, stage
from wscore.stats.clustering.profiles import Profiles, describe
from wscore.stats.clustering.recoding import Terms
from wscore.stats.clustering.space import Rows, prepare
from wscore.stats.clustering.stability import stability

_METHODS = {
    "kmeans": methods.by_kmeans,
    "hierarchical": methods.by_tree,
    "density": methods.by_density,
    "mixture": methods.by_mixture,
}


@dataclass(frozen=True)
class ClusterFit:
    """Clusters run from the largest to the smallest."""

    rows: Rows
    partition: Partition
    labels: Ints  # (n,), each row's cluster, from 1, with 0 for noise
    sizes: Ints  # (k,)
    profiles: Profiles
    point_centers: Floats  # (k, q)
    within_ss: float
    total_ss: float
    stability: Floats | None  # (k,); None for very many clusters
    suggested_stability: Floats | None  # of the clusters of the partition's suggestion

    @property
    def centers(self) -> Floats:
        """(k, p), in the original units."""
        return self.profiles.filled_means(self.sizes)


def cluster(
    matrix: Floats, plan: Plan, terms: Terms | None = None, progress: Progress = silent
) -> ClusterFit:
    """Cluster the rows of `matrix` (n, p), in which NaN is a gap. By default all are numbers."""
    matrix = np.ascontiguousarray(matrix)
    rows = prepare(matrix, plan, terms)
    progress(0.05)
    partition = _by_size(_METHODS[plan.method](rows, plan, stage(progress, 0.05, 0.95)))
    k, numbers = partition.k, cuts.numbered(partition.labels, rows.order)
    if k > MAX_CLUSTERS:
        option = "height" if plan.method == "hierarchical" else "min_cluster_size"
        message = f"That makes {k:,} clusters, over the limit of {MAX_CLUSTERS:,}."
        raise Invalid.at(option, f"{message} Raise `{option}`.", code="too_many_clusters")
    # Noise gets no weight.
    weights, labels = (partition.labels >= 0).astype(np.float64), np.maximum(partition.labels, 0)
    point_centers, sizes, within = summarise(rows.points, weights, labels, max(k, 1))
    return ClusterFit(
        rows,
        partition,
        numbers,
        sizes[:k].astype(np.int64),
        describe(matrix, numbers, k, None if plan.keeps_wild_values else rows.wild),
        point_centers[:k],
        within,
        summarise(rows.points, weights, np.zeros_like(labels), 1)[2],
        stability(partition, plan.seed),
        stability(_by_size(split), plan.seed) if (split := partition.suggestion) else None,
    )


def _by_size(partition: Partition) -> Partition:
    labels, k, mixture = partition.labels, partition.k, partition.mixture
    ranked = mixture and mixture.take(cuts.ranking(labels, k))
    return replace(partition, labels=cuts.by_size(labels, k), mixture=ranked)
