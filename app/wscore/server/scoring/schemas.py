from typing import Any, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from wscore.errors import Fault
from wscore.model.credit.schemas import CreditAnswer, CreditColumns
from wscore.schema import Cell, Name, Schema


class ScoreOptions(Schema):
    reference: Name | None = None
    """Your own name for the application, by which its decision can be found and erased."""
    canonical: StrictBool = False
    """Whether to add the canonical coordinates."""


class ScoreRequest(ScoreOptions):
    features: dict[str, Cell] | list[Cell]
    """By name, or as a vector in the order of the model's `features`."""


class BatchOptions(ScoreOptions):
    reference_column: Name | None = None
    """The column that holds each applicant's own reference, by which that row alone can be found,
    given an outcome and erased."""


class BatchRequest(BatchOptions):
    """Give exactly one of `rows`, `columns` and `dataset_id`."""

    rows: list[dict[str, Cell] | list[Cell]] | None = None
    columns: dict[str, list[Cell]] | None = None
    dataset_id: Name | None = None


class Batch(BatchOptions):
    """`BatchRequest` with its cells unchecked: a bad one spoils its row, not the request."""

    rows: Any = None
    columns: Any = None
    dataset_id: Name | None = None

    @property
    def row_count(self) -> int:
        lists = self.columns.values() if isinstance(self.columns, dict) else [self.rows]
        return max(
            (len(cells) for cells in lists if isinstance(cells, list | np.ndarray)), default=0
        )

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if [self.rows, self.columns, self.dataset_id].count(None) != 2:
            raise ValueError("Give exactly one of `rows`, `columns` and `dataset_id`")
        return self


class WValue(Schema):
    i: str
    j: str
    value: float


class ScoreAnswer(Schema):
    decision_id: str
    model_id: str
    class_: str | None = Field(alias="class")
    """Null on a tie."""
    w: list[WValue]
    posteriors: dict[str, float]
    distances: dict[str, float] | None
    """Squared Mahalanobis distances; null for a model made from coefficients."""
    warnings: list[str]
    canonical: list[float] | None = None
    credit: CreditAnswer | None = None


class WValues(Schema):
    i: str
    j: str
    values: list[float | None]


class BatchAnswer(Schema):
    """A list for each field, in row order. A bad row is null there, and named in `errors`."""

    decision_id: str
    model_id: str
    class_: list[str | None] = Field(alias="class")
    w: list[WValues]
    posteriors: dict[str, list[float | None]]
    distances: dict[str, list[float | None]] | None
    errors: list[Fault]
    canonical: list[list[float | None]] | None = None
    """A list for each canonical function."""
    credit: CreditColumns | None = None
