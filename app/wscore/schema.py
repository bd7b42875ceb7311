"""The base of every request, answer and stored document."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from wscore.limits import MAX_MAGNITUDE, MAX_NAME_LENGTH


class Schema(BaseModel):
    """Unknown fields are refused, numbers are finite, and nothing changes once built."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        frozen=True,
        defer_build=True,
        serialize_by_alias=True,
        validate_by_name=True,
        use_attribute_docstrings=True,
    )


# Postgres cannot store NUL, and no real name holds a control character.
Name = Annotated[
    str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00-\x1f]*$")
]
# Strict, so that `true` and "12" are refused rather than read as numbers.
Number = Annotated[float, Field(strict=True, ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Cell = str | bool | int | float | None
# A time with no zone is UTC.
Moment = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC))]


@dataclass(frozen=True)
class Within:
    """The range of a computed number. It is checked only in imported files."""

    low: float
    high: float


# A share may miss its range by rounding.
Share = Annotated[float, Within(-1e-9, 1 + 1e-9)]
Amount = Annotated[float, Within(0, 10 * MAX_MAGNITUDE)]
# Squares of the inputs or of their inverses, and sums of those.
Large = Annotated[float, Within(-1e220, 1e220)]
