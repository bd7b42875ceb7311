"""HDBSCAN: clusters as regions of high density, and the rest as noise."""

import numpy as np

# The public HDBSCAN builds its spanning tree in quadratic time, so only its last step is used.
from sklearn.cluster._hdbscan._tree import HIERARCHY_dtype, tree_to_labels

from app.stats.arrays import Floats, Ints
from app.stats.clustering.space import distinct
from app.stats.clustering.tree import linkage_matrix, spanning_tree

MOST_NEIGHBOURS = 15


def default_cluster_size(rows: int) -> int:
    return min(rows, max(5, rows // 100))


def hdbscan(points: Floats, min_cluster_size: int) -> tuple[Ints, Floats]:
    """Labels from 0, with -1 for noise, and each point's reach: its core distance."""
    neighbours = min(min_cluster_size, MOST_NEIGHBOURS) - 1
    pairs, heights, reach = spanning_tree(points, neighbours)
    tree = np.rec.fromarrays(list(linkage_matrix(pairs, heights).T), dtype=HIERARCHY_dtype)
    labels = tree_to_labels(tree, min_cluster_size)[0]
    # A tie in the tree can part equal rows; they belong together.
    counts = distinct(points)[1]
    labels = np.repeat(np.maximum.reduceat(labels, np.cumsum(counts) - counts), counts)
    used = np.unique(labels[labels >= 0])
    return np.where(labels < 0, -1, used.searchsorted(labels)), reach
