"""For each method, the function that turns rows into a partition."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering import cuts
from wscore.stats.clustering.blur import blurred_points
from wscore.stats.clustering.choosing import best_k, most_useful_k, usual_trials, with_larger_k
from wscore.stats.clustering.distances import condensed_distances
from wscore.stats.clustering.evidence import Evidence, PartitionEvaluator, Splitter
from wscore.stats.clustering.kmeans import assign, best_centers, kmeans, lloyd, quick_kmeans
from wscore.stats.clustering.mixture import MixtureFitter, is_sound
from wscore.stats.clustering.partition import Partition
from wscore.stats.clustering.plan import CLEAR_GAP, USUAL_MAX_K, Plan, Progress, stage
from wscore.stats.clustering.space import Rows, distinct
from wscore.stats.clustering.tree import build_tree, tree_from_distances

# Mixtures are compared until this many more components have not lowered the BIC.
MIXTURE_PATIENCE = 3
# Components with no gap between them must lower the BIC this many times as far as in references.
OVERLAP_FACTOR, OVERLAP_REFERENCES = 2, 3
LEAST_OVERLAP_GAIN = 0.02  # for each row


def by_kmeans(rows: Rows, plan: Plan, progress: Progress) -> Partition:
    points = rows.points

    def partition(labels: Ints, k: int) -> Partition:
        def recluster(half: Ints) -> Ints:
            count = len(np.unique(labels[half]))
            return quick_kmeans(points[half], count, np.random.default_rng(half), effort=4)

        return Partition(labels, k, recluster)

    if plan.initial_centers is not None:
        start = rows.place(np.array(plan.initial_centers, np.float64))
        return partition(lloyd(points, start, progress), len(start))
    if plan.k is not None:
        return partition(kmeans(points, plan.k, plan.seed, progress), plan.k)
    unique, counts = distinct(points)
    evaluator, trials = PartitionEvaluator(rows, plan, _by_centres(plan)), usual_trials(rows, plan)

    @cache
    def centers(k: int) -> Floats:
        progress(0.7 * min(k / trials.stop, 1) ** 2)
        return best_centers(unique, counts.astype(np.float64), k, plan.seed, thorough=False)

    def evaluate(k: int) -> Evidence:
        return evaluator.evaluate(assign(points, centers(k)), k)

    evidence = with_larger_k([evaluate(k) for k in trials], evaluator, evaluate)
    k = best_k(evidence)
    labels = kmeans(points, k, plan.seed, stage(progress, 0.7, 1))
    # The full search may lower D a little. The verdict stays the one that chose k.
    evidence = [
        replace(evaluator.evaluate(labels, k), strength=entry.strength) if entry.k == k else entry
        for entry in evidence
    ]
    return _estimated(
        partition(labels, k), evidence, lambda k: partition(assign(points, centers(k)), k)
    )


def by_tree(rows: Rows, plan: Plan, progress: Progress) -> Partition:
    points, tree = rows.points, build_tree(rows.points, plan, progress)

    def splitter(some: Floats, distances: Floats) -> Callable[[int], Ints]:
        whole = cache(lambda: tree_from_distances(distances, plan))
        return lambda k: cuts.cut(whole(), k)

    def partition(k: int) -> Partition:
        labels = cuts.cut(tree, k)

        def recluster(half: Ints) -> Ints:
            distances = condensed_distances(points[half], plan.metric == "manhattan")
            return splitter(points[half], distances)(len(np.unique(labels[half])))

        return Partition(labels, k, recluster, tree=tree)

    if plan.height is not None:
        return partition(cuts.clusters_at(tree, plan.height))
    if plan.k is not None:
        return partition(plan.k)
    evaluator = PartitionEvaluator(rows, plan, splitter)

    def evaluate(k: int) -> Evidence:
        return evaluator.evaluate(cuts.cut(tree, k), k)

    evidence = with_larger_k([evaluate(k) for k in usual_trials(rows, plan)], evaluator, evaluate)
    return _estimated(partition(best_k(evidence)), evidence, partition)


def by_density(rows: Rows, plan: Plan, progress: Progress) -> Partition:
    from wscore.stats.clustering import density, passes  # loads scikit-learn

    count, blurred = len(rows.points), blurred_points(rows, np.random.default_rng(plan.seed))
    size = plan.min_cluster_size or density.default_cluster_size(count)
    # With `min_cluster_size` given, HDBSCAN's clusters are returned without merging.
    merging = plan.min_cluster_size is None

    def clustered(points: Floats, size: int) -> tuple[Ints, Floats, bool]:
        found = density.hdbscan(points, size)
        groups = passes.parted_groups(points, found)
        labels = np.append(groups, -1)[found.labels] if merging else found.labels
        return labels, found.reach, len(np.unique(groups)) > 1

    def recluster(half: Ints) -> Ints:
        smaller = min(max(size * len(half) // count, min(size, 5)), len(half))
        return density.hdbscan(blurred[half], smaller).labels

    labels, reach, parted = clustered(blurred, size)
    labels = density.for_equal_points(rows.points, labels)
    real = parted and bool(labels.max() > 0)
    if merging and not real:
        labels = -np.isin(rows.order, rows.wild[:, 0]).astype(np.int64)
    return Partition(labels, int(labels.max()) + 1, recluster, real, reach=reach)


def by_mixture(rows: Rows, plan: Plan, progress: Progress) -> Partition:
    points, fitter = rows.points, MixtureFitter(rows.points, plan.seed)

    def partition(k: int) -> Partition:
        fitted = fitter.final(k)
        # A component that is no row's likeliest is not a cluster.
        used, labels = np.unique(fitted.labels(points), return_inverse=True)
        recluster = partial(fitter.refit, k=len(used))
        return Partition(labels, len(used), recluster, mixture=fitted.take(used))

    if plan.k is not None:
        return partition(plan.k)
    sample = rows.take(fitter.chosen)
    evaluator, trials = (
        PartitionEvaluator(sample, plan, _by_centres(plan)),
        usual_trials(sample, plan),
    )
    # How far each k lowers the BIC from that of one component.
    gains = {1: 0.0}

    def evaluate(k: int) -> Evidence:
        progress(0.8 * min(k / trials.stop, 1) ** 2)
        fitted, bic = fitter.trial(k)
        gains[k] = fitter.gain(k) if is_sound(fitted, sample.points) else -np.inf
        return evaluator.evaluate(fitted.labels(sample.points), k, bic)

    def choose(evidence: Sequence[Evidence]) -> int:
        real = [entry for entry in evidence if entry.real_groups]
        # The BIC charges so much for many covariances that it would merge clear, small groups.
        if many := [e for e in real if e.k > USUAL_MAX_K and e.gaps.min() >= CLEAR_GAP]:
            return max(many, key=lambda entry: entry.silhouette).k
        return max([1, *(entry.k for entry in real)], key=gains.__getitem__)

    evidence = []
    for k in trials:
        evidence.append(evaluate(k))
        if k - max(gains, key=gains.__getitem__) >= MIXTURE_PATIENCE:
            break
    evidence = with_larger_k(evidence, evaluator, evaluate, choose)
    if (k := choose(evidence)) > 1:
        return _estimated(partition(k), evidence, partition)
    # Skew and steps also lower the BIC, so overlapping components must do better than those.
    if (k := max([1, *(e.k for e in evidence)], key=gains.__getitem__)) > 1:
        others = (MixtureFitter(each.points, plan.seed) for each in evaluator.references)
        by_chance = max(0, *(each.gain(k) for each in islice(others, OVERLAP_REFERENCES)))
        if gains[k] > OVERLAP_FACTOR * by_chance + LEAST_OVERLAP_GAIN:
            return replace(partition(k), real_groups=False, evidence=evidence)
    return _estimated(partition(1), evidence, partition)


def _by_centres(plan: Plan) -> Splitter:
    def splitter(points: Floats, distances: Floats) -> Callable[[int], Ints]:
        return lambda k: quick_kmeans(points, k, np.random.default_rng([plan.seed, k]))

    return splitter


def _estimated(
    chosen: Partition, evidence: list[Evidence], split: Callable[[int], Partition]
) -> Partition:
    suggestion = split(most_useful_k(evidence)) if chosen.k == 1 and evidence else None
    return replace(chosen, real_groups=chosen.k > 1, evidence=evidence, suggestion=suggestion)
