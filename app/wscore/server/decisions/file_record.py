"""Reading a file decision back: to download it, replay it, or watch its applicants for drift."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import polars as pl

from wscore.errors import Conflict, Fault
from wscore.model.answer_frames import answer_frame
from wscore.model.applicant_file import Chunk
from wscore.model.file_scoring import read_inputs
from wscore.model.scorer import Scorer
from wscore.server.db import blobs
from wscore.server.db.database import Database
from wscore.server.decisions.file_schemas import FileAnswer
from wscore.server.decisions.record import Record
from wscore.stats.arrays import Floats
from wscore.tabular.parquet_chunks import ParquetChunks


class Logged(NamedTuple):
    """One chunk. The rows in `faults`, counted from 1 in the chunk, were not scored."""

    raw: Floats
    faults: list[Fault]
    answers: pl.DataFrame


def answer_of(record: Record) -> FileAnswer:
    if record.kind != "file":
        raise Conflict("Only a file's decision has rows. Read this one without `/rows`.")
    return FileAnswer.model_validate_json(record.response)


def scored_rows(db: Database, record: Record, columns: list[str]) -> Iterator[pl.DataFrame]:
    answer, blob_id = answer_of(record), record.blob_id or ""
    names, count = answer.own_columns + answer.added_columns, blobs.chunk_count(db, blob_id)
    return ParquetChunks(names, count, partial(blobs.read_chunk, db, blob_id)).chunks(columns)


def logged_chunks(db: Database, scorer: Scorer, record: Record) -> Iterator[Logged]:
    """The inputs and outputs, in row order. `scorer` is the model that made the decision."""
    answer = answer_of(record)
    for rows in scored_rows(db, record, [*answer.inputs.values(), *answer.added_columns]):
        errors = rows["error"]
        faults = [Fault(errors[row], None, row + 1) for row in errors.is_not_null().arg_true()]
        raw, faults = read_inputs(scorer, answer.inputs, Chunk(rows, faults))
        yield Logged(raw, faults, rows[answer.added_columns])


def replays_exactly(db: Database, scorer: Scorer, record: Record) -> bool:
    return all(
        answer_frame(scorer, scorer.score(raw, faults)).equals(answers)
        for raw, faults, answers in logged_chunks(db, scorer, record)
    )
