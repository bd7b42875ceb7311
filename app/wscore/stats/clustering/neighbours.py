"""Kernels that find each cluster's nearest neighbour, for Ward's and complete linkage.

Clusters sit in *slots*, and `LEAF` slots that are close in space form a leaf. `tiles` (leaves, p,
LEAF) holds their centroids, laid out for vector instructions, with infinity in an empty slot;
`boxes` (leaves, 2, p) bounds them. With g the squared gap between two centroids and t a cluster's
*trait*:

- Ward: t is 1 / size, and the cost of a merge is g / (t + t').
- Complete: t is the variance. g + t + t' is the mean squared distance between the members, so
  it bounds the farthest pair from below, and few pairs of clusters need to be measured.

A cluster is named by its first point, in `heads` (slots,); `following` (n,) links each point to
the next in its cluster, or to -1.
"""

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.compiled import kernel
from wscore.stats.clustering.hartigan import squared_gap

LEAF = 64
# Room for rounding, so that a bound never hides a tie.
SLACK = 1 + 1e-9


@kernel
def _gaps_to_leaf(tiles: Floats, leaf: int, queries: Floats, query: int, gaps: Floats) -> None:
    terms = tiles.shape[1]
    for j in range(len(gaps)):
        gaps[j] = 0.0
    for t in range(0, terms - 3, 4):  # four terms at a time spare loads and stores of `gaps`
        a, b = queries[query, t], queries[query, t + 1]
        c, d = queries[query, t + 2], queries[query, t + 3]
        for j in range(len(gaps)):
            gaps[j] += (
                (tiles[leaf, t, j] - a) ** 2
                + (tiles[leaf, t + 1, j] - b) ** 2
                + (tiles[leaf, t + 2, j] - c) ** 2
                + (tiles[leaf, t + 3, j] - d) ** 2
            )
    for t in range(terms - terms % 4, terms):
        a = queries[query, t]
        for j in range(len(gaps)):
            gaps[j] += (tiles[leaf, t, j] - a) ** 2


@kernel
def _farthest_pair(points: Floats, following: Ints, left: int, right: int, limit: float) -> float:
    """The greatest squared distance between two clusters, or the first found above `limit`."""
    farthest = 0.0
    while left >= 0:
        other = right
        while other >= 0:
            farthest = max(farthest, squared_gap(points, left, points, other))
            if farthest > limit:
                return farthest
            other = following[other]
        left = following[left]
    return farthest


@kernel
def _tie_rank(left: int, right: int) -> int:
    """A fixed, scrambled order of pairs. In index order, a grid would merge one pair a round."""
    mixed = ((left + 1) * (right + 1) + ((left + right) << 32)) * 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D


@kernel
def find_nearest(
    slots: Ints,
    ward: bool,
    tiles: Floats,
    boxes: Floats,
    traits: Floats,
    top_trait: float,
    heads: Ints,
    points: Floats,
    following: Ints,
) -> tuple[Ints, Floats]:
    """For each of `slots`, the slot of its nearest cluster and the cost of merging with it.
    No trait is above `top_trait`."""
    count, terms = len(slots), tiles.shape[1]
    queries, by_term = np.empty((count, terms)), np.empty((terms, count))
    nearest, costs = slots.copy(), np.empty(count)
    for q in range(count):
        costs[q] = 1e300
        for t in range(terms):
            queries[q, t] = by_term[t, q] = tiles[slots[q] // LEAF, t, slots[q] % LEAF]
    gaps, to_box = np.empty(tiles.shape[2]), np.zeros(count)
    # The box around all the queries, and the squared gap within which any may still gain.
    around, widest = np.empty((2, terms)), 1e300
    for t in range(terms):
        around[0, t], around[1, t] = by_term[t].min(), by_term[t].max()
    # Each query tries its own leaf first: a close neighbour rules most other leaves out.
    for turn in range(-1, len(tiles)):
        step = turn + slots[0] // LEAF if turn >= 0 else -1
        step -= len(tiles) * (step >= len(tiles))
        if step >= 0:
            apart = 0.0
            for t in range(terms):
                beyond = max(boxes[step, 0, t] - around[1, t], around[0, t] - boxes[step, 1, t])
                apart += max(beyond, 0.0) ** 2
            if apart > widest:
                continue
            for q in range(count):
                to_box[q] = 0.0
            for t in range(terms):
                low, high = boxes[step, 0, t], boxes[step, 1, t]
                for q in range(count):
                    to_box[q] += (by_term[t, q] - min(max(by_term[t, q], low), high)) ** 2
        widest = 0.0
        for q in range(count):
            slot, limit = slots[q], costs[q] * SLACK
            trait, leaf = traits[slot], slot // LEAF if step < 0 else step
            reach = limit * (trait + top_trait) if ward else limit - trait
            widest = max(widest, reach)
            if to_box[q] > reach or step == slot // LEAF:
                continue
            _gaps_to_leaf(tiles, leaf, queries, q, gaps)
            others, hopeful = traits[leaf * LEAF :], 0
            for j in range(len(gaps)):
                both = trait + others[j]
                hopeful += gaps[j] <= (limit * both if ward else limit - both)
            for j in range(len(gaps) if hopeful else 0):
                other, both = leaf * LEAF + j, trait + others[j]
                cost = gaps[j] / both if ward else gaps[j] + both
                if cost > costs[q] * SLACK or other == slot:
                    continue
                if not ward:
                    cost = _farthest_pair(points, following, heads[slot], heads[other], costs[q])
                if cost < costs[q] or (
                    cost == costs[q]
                    and _tie_rank(heads[slot], heads[other])
                    < _tie_rank(heads[slot], heads[nearest[q]])
                ):
                    nearest[q], costs[q] = other, cost
    return nearest, costs


@kernel
def farthest_pairs(
    clusters: Ints, points: Floats, tiles: Floats, starts: Ints, condensed: Floats
) -> None:
    """Fill the rows `clusters` of a condensed matrix with the greatest squared distances.

    Cluster c is `points[starts[c]:starts[c + 1]]`, and `tiles` holds the same points.
    """
    count = len(starts) - 1
    gaps, farthest = np.empty(tiles.shape[2]), np.empty(len(tiles) * LEAF)
    for c in clusters:
        for leaf in range(starts[c + 1] // LEAF, len(tiles)):
            reach = farthest[leaf * LEAF :]
            for j in range(len(gaps)):
                reach[j] = 0.0
            for member in range(starts[c], starts[c + 1]):
                _gaps_to_leaf(tiles, leaf, points, member, gaps)
                for j in range(len(gaps)):
                    reach[j] = max(reach[j], gaps[j])
        row = c * count - c * (c + 3) // 2 - 1
        for other in range(c + 1, count):
            most = 0.0
            for member in range(starts[other], starts[other + 1]):
                most = max(most, farthest[member])
            condensed[row + other] = most
