"""How many groups there are, and whether there are any.

Every method splits any data, so a split counts as real only if it passes two tests. Its
silhouette must beat that of data with the same spread and no groups. And some cluster must be
parted from all the others by a thinly filled gap, which the tail of a skewed column is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.hartigan import search, summarise, two_nearest
from wscore.stats.clustering.kmeans import spread_centers
from wscore.stats.clustering.space import sample_rows

SILHOUETTE_ROWS = 1_500
GAP_ROWS = 20_000
# With fewer rows chance alone could empty a gap, so the silhouette must win by a margin instead.
LEAST_GAP_ROWS = 60
SMALL_DATA_MARGIN = 0.06
# Standard errors by which a gap must be emptier than the clusters on either side.
GAP_ERRORS = 2.5


@dataclass(frozen=True)
class Evidence:
    k: int
    within_ss: float
    calinski_harabasz: float | None  # None when D is 0
    silhouette: float
    silhouette_without_groups: float
    real_groups: bool
    bic: float | None = None


class Judge:
    """Weighs partitions of one set of points."""

    def __init__(self, points: Floats, seed: int, manhattan: bool = False) -> None:
        self.points, self.seed, self.weights = points, seed, np.ones(len(points))
        self.total = summarise(points, self.weights, np.zeros(len(points), np.int64), 1)[2]
        self.sample = sample_rows(len(points), SILHOUETTE_ROWS, seed)
        self.gap_sample = sample_rows(len(points), GAP_ROWS, seed)
        sampled = points[self.sample]
        metric = "cityblock" if manhattan else "euclidean"
        self.distances = cdist(sampled, sampled, metric)
        self.references = [(each, cdist(each, each, metric)) for each in _groupless(sampled, seed)]

    def weigh(self, labels: Ints, k: int, bic: float | None = None) -> Evidence:
        centers, _, within = summarise(self.points, self.weights, labels, k)
        ratio = (self.total - within) / (k - 1) * (len(labels) - k)
        width = silhouette(self.distances, labels[self.sample])
        bar = self._bar(k)
        if len(labels) < LEAST_GAP_ROWS:
            real = width > bar + SMALL_DATA_MARGIN
        else:
            rows = self.gap_sample
            real = width > bar and _has_gap(self.points[rows], labels[rows], centers)
        tight = within <= 1e-20 * self.total
        return Evidence(k, within, None if tight else ratio / within, width, bar, real, bic)

    def _bar(self, k: int) -> float:
        """The best silhouette that k-means finds where there are no groups."""
        rng, widths = np.random.default_rng(self.seed), []
        for points, distances in self.references:
            weights = np.ones(len(points))
            start = spread_centers(points, weights, k, rng)
            centers, _ = search(points, weights, start, rng.random((k, 3)), 40)
            widths.append(silhouette(distances, two_nearest(points, centers)[0]))
        return max(widths)


def best_k(evidence: Sequence[Evidence]) -> int:
    """The k of the widest silhouette among real splits, or 1 if there is none."""
    real = [entry for entry in evidence if entry.real_groups]
    return max(real, key=lambda entry: entry.silhouette).k if real else 1


def silhouette(distances: Floats, labels: Ints) -> float:
    """The mean silhouette, from all distances (n, n). It equals scikit-learn's, whose checks
    would take longer than a small job."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return 0.0
    members = labels[:, None] == np.arange(len(sizes))
    sums = distances @ members.astype(np.float64)
    own = sums[members] / np.maximum(sizes[labels] - 1, 1)
    other = np.where(members, np.inf, sums / sizes).min(axis=1)
    larger = np.maximum(own, other)
    counted = (sizes[labels] > 1) & (larger > 0)
    return float(((other - own)[counted] / larger[counted]).sum() / len(labels))


def _groupless(points: Floats, seed: int) -> list[Floats]:
    """Uniform data with the principal variances of `points`. Small sets vary more, so get more."""
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False) / np.sqrt(len(points))
    rng, copies = np.random.default_rng(seed), int(np.clip(600 // len(points), 1, 10))
    shape = (len(points), len(spreads))
    return [rng.uniform(-(3**0.5), 3**0.5, shape) * spreads for _ in range(copies)]


def _has_gap(points: Floats, labels: Ints, centers: Floats) -> bool:
    """Whether some cluster has a gap towards each of the others."""
    members = [points[labels == j] for j in range(len(centers))]

    def parted(a: int, b: int) -> bool:
        line = centers[b] - centers[a]
        along = (np.concatenate([members[a], members[b]]) - centers[a]) @ line
        along /= line @ line or 1.0
        # Rows in equal stretches of the line: around each centre, and at three places between.
        first, *between, last = (
            np.count_nonzero(abs(along - place) < 1 / 6) for place in (0, 1 / 3, 1 / 2, 2 / 3, 1)
        )
        peak, valley = min(first, last), min(between)
        return bool(peak - valley > GAP_ERRORS * np.sqrt(peak + valley))

    clusters = range(len(centers))
    return any(all(parted(a, b) for b in clusters if b != a) for a in clusters)
