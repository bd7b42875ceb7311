"""Scoring one chunk of a table into the form in which it is stored, here or on a Dask worker."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property

import polars as pl

from wscore.model.applicant_file import Chunk
from wscore.model.document import ModelDocument
from wscore.model.file_scoring import answer_chunk
from wscore.model.scorer import Scorer
from wscore.server.db import worker_database
from wscore.server.record import row_sets
from wscore.tabular.parquet_chunks import pack
from wscore.tabular.source import positions


@dataclass(frozen=True)
class Counts:
    rows: int
    errors: int
    classes: Counter[str]
    outcomes: Counter[str]


@dataclass(frozen=True)
class ScoredChunk:
    # The own columns, then the added ones, named by position. None where nobody waits for them.
    rows: pl.DataFrame | None
    # The same, packed. None once a worker has stored it.
    piece: bytes | None
    counts: Counts
    # The rows that were referred, as `row_sets` keeps them.
    referrals: bytes | None
    # The cells of the reference column.
    references: pl.Series | None


@dataclass(frozen=True)
class ChunkScorer:
    """Small enough to go to a worker with each task. Columns are named by position."""

    document: ModelDocument
    inputs: Mapping[str, str]
    reference_at: str | None

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.document)

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def score(self, chunk: Chunk) -> ScoredChunk:
        added = answer_chunk(self._scorer, self.inputs, chunk)
        own, references, referrals = chunk.cells, None, None
        if self.reference_at:
            # A type that lists its values would keep an erased row's in every chunk.
            own = own.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))
            references = own[self.reference_at]
        rows = pl.DataFrame(
            dict(zip(positions(own.width + added.width), [*own, *added], strict=True))
        )
        if self.document.credit:
            referrals = row_sets.of_mask(added["outcome"].eq_missing("refer").to_numpy())
        return ScoredChunk(rows, pack(rows), count(added), referrals, references)

    def score_in_slices(
        self,
        conform: Callable[[pl.DataFrame], pl.DataFrame],
        numbers: range,
        blob_id: str | None,
        cells: pl.DataFrame,
    ) -> list[ScoredChunk]:
        """A dataset's chunk, as the chunks with these numbers. With `blob_id`, they are stored."""
        cells = conform(cells)
        cells.columns, size = positions(cells.width), -(-len(cells) // len(numbers))
        parts = []
        for place, number in enumerate(numbers):
            part = replace(self.score(Chunk(cells.slice(place * size, size), [])), rows=None)
            # A worker that has no database, or another one, sends the piece back.
            with suppress(Exception):
                if blob_id and part.piece:
                    worker_database.store_chunk(blob_id, number, part.piece)
                    part = replace(part, piece=None)
            parts.append(part)
        return parts


def count(added: pl.DataFrame) -> Counts:
    """Of the columns that scoring adds."""

    def by_value(name: str) -> Counter[str]:
        cells = added.get_column(name, default=pl.Series(dtype=pl.String))
        return Counter(dict(cells.drop_nulls().value_counts().iter_rows()))

    return Counts(len(added), added["error"].count(), by_value("class"), by_value("outcome"))
