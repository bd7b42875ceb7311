"""Which of HDBSCAN's clusters are parted by real gaps. It also finds clusters in pure noise.

Clusters are taken in the order in which the spanning tree joins them, each time over a *pass*.
The thresholds are in standard errors, and `benchmarks.groups` measures the errors that they give.
"""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.density import Regions
from wscore.stats.clustering.gaps import neighbour_gaps, thinner_by
from wscore.stats.clustering.space import sample_rows
from wscore.stats.clustering.tree import first_joins

NEEDED_DEPTH = 3.0
# A gap on a line must also grow with the root of the rows: a ragged region has thin places too.
NEEDED_GAP, GAP_PER_ROOT = 4.5, 0.25
SAMPLE_ROWS = 5_000
CORE_ROWS = 15
BORDER_ROWS = 15


def parted_groups(points: Floats, found: Regions) -> Ints:
    """For each cluster, a number that it shares with those that no real gap parts it from."""
    k = int(found.labels.max()) + 1
    if k < 2:
        return np.arange(k)
    terrain, joined, groups = _Terrain(points, found), DisjointSet(range(k)), DisjointSet(range(k))
    for *ends, edge in _passes(found, k):
        middle = points[found.pairs[edge]].mean(axis=0)
        a, b = (terrain.nearest_cluster(middle, sorted(joined.subset(end))) for end in ends)
        joined.merge(a, b)
        sides = [sorted(groups.subset(a)), sorted(groups.subset(b))]
        if not terrain.is_parted(sides, middle, found.heights[edge]):
            groups.merge(a, b)
    return np.array([groups[cluster] for cluster in range(k)])


def _passes(found: Regions, k: int) -> list[tuple[int, int, int]]:
    """The edges that first join clusters, from the lowest, each after a cluster of either side."""
    # Each cluster is one node, and each row of noise another.
    nodes = np.where(found.labels < 0, k + np.arange(len(found.labels)), found.labels)[found.pairs]
    outer = np.flatnonzero(nodes[:, 0] != nodes[:, 1])
    outer = outer[np.argsort(found.heights[outer], kind="stable")]
    joins = first_joins(nodes[outer], k + len(found.labels), k)
    return [(a, b, outer[step]) for a, b, step in joins.tolist()]


class _Terrain:
    """The points, indexed for counting. A *side* of a pass is a list of clusters."""

    def __init__(self, points: Floats, found: Regions) -> None:
        self.points, self.reach = points, found.reach
        clustered = np.flatnonzero(found.labels >= 0)
        clustered = clustered[np.argsort(found.labels[clustered], kind="stable")]
        self.members = np.split(clustered, np.cumsum(np.bincount(found.labels[clustered]))[:-1])
        self.sample = points[sample_rows(len(points), SAMPLE_ROWS, 0)]
        self.index, self.sample_index = KDTree(points, balanced_tree=False), KDTree(self.sample)
        # Noise counts with the nearest cluster. Left out, it would leave a gap.
        nearest = KDTree(points[clustered], balanced_tree=False).query(self.sample)[1]
        self.owners = found.labels[clustered[nearest]]

    def nearest_cluster(self, place: Floats, clusters: list[int]) -> int:
        rows = np.flatnonzero(np.isin(self.owners, clusters))
        offsets = self.sample[rows] - place
        return (
            int(self.owners[rows[np.vecdot(offsets, offsets).argmin()]])
            if len(rows)
            else clusters[0]
        )

    def is_parted(self, sides: list[list[int]], middle: Floats, height: float) -> bool:
        side_of = np.select([np.isin(self.owners, side) for side in sides], [0, 1], -1)
        left, right = self.sample[side_of == 0], self.sample[side_of == 1]
        if len(left) and len(right) and self._has_gap(side_of, left.mean(0), right.mean(0)):
            return True
        cores = [self._core(side) for side in sides]
        depths = [self._pass_depth(cores, middle, radius) for radius in (height / 2, height)]
        return max(*depths, self._border_depth(left, right)) >= NEEDED_DEPTH

    def _has_gap(self, side_of: Ints, start: Floats, end: Floats) -> bool:
        """Along the line between two centres. Rows of other clusters that lie between count too."""
        places = (self.sample - start) @ (end - start) / ((end - start) @ (end - start) or 1.0)
        between = (side_of < 0) & (np.vecdot(self.sample - start, self.sample - end) < 0)
        side_of = np.where(between, places > 0.5, side_of)
        needed = max(NEEDED_GAP, GAP_PER_ROOT * np.sqrt(np.count_nonzero(side_of >= 0)))
        return any(gap >= needed for gap in neighbour_gaps(self.sample, side_of, 2, False))

    def _core(self, side: list[int]) -> Floats:
        """Points from the denser half. The very densest would overstate how dense the side is."""
        rows = np.concatenate([self.members[cluster] for cluster in side])
        denser = rows[self.reach[rows] <= np.median(self.reach[rows])]
        core: Floats = self.points[denser[sample_rows(len(denser), CORE_ROWS, 0)]]
        return core

    def _pass_depth(self, cores: list[Floats], middle: Floats, radius: float) -> float:
        """How clearly a ball in the pass holds fewer rows than one in the thinner core."""
        *dense, thin = (
            float(np.median(self.index.query_ball_point(centers, radius, return_length=True)))
            for centers in (*cores, middle)
        )
        return thinner_by(min(dense) - 1, 1.0, thin, 1.0)

    def _border_depth(self, left: Floats, right: Floats) -> float:
        """The same for balls all along a border, which parts rings and chains that lie side by
        side. Each fills the space between two rows that are each other's nearest across it."""
        if min(len(left), len(right)) < BORDER_ROWS:
            return 0.0
        distances, across = KDTree(right).query(left)
        mutual = KDTree(left).query(right[across])[1] == np.arange(len(left))
        near, far, radii = left[mutual], right[across[mutual]], 0.499 * distances[mutual]
        *ends, between = (
            self.sample_index.query_ball_point(centers, radii, return_length=True)
            for centers in (near, far, (near + far) / 2)
        )
        # Those balls were chosen for being empty, so each counts as holding one more row.
        dense, thin = (np.minimum(*ends) - 1).sum(), (between + 1).sum()
        return thinner_by(float(dense), 1.0, float(thin), 1.0)
