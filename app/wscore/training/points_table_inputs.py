"""The request for a model from a table of points. It takes whatever `scorecard` gives."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wscore.limits import MAX_COLUMNS, MAX_LEVELS, MAX_TERMS
from wscore.model.policy import Policy, Wording
from wscore.schema import Name, Number, Schema
from wscore.stats.binning_edges import GAP
from wscore.training.options import Amount, Costs, Label, Share

MAX_ROWS = 50_000
MAX_PAIRS = 100
Points = Annotated[float, Field(strict=True, ge=-1e9, le=1e9)]


class TableBin(Schema):
    bin: Label | None = None
    """A level, a special code, or "(missing)". A range needs no name."""
    kind: Literal["level", "range", "special", "missing"] | None = None
    """Needed only for a `special` code, or for a level that is called "(missing)"."""
    low: Number | None = None
    high: Number | None = None
    """A range holds for `low` <= value < `high`; null leaves that side open."""

    @property
    def is_a(self) -> str:
        if self.kind or self.bin == GAP:
            return self.kind or "missing"
        has_ends = self.low is not None or self.high is not None
        return "range" if has_ends or self.bin in (None, "any value") else "level"

    @model_validator(mode="after")
    def _check_bin(self) -> Self:
        if (
            self.is_a in ("level", "special")
            and not str("" if self.bin is None else self.bin).strip()
        ):
            raise ValueError(f"a {self.is_a} needs its value in `bin`")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("`low` must be below `high`, since a range ends just short of `high`")
        return self


class TableRow(TableBin):
    feature: Name
    points: Points
    per_unit: Points | None = None
    """For a number that is not binned, add `per_unit` * (value - `at`) to `points`."""
    at: Number | None = None
    count: Amount | None = None
    """With `bad_rate`, kept as the bin's evidence."""
    bad_rate: Share | None = None
    woe: float | None = None
    """Not read: it follows from the last two."""


class TableField(Schema):
    feature: Name
    type: Literal["number", "category"] = "number"
    """Read only for a field that has no rows."""
    label: Wording | None = None
    min: Number | None = None
    max: Number | None = None
    """An applicant outside these is referred. By default, the outer ends of the ranges."""
    gaps: Annotated[list[Name], Field(max_length=MAX_LEVELS)] = Field(default_factory=list)
    special: Annotated[list[Number], Field(max_length=MAX_LEVELS)] = Field(default_factory=list)
    """Codes that are no amounts. Read only for a number that has no rows."""
    information_value: float | None = None
    """Not read."""


class TablePair(Schema):
    features: tuple[Name, Name]
    rows: Annotated[list[TableBin], Field(min_length=1, max_length=MAX_LEVELS + 1)]
    columns: Annotated[list[TableBin], Field(min_length=1, max_length=MAX_LEVELS + 1)]
    points: list[list[Points]]

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if [len(line) for line in self.points] != [len(self.columns)] * len(self.rows):
            raise ValueError("`points` needs a list for each of `rows`, as long as `columns`")
        return self


class TableConversion(Schema):
    total: Points
    points: Points


class ScorecardCreate(Policy):
    """An applicant's total is `average_points`, one row for each field and a cell for each pair."""

    name: Name | None = None
    bad_class: Label = "bad"
    classes: Annotated[list[Label], Field(min_length=2, max_length=2)] = ["bad", "good"]  # noqa: RUF012
    average_points: Points = 0
    """The points that everyone starts from."""
    rows: Annotated[list[TableRow], Field(min_length=1, max_length=MAX_ROWS)]
    fields: Annotated[list[TableField], Field(max_length=MAX_TERMS)] = Field(default_factory=list)
    other_fields: Annotated[list[TableField], Field(max_length=MAX_COLUMNS)] = Field(
        default_factory=list
    )
    """Fields that have no points, but that clients send or rules name."""
    pairs: Annotated[list[TablePair], Field(max_length=MAX_PAIRS)] = Field(default_factory=list)
    conversion: Annotated[list[TableConversion], Field(min_length=2, max_length=100)] | None = None
    least_filled: Annotated[int, Field(strict=True, ge=1)] = 1
    """An applicant who fills in fewer of the fields is referred."""
    costs: Costs | None = Field(default=None, max_length=2)
    population_bad_rate: None = None
    """Not for a table, whose `points` scale says what its points mean."""
