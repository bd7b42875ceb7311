"""Scoring one chunk of a file, here or on a Dask worker."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from app.errors import Fault
from app.models.store import StoredModel
from app.portfolios.applicants import Chunk
from app.scoring.engine import Scorer
from app.scoring.frames import answer_frame
from app.stats.arrays import Floats
from app.tabular.pieces import pack
from app.tabular.raw import raw_matrix
from app.tabular.source import positions


class ScoredChunk(NamedTuple):
    # The own columns, then the added ones.
    piece: bytes
    added_columns: list[str]
    row_count: int
    error_count: int
    class_counts: Counter[str]


def score_chunk(model: StoredModel, inputs: Mapping[str, str], chunk: Chunk) -> ScoredChunk:
    """`inputs` gives each feature's column in the chunk."""
    scorer = Scorer(model)
    added = answer_frame(scorer, scorer.score(*read_inputs(scorer, inputs, chunk)))
    columns = [*chunk.cells, *added]
    whole = pl.DataFrame(dict(zip(positions(len(columns)), columns, strict=True)))
    classes = Counter(dict(added["class"].drop_nulls().value_counts().iter_rows()))
    return ScoredChunk(pack(whole), added.columns, added.height, added["error"].count(), classes)


def read_inputs(
    scorer: Scorer, inputs: Mapping[str, str], chunk: Chunk
) -> tuple[Floats, list[Fault]]:
    """The raw matrix and its faults. A misshapen row has only that fault, and a cell only one."""
    named = pl.DataFrame({feature: chunk.cells[column] for feature, column in inputs.items()})
    raw, found = raw_matrix(named, scorer.document.features)
    faults: dict[tuple[int | None, str | None], Fault] = {}
    for fault in chunk.faults + found:
        if (fault.row, None) not in faults:
            faults.setdefault((fault.row, fault.field), fault)
    return raw, sorted(faults.values(), key=lambda fault: fault.row or 0)
