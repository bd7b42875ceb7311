"""From an upload to a recorded decision, and from that to a file."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePath

import polars as pl

from wscore.model.answer_frames import as_text
from wscore.model.applicant_file import ApplicantFile, Chunk
from wscore.model.file_scoring import rows_in_a_chunk, with_one_type
from wscore.server.datasets.tasks import file_reply, printable
from wscore.server.db import events
from wscore.server.jobs.body import Upload
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.models import store
from wscore.server.record import records, row_sets, search
from wscore.server.record.records import Origin, Record
from wscore.server.scored_files.chunks import ScoredChunk
from wscore.server.scored_files.recording import Recording
from wscore.server.scored_files.schemas import FileRequest, FileScoring
from wscore.server.scored_files.stored_rows import answer_of, scored_rows
from wscore.server.scoring import refusals
from wscore.tabular.dask_map import map_chunks
from wscore.tabular.formats import open_source
from wscore.tabular.options import MEDIA_TYPES, ExportFormat, Layout, ReadOptions
from wscore.tabular.prefetch import read_ahead
from wscore.tabular.reading import sha256_of
from wscore.tabular.writing import check_fits


class UploadScoring:
    def __init__(
        self,
        work: TaskContext,
        path: Path,
        model_id: str,
        origin: Origin,
        filename: str,
        read: ReadOptions,
        reference_column: str | None,
    ) -> None:
        self._work, scorer = work, store.load_scorer(work.db, model_id)

        def row_count() -> int:
            source = open_source(path, filename, read, work.scratch)
            return sum(len(chunk) for chunk, _ in source.chunks())

        with refusals.counting(work.db, scorer, origin, row_count):
            self.file = ApplicantFile(path, filename, read, work.scratch, scorer.document.features)
        inputs = {feature.name: at for at, feature in self.file.inputs.items()}
        self.recording = Recording(work, scorer, self.file.names, inputs, reference_column)
        self._most_rows = rows_in_a_chunk(scorer)

    def rows(self) -> Iterator[pl.DataFrame]:
        """Each chunk once it is stored. Reading, scoring and storing have a thread each."""
        scheduler, score = self._work.settings.dask_scheduler, self.recording.scorer.score
        scored = read_ahead(map_chunks(score, read_ahead(self._chunks()), scheduler))
        return read_ahead(map(self._stored, scored))

    def commit(self, request: FileRequest, origin: Origin) -> Record:
        return self.recording.commit(request, origin, *self.file.describe(), self.file.numbers)

    def _chunks(self) -> Iterator[Chunk]:
        for chunk, share in self.file.chunks(self._most_rows):
            self._work.progress(share * 0.99)
            yield chunk

    def _stored(self, part: ScoredChunk) -> pl.DataFrame:
        self.recording.add(part)
        assert part.rows is not None
        part.rows.columns = self.recording.names
        return part.rows


def score_file(
    work: TaskContext,
    model: str,
    model_id: str,
    format: ExportFormat | None,
    idempotency_key: str | None,
) -> Reply:
    """`model` is as the caller named it."""
    upload, form = work.body.form(FileScoring)
    format, filename = format or form.format, printable(upload.filename)
    with ThreadPoolExecutor(1) as hashing:
        asked = hashing.submit(describe_upload, upload, form)
        # Only a request that may be a retry must wait for the file's hash.
        origin = records.origin(work.caller.id, model, None, b"")
        if idempotency_key is not None:
            origin = origin_of(work, model, idempotency_key, asked.result())
            if earlier := records.first(work.db, origin):
                return _download(work, earlier, format)
        store.require_active(store.find(work.db, model_id))
        scoring = UploadScoring(
            work, upload.path, model_id, origin, filename, form.read, form.reference_column
        )
        format = format or _usual_format(scoring.file.describe()[0])
        numbers = list(map(int, scoring.file.numbers))
        # The file is made first, so that no decision is kept that could not be answered.
        reply = _as_file(work, scoring.rows(), numbers, format, filename)
    return _with_headers(reply, scoring.commit(asked.result(), origin))


def describe_upload(upload: Upload, form: FileScoring) -> FileRequest:
    return FileRequest(
        filename=printable(upload.filename),
        sha256=sha256_of(upload.path, ReadOptions()),
        read=form.read,
        reference=form.reference,
        reference_column=form.reference_column,
    )


def origin_of(
    work: TaskContext, model: str, idempotency_key: str | None, request: FileRequest
) -> Origin:
    # A retry must still match a request that 0.1.0 recorded, which had neither of the two.
    absent = {name for name in ("reference_column", "dataset_id") if not getattr(request, name)}
    must_match = request.model_dump_json(exclude={"filename", *absent}).encode()
    return records.origin(work.caller.id, model, idempotency_key, must_match)


def download(work: TaskContext, decision_id: str, format: ExportFormat | None) -> Reply:
    record = records.whole(work.db, search.get(work.db, work.caller, decision_id).record)
    reply = _download(work, record, format)
    exported = record.row_count - row_sets.count(record.erased_rows)
    with work.commit() as connection:
        events.write(connection, work.caller.id, "decisions.export", record.id, exported=exported)
    return reply


def _download(work: TaskContext, record: Record, format: ExportFormat | None) -> Reply:
    answer = answer_of(record)
    names, format = (
        answer.own_columns + answer.added_columns,
        format or _usual_format(answer.layout),
    )
    numbers = [names.index(name) for name in answer.number_columns]
    filename = FileRequest.model_validate_json(record.request).filename
    reply = _as_file(work, scored_rows(work.db, record, names), numbers, format, filename)
    return _with_headers(reply, record)


def _usual_format(layout: Layout | None) -> ExportFormat:
    return next((kind for kind in MEDIA_TYPES if layout and kind == layout.format), "csv")


def _as_file(
    work: TaskContext,
    chunks: Iterator[pl.DataFrame],
    numbers: list[int],
    format: ExportFormat,
    filename: str,
) -> Reply:
    if format in ("parquet", "arrow"):
        chunks = (with_one_type(as_text(chunk), numbers) for chunk in chunks)
    elif format == "xlsx":
        # A workbook is slow to write, so one that would be too large is refused first.
        chunks = iter(list(_fitting_a_workbook(chunks)))
    return file_reply(work, chunks, format, f"{PurePath(filename).stem}-scored")


def _fitting_a_workbook(chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    rows = 0
    for chunk in chunks:
        check_fits("xlsx", rows := rows + len(chunk), chunk.width)
        yield chunk


def _with_headers(reply: Reply, record: Record) -> Reply:
    answer = answer_of(record)
    layout = answer.layout.model_dump(exclude_none=True) if answer.layout else {}
    counts = {"x-row-count": str(answer.row_count), "x-error-count": str(answer.error_count)}
    reply.headers.update(record.headers | counts | {"x-read-as": json.dumps(layout)})
    return reply
