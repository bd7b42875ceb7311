"""What to compute, and how much memory that takes."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

Method = Literal["kmeans", "hierarchical", "density", "mixture"]
Linkage = Literal["single", "complete", "average", "weighted", "centroid", "median", "ward"]
Metric = Literal["euclidean", "sqeuclidean", "manhattan", "cosine", "mahalanobis"]
Transform = Literal["log", "rank"]
# Called with the share of the work that is done, from 0 to 1.
Progress = Callable[[float], None]

MAX_CLUSTERS = 10_000
# Without `max_k`, every k up to the first of these is tried, and some up to the second.
USUAL_MAX_K, MOST_K_FOUND = 10, 200
# Two clusters adjoin below the first gap, and are clearly parted above the second.
ADJOINING_GAP, CLEAR_GAP = 2.0, 4.0
# The least stability of a cluster that can be relied on, by Hennig's rule of thumb.
STABLE = 0.75
# A cluster is tiny if it holds less than this share of an equal part of the rows.
TINY_SHARE = 0.2
# From the first number of terms, distances come faster from matrix products. From the second,
# having them all beats any search that avoids them.
MANY_TERMS, VERY_MANY_TERMS = 40, 128

# These linkages work on cluster centres, which only Euclidean geometry has.
CENTRE_LINKAGES = ("centroid", "median", "ward")


@dataclass(frozen=True)
class Plan:
    method: Method
    k: int | None = None  # None: estimate it, unless `height` or `initial_centers` settles it
    max_k: int | None = None
    height: float | None = None
    standardize: bool = True
    linkage: Linkage = "ward"
    metric: Metric = "euclidean"
    initial_centers: Sequence[Sequence[float]] | None = None  # (k, p), in the original units
    min_cluster_size: int | None = None
    seed: int = 0
    memory: int = 2**31  # the bytes that may be spent to save time
    transforms: Sequence[Transform | None] = ()  # (p,), or empty

    @property
    def estimates_k(self) -> bool:
        return self.k is None and self.height is None and self.initial_centers is None

    @property
    def keeps_wild_values(self) -> bool:
        """Whether wild values count as they are, as in a textbook: with the units and k given."""
        return not (self.standardize or self.estimates_k)

    @property
    def needs_all_distances(self) -> bool:
        """Whether memory grows with the square of the rows."""
        linear = self.linkage in ("single", "complete", "ward") and self.metric != "manhattan"
        return self.method == "hierarchical" and not linear

    def prefers_all_distances(self, rows: int, terms: int) -> bool:
        """Whether a tree that could do without them is faster with them, and has the memory."""
        return (
            terms >= VERY_MANY_TERMS
            and memory_needed(self, rows, terms) + 8 * rows**2 <= self.memory
        )


def memory_needed(plan: Plan, rows: int, terms: int) -> int:
    """An upper estimate of the job's peak, in bytes, beyond the libraries themselves."""
    numbers = rows * (6 * terms + 40)
    if plan.needs_all_distances:
        numbers += rows * rows  # half the matrix, and SciPy's working copy of it
    if plan.method == "density":
        numbers += 60 * rows  # each row's neighbours, and the condensed tree
    if plan.method == "mixture":
        # For each component: scores, covariances, and the blocks of rows under way.
        numbers += (plan.k or plan.max_k or USUAL_MAX_K) * (6 * rows + (4 * terms + 1600) * terms)
    return 8 * numbers


def rows_that_fit(plan: Plan, terms: int, memory: int) -> int:
    """The most rows that `memory` bytes can hold."""
    return bisect_right(range(1, memory), memory, key=lambda n: memory_needed(plan, n, terms))


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Progress for a step that makes up the part of the work from `start` to `end`."""
    return lambda done: progress(start + (end - start) * done)


def silent(done: float) -> None:
    """A progress callback that does nothing."""
