"""Bounded extracts of a clustering: for placing new rows, and for drawing."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.space import sample_rows

if TYPE_CHECKING:
    from wscore.stats.clustering.fit import ClusterFit

ANCHOR_NUMBERS = 1_000_000
SCATTER_ROWS = 2_000


@dataclass(frozen=True)
class Anchors:
    """A new point joins the cluster of the nearest anchor, unless it is out of that one's reach."""

    points: Floats  # (m, q)
    clusters: Ints  # (m,), from 1; 0 is noise
    reach: Floats  # (m,)

    def assign(self, points: Floats, manhattan: bool) -> Ints:
        from scipy.spatial import KDTree

        index = KDTree(self.points, balanced_tree=False)
        distances, nearest = index.query(points, p=1 if manhattan else 2)
        return np.where(distances <= self.reach[nearest], self.clusters[nearest], 0)


@dataclass(frozen=True)
class Projection:
    """A sample of the rows, with every cluster in it, on their first two principal components."""

    rows: Ints  # (m,), from 1
    coordinates: Floats  # (m, 2)
    centers: Floats  # (k, 2)
    shares: Floats  # (2,), of the sample's variance


def anchors(result: "ClusterFit", seed: int) -> Anchors:
    """The centres, unless clusters may have any shape, as in trees and by density: then rows."""
    partition, points = result.partition, result.rows.points
    reach = np.full(partition.k + 1, np.inf)
    if partition.tree is None and partition.reach is None:
        return Anchors(result.point_centers, np.arange(1, partition.k + 1), reach[1:])
    clusters = partition.labels + 1
    if partition.reach is not None:
        reach[:] = 0
        np.maximum.at(reach, clusters, partition.reach)
    kept = _sample(partition.labels, ANCHOR_NUMBERS // points.shape[1], seed)
    return Anchors(points[kept], clusters[kept], reach[clusters[kept]])


def scatter(result: "ClusterFit", seed: int) -> Projection:
    kept = _sample(result.partition.labels, SCATTER_ROWS, seed)
    # Wild noise would squeeze the rest into a dot.
    is_wild = np.isin(result.rows.order[kept], result.rows.wild[:, 0])
    kept = kept[~is_wild | (result.partition.labels[kept] >= 0)]
    padding = ((0, 0), (0, max(0, 2 - result.point_centers.shape[1])))
    points, centers = (
        np.pad(result.rows.points[kept], padding),
        np.pad(result.point_centers, padding),
    )
    middle = points.mean(axis=0)
    _, spreads, axes = np.linalg.svd(points - middle, full_matrices=False)
    plane = axes[:2].T * np.sign(axes[[0, 1], abs(axes[:2]).argmax(axis=1)])
    shares = spreads[:2] ** 2 / ((spreads**2).sum() or 1.0)
    rows = result.rows.order[kept] + 1
    return Projection(rows, (points - middle) @ plane, (centers - middle) @ plane, shares)


def _sample(labels: Ints, most: int, seed: int) -> Ints:
    member = np.full(labels.max() + 2, -1)
    member[labels + 1] = np.arange(len(labels))
    kept = np.zeros(len(labels), np.bool_)
    kept[sample_rows(len(labels), most, seed)] = kept[member[member >= 0]] = True
    return np.flatnonzero(kept)
