"""One clustering from start to end."""

from dataclasses import dataclass, field, replace

import numpy as np

from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.clustering import cuts
from wscore.stats.clustering.evidence import Evidence, Judge, best_k
from wscore.stats.clustering.hartigan import summarise
from wscore.stats.clustering.kmeans import assign, best_centers, kmeans, lloyd
from wscore.stats.clustering.memberships import Mixture
from wscore.stats.clustering.plan import Plan, Progress, silent, stage
from wscore.stats.clustering.space import Rows, distinct, prepare, sample_rows
from wscore.stats.clustering.tree import build_tree

# With `k` unknown, mixtures are compared on at most this many rows, until this many further
# components have failed to lower the BIC.
MIXTURE_TRIAL_ROWS = 10_000
MIXTURE_PATIENCE = 3


@dataclass(frozen=True)
class Partition:
    """What a method finds, for the points in canonical order."""

    labels: Ints  # (n,), from 0; -1 is noise
    k: int
    evidence: list[Evidence] = field(default_factory=list)
    tree: Floats | None = None  # (n - 1, 4)
    mixture: Mixture | None = None
    reach: Floats | None = None  # (n,), core distances of a density clustering


@dataclass(frozen=True)
class Clustering:
    """Clusters run from the largest to the smallest."""

    rows: Rows
    partition: Partition
    sizes: Ints  # (k,)
    centers: Floats  # (k, p), in the original units, with gaps filled
    point_centers: Floats  # (k, q)
    within_ss: float
    total_ss: float

    @property
    def labels(self) -> Ints:
        """Each row's cluster, from 1, with 0 for noise."""
        return cuts.numbered(self.partition.labels, self.rows.order)


def cluster(
    matrix: Floats, plan: Plan, numeric: Bools | None = None, progress: Progress = silent
) -> Clustering:
    """Cluster the rows of `matrix` (n, p). NaN is a gap; columns not `numeric` are 0/1."""
    rows = prepare(matrix, plan, numeric)
    points = rows.points
    progress(0.05)
    # A silhouette needs a cluster of at least two rows.
    trials = range(2, min(plan.max_k, rows.kinds, len(points) - 1) + 1)
    working = stage(progress, 0.05, 0.95)
    if plan.method == "hierarchical":
        partition = _hierarchical(points, plan, trials, working)
    elif plan.method == "density":
        partition = _density(points, plan)
    elif plan.method == "mixture":
        partition = _mixture(points, plan, trials, working)
    elif plan.initial_centers is not None:
        start = rows.space.place(np.array(plan.initial_centers, np.float64))
        partition = Partition(lloyd(points, start, working), len(start))
    else:
        partition = _kmeans(points, plan, trials, working)
    return _summary(rows, partition)


def _kmeans(points: Floats, plan: Plan, trials: range, progress: Progress) -> Partition:
    if plan.k is not None:
        return Partition(kmeans(points, plan.k, plan.seed, progress), plan.k)
    judge, evidence = Judge(points, plan.seed), {}
    unique, counts = distinct(points)
    for k in trials:
        centers = best_centers(unique, counts.astype(np.float64), k, plan.seed, thorough=False)
        evidence[k] = judge.weigh(assign(points, centers), k)
        progress(0.7 * (k / trials.stop) ** 2)
    k = best_k(list(evidence.values()))
    labels = kmeans(points, k, plan.seed, stage(progress, 0.7, 1))
    if k > 1:
        evidence[k] = judge.weigh(labels, k)
    return Partition(labels, k, list(evidence.values()))


def _hierarchical(points: Floats, plan: Plan, trials: range, progress: Progress) -> Partition:
    tree, evidence = build_tree(points, plan, progress), []
    if plan.height is not None:
        k = cuts.clusters_at(tree, plan.height)
    elif plan.k is not None:
        k = plan.k
    else:
        judge = Judge(points, plan.seed, plan.metric == "manhattan")
        evidence = [judge.weigh(cuts.cut(tree, k), k) for k in trials]
        k = best_k(evidence)
    return Partition(cuts.cut(tree, k), k, evidence, tree=tree)


def _density(points: Floats, plan: Plan) -> Partition:
    from wscore.stats.clustering.density import default_cluster_size, hdbscan  # loads scikit-learn

    labels, reach = hdbscan(points, plan.min_cluster_size or default_cluster_size(len(points)))
    return Partition(labels, int(labels.max()) + 1, reach=reach)


def _mixture(points: Floats, plan: Plan, trials: range, progress: Progress) -> Partition:
    from wscore.stats.clustering.mixture import fit_mixture  # loads scikit-learn

    k, evidence = plan.k, []
    if k is None:
        sample = points[sample_rows(len(points), MIXTURE_TRIAL_ROWS, plan.seed)]
        judge, kinds = Judge(sample, plan.seed), len(distinct(sample)[1])
        k, least = 1, fit_mixture(sample, 1, plan.seed)[1]
        for trial in trials[: kinds - 1]:
            mixture, bic = fit_mixture(sample, trial, plan.seed)
            labels = mixture.memberships(sample).argmax(axis=1)
            evidence.append(judge.weigh(labels, trial, bic))
            # A component with no more rows than terms fits them perfectly, and fools the BIC.
            if bic < least and np.bincount(labels, minlength=trial).min() > sample.shape[1]:
                k, least = trial, bic
            elif trial - k >= MIXTURE_PATIENCE:
                break
            progress(0.8 * (trial / trials.stop) ** 2)
    mixture = fit_mixture(points, k, plan.seed, final=True)[0]
    labels = mixture.memberships(points).argmax(axis=1)
    # A component that is no row's likeliest is not a cluster.
    used, labels = np.unique(labels, return_inverse=True)
    return Partition(labels, len(used), evidence, mixture=mixture.take(used))


def _summary(rows: Rows, partition: Partition) -> Clustering:
    k, matrix, space = partition.k, rows.matrix, rows.space
    if partition.mixture is not None:
        ranked = cuts.ranking(partition.labels, k)
        partition = replace(partition, mixture=partition.mixture.take(ranked))
    partition = replace(partition, labels=cuts.by_size(partition.labels, k))
    # Noise gets no weight.
    weights, labels = (partition.labels >= 0).astype(np.float64), np.maximum(partition.labels, 0)
    point_centers, sizes, within = summarise(rows.points, weights, labels, max(k, 1))
    total = summarise(rows.points, weights, np.zeros_like(labels), 1)[2]
    np.copyto(matrix, space.low + space.mean, where=np.isnan(matrix))
    centers = summarise(matrix, weights, labels, max(k, 1))[0]
    counts = sizes[:k].astype(np.int64)
    return Clustering(rows, partition, counts, centers[:k], point_centers[:k], within, total)
