"""k-means: the partition with the least D, the sum of squared distances to the cluster means."""

from collections.abc import Iterable
from itertools import count

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.breathing import breathe
from wscore.stats.clustering.compiled import in_parallel
from wscore.stats.clustering.hartigan import search, spread_centers, summarise, sweep, two_nearest
from wscore.stats.clustering.plan import Progress, silent, stage
from wscore.stats.clustering.space import distinct

SEARCHES = 4
# From the first of these k, a search runs breathing k-means before it swaps centres. From the
# second, it does not swap.
MANY_CLUSTERS, TOO_MANY_TO_SWAP = 16, 50
# Breathing stops after so many breaths without gain. In few terms each costs far less.
PATIENCE, PATIENCE_IN_FEW_TERMS, FEW_TERMS = 10, 24, 3
SWAPS_PER_CLUSTER = 20
# The arithmetic that one search may do.
SEARCH_WORK = 200_000_000
LEAST_PASSES = 30
SAMPLE_ROWS = 4_000
FINAL_ROWS = 100_000
BLOCK_ROWS = 8_000
# Refinement ends when a pass lowers D by less than this share.
TOLERANCE = 1e-6

# Centres, and their D.
Rival = tuple[Floats, float]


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
    """Search several times, each on a sample of its own, and let the results compete.

    Without `thorough`, large data gets a short search: enough to compare one k with another.
    """
    rng = np.random.default_rng(seed)
    size = max(SAMPLE_ROWS, 100 * k)
    importance = _importance(points, weights)
    compete = thorough and len(points) > size
    work = SEARCH_WORK if thorough and not compete else SEARCH_WORK // 5

    def searched(stream: np.random.Generator) -> Rival:
        sample = _sample(points, weights, importance, size, stream)
        return _search(*sample, _start(*sample, k, stream), stream, work, LEAST_PASSES)

    def breathed(stream: np.random.Generator) -> Rival:
        patience = PATIENCE_IN_FEW_TERMS if points.shape[1] <= FEW_TERMS else PATIENCE
        sample = _sample(points, weights, importance, size, stream)
        found = breathe(*sample, _start(*sample, k, stream), stream, patience)
        if compete:
            sample = _sample(points, weights, importance, FINAL_ROWS, stream)
            found = breathe(*sample, found[0], stream, PATIENCE // 3)
        if k >= TOO_MANY_TO_SWAP:
            return found
        return _search(*sample, found[0], stream, SEARCH_WORK // 5, 0)

    if k >= MANY_CLUSTERS:
        rivals = list(in_parallel(breathed, rng.spawn(2)))
        if len(points) > size:  # their D are those of different samples
            rivals = [
                (each, summarise(points, weights, assign(points, each), k)[2]) for each, _ in rivals
            ]
        return _best(rivals)[0][0]
    rivals = _best(in_parallel(searched, rng.spawn(SEARCHES * (2 if compete else 1))))
    if not compete:
        return rivals[0][0]
    # A sample cannot rank optima that are close, so rank them again on ever larger ones.
    last = len(points) if len(points) <= FINAL_ROWS else max(FINAL_ROWS, len(points) // 16)
    for rows in sorted({min(4 * size, last), last}):
        sample = _sample(points, weights, importance, rows, rng)
        rivals = _best(_refine(*sample, centers) for centers, _ in rivals)[:SEARCHES]
    finalists = zip((rivals * 2)[:2], rng.spawn(2), strict=True)
    polished = in_parallel(
        lambda job: _search(*sample, job[0][0], job[1], 2 * SEARCH_WORK, 0), finalists
    )
    return _best(polished)[0][0]


def _search(
    points: Floats, weights: Floats, start: Floats, rng: np.random.Generator, work: int, least: int
) -> Rival:
    """Swap centres until `work` is spent, but for at least `least` passes."""
    passes = max(least, work // (len(points) * len(start) * (points.shape[1] + 12)))
    return search(points, weights, start, rng.random((SWAPS_PER_CLUSTER * len(start), 3)), passes)


def _best(rivals: Iterable[Rival]) -> list[Rival]:
    """From the least D, with each optimum once."""
    return sorted({f"{rival[1]:.9e}": rival for rival in rivals}.values(), key=lambda r: r[1])


def _start(points: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    # With many clusters, breathing k-means repairs a rough start for less than a careful one costs.
    tries = 2 + int(np.log(k)) if k < MANY_CLUSTERS else 2
    return spread_centers(points, weights, rng.random((k, tries)))


def quick_kmeans(points: Floats, k: int, rng: np.random.Generator, effort: int = 1) -> Ints:
    """Labels from one short search. Points need not be distinct, so a cluster may be empty."""
    weights = np.ones(len(points))
    start = _start(points, weights, k, rng)
    if k < MANY_CLUSTERS:
        centers = search(points, weights, start, rng.random((effort * k, 3)), 40 * effort)[0]
    else:
        centers = breathe(points, weights, start, rng, min(effort, 2))[0]
    return two_nearest(points, centers)[0]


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


def _refine(points: Floats, weights: Floats, centers: Floats, progress: Progress = silent) -> Rival:
    """Lloyd's iteration with momentum, which crosses the flat valleys of data without clear
    groups in far fewer passes."""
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
