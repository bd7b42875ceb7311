"""What a method finds, for the points in canonical order."""

from collections.abc import Callable
from dataclasses import dataclass, field

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.evidence import Evidence
from wscore.stats.clustering.memberships import Mixture


@dataclass(frozen=True)
class Partition:
    labels: Ints  # (n,), from 0; -1 is noise
    k: int
    # Clusters the points at the given positions afresh, and returns their labels.
    recluster: Callable[[Ints], Ints]
    real_groups: bool | None = None  # None unless k was estimated
    evidence: list[Evidence] = field(default_factory=list)
    # Where there are no real groups: the most useful split all the same.
    suggestion: "Partition | None" = None
    tree: Floats | None = None  # (n - 1, 4)
    mixture: Mixture | None = None
    reach: Floats | None = None  # (n,), core distances of a density clustering
