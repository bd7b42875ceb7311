"""Answers as a polars frame, for scored files."""

from functools import lru_cache

import numpy as np
import polars as pl

from wscore.model import answers
from wscore.model.scorer import Scored, Scorer
from wscore.model.texts import Texts

# These tell of the rows themselves, so an Enum's list of values would outlive an erased row.
_OF_THE_ROWS = ("note", "error")


def answer_frame(scorer: Scorer, scored: Scored) -> pl.DataFrame:
    """The model's own texts are Enums, which are quicker to store and write; see `as_text`."""
    columns = [
        _texts(name, column)
        if isinstance(column, Texts)
        else pl.Series(name, np.ascontiguousarray(column), nan_to_null=scored.good is not None)
        for name, column in answers.flat(scorer, scored).items()
    ]
    return pl.DataFrame(columns)


def _texts(name: str, texts: Texts) -> pl.Series:
    values = pl.Series(name, [*texts.values, None], dtype=pl.String)
    if name not in _OF_THE_ROWS:
        values = values.cast(_enum(tuple(texts.values)))
    return values[texts.codes]


@lru_cache(maxsize=32)
def _enum(values: tuple[str, ...]) -> pl.Enum:
    return pl.Enum(list(dict.fromkeys(values)))


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.Enum).cast(pl.String))
