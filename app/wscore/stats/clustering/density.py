"""HDBSCAN: clusters as regions of high density, and the rest as noise."""

import numpy as np

# The public HDBSCAN builds its spanning tree in quadratic time, so only its last step is used.
from sklearn.cluster._hdbscan._tree import HIERARCHY_dtype, tree_to_labels

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.space import distinct
from wscore.stats.clustering.tree import linkage_matrix, spanning_tree, with_copies

MOST_NEIGHBOURS = 15


def default_cluster_size(rows: int) -> int:
    return min(rows, max(5, rows // 100))


def hdbscan(points: Floats, min_cluster_size: int) -> tuple[Ints, Floats]:
    """Labels from 0, with -1 for noise, and each point's reach: its core distance."""
    neighbours = min(min_cluster_size, MOST_NEIGHBOURS) - 1
    # Copies of a row beyond its neighbours change no distance, but would slow the search.
    unique, counts = distinct(points)
    kept = np.minimum(counts, neighbours + 1)
    stands_for = np.ones(kept.sum(), np.int64)
    stands_for[np.cumsum(kept) - 1] += counts - kept
    pairs, heights, reach = spanning_tree(np.repeat(unique, kept, axis=0), neighbours)
    merges = linkage_matrix(*with_copies((pairs, heights), stands_for))
    tree = np.rec.fromarrays(list(merges.T), dtype=HIERARCHY_dtype)
    labels = tree_to_labels(tree, min_cluster_size)[0]
    # A tie in the tree can part equal rows; they belong together.
    labels = np.repeat(np.maximum.reduceat(labels, np.cumsum(counts) - counts), counts)
    used = np.unique(labels[labels >= 0])
    return np.where(labels < 0, -1, used.searchsorted(labels)), np.repeat(reach, stands_for)
