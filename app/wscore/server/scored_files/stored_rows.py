"""A file decision's stored rows: reading them, replaying them, and erasing some."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import polars as pl

from wscore.errors import Conflict, Fault, listing
from wscore.model.answer_frames import answer_frame, as_text
from wscore.model.applicant_file import Chunk
from wscore.model.file_scoring import read_inputs
from wscore.model.scorer import Scorer
from wscore.server.db import blobs
from wscore.server.db.database import Database
from wscore.server.record.records import Record
from wscore.server.scored_files.chunks import Counts, count
from wscore.server.scored_files.schemas import FileAnswer
from wscore.stats.arrays import Floats
from wscore.tabular.parquet_chunks import ParquetChunks, pack, unpack

ERASED = "This row has been erased."


class LoggedChunk(NamedTuple):
    """One chunk. The rows in `faults`, counted from 1 in the chunk, were not scored."""

    raw: Floats
    faults: list[Fault]
    answers: pl.DataFrame
    # For the same rows, the faults of their cells where they had such.
    causes: list[Fault]


def answer_of(record: Record) -> FileAnswer:
    if record.kind != "file":
        raise Conflict("Only a file's decision has rows. Read this one without `/rows`.")
    return FileAnswer.model_validate_json(record.response)


def scored_rows(db: Database, record: Record, columns: list[str]) -> Iterator[pl.DataFrame]:
    answer, blob_id = answer_of(record), record.blob_id or ""
    names, chunks = answer.own_columns + answer.added_columns, blobs.chunk_count(db, blob_id)
    return map(
        as_text, ParquetChunks(names, chunks, partial(blobs.read_chunk, db, blob_id))(columns)
    )


def logged_chunks(
    db: Database, scorer: Scorer, record: Record, *, with_answers: bool = False
) -> Iterator[LoggedChunk]:
    """The inputs, in row order. `scorer` is the model that made the decision.

    Unless `with_answers` is set, `answers` holds only `error`.
    """
    answer = answer_of(record)
    added = answer.added_columns if with_answers else ["error"]
    for rows in scored_rows(db, record, [*answer.inputs.values(), *added]):
        failed = rows["error"].is_not_null().arg_true()
        errors = dict(zip(failed + 1, rows["error"].gather(failed), strict=True))
        raw, found = read_inputs(scorer, answer.inputs, Chunk(rows, []))
        faults = [Fault(error, None, row) for row, error in errors.items()]
        # A misshapen row's cells are empty too, but its error names none of them.
        causes = [f for f in found if f.row not in errors or listing([f.field]) in errors[f.row]]
        explained = {fault.row for fault in causes}
        causes += [fault for fault in faults if fault.row not in explained]
        faults += [fault for fault in found if fault.row not in errors]
        yield LoggedChunk(raw, faults, rows[added], causes)


def replays_exactly(db: Database, scorer: Scorer, record: Record) -> bool:
    return all(
        as_text(answer_frame(scorer, scorer.score(raw, faults))).equals(answers)
        for raw, faults, answers, _ in logged_chunks(db, scorer, record, with_answers=True)
    )


class FileRows:
    """Single rows, each of which costs the reading of its chunk only."""

    def __init__(self, db: Database, record: Record) -> None:
        self._db, self._blob_id, self.answer = db, record.blob_id or "", answer_of(record)
        # 0.1.0 did not record the sizes.
        sizes = self.answer.chunk_rows or map(len, scored_rows(db, record, ["error"]))
        self._rows_before = [0, *accumulate(sizes)]
        self._open: dict[int, pl.DataFrame] = {}

    def row(self, row: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its own cells, and those that were added."""
        number = self._chunk_of(row)
        cells = self._chunk(number).row(row - self._rows_before[number] - 1, named=True)
        own, added = self.answer.own_columns, self.answer.added_columns
        return {name: cells[name] for name in own}, {name: cells[name] for name in added}

    def without(self, rows: list[int]) -> Iterator[tuple[int, bytes]]:
        """Each chunk that changes, by its number, with these rows empty but for their `error`.

        The rows must be in order. `answer` then no longer counts them.
        """
        for number, some in groupby(rows, self._chunk_of):
            chunk = self._chunk(number)
            places = [row - self._rows_before[number] - 1 for row in some]
            self.answer = _less(self.answer, count(chunk[places][self.answer.added_columns]))
            # Gathering by a null position gives a null of any type.
            blanked = chunk[pl.int_range(len(chunk), eager=True).scatter(places, None)]
            yield number, pack(blanked.with_columns(blanked["error"].scatter(places, ERASED)))

    def _chunk_of(self, row: int) -> int:
        return bisect_left(self._rows_before, row) - 1

    def _chunk(self, number: int) -> pl.DataFrame:
        if number not in self._open:
            names = self.answer.own_columns + self.answer.added_columns
            packed = blobs.read_chunk(self._db, self._blob_id, number)
            self._open = {number: unpack(packed, {name: at for at, name in enumerate(names)})}
        return self._open[number]


def _less(answer: FileAnswer, gone: Counts) -> FileAnswer:
    """The counts without the erased rows, since they would reveal what those were answered."""
    outcomes = answer.outcome_counts or {}
    counts = {
        "error_count": answer.error_count - gone.errors,
        "class_counts": {name: n - gone.classes[name] for name, n in answer.class_counts.items()},
        "outcome_counts": {name: n - gone.outcomes[name] for name, n in outcomes.items()} or None,
    }
    return answer.model_copy(update=counts)
