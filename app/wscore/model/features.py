"""A model's inputs (features) and the columns of its design matrix (terms).

Between the two lies the *raw matrix*: float64 with one column per feature, holding a number as it
is, a category as its position in `known_levels`, and a gap as NaN. Every route reduces its input
to it.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from wscore.limits import MAX_LEVELS
from wscore.model.checks import require, require_distinct, rises
from wscore.schema import Name, Schema
from wscore.tabular.options import Percent


class FeaturePolicy(Schema):
    """What a lending policy takes in a field beyond what training saw, to act on or to refer."""

    gap: bool = False
    levels: list[Name] = Field(default_factory=list)
    """Those that only rules name."""
    other_levels: bool = False


class Feature(Schema):
    name: Name
    type: Literal["number", "category"]
    used: bool = True
    """False for a dropped feature, which clients may send or leave out."""
    nullable: bool = False
    """Whether training saw gaps, so that null is accepted."""
    levels: Annotated[list[Name], Field(max_length=MAX_LEVELS)] | None = None
    low: float | None = None
    """The least value seen in training."""
    high: float | None = None
    special: Annotated[list[float], Field(max_length=MAX_LEVELS)] = Field(default_factory=list)
    """Values of a binned number that are codes, not amounts. Each has a bin of its own."""
    gaps: Annotated[list[Name], Field(max_length=MAX_LEVELS)] = Field(default_factory=list)
    """Codes and texts that training read as a gap, and that scoring reads so too."""
    percent: Percent | None = None
    """Whether training read 12.5% as 12.5 (`points`) or as 0.125 (`fraction`)."""
    label: str | None = None
    """Its name in reasons."""
    flag: bool = False
    """Whether a credit model's training saw only 0 and 1, which reasons word as no and yes."""
    policy: FeaturePolicy | None = None
    """A feature that has one is wanted even if it is not `used`, since a rule reads it."""

    @property
    def title(self) -> str:
        words = " ".join(self.name.replace("_", " ").split()) or self.name
        return self.label or words[0].upper() + words[1:]

    @property
    def is_read(self) -> bool:
        """A dropped number with a range is still read, since an absurd value refers."""
        return (
            self.used or self.policy is not None or (self.type == "number" and self.low is not None)
        )

    @property
    def accepts_gap(self) -> bool:
        return self.nullable or not self.used or (self.policy is not None and self.policy.gap)

    @property
    def known_levels(self) -> list[str]:
        return [*(self.levels or []), *(self.policy.levels if self.policy else [])]

    @property
    def other_level(self) -> int | None:
        """The raw value of any other label, where the policy takes one."""
        return len(self.known_levels) if self.policy and self.policy.other_levels else None

    def check(self, field: str) -> None:
        is_number = self.type == "number"
        fits = self.levels is None if is_number else bool(self.levels) or not self.used
        require(fits, f"{field}.levels", "be given for a category, and only then")
        require_distinct(self.levels or [], f"{field}.levels")
        require(is_number or not self.special, f"{field}.special", "be given only for a number")
        ends = [end for end in (self.low, self.high) if end is not None]
        require(len(ends) != 1 and ends == sorted(ends), f"{field}.low", "come with a `high` above")


class _Term(Schema):
    name: str
    feature: str

    @property
    def features(self) -> tuple[str, ...]:
        """All that the term reads."""
        return (self.feature,)

    @property
    def group(self) -> str:
        """Terms of one group are selected and tested together."""
        return self.feature

    def fits(self, feature: Feature) -> bool:
        return True


class ValueTerm(_Term):
    """The number itself, with `fill` in place of a gap."""

    kind: Literal["value"] = "value"
    fill: float | None = None

    def fits(self, feature: Feature) -> bool:
        return not feature.levels and (self.fill is not None or not feature.nullable)


class MissingTerm(_Term):
    """1 for a gap, else 0."""

    kind: Literal["missing"] = "missing"


class LevelTerm(_Term):
    """1 for one level of a category, else 0."""

    kind: Literal["level"] = "level"
    level: str

    def fits(self, feature: Feature) -> bool:
        return self.level in (feature.levels or [])


class Steps(Schema):
    """A lookup on one feature.

    A number x takes `values[i]` where `edges[i - 1] <= x < edges[i]`. A category has no edges and
    one value for each level. A gap takes `missing`.
    """

    edges: list[float] | None = None
    values: list[float]
    missing: float = 0.0

    def fits(self, feature: Feature) -> bool:
        if self.edges is None:
            return len(self.values) == len(feature.levels or []) > 0
        return not feature.levels and rises(self.edges) and len(self.values) == len(self.edges) + 1


class StepsTerm(Steps, _Term):
    """A lookup, such as weight of evidence."""

    kind: Literal["steps"] = "steps"


class PairTerm(_Term):
    """A table over two features: `rows` looks up the row of `feature`, and `columns` the column of
    `other`, both from 0."""

    kind: Literal["pair"] = "pair"
    other: str
    rows: Steps
    columns: Steps
    values: list[list[float]]

    @property
    def features(self) -> tuple[str, ...]:
        return self.feature, self.other

    @property
    def group(self) -> str:
        return self.name

    def fits(self, feature: Feature) -> bool:
        is_first = feature.name == self.feature
        steps = self.rows if is_first else self.columns
        sizes = {len(self.values)} if is_first else set(map(len, self.values))
        inside = len(sizes) == 1 and {*steps.values, steps.missing} <= set(range(*sizes))
        return self.feature != self.other and inside and steps.fits(feature)


Term = Annotated[
    ValueTerm | MissingTerm | LevelTerm | StepsTerm | PairTerm, Field(discriminator="kind")
]


def bin_edges(feature: Feature, terms: Sequence[Term]) -> list[float]:
    """Where the feature's own terms step, in the raw matrix. Each level is a bin."""
    if feature.levels:
        return list(map(float, range(1, len(feature.levels))))
    own = (term for term in terms if term.feature == feature.name and isinstance(term, StepsTerm))
    return sorted({edge for term in own for edge in term.edges or []})


def one_in_each_bin(edges: Sequence[float]) -> list[float]:
    """A raw value that stands for each bin. For a category, these are its levels' positions."""
    return [min(0.0, math.nextafter(edges[0], -math.inf)) if edges else 0.0, *edges]
