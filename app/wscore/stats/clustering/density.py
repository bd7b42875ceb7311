"""HDBSCAN: clusters as regions of high density, and the rest as noise."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

# The public HDBSCAN builds its spanning tree in quadratic time, so only its last step is used.
from sklearn.cluster._hdbscan._tree import HIERARCHY_dtype, tree_to_labels

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.gaps import neighbour_gaps, thinner_by
from wscore.stats.clustering.space import distinct, sample_rows
from wscore.stats.clustering.tree import first_joins, linkage_matrix, spanning_tree, with_copies

MOST_NEIGHBOURS = 15
# Two clusters are parted if the pass between them is thinner than both by this many standard
# errors, or if they have this gap along a line. `benchmarks.groups` measures the rates of error.
NEEDED_DEPTH, NEEDED_GAP = 3.0, 4.5
CORE_ROWS = 15
LINE_ROWS = 5_000


@dataclass(frozen=True)
class Regions:
    labels: Ints  # (n,), from 0; -1 is noise
    reach: Floats  # (n,), core distances
    # The spanning tree of mutual reachability.
    pairs: Ints  # (n - 1, 2)
    heights: Floats  # (n - 1,)


def default_cluster_size(rows: int) -> int:
    return min(rows, max(5, rows // 100))


def hdbscan(points: Floats, min_cluster_size: int) -> Regions:
    neighbours = min(min_cluster_size, MOST_NEIGHBOURS) - 1
    # Copies of a row beyond its neighbours change no distance, but would slow the search.
    unique, counts = distinct(points)
    kept = np.minimum(counts, neighbours + 1)
    stands_for = np.ones(kept.sum(), np.int64)
    stands_for[np.cumsum(kept) - 1] += counts - kept
    pairs, heights, reach = spanning_tree(np.repeat(unique, kept, axis=0), neighbours)
    pairs, heights = with_copies((pairs, heights), stands_for)
    tree = np.rec.fromarrays(list(linkage_matrix(pairs, heights).T), dtype=HIERARCHY_dtype)
    labels = tree_to_labels(tree, min_cluster_size)[0]
    return Regions(labels, np.repeat(reach, stands_for), pairs, heights)


def parted_groups(points: Floats, found: Regions) -> Ints:
    """For each cluster, a number that it shares with those that no real gap parts it from."""
    k = int(found.labels.max()) + 1
    if k < 2:
        return np.arange(k)
    index, groups = KDTree(points, balanced_tree=False), DisjointSet(range(k))
    clustered = np.flatnonzero(found.labels >= 0)
    clustered = clustered[np.argsort(found.labels[clustered], kind="stable")]
    members = np.split(clustered, np.cumsum(np.bincount(found.labels[clustered]))[:-1])
    # On the line, noise counts with the nearest cluster. Left out, it would leave a gap.
    sample = points[sample_rows(len(points), LINE_ROWS, 0)]
    nearest = KDTree(points[clustered], balanced_tree=False).query(sample)[1]
    owners = found.labels[clustered[nearest]]
    for a, b, edge in _passes(found, k):
        sides = [sorted(groups.subset(a)), sorted(groups.subset(b))]
        side_of = np.select([np.isin(owners, side) for side in sides], [0, 1], -1)
        if any(gap >= NEEDED_GAP for gap in neighbour_gaps(sample, side_of, 2, False)):
            continue
        cores = [_core(np.concatenate([members[j] for j in side]), found.reach) for side in sides]
        middle, height = points[found.pairs[edge]].mean(axis=0), found.heights[edge]
        around = [points[rows] for rows in cores]
        if max(_depth(index, around, middle, r) for r in (height / 2, height)) < NEEDED_DEPTH:
            groups.merge(a, b)
    return np.array([groups[cluster] for cluster in range(k)])


def _depth(index: KDTree, cores: list[Floats], middle: Floats, radius: float) -> float:
    """How clearly a ball in the pass holds fewer rows than one in the thinner of the cores."""
    *dense, thin = (
        float(np.median(index.query_ball_point(centers, radius, return_length=True)))
        for centers in (*cores, middle)
    )
    return thinner_by(min(dense) - 1, 1.0, thin, 1.0)


def _core(rows: Ints, reach: Floats) -> Ints:
    """Rows from the denser half. The very densest would overstate how dense the cluster is."""
    denser = rows[reach[rows] <= np.median(reach[rows])]
    return denser[sample_rows(len(denser), CORE_ROWS, 0)]


def _passes(found: Regions, k: int) -> list[tuple[int, int, int]]:
    """The edges that first join clusters, from the lowest, each with a cluster from either side."""
    # Each cluster is one node, and each row of noise another.
    nodes = np.where(found.labels < 0, k + np.arange(len(found.labels)), found.labels)[found.pairs]
    outer = np.flatnonzero(nodes[:, 0] != nodes[:, 1])
    outer = outer[np.argsort(found.heights[outer], kind="stable")]
    return [
        (a, b, outer[step])
        for a, b, step in first_joins(nodes[outer], k + len(found.labels), k).tolist()
    ]


def for_equal_points(points: Floats, labels: Ints) -> Ints:
    """Equal points belong together: all take the commonest cluster among them, or are noise if
    most were. Clusters are numbered again from 0."""
    counts = distinct(points)[1]
    if len(counts) < len(points):
        kinds = int(labels.max()) + 2
        cells = np.repeat(np.arange(len(counts)), counts) * kinds + labels + 1
        cells, votes = np.unique(cells, return_counts=True)
        cells = cells[np.lexsort((votes, cells // kinds))]
        winners = cells[np.r_[np.diff(cells // kinds) > 0, True]]
        labels = np.repeat(winners % kinds - 1, counts)
    used = np.unique(labels[labels >= 0])
    return np.where(labels < 0, -1, used.searchsorted(labels))
