"""From an upload to a recorded decision, and from that to a file."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import polars as pl

from wscore.errors import Unavailable
from wscore.model.applicant_file import ApplicantFile, Chunk
from wscore.model.file_scoring import own_names, rows_in_a_chunk, with_one_type
from wscore.model.scorer import Scorer
from wscore.server.datasets.tasks import file_reply, printable
from wscore.server.db import blobs
from wscore.server.decisions import job_erasure, reference_writing, row_sets, search
from wscore.server.decisions import record as records
from wscore.server.decisions.file_record import answer_of, scored_rows
from wscore.server.decisions.file_schemas import FileAnswer, FileRequest, FileScoring
from wscore.server.decisions.record import Origin, Record
from wscore.server.decisions.scored_chunks import ScoredChunk, score_chunk
from wscore.server.ids import new_id
from wscore.server.jobs.task_context import Reply, TaskContext, accepted
from wscore.server.models import store
from wscore.tabular.dask_map import map_chunks
from wscore.tabular.options import MEDIA_TYPES, ExportFormat, ReadOptions
from wscore.tabular.prefetch import one_ahead
from wscore.tabular.reading import sha256_of
from wscore.tabular.writing import check_fits

_UPLOAD_BLOCK = 8 << 20


def score_file(
    work: TaskContext,
    model: str,
    model_id: str,
    format: ExportFormat | None,
    idempotency_key: str | None,
    as_job: bool,
) -> Reply:
    """`model` is as the caller named it."""
    upload, form = work.body.form(FileScoring)
    request = FileRequest(
        filename=printable(upload.filename),
        sha256=sha256_of(upload.path, ReadOptions()),
        read=form.read,
        reference=form.reference,
        reference_column=form.reference_column,
    )
    # Without `reference_column`, a retry must still match a request that 0.1.0 recorded.
    ignored = {"filename"} if form.reference_column else {"filename", "reference_column"}
    must_match = request.model_dump_json(exclude=ignored).encode()
    origin = records.origin(work.caller.id, model, idempotency_key, must_match)
    earlier = _earlier(work, origin)
    if not earlier:
        store.require_active(store.find(work.db, model_id))
    if as_job:
        return _submit(work, upload.path, model_id, request, origin)
    format = format or form.format
    record = earlier or _decide(work, upload.path, model_id, request, origin, format)
    # The file is made first, so that no decision is kept that could not be answered.
    reply = _download(work, record, format)
    if not earlier:
        _commit(work, record)
    return reply


def _submit(
    work: TaskContext, path: Path, model_id: str, request: FileRequest, origin: Origin
) -> Reply:
    with path.open("rb") as file:
        blob_id = work.write_blob(iter(partial(file.read, _UPLOAD_BLOCK), b""))
    with work.commit() as connection:
        job = work.submit(
            connection,
            "scoring",
            keep=[blob_id],
            blob_id=blob_id,
            model_id=model_id,
            request=request.model_dump(),
            origin=list(origin),
        )
        if request.reference and not request.reference_column:
            job_erasure.name(connection, job.id, request.reference)
    return accepted(job)


def score_stored_file(
    work: TaskContext, blob_id: str, model_id: str, request: dict[str, Any], origin: list[Any]
) -> None:
    if earlier := _earlier(work, Origin(*origin)):
        with work.commit(_result(earlier)):
            return
    path = _stored_upload(work, blob_id)
    _commit(work, _decide(work, path, model_id, FileRequest(**request), Origin(*origin), None))


def _stored_upload(work: TaskContext, blob_id: str) -> Path:
    with (path := work.scratch / "upload").open("wb") as file:
        file.writelines(blobs.read(work.db, blob_id))
    return path


def references_in_upload(
    work: TaskContext, blob_id: str, model_id: str, request: FileRequest
) -> Iterator[pl.Series]:
    """Those that a waiting job would record."""
    scorer, column = store.load_scorer(work.db, model_id), request.reference_column or ""
    path, features = _stored_upload(work, blob_id), scorer.document.features
    file = ApplicantFile(path, request.filename, request.read, work.scratch, features)
    at = reference_writing.position_of(file.names, column, "reference_column")
    for chunk, _ in file.chunks(rows_in_a_chunk(scorer)):
        yield reference_writing.of_cells(chunk.cells[at], column)


def download(work: TaskContext, decision_id: str, format: ExportFormat | None) -> Reply:
    return _download(
        work, records.whole(work.db, search.get(work.db, work.caller, decision_id).record), format
    )


def _earlier(work: TaskContext, origin: Origin) -> Record | None:
    return records.first(work.db, origin) if origin.idempotency_key else None


def _decide(
    work: TaskContext,
    path: Path,
    model_id: str,
    request: FileRequest,
    origin: Origin,
    format: ExportFormat | None,
) -> Record:
    """Score every row into a blob. The record is still to be committed."""
    model = store.load(work.db, model_id)
    document = model.document
    file = ApplicantFile(path, request.filename, request.read, work.scratch, document.features)
    inputs = {feature.name: at for at, feature in file.inputs.items()}
    column = request.reference_column
    reference_at = column and reference_writing.position_of(file.names, column, "reference_column")
    parts: list[ScoredChunk] = []
    references = reference_writing.Spool(work.scratch)

    def chunks() -> Iterator[Chunk]:
        for chunk, share in file.chunks(rows_in_a_chunk(Scorer(document))):
            work.progress(share * 0.99)
            yield chunk

    def pieces() -> Iterator[bytes]:
        step, rows = partial(score_chunk, document, inputs, reference_at), 0
        for part in map_chunks(step, chunks(), work.settings.dask_scheduler):
            parts.append(part._replace(piece=b"", references=None))
            if column and part.references:
                cells = pl.read_parquet(part.references).to_series()
                references.add(reference_writing.of_cells(cells, column, rows + 1))
            rows += part.row_count
            check_fits(format or "csv", rows, len(file.names) + len(part.added_columns))
            yield part.piece

    blob_id = work.write_blob(one_ahead(pieces()))
    reference_writing.write(work.db, blob_id, references)
    own = own_names(file.names, parts[0].added_columns)
    classes = sum((part.class_counts for part in parts), Counter[str]())
    layout, notes = file.describe()
    answer = FileAnswer(
        decision_id=new_id(),
        model_id=model.id,
        row_count=sum(part.row_count for part in parts),
        error_count=sum(part.error_count for part in parts),
        class_counts={label: classes[label] for label in document.classes},
        own_columns=own,
        added_columns=parts[0].added_columns,
        inputs={feature: own[int(at)] for feature, at in inputs.items()},
        number_columns=[own[int(at)] for at in file.numbers],
        layout=layout,
        notes=notes,
        chunk_rows=[part.row_count for part in parts],
    )
    asked = request.model_dump_json(exclude_defaults=True).encode()
    contents = (request.reference, asked, answer.model_dump_json().encode(), blob_id)
    referred = np.concatenate([row_sets.as_mask(part.referrals, part.row_count) for part in parts])
    by_row = (row_sets.of_mask(referred), reference_at and own[int(reference_at)])
    return Record(
        answer.decision_id, model.id, "file", answer.row_count, *contents, *origin, *by_row
    )


def _commit(work: TaskContext, record: Record) -> None:
    store.require_active(store.find(work.db, record.model_id))
    with work.commit(_result(record)) as connection:
        if records.write(connection, [record]) != [record]:
            raise Unavailable("A request with this `Idempotency-Key` has just ended. Try again.")
        blobs.claim(connection, record.blob_id or "", record.id)


def _result(record: Record) -> dict[str, Any]:
    return answer_of(record).model_dump(include={"decision_id", "row_count", "error_count"})


def _download(work: TaskContext, record: Record, format: ExportFormat | None) -> Reply:
    answer = answer_of(record)
    names = answer.own_columns + answer.added_columns
    format = format or next((kind for kind in MEDIA_TYPES if kind == answer.layout.format), "csv")
    check_fits(format, answer.row_count, len(names))
    chunks = scored_rows(work.db, record, names)
    if format in ("parquet", "arrow"):
        numbers = [names.index(name) for name in answer.number_columns]
        chunks = (with_one_type(chunk, numbers) for chunk in chunks)
    stem = PurePath(FileRequest.model_validate_json(record.request).filename).stem
    reply = file_reply(work, chunks, format, f"{stem}-scored")
    reply.headers.update(
        record.headers,
        **{
            "x-row-count": str(answer.row_count),
            "x-error-count": str(answer.error_count),
            "x-read-as": json.dumps(answer.layout.model_dump(exclude_none=True)),
        },
    )
    return reply
