"""Answers as a polars frame, for scored files."""

import numpy as np
import polars as pl

from wscore.model import answers
from wscore.model.scorer import Scored, Scorer
from wscore.model.texts import Texts


def answer_frame(scorer: Scorer, scored: Scored, first_row: int = 1) -> pl.DataFrame:
    columns = [
        pl.Series(name, [*column.values, None], dtype=pl.String).gather(column.codes)
        if isinstance(column, Texts)
        else pl.Series(name, np.ascontiguousarray(column), nan_to_null=scored.good is not None)
        for name, column in answers.flat(scorer, scored, first_row).items()
    ]
    return pl.DataFrame(columns)
