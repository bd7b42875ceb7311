"""Ward's and complete linkage in memory linear in the rows.

Under both, a merge never brings a cluster closer to a third. So all pairs of mutual nearest
neighbours can merge at once, and only clusters that lost their neighbour need to search again.
"""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import ConvexHull, QhullError

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.compiled import in_parallel
from wscore.stats.clustering.neighbours import LEAF, farthest_pairs, find_nearest
from wscore.stats.clustering.plan import Progress, stage

# Large clusters are slow to compare pair by pair, so complete linkage ends on a matrix this wide.
MATRIX_CLUSTERS = 3_000
QUERIES_PER_CALL = 128
# Hulls are worth finding for clusters of this many points, in up to this many terms.
HULL_POINTS, HULL_TERMS = 20, 3

# Merges, each as a point from either side (m, 2), and their heights (m,).
Merges = tuple[Ints, Floats]


def agglomerate(points: Floats, counts: Ints, ward: bool, progress: Progress) -> Merges:
    """All merges of distinct points, in no order. Heights are squared Euclidean."""
    forest = _Forest(points, counts, ward)
    stop = 1 if ward else MATRIX_CLUSTERS
    share = 1.0 if ward else 0.7
    merges: list[Merges] = [(np.empty((0, 2), np.int64), np.empty(0))]
    left = len(points)
    while left > stop:
        if left < 0.7 * forest.packed or len(merges) == 1:
            forest.pack()
        forest.search(stage(progress, 0, share / 3) if len(merges) == 1 else None)
        merges.append(forest.merge())
        left -= len(merges[-1][1])
        progress(share * (1 - 2 / 3 * (left / len(points)) ** 2))
    if left > 1:
        merges.append(_finish_complete(points, forest.owners(), stage(progress, share, 1)))
    pairs, costs = map(np.concatenate, zip(*merges, strict=True))
    return pairs, 2 * costs if ward else costs


def merges_of(tree: Floats, leaves: Ints) -> Merges:
    """The merges of a linkage matrix whose leaves stand for the points `leaves`."""
    children = tree[:, :2].astype(np.int64)
    point = leaves.tolist()
    for child in children[:, 0].tolist():
        point.append(point[child])
    return np.array(point)[children], tree[:, 2]


class _Forest:
    """The clusters so far, in the slots that `neighbours` describes. An empty slot has size 0."""

    def __init__(self, points: Floats, counts: Ints, ward: bool) -> None:
        n = self.packed = len(points)
        self.points, self.ward = points, ward
        self.following, self.tails, self.parents = np.full(n, -1), np.arange(n), np.arange(n)
        self.heads = np.arange(n)
        self.sizes = counts.astype(np.float64) if ward else np.ones(n)
        self.traits = 1 / self.sizes if ward else np.zeros(n)
        self.tiles = _tiled(points, np.inf)
        self.nearest, self.costs = np.arange(n), np.zeros(n)
        self.stale, self.wanted = np.ones(n, np.bool_), np.ones(n, np.bool_)

    def centroids(self, slots: Ints) -> Floats:
        return self.tiles[slots // LEAF, :, slots % LEAF]

    def pack(self) -> None:
        """Drop the empty slots, and regroup the rest into compact leaves."""
        kept = np.flatnonzero(self.sizes)
        kept = kept[_by_region(self.centroids(kept))]
        self.packed = len(kept)
        moved_to = np.zeros(len(self.sizes), np.int64)
        moved_to[kept] = np.arange(len(kept))
        self.tiles = _tiled(self.centroids(kept), np.nan)
        self.boxes = np.stack([np.nanmin(self.tiles, axis=2), np.nanmax(self.tiles, axis=2)], 1)
        self.tiles[np.isnan(self.tiles)] = np.inf
        self.traits = np.pad(self.traits[kept], (0, -len(kept) % LEAF))
        self.heads, self.sizes, self.stale = self.heads[kept], self.sizes[kept], self.stale[kept]
        self.nearest, self.costs = moved_to[self.nearest[kept]], self.costs[kept]
        self.wanted = self.wanted[kept]

    def search(self, progress: Progress | None) -> None:
        """Renew the neighbours that are needed now: those of new clusters, and of any that
        another points to. In many dimensions most of the rest would only go stale again."""
        self.wanted[self.nearest[~self.stale & (self.sizes > 0)]] = True
        stale = np.flatnonzero(self.stale & self.wanted)
        if len(stale) < QUERIES_PER_CALL:  # keep the rounds few: add those likely to merge soon
            stale = np.flatnonzero(self.stale)
            urgency = np.where(self.wanted[stale], -1, self.costs[stale])
            stale = np.sort(stale[np.argsort(urgency)[:QUERIES_PER_CALL]])
        self.stale[stale] = False
        step = min(QUERIES_PER_CALL, max(8, (len(stale) + 1) // 2))
        batches = [stale[start : start + step] for start in range(0, len(stale), step)]
        bounds = (self.tiles, self.boxes, self.traits, float(self.traits.max()))
        state = (*bounds, self.heads, self.points, self.following)
        found = in_parallel(lambda slots: find_nearest(slots, self.ward, *state), batches)
        for slots, answer in zip(batches, found, strict=True):
            self.nearest[slots], self.costs[slots] = answer
            if progress:
                progress(slots[-1] / len(self.stale))

    def merge(self) -> Merges:
        """Merge each pair of mutual neighbours into the first one's slot."""
        fresh = np.flatnonzero((self.sizes > 0) & ~self.stale)
        near = self.nearest[fresh]
        a = fresh[(self.nearest[near] == fresh) & ~self.stale[near] & (fresh < near)]
        if len(a) == 0 and not self.stale.any():  # ties have led the neighbours round in a circle
            a = fresh[np.argmin(self.costs[fresh], keepdims=True)]
        b = self.nearest[a]
        share = self.sizes[b] / (self.sizes[a] + self.sizes[b])
        gap = self.centroids(b) - self.centroids(a)
        centroids = self.centroids(a) + share[:, None] * gap
        self.tiles[a // LEAF, :, a % LEAF], self.tiles[b // LEAF, :, b % LEAF] = centroids, np.inf
        np.minimum.at(self.boxes[:, 0], a // LEAF, centroids)
        np.maximum.at(self.boxes[:, 1], a // LEAF, centroids)
        self.sizes[a] += self.sizes[b]
        self.sizes[b] = 0
        first, second = self.heads[a], self.heads[b]
        if self.ward:
            self.traits[a] = 1 / self.sizes[a]
        else:
            between = share * (1 - share) * np.vecdot(gap, gap)
            self.traits[a] = (1 - share) * self.traits[a] + share * self.traits[b] + between
            self.following[self.tails[first]] = second
            self.tails[first], self.parents[second] = self.tails[second], first
        self.wanted[:] = False
        self.wanted[a] = self.wanted[b] = True
        self.stale = (self.stale | self.wanted[self.nearest]) & (self.sizes > 0)
        return np.column_stack([first, second]), self.costs[a]

    def owners(self) -> Ints:
        """For each point, the head of its cluster."""
        owners = self.parents
        while not np.array_equal(above := owners[owners], owners):
            owners = above
        return owners


def _tiled(points: Floats, padding: float) -> Floats:
    padded = np.pad(points, ((0, -len(points) % LEAF), (0, 0)), constant_values=padding)
    return padded.reshape(-1, LEAF, points.shape[1]).transpose(0, 2, 1).copy()


def _by_region(centroids: Floats) -> Ints:
    """The order of a k-d tree's leaves."""
    order, stretches = np.arange(len(centroids)), [(0, len(centroids))]
    while stretches:
        start, end = stretches.pop()
        if end - start <= LEAF:
            continue
        half, slots = LEAF * ((end - start + 2 * LEAF - 1) // (2 * LEAF)), order[start:end]
        some = centroids.take(slots[:: len(slots) // LEAF], axis=0)
        some -= some[0]
        widest = (len(some) * np.vecdot(some.T, some.T) - some.sum(axis=0) ** 2).argmax()
        slots[:] = slots[centroids[slots, widest].argpartition(half)]
        stretches += [(start, start + half), (start + half, end)]
    return order


def _corners(points: Floats, members: Ints) -> Ints:
    """The members on a cluster's convex hull: only they can be farthest from another cluster."""
    if len(members) < HULL_POINTS:
        return members
    if points.shape[1] == 1:
        return members[[points[members].argmin(), points[members].argmax()]]
    try:
        corners: Ints = members[ConvexHull(points[members] - points[members[0]]).vertices]
    except QhullError:  # the cluster is flat
        return members
    return corners


def _finish_complete(points: Floats, owners: Ints, progress: Progress) -> Merges:
    order = np.argsort(owners)
    if points.shape[1] <= HULL_TERMS:
        clusters = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1)
        order = np.concatenate([_corners(points, members) for members in clusters])
    heads, starts = np.unique(owners[order], return_index=True)
    members, count = points[order], len(heads)
    state = (members, _tiled(members, 0.0), np.r_[starts, len(members)])
    condensed = np.empty(count * (count - 1) // 2)
    batches = np.array_split(np.arange(count), 1 + count // 50)
    filled = in_parallel(lambda batch: farthest_pairs(batch, *state, condensed), batches)
    for done, _ in enumerate(filled):
        progress(1 - (1 - done / len(batches)) ** 2)
    return merges_of(hierarchy.linkage(condensed, "complete"), heads)
