"""Cutting a tree, and numbering clusters. A tree is a linkage matrix (n - 1, 4), as in SciPy."""

import numpy as np

from wscore.stats.arrays import Floats, Ints


def cut(tree: Floats, k: int) -> Ints:
    """Labels from 0 for exactly k clusters: undo the last k - 1 merges."""
    rows = len(tree) + 1
    merges = rows - k
    top = np.arange(rows + merges)
    top[tree[:merges, :2].astype(np.int64)] = np.arange(rows, rows + merges)[:, None]
    is_root = top == np.arange(rows + merges)
    while not is_root[top[:rows]].all():
        top = top[top]  # each step doubles the distance climbed
    labels: Ints = (np.cumsum(is_root) - 1)[top[:rows]]
    return labels


def clusters_at(tree: Floats, height: float) -> int:
    """How many clusters are left when merging stops at the first merge above `height`."""
    return 1 + int(np.count_nonzero(np.maximum.accumulate(tree[:, 2]) > height))


def ranking(labels: Ints, k: int) -> Ints:
    """The k labels from the largest cluster to the smallest; of equals, the first seen leads."""
    rows = np.flatnonzero(labels >= 0)
    first = np.full(k, len(labels))
    np.minimum.at(first, labels[rows], rows)
    return np.lexsort((first, -np.bincount(labels[rows], minlength=k)))


def by_size(labels: Ints, k: int) -> Ints:
    """The same clusters, with the largest as 0. Noise stays -1."""
    renamed: Ints = np.append(np.argsort(ranking(labels, k)), -1)[labels]
    return renamed


def numbered(labels: Ints, order: Ints) -> Ints:
    """From labels of points to cluster numbers of rows: from 1, with 0 for noise."""
    numbers = np.empty_like(labels)
    numbers[order] = labels + 1
    return numbers


def in_row_order(tree: Floats, order: Ints) -> Floats:
    """The tree with its leaves numbered as the rows came in."""
    nodes = np.r_[order, np.arange(len(order), 2 * len(order) - 1)]
    pairs = np.sort(nodes[tree[:, :2].astype(np.int64)], axis=1)
    return np.column_stack([pairs, tree[:, 2:]])
