"""k-means for many clusters, after Fritzke's breathing k-means.

Each breath adds centres where they lower D most, and takes away those that are missed least. That
moves centres across the data, as Hartigan's moves cannot, and many at a time, as swaps cannot.
"""

import numpy as np

from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.clustering.compiled import kernel
from wscore.stats.clustering.hartigan import LEAST_GAIN, move, squared_gap, summarise, two_nearest

# The most centres that one breath moves.
DEEPEST = 8
# A descent ends when a pass lowers D by less than this share.
TOLERANCE = 1e-4
# A centre over twice as far from a point's own as the point is cannot be nearer to it. This is
# that bound on squared distances, with room for the shift of the means in Hartigan's move.
REACH = 4.4


def breathe(
    points: Floats, weights: Floats, start: Floats, rng: np.random.Generator, patience: int
) -> tuple[Floats, float]:
    """Centres and their D, once `patience` breaths have gained next to nothing."""
    k = len(start)
    labels = two_nearest(points, start)[0]
    centers, least = settle(points, weights, labels, k, np.ones(k, np.bool_), TOLERANCE)
    failures = 0
    while failures < patience:
        depth = min(len(points) - k, max(1, DEEPEST - failures * DEEPEST // patience))
        if depth <= 0:
            break
        trial = labels.copy()
        changed = _split(points, weights, trial, centers, depth, rng.random((2, k)))
        more, _ = settle(points, weights, trial, k + depth, changed, 10 * TOLERANCE)
        changed = _remove(points, weights, trial, more, depth)
        fewer, within = settle(points, weights, trial, k, changed, TOLERANCE)
        failures += within >= least * (1 - TOLERANCE)
        if within < least:
            labels, centers, least = trial, fewer, within
    return settle(points, weights, labels, k, np.ones(k, np.bool_), TOLERANCE / 100)


@kernel
def settle(
    points: Floats, weights: Floats, labels: Ints, k: int, changed: Bools, tolerance: float
) -> tuple[Floats, float]:
    """Hartigan's passes, which look only at nearby centres, and only where one has `changed`."""
    centers, sizes, within = summarise(points, weights, labels, k)
    near, apart = np.empty(k, np.int64), np.empty(k)
    radii, gaps = np.zeros(k), np.empty(len(points))
    while True:
        members, starts = _by_cluster(labels, k)
        moved, gain = np.zeros(k, np.bool_), 0.0
        for home in range(k):
            rows = members[starts[home] : starts[home + 1]]
            if changed[home] or radii[home] == 0:
                radii[home] = 0.0
                for i in rows:
                    gaps[i] = squared_gap(points, i, centers, home)
                    radii[home] = max(radii[home], gaps[i])
            count = 0
            for j in range(k):
                if j != home and (changed[home] or changed[j]):
                    near[count], apart[count] = j, squared_gap(centers, home, centers, j)
                    count += apart[count] < REACH * radii[home] or sizes[j] == 0
            for i in rows[: len(rows) if count else 0]:
                weight, target, cost = weights[i], home, np.inf
                for c in range(count):
                    if apart[c] < REACH * gaps[i] or sizes[near[c]] == 0:
                        j = near[c]
                        added = squared_gap(points, i, centers, j) * sizes[j] / (sizes[j] + weight)
                        target = j if added < cost else target
                        cost = min(cost, added)
                if target == home or sizes[home] - weight < 0.5:
                    continue
                saved = squared_gap(points, i, centers, home) * sizes[home] / (sizes[home] - weight)
                if cost < saved * (1 - LEAST_GAIN):
                    gain += weight * (saved - cost)
                    move(points, weights, labels, centers, sizes, i, target)
                    moved[home] = moved[target] = True
        within, changed = within - gain, moved
        if gain <= tolerance * abs(within):
            centers, _, within = summarise(points, weights, labels, k)
            return centers, within


@kernel
def _by_cluster(labels: Ints, k: int) -> tuple[Ints, Ints]:
    """The points in the order of their clusters, and where each cluster starts."""
    starts, members = np.zeros(k + 2, np.int64), np.empty(len(labels), np.int64)
    for label in labels:
        starts[label + 2] += 1
    for j in range(k):
        starts[j + 2] += starts[j + 1]
    for i, label in enumerate(labels):
        members[starts[label + 1]] = i
        starts[label + 1] += 1
    return members, starts


def _split(
    points: Floats, weights: Floats, labels: Ints, centers: Floats, count: int, draws: Floats
) -> Bools:
    """Halve the `count` clusters that gain most by it, in `labels`. Returns which have changed."""
    k = len(centers)
    halves, gains = _halves(points, weights, labels, centers, draws[0])
    # A little chance, so that a breath that failed is not repeated.
    halved = np.argsort(-gains * (1 + draws[1] / 3))[:count]
    names = np.repeat(np.arange(k), 2)
    names[2 * halved + 1] = np.arange(k, k + count)
    labels[:] = names[halves]
    return np.isin(np.arange(k + count), np.r_[halved, names[2 * halved + 1]])


@kernel
def _halves(
    points: Floats, weights: Floats, labels: Ints, centers: Floats, draws: Floats
) -> tuple[Ints, Floats]:
    """Labels that cut each cluster j into 2j and 2j + 1, and how far that lowers its D."""
    k, halves, gaps = len(centers), np.empty(len(labels), np.int64), np.empty(len(points))
    seeds, totals, passed = np.zeros((2 * k, points.shape[1])), np.zeros(k), np.zeros(k)
    for i, home in enumerate(labels):
        gaps[i] = weights[i] * squared_gap(points, i, centers, home)
        totals[home] += gaps[i]
    for i, home in enumerate(labels):
        if passed[home] <= totals[home] * draws[home]:
            for t in range(points.shape[1]):
                seeds[2 * home, t], seeds[2 * home + 1, t] = centers[home, t], points[i, t]
        passed[home] += gaps[i]
    for _step in range(2):
        for i, home in enumerate(labels):
            to_first = squared_gap(points, i, seeds, 2 * home)
            halves[i] = 2 * home + (squared_gap(points, i, seeds, 2 * home + 1) < to_first)
        seeds, sizes, _ = summarise(points, weights, halves, 2 * k)
    for j in range(k):
        a, b = sizes[2 * j], sizes[2 * j + 1]
        totals[j] = squared_gap(seeds, 2 * j, seeds, 2 * j + 1) * a * b / (a + b or 1.0)
    return halves, totals


def _remove(points: Floats, weights: Floats, labels: Ints, centers: Floats, count: int) -> Bools:
    """Dissolve the `count` clusters that are missed least, in `labels`. Returns which of the
    others have changed."""
    owners, nearest, second = two_nearest(points, centers)
    missed = np.bincount(owners, weights * (second - nearest), len(centers))
    stays = np.ones(len(centers), np.bool_)
    for _ in range(count):
        goes = np.where(stays, missed, np.inf).argmin()
        stays[goes] = False
        # Its neighbour was cheap to lose only while this one was there.
        apart = two_nearest(centers, centers[[goes]])[1]
        missed[np.where(stays, apart, np.inf).argmin()] = np.finfo(np.float64).max
    orphans = ~stays[labels]
    labels[:] = (np.cumsum(stays) - 1)[labels]
    labels[orphans] = two_nearest(points[orphans], centers[stays])[0]
    return np.isin(np.arange(len(centers) - count), labels[orphans])
