"""Kernels for k-means on weighted points (n, p), with centres (k, p) and labels from 0."""

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.compiled import kernel

# A move or a swap must gain this share, so that rounding cannot cause an endless loop.
LEAST_GAIN = 1e-11


@kernel
def squared_gap(left: Floats, i: int, right: Floats, j: int) -> float:
    total = 0.0
    for term in range(left.shape[1]):
        total += (left[i, term] - right[j, term]) ** 2
    return total


@kernel
def two_nearest(points: Floats, centers: Floats) -> tuple[Ints, Floats, Floats]:
    """Each point's nearest centre, and its squared distances to that and to the next nearest."""
    labels = np.empty(len(points), np.int64)
    nearest, second = np.empty(len(points)), np.empty(len(points))
    for i in range(len(points)):
        label, least, next_least = 0, np.inf, np.inf
        for j in range(len(centers)):
            gap = squared_gap(points, i, centers, j)
            label = j if gap < least else label
            next_least = min(next_least, max(gap, least))
            least = min(least, gap)
        labels[i], nearest[i], second[i] = label, least, next_least
    return labels, nearest, second


@kernel
def summarise(
    points: Floats, weights: Floats, labels: Ints, k: int
) -> tuple[Floats, Floats, float]:
    """The clusters' means, their weights, and D."""
    centers, sizes = np.zeros((k, points.shape[1])), np.zeros(k)
    for i in range(len(points)):
        label, weight = labels[i], weights[i]
        sizes[label] += weight
        for term in range(points.shape[1]):
            centers[label, term] += weight * points[i, term]
    for j in range(k):
        for term in range(points.shape[1]):
            centers[j, term] /= sizes[j] or 1.0
    within = 0.0
    for i in range(len(points)):
        within += weights[i] * squared_gap(points, i, centers, labels[i])
    return centers, sizes, within


@kernel
def move(
    points: Floats, weights: Floats, labels: Ints, centers: Floats, sizes: Floats, i: int, to: int
) -> None:
    """Put point `i` in another cluster, and shift both means."""
    home, weight, labels[i] = labels[i], weights[i], to
    sizes[home] -= weight
    sizes[to] += weight
    leaving, joining = weight / sizes[home], weight / sizes[to]
    for term in range(points.shape[1]):
        centers[home, term] -= leaving * (points[i, term] - centers[home, term])
        centers[to, term] += joining * (points[i, term] - centers[to, term])


@kernel
def sweep(points: Floats, weights: Floats, labels: Ints, centers: Floats, sizes: Floats) -> float:
    """Hartigan's pass: move each point to where it lowers D most, and return the fall in D.

    Unlike Lloyd's step it counts the shift of both means, so it leaves more local optima and
    fills an empty cluster.
    """
    gain = 0.0
    for i in range(len(points)):
        home, weight = labels[i], weights[i]
        if sizes[home] - weight < 0.5:  # weights are at least 1, so the point is alone
            continue
        saved = squared_gap(points, i, centers, home) * sizes[home] / (sizes[home] - weight)
        target, cost = home, np.inf
        for j in range(len(centers)):
            added = squared_gap(points, i, centers, j) * sizes[j] / (sizes[j] + weight)
            added = np.inf if j == home else added
            target = j if added < cost else target
            cost = min(cost, added)
        if cost < saved * (1 - LEAST_GAIN):
            gain += weight * (saved - cost)
            move(points, weights, labels, centers, sizes, i, target)
    return gain


@kernel
def descend(
    points: Floats, weights: Floats, start: Floats, rival: float
) -> tuple[Floats, float, int]:
    """Sweep from `start` while D may still get below `rival`. Returns centres, D and passes."""
    labels = two_nearest(points, start)[0]
    centers, sizes, within = summarise(points, weights, labels, len(start))
    passes = 2
    while True:
        gain = sweep(points, weights, labels, centers, sizes)
        within -= gain
        passes += 1
        if within - 10 * gain > rival:
            return centers, within, passes
        if gain <= 1e-6 * abs(within):
            # Afresh: after a huge fall, the running figures are mostly rounding error.
            centers, _, within = summarise(points, weights, labels, len(start))
            return centers, within, passes


@kernel
def _drawn(weights: Floats, gaps: Floats, draw: float) -> int:
    """A point, with odds of its weight times its gap. `draw` lies in [0, 1)."""
    left = 0.0
    for i in range(len(weights)):
        left += draw * weights[i] * gaps[i]
    chosen = len(weights) - 1
    while chosen > 0 and left >= weights[chosen] * gaps[chosen]:
        left -= weights[chosen] * gaps[chosen]
        chosen -= 1
    return chosen


@kernel
def spread_centers(points: Floats, weights: Floats, draws: Floats) -> Floats:
    """Greedy k-means++: each new centre is the best of a few points drawn far from the others,
    one for each column of `draws` (k, tries)."""
    chosen, nearest = np.empty(len(draws), np.int64), np.ones(len(points))
    for j in range(len(draws)):
        least = np.inf
        for draw in draws[j, : draws.shape[1] if j else 1]:
            drawn, within = _drawn(weights, nearest, draw), 0.0
            for i in range(len(points)):
                within += weights[i] * min(nearest[i], squared_gap(points, i, points, drawn))
            if within < least:
                chosen[j], least = drawn, within
        for i in range(len(points)):
            gap = squared_gap(points, i, points, chosen[j])
            nearest[i] = min(nearest[i], gap) if j else gap
    return points[chosen]


@kernel
def swapped(points: Floats, weights: Floats, centers: Floats, draws: Floats) -> Floats:
    """`centers` with one of them moved onto a point that is badly served.

    The three `draws` in [0, 1) pick the point, and whether the centre that goes is the one least
    missed or any.
    """
    labels, nearest, second = two_nearest(points, centers)
    chosen = _drawn(weights, nearest, draws[0])
    goes = int(draws[1] * len(centers))
    if draws[2] < 0.5:
        missed = np.zeros(len(centers))
        for i in range(len(points)):
            gap = squared_gap(points, i, points, chosen)
            missed[labels[i]] += weights[i] * (min(second[i], gap) - min(nearest[i], gap))
        for j in range(len(centers)):
            goes = j if missed[j] < missed[goes] else goes
    moved = centers.copy()
    for term in range(points.shape[1]):
        moved[goes, term] = points[chosen, term]
    return moved


@kernel
def search(
    points: Floats, weights: Floats, start: Floats, draws: Floats, budget: int
) -> tuple[Floats, float]:
    """Swap a centre, descend, and keep what is better: once for each row of `draws` (trials, 3),
    or until `budget` passes over the points are spent. Returns centres and D."""
    best, least, spent = descend(points, weights, start, np.inf)
    for trial in range(len(draws)):
        if spent >= budget:
            break
        moved = swapped(points, weights, best, draws[trial])
        centers, within, passes = descend(points, weights, moved, least)
        spent += passes + 1
        if within < least * (1 - LEAST_GAIN):
            best, least = centers, within
    return best, least
