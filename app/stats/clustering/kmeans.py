"""k-means: the partition with the least D, the sum of squared distances to the cluster means."""

from itertools import count

import numpy as np

from app.stats.arrays import Floats, Ints
from app.stats.clustering.compiled import in_parallel
from app.stats.clustering.hartigan import search, summarise, sweep, two_nearest
from app.stats.clustering.plan import Progress, silent, stage
from app.stats.clustering.space import distinct

SEARCHES = 4
SWAPS_PER_CLUSTER = 20
# A search may do this much arithmetic, or that of `SEARCH_PASSES` over all the points if more.
SEARCH_WORK = 200_000_000
SEARCH_PASSES = 2
SAMPLE_ROWS = 4_000
BLOCK_ROWS = 8_000
# Refinement ends when a pass lowers D by less than this share.
TOLERANCE = 1e-6


def kmeans(points: Floats, k: int, seed: int, progress: Progress = silent) -> Ints:
    """Labels from 0. There must be k distinct points."""
    if k == 1:
        return np.zeros(len(points), np.int64)
    unique, counts = distinct(points)
    weights = counts.astype(np.float64)
    centers = best_centers(unique, weights, k, seed)
    labels = assign(unique, _refine(unique, weights, centers, stage(progress, 0.3, 1))[0])
    centers, sizes, within = summarise(unique, weights, labels, k)
    # Sweep until nothing moves; on large data, only while it still lowers D to speak of.
    spare = 5 * SEARCH_WORK // (unique.size * k)
    while gain := sweep(unique, weights, labels, centers, sizes):
        within, spare = within - gain, spare - 1
        if spare <= 0 and gain <= TOLERANCE * abs(within):
            break
    return np.repeat(labels, counts)


def assign(points: Floats, centers: Floats) -> Ints:
    """The label of each point's nearest centre."""
    blocks = np.array_split(points, 1 + len(points) // BLOCK_ROWS)
    return np.concatenate(list(in_parallel(lambda block: two_nearest(block, centers)[0], blocks)))


def best_centers(
    points: Floats, weights: Floats, k: int, seed: int, thorough: bool = True
) -> Floats:
    """Search several times on a sample, then let the results compete on ever larger samples.

    Without `thorough`, large data gets a short search: enough to compare one k with another.
    """
    rng = np.random.default_rng(seed)
    size = max(SAMPLE_ROWS, 40 * k)
    importance = _importance(points, weights)
    sample = _sample(points, weights, importance, size, rng)
    pass_work = len(sample[0]) * k * (points.shape[1] + 12)
    passes = max(SEARCH_WORK // pass_work, SEARCH_PASSES * len(points) // size)
    passes = max(60, passes if thorough else SEARCH_WORK // pass_work // 5)

    def searched(stream: np.random.Generator) -> tuple[Floats, float]:
        start = spread_centers(*sample, k, stream)
        return search(*sample, start, stream.random((SWAPS_PER_CLUSTER * k, 3)), passes)

    rivals = sorted(in_parallel(searched, rng.spawn(SEARCHES)), key=lambda rival: rival[1])
    while thorough and size < len(points) / 16:
        size *= 4
        sample = _sample(points, weights, importance, size, rng)
        rivals = sorted(
            (_refine(*sample, centers) for centers, _ in rivals), key=lambda rival: rival[1]
        )
        rivals = rivals[: max(2, len(rivals) - 1)]
    return rivals[0][0]


def spread_centers(points: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: each new centre is the best of a few points drawn far from the others."""
    chosen: list[int] = []
    nearest = np.full(len(points), np.inf)
    for _ in range(k):
        odds = np.cumsum(weights * nearest if chosen else weights)
        drawn = odds.searchsorted(rng.random(2 + int(np.log(k))) * odds[-1])
        gaps = [np.minimum(nearest, two_nearest(points, points[[i]])[1]) for i in drawn]
        best = np.argmin([(weights * gap).sum() for gap in gaps])
        chosen.append(drawn[best])
        nearest = gaps[best]
    return points[chosen]


def lloyd(points: Floats, centers: Floats, progress: Progress = silent) -> Ints:
    """Lloyd's iteration from the given centres, to the local optimum that they lead to."""
    unique, counts = distinct(points)
    weights, k, before, done = counts.astype(np.float64), len(centers), np.inf, 0
    while True:
        labels, gaps, _ = two_nearest(unique, centers)
        while not (sizes := np.bincount(labels, minlength=k)).all():
            # A centre that attracts nothing takes the point that is served worst.
            labels[np.argmax(np.where(sizes[labels] > 1, gaps, -1))] = np.argmin(sizes)
        centers, _, within = summarise(unique, weights, labels, k)
        if within >= before:
            return np.repeat(labels, counts)
        before, done = within, done + 1
        progress(1 - 0.98**done)


def _importance(points: Floats, weights: Floats) -> Floats:
    """Shares that favour outlying points, lest a sample miss a small, distant group."""
    mean, total, scatter = summarise(points, weights, np.zeros(len(points), np.int64), 1)
    return weights * (1 / total + two_nearest(points, mean)[1] / (scatter or 1.0)) / 2


def _sample(
    points: Floats, weights: Floats, importance: Floats, size: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """About `size` points, weighted so that their D estimates that of all."""
    if len(points) <= size:
        return points, weights
    # The floor keeps the sample from shrinking when a few points hold all the importance.
    chance = np.clip(size * importance, size / len(points) / 4, 1.0)
    drawn = np.flatnonzero(rng.random(len(points)) < chance)
    return points[drawn], weights[drawn] / chance[drawn]


def _refine(
    points: Floats, weights: Floats, centers: Floats, progress: Progress = silent
) -> tuple[Floats, float]:
    """Lloyd's iteration with momentum, which crosses the flat valleys of data without clear
    groups in far fewer passes. Returns centres and D."""
    ahead, least, run = centers, np.inf, 0
    for done in count():
        means, sizes, within = summarise(points, weights, assign(points, ahead), len(centers))
        means[sizes == 0] = centers[sizes == 0]
        gain = least - within
        if gain < 0 and run > 1:  # overshot: start again from the best
            ahead, run = centers, 0
            continue
        ahead = means + run / (run + 2) * (means - centers)
        centers, least, run = means, within, run + 1
        if gain <= TOLERANCE * within:
            break
        progress(1 - 0.97**done)
    return centers, least
