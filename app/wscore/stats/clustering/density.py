"""HDBSCAN: clusters as regions of high density, and the rest as noise."""

from dataclasses import dataclass

import numpy as np

# The public HDBSCAN builds its spanning tree in quadratic time, so only its last step is used.
from sklearn.cluster._hdbscan._tree import HIERARCHY_dtype, tree_to_labels

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.space import distinct
from wscore.stats.clustering.tree import linkage_matrix, spanning_tree, with_copies

MOST_NEIGHBOURS = 15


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
