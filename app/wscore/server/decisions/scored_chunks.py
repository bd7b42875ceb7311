"""Scoring one chunk of a file into the form in which it is stored, here or on a Dask worker."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from wscore.model.applicant_file import Chunk
from wscore.model.document import ModelDocument
from wscore.model.file_scoring import answer_chunk
from wscore.model.scorer import Scorer
from wscore.server.decisions import row_sets
from wscore.tabular.parquet_chunks import pack
from wscore.tabular.source import positions


class ScoredChunk(NamedTuple):
    # The own columns, then the added ones.
    piece: bytes
    added_columns: list[str]
    row_count: int
    error_count: int
    class_counts: Counter[str]
    # The rows that were referred, as `row_sets` keeps them.
    referrals: bytes | None
    # The cells of the reference column, packed.
    references: bytes | None


def score_chunk(
    document: ModelDocument, inputs: Mapping[str, str], reference_at: str | None, chunk: Chunk
) -> ScoredChunk:
    """`inputs` and `reference_at` name the chunk's columns."""
    added = answer_chunk(Scorer(document), inputs, chunk)
    columns = [*chunk.cells, *added]
    whole = pl.DataFrame(dict(zip(positions(len(columns)), columns, strict=True)))
    if reference_at:
        # A type that lists its values would keep an erased row's in every chunk.
        whole = whole.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))
    referred = added["outcome"].eq_missing("refer").to_numpy() if document.credit else None
    return ScoredChunk(
        pack(whole),
        added.columns,
        added.height,
        added["error"].count(),
        class_counts(added),
        None if referred is None else row_sets.of_mask(referred),
        pack(whole[[reference_at]]) if reference_at else None,
    )


def class_counts(rows: pl.DataFrame) -> Counter[str]:
    return Counter(dict(rows["class"].drop_nulls().value_counts().iter_rows()))
