"""The whole tree of merges, for every linkage and metric."""

import numpy as np
import quitefastmst
from scipy.cluster import hierarchy

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.agglomerate import Merges, agglomerate
from wscore.stats.clustering.compiled import kernel
from wscore.stats.clustering.distances import condensed_distances
from wscore.stats.clustering.plan import CENTRE_LINKAGES, Plan, Progress, silent
from wscore.stats.clustering.space import distinct


def build_tree(points: Floats, plan: Plan, progress: Progress = silent) -> Floats:
    """The linkage matrix (n - 1, 4) of `points`, as SciPy lays it out."""
    # On the unit sphere the cosine distance is half the squared Euclidean one.
    squared = plan.metric in ("sqeuclidean", "cosine")
    unique, counts = distinct(points)
    few_copies = 2 * len(unique) > len(points)
    if plan.needs_all_distances or (few_copies and plan.prefers_all_distances(*points.shape)):
        direct = squared and plan.linkage not in CENTRE_LINKAGES
        distances = condensed_distances(points, plan.metric == "manhattan", direct)
        progress(0.4)
        tree: Floats = hierarchy.linkage(distances, plan.linkage)
        tree[:, 2] **= 2 if squared and not direct else 1
    else:
        if plan.linkage == "single":
            pairs, heights, _ = spanning_tree(unique)
            heights = heights**2 if squared else heights
        else:
            pairs, heights = agglomerate(unique, counts, plan.linkage == "ward", progress)
            heights = heights if squared else np.sqrt(heights)
        tree = linkage_matrix(*with_copies((pairs, heights), counts))
    tree[:, 2] /= 2 if plan.metric == "cosine" else 1
    return tree


def tree_from_distances(distances: Floats, plan: Plan) -> Floats:
    """The merges that `build_tree` makes, from condensed distances that are not squared."""
    if plan.metric in ("sqeuclidean", "cosine") and plan.linkage not in CENTRE_LINKAGES:
        distances = distances**2
    tree: Floats = hierarchy.linkage(distances, plan.linkage)
    return tree


def spanning_tree(points: Floats, neighbours: int = 0) -> tuple[Ints, Floats, Floats]:
    """The minimum spanning tree as merges. With `neighbours`, it is the tree of HDBSCAN's mutual
    reachability, and comes with each point's distance to the last of that many neighbours."""
    if len(points) == 1:
        return np.empty((0, 2), np.int64), np.empty(0), np.empty(0)
    if points.shape[1] == 1:  # the library's k-d trees start at two dimensions
        points = np.pad(points, ((0, 0), (0, 1)))
    # A k-d tree prunes little when the points are few for their dimensions.
    few = len(points) < min(50_000, 2 ** (points.shape[1] + 2))
    heights, pairs, *near = quitefastmst.mst_euclid(points, neighbours, "brute" if few else "auto")
    return pairs, heights, near[0][:, -1] if near else np.empty(0)


def linkage_matrix(pairs: Ints, heights: Floats) -> Floats:
    order = np.argsort(heights, kind="stable")
    tree = np.empty((len(pairs), 4))
    tree[:, 2] = heights[order]
    _name_clusters(pairs[order], np.arange(2 * len(pairs) + 1), tree)
    return tree


def with_copies(merges: Merges, counts: Ints) -> Merges:
    """From merges of distinct points to merges of all: copies join first, at height 0."""
    starts = np.cumsum(counts) - counts
    copies = np.delete(np.arange(counts.sum()), starts)
    pairs = np.concatenate([np.column_stack([copies - 1, copies]), starts[merges[0]]])
    return pairs, np.r_[np.zeros(len(copies)), merges[1]]


@kernel
def _root_of(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def first_joins(pairs: Ints, nodes: int, k: int) -> Ints:
    """The steps at which `pairs` first join any of the nodes below k: a node from each side, and
    the step (k - 1, 3). The lowest node names a set, so such a node always does."""
    parents, joins, count = np.arange(nodes), np.empty((k - 1, 3), np.int64), 0
    for step in range(len(pairs)):
        a, b = _root_of(parents, pairs[step, 0]), _root_of(parents, pairs[step, 1])
        parents[max(a, b)] = min(a, b)
        if a != b and max(a, b) < k:
            joins[count, 0], joins[count, 1], joins[count, 2] = a, b, step
            count += 1
    return joins[:count]


@kernel
def _name_clusters(pairs: Ints, parents: Ints, tree: Floats) -> None:
    """Union-find: replace each merge's points by their clusters, and count the members."""
    rows = len(pairs) + 1
    for step in range(len(pairs)):
        size = 0.0
        for side in range(2):
            node = _root_of(parents, pairs[step, side])
            parents[node] = rows + step
            tree[step, side] = node
            size += 1.0 if node < rows else tree[node - rows, 3]
        tree[step, 3] = size
