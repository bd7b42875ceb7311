"""Scoring one chunk of a file into the form in which it is stored, here or on a Dask worker."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from wscore.model.applicant_file import Chunk
from wscore.model.document import ModelDocument
from wscore.model.file_scoring import answer_chunk
from wscore.model.scorer import Scorer
from wscore.tabular.parquet_chunks import pack
from wscore.tabular.source import positions


class ScoredChunk(NamedTuple):
    # The own columns, then the added ones.
    piece: bytes
    added_columns: list[str]
    row_count: int
    error_count: int
    class_counts: Counter[str]


def score_chunk(document: ModelDocument, inputs: Mapping[str, str], chunk: Chunk) -> ScoredChunk:
    added = answer_chunk(Scorer(document), inputs, chunk)
    columns = [*chunk.cells, *added]
    whole = pl.DataFrame(dict(zip(positions(len(columns)), columns, strict=True)))
    classes = Counter(dict(added["class"].drop_nulls().value_counts().iter_rows()))
    return ScoredChunk(pack(whole), added.columns, added.height, added["error"].count(), classes)
