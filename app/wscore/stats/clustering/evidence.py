"""How many groups there are, and whether there are any.

Every method splits any data. So a partition is set beside those that the method makes of
reference data with no groups, and is real only if its gaps and its silhouette stand out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import squareform

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.blur import blurred_points
from wscore.stats.clustering.compiled import in_parallel, kernel
from wscore.stats.clustering.distances import condensed_distances
from wscore.stats.clustering.gaps import neighbour_gaps
from wscore.stats.clustering.hartigan import summarise
from wscore.stats.clustering.plan import CLEAR_GAP, Plan
from wscore.stats.clustering.reference import groupless
from wscore.stats.clustering.space import Rows, sample_rows

SAMPLE_ROWS = 1_500
# The references hold about this many rows in all: small sets vary more, so there are more of them.
REFERENCE_ROWS = 6_000
LEAST_REFERENCES, MOST_REFERENCES = 5, 20
# How many other clusters each is compared with, in a partition that is real.
NEAREST = 6
# A narrower gap shows nothing by itself.
LEAST_GAP = 3.0

# These were set by simulation; `benchmarks.groups` measures the rates of error that they give.
# What a gap measures by chance, even where the references happen to show less.
CHANCE_GAP = 1.5
# The silhouette adds its standard errors above the references, times a weight and up to a limit,
# because curved data with no groups also beats them.
SILHOUETTE_WEIGHT, SILHOUETTE_LIMIT = 0.7, 1.5
# A silhouette this many standard errors above theirs confirms gaps of this mean or more, which
# then count twice, up to a limit. Several groups that touch often show no more than that.
OVERWHELMING, CONFIRMED_GAP, MOST_CONFIRMED = 5.0, 2.75, 3.0
# The score that two groups need. More need a higher one, since many values of k are tried.
NEEDED_FOR_TWO, NEEDED_FOR_MORE = 1.45, 3.0
# The references are never exact, and that shows more as the table grows. So from this many cells
# each doubling adds to the score that is needed, up to a limit.
SMALL_CELLS, PER_DOUBLING, MOST_ADDED = 200, 0.35, 2.0

# From points and their condensed distances, the function that splits them into k clusters.
Splitter = Callable[[Floats, Floats], Callable[[int], Ints]]


@dataclass(frozen=True)
class Evidence:
    k: int
    within_ss: float
    calinski_harabasz: float | None  # None when D is 0
    silhouette: float
    silhouette_without_groups: float
    strength: float  # as a multiple of what real groups need
    gaps: Floats  # (k - 1,), between neighbouring clusters, less any excess of the references'
    smallest_share: float  # of the rows, in one cluster
    mixes_groups: bool  # whether a cluster straddles a gap that fewer clusters showed
    bic: float | None = None

    @property
    def real_groups(self) -> bool:
        return self.strength >= 1

    @property
    def lead(self) -> float:
        """How much of the way from the references' silhouette to a perfect one this goes."""
        bar = self.silhouette_without_groups
        return (self.silhouette - bar) / max(1 - bar, 0.01)


class _Sample:
    """Rows that partitions are measured on: some of the data, or a reference."""

    def __init__(self, rows: Rows, plan: Plan, splitter: Splitter, rng: np.random.Generator):
        condensed = condensed_distances(rows.points, plan.metric == "manhattan")
        self.points, self.split = rows.points, splitter(rows.points, condensed)
        self.distances, self.blurred = squareform(condensed), blurred_points(rows, rng)

    def gaps(self, labels: Ints, k: int, tilted: bool = False, nearest: int = 0) -> Floats:
        """All k - 1. A cluster too small to measure has a gap of 0."""
        gaps = neighbour_gaps(self.blurred, labels, k, tilted, nearest)
        return np.concatenate([gaps, np.zeros(k - 1 - len(gaps))])


class PartitionEvaluator:
    """Gives the evidence for partitions of one set of rows."""

    def __init__(self, rows: Rows, plan: Plan, splitter: Splitter) -> None:
        self.rows, self.plan = rows, plan
        self.points, self.weights = rows.points, np.ones(len(rows.points))
        self.total = summarise(self.points, self.weights, np.zeros(len(self.points), np.int64), 1)[
            2
        ]
        self.chosen = sample_rows(len(self.points), SAMPLE_ROWS, plan.seed)
        sample, rng = rows.take(self.chosen), np.random.default_rng(plan.seed)
        copies = int(np.clip(REFERENCE_ROWS // len(self.chosen), LEAST_REFERENCES, MOST_REFERENCES))
        self.sample, *self.references = (
            _Sample(each, plan, splitter, rng) for each in [sample, *groupless(sample, copies, rng)]
        )
        # The sample's labels for each k so far whose gaps were all clear.
        self._clear: dict[int, Ints] = {}
        self._by_chance: dict[int, Floats] = {}

    def evaluate(self, labels: Ints, k: int, bic: float | None = None) -> Evidence:
        _, sizes, within = summarise(self.points, self.weights, labels, k)
        ratio = (self.total - within) / (k - 1) * (len(labels) - k)
        sampled, tilted = labels[self.chosen], self.plan.method == "mixture"
        widths, sums = self._without_groups(k)
        excess = max(sums.mean() / (k - 1) - CHANCE_GAP, 0)
        width = silhouette(self.sample.distances, sampled, k)
        gaps = self.sample.gaps(sampled, k, tilted) - excess
        strength = self._strength(
            gaps,
            (gaps - CHANCE_GAP).sum() / max(sums.std(ddof=1), np.sqrt(k - 1)),
            (width - widths.mean()) / (widths.std(ddof=1) + 1e-9),
        )
        if strength >= 1 and k > 2:
            # Parts of one group need not be each other's nearest, as with the two arms of a curve.
            gaps = self.sample.gaps(sampled, k, tilted, NEAREST) - excess
            if gaps.max() < LEAST_GAP:
                strength = float(gaps.max()) / LEAST_GAP
        mixes = strength >= 1 and self._mixes_groups(sampled, k)
        if strength >= 1 and gaps.min() >= CLEAR_GAP and not mixes:
            self._clear[k] = sampled
        return Evidence(
            k,
            within,
            None if within <= 1e-20 * self.total else ratio / within,
            width,
            float(widths.mean()),
            strength,
            gaps,
            float(sizes.min()) / len(labels),
            mixes,
            bic,
        )

    def _mixes_groups(self, labels: Ints, k: int) -> bool:
        """Splitting on an unrelated column can gather the ends of several groups in one cluster."""
        if not (fewer := max((each for each in self._clear if each < k), default=0)):
            return False
        groups, blurred = self._clear[fewer], self.sample.blurred
        return any(
            gap >= LEAST_GAP
            for rows in (labels == j for j in range(k))
            for gap in neighbour_gaps(blurred[rows], groups[rows], fewer, False)
        )

    def _strength(self, gaps: Floats, by_gaps: float, by_width: float) -> float:
        """From the standard errors by which the gaps and the silhouette beat the references'."""
        score = by_gaps + SILHOUETTE_WEIGHT * np.clip(by_width, -SILHOUETTE_LIMIT, SILHOUETTE_LIMIT)
        if len(gaps) > 1 and by_width > OVERWHELMING and gaps.mean() >= CONFIRMED_GAP:
            score += np.clip(by_gaps, 0, MOST_CONFIRMED)
        added = PER_DOUBLING * np.log2(self.sample.points.size / SMALL_CELLS)
        needed = NEEDED_FOR_TWO if len(gaps) == 1 else NEEDED_FOR_MORE
        return float(score / (needed + np.clip(added, 0, MOST_ADDED)))

    def _without_groups(self, k: int) -> tuple[Floats, Floats]:
        """Each reference's silhouette, and the sum of its gaps."""
        if k not in self._by_chance:
            splits = in_parallel(lambda each: each.split(k), self.references)
            found = [
                (silhouette(each.distances, labels, k), each.gaps(labels, k).sum())
                for each, labels in zip(self.references, splits, strict=True)
            ]
            self._by_chance[k] = np.array(found)
        return self._by_chance[k][:, 0], self._by_chance[k][:, 1]


@kernel
def silhouette(distances: Floats, labels: Ints, k: int) -> float:
    """The mean silhouette, from all distances (n, n). It equals scikit-learn's."""
    sums, sizes = np.zeros((k, len(labels))), np.zeros(k)
    for i in range(len(labels)):
        sizes[labels[i]] += 1
        to_cluster, to_row = sums[labels[i]], distances[i]
        for j in range(len(labels)):
            to_cluster[j] += to_row[j]
    total = 0.0
    for i, home in enumerate(labels):
        own, other = sums[home, i] / max(sizes[home] - 1, 1), 1e300
        for j in range(k):
            if j != home and sizes[j] > 0:
                other = min(other, sums[j, i] / sizes[j])
        if sizes[home] > 1 and 0 < max(own, other) < 1e300:
            total += (other - own) / max(own, other)
    return total / len(labels)
