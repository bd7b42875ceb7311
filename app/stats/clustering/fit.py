"""One clustering from start to end."""

from dataclasses import dataclass, field, replace

import numpy as np

from app.errors import Invalid
from app.stats.arrays import Bools, Floats, Ints
from app.stats.clustering import cuts
from app.stats.clustering.assign import Mixture
from app.stats.clustering.evidence import Evidence, Judge, best_k
from app.stats.clustering.hartigan import summarise
from app.stats.clustering.kmeans import assign, best_centers, kmeans, lloyd
from app.stats.clustering.plan import Plan, Progress, silent, stage
from app.stats.clustering.space import Space, canonical_order, distinct, fit_space, sample_rows
from app.stats.clustering.tree import build_tree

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

    space: Space
    order: Ints  # (n,), the row that each point came from
    points: Floats  # (n, q)
    partition: Partition
    sizes: Ints  # (k,)
    centers: Floats  # (k, p), in the original units, with gaps filled
    point_centers: Floats  # (k, q)
    within_ss: float
    total_ss: float

    @property
    def labels(self) -> Ints:
        """Each row's cluster, from 1, with 0 for noise."""
        return cuts.numbered(self.partition.labels, self.order, self.partition.k)


def cluster(
    matrix: Floats, plan: Plan, numeric: Bools | None = None, progress: Progress = silent
) -> Clustering:
    """Cluster the rows of `matrix` (n, p). NaN is a gap; columns not `numeric` are 0/1."""
    order = canonical_order(matrix)
    matrix = np.ascontiguousarray(matrix).take(order, axis=0)
    space = fit_space(matrix, np.ones(matrix.shape[1], bool) if numeric is None else numeric, plan)
    points = space.place(matrix)
    kinds = len(distinct(points)[1])
    _check(plan, points, order, kinds)
    progress(0.05)
    # A silhouette needs a cluster of at least two rows.
    trials = range(2, min(plan.max_k, kinds, len(points) - 1) + 1)
    working = stage(progress, 0.05, 0.95)
    if plan.method == "hierarchical":
        partition = _hierarchical(points, plan, trials, working)
    elif plan.method == "density":
        partition = _density(points, plan)
    elif plan.method == "mixture":
        partition = _mixture(points, plan, trials, working)
    elif plan.initial_centers is not None:
        start = space.place(plan.initial_centers)
        partition = Partition(lloyd(points, start, working), len(start))
    else:
        partition = _kmeans(points, plan, trials, working)
    return _summary(matrix, space, order, points, partition)


def _check(plan: Plan, points: Floats, order: Ints, kinds: int) -> None:
    k = plan.k if plan.initial_centers is None else len(plan.initial_centers)
    most, what = (
        (len(points), "rows") if plan.method == "hierarchical" else (kinds, "distinct rows")
    )
    if k is not None and k > most:
        message = f"`k` is {k}, but there are {most} {what}. Ask for at most {most} clusters."
        raise Invalid.at("k", message, code="too_many_clusters")
    if (plan.min_cluster_size or 0) > len(points):
        message = f"`min_cluster_size` must not exceed the number of rows, {len(points)}."
        raise Invalid.at("min_cluster_size", message)
    if plan.metric == "cosine" and len(zero := order[~points.any(axis=1)]):
        row = int(zero.min()) + 1
        message = (
            f"Row {row} is 0 in every {'standardised ' * plan.standardize}feature, so it has no "
            "direction for the cosine `metric`. Remove the row or choose another metric."
        )
        raise Invalid.at("metric", message, row=row)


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
    from app.stats.clustering.density import default_cluster_size, hdbscan  # loads scikit-learn

    labels, reach = hdbscan(points, plan.min_cluster_size or default_cluster_size(len(points)))
    return Partition(labels, int(labels.max()) + 1, reach=reach)


def _mixture(points: Floats, plan: Plan, trials: range, progress: Progress) -> Partition:
    from app.stats.clustering.mixture import fit_mixture  # loads scikit-learn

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


def _summary(
    matrix: Floats, space: Space, order: Ints, points: Floats, partition: Partition
) -> Clustering:
    k, labels = partition.k, partition.labels
    ranked = cuts.ranking(labels, k)
    members, labels = (labels >= 0).astype(np.float64), np.maximum(labels, 0)
    point_centers, sizes, within = summarise(points, members, labels, max(k, 1))
    total = summarise(points, members, np.zeros_like(labels), 1)[2]
    np.copyto(matrix, space.low + space.mean, where=np.isnan(matrix))
    centers = summarise(matrix, members, labels, max(k, 1))[0]
    if partition.mixture is not None:
        partition = replace(partition, mixture=partition.mixture.take(ranked))
    counts, centers = sizes[ranked].astype(np.int64), centers[ranked]
    return Clustering(
        space, order, points, partition, counts, centers, point_centers[ranked], within, total
    )
