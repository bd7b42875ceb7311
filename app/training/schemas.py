from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field, Json, field_validator, model_validator

from app.errors import listing
from app.limits import MAX_CLASSES, MAX_TERMS
from app.schema import Cell, Name, Number, Schema
from app.tabular.labels import match_key
from app.tabular.options import ReadOptions
from app.training.options import FitOptions, Label, TrainingOptions


class Data(Schema):
    """Give one of the two."""

    rows: list[dict[Name, Cell]] | None = None
    dataset_id: Name | None = None


class ModelCreate(Data, TrainingOptions):
    pass


class UploadOptions(TrainingOptions):
    read: ReadOptions = ReadOptions()


class ModelUpload(Schema):
    target: Name = Field(examples=["outcome"])
    options: Json[dict[str, Any]] | None = Field(
        default=None, examples=['{"ignore": ["id", "sex"]}']
    )
    """JSON text: the options of `POST /v1/models`, and `read` for how to read the file."""


class EvaluationCreate(Data):
    target: Name | None = None
    """The column of true classes. By default, the one that the model was trained on."""
    weights: Name | None = None


def _require_distinct(names: Iterable[Label]) -> None:
    keys = Counter(match_key(name) for name in names)
    if "" in keys:
        raise ValueError("a name is blank")
    if repeated := [key for key, count in keys.items() if count > 1]:
        raise ValueError(f"{listing(repeated)} is given twice; letter case does not count")


class CoefficientsCreate(Schema):
    """W = intercept + the sum of coefficient times value."""

    name: Name | None = None
    classes: Annotated[list[Label], Field(min_length=2, max_length=2)]
    """W > 0 means the first."""
    coefficients: Annotated[dict[Name, Number], Field(min_length=1, max_length=MAX_TERMS)]
    intercept: Number

    @field_validator("classes", "coefficients")
    @classmethod
    def _distinct(cls, names: Iterable[Label]) -> Iterable[Label]:
        _require_distinct(names)
        return names


class ClassSummary(Schema):
    label: Label
    count: Annotated[Number, Field(ge=1, le=1e15)]
    means: list[Number]
    """In the order of `features`."""
    covariance: list[list[Number]]
    """The sample covariance, which divides by `count` - 1, as SQL's COVAR_SAMP does."""


class StatisticsCreate(FitOptions):
    features: Annotated[list[Name], Field(min_length=1, max_length=MAX_TERMS)]
    classes: Annotated[list[ClassSummary], Field(min_length=2, max_length=MAX_CLASSES)]

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        _require_distinct(self.features)
        _require_distinct(summary.label for summary in self.classes)
        p = len(self.features)
        for summary in self.classes:
            if {len(summary.means), len(summary.covariance), *map(len, summary.covariance)} != {p}:
                raise ValueError(
                    f"with {p} features, class {listing([summary.label])} needs {p} `means` and "
                    f"a {p} by {p} `covariance`"
                )
        return self
