"""Scoring's side of polars: answers as a frame, and batches in Arrow."""

import io
from typing import Any

import numpy as np
import orjson
import polars as pl

from app.errors import Fault, Invalid
from app.limits import MAX_MAGNITUDE
from app.scoring import answers
from app.scoring.engine import Scored, Scorer
from app.stats.arrays import Floats
from app.tabular.raw import raw_matrix


def answer_frame(scorer: Scorer, scored: Scored, first_row: int = 1) -> pl.DataFrame:
    return pl.DataFrame(
        pl.Series(name, column.tolist(), dtype=pl.String)
        if column.dtype == object
        else pl.Series(name, np.ascontiguousarray(column), nan_to_null=scored.good is not None)
        for name, column in answers.flat(scorer, scored, first_row).items()
    )


def read_arrow(data: bytes) -> pl.DataFrame:
    """Arrow IPC, in the stream or the file format."""
    try:
        return pl.read_ipc(data) if data.startswith(b"ARROW1") else pl.read_ipc_stream(data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Invalid("The body is not valid Arrow IPC.", code="invalid_arrow") from error


def write_arrow(frame: pl.DataFrame) -> bytes:
    frame.write_ipc_stream(buffer := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
    return buffer.getvalue()


def arrow_inputs(scorer: Scorer, data: bytes) -> tuple[Floats, list[Fault]]:
    frame = read_arrow(data)
    scorer.inputs.check_names(frame.columns)
    features = scorer.document.features
    # The usual case, plain floats in the model's order, needs no look at each column.
    expected = [(f.name, pl.Float64) for f in features if f.type == "number"]
    if len(expected) == len(features) and list(frame.schema.items()) == expected:
        raw = frame.to_numpy(order="c")
        if raw.min(initial=0) >= -MAX_MAGNITUDE and raw.max(initial=0) <= MAX_MAGNITUDE:
            return raw, []
    return raw_matrix(frame, features)


def arrow_as_json(data: bytes) -> dict[str, list[Any]]:
    columns = read_arrow(data).to_dict(as_series=False)
    plain: dict[str, list[Any]] = orjson.loads(orjson.dumps(columns, default=str))
    return plain
