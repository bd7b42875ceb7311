"""Scoring an upload or a stored dataset as a job."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

import polars as pl
from sqlalchemy import update

from wscore.model.applicant_file import ApplicantFile
from wscore.model.applicant_tables import conformer
from wscore.model.file_scoring import rows_in_a_chunk
from wscore.model.frame_inputs import feature_columns
from wscore.server.datasets import service as datasets
from wscore.server.datasets.schemas import StoredTable
from wscore.server.datasets.tables import get_table, keep_table, open_table
from wscore.server.db import blobs
from wscore.server.db.tables import jobs
from wscore.server.jobs.task_context import Reply, TaskContext, accepted
from wscore.server.models import store
from wscore.server.record import records, reference_writing
from wscore.server.record.records import Origin
from wscore.server.scored_files.recording import Recording, job_result
from wscore.server.scored_files.schemas import DatasetScoring, FileRequest, FileScoring
from wscore.server.scored_files.tasks import UploadScoring, describe_upload, origin_of
from wscore.server.scoring import refusals
from wscore.tabular.dask_map import map_table
from wscore.tabular.options import ReadOptions

_UPLOAD_BLOCK = 8 << 20


def submit_upload(
    work: TaskContext, model: str, model_id: str, idempotency_key: str | None
) -> Reply:
    upload, form = work.body.form(FileScoring)
    request = describe_upload(upload, form)
    origin = _admit(work, model, model_id, idempotency_key, request)
    with upload.path.open("rb") as file:
        blob_id = work.write_blob(iter(partial(file.read, _UPLOAD_BLOCK), b""))
    return _submit(work, blob_id, model_id, request, origin)


def submit_dataset(
    work: TaskContext,
    model: str,
    model_id: str,
    idempotency_key: str | None,
    posted: dict[str, Any],
) -> Reply:
    wanted = DatasetScoring(**posted)
    table = get_table(work, None, wanted.dataset_id)
    name = datasets.find(work.db, wanted.dataset_id)[0].name or wanted.dataset_id
    request = FileRequest(filename=name, sha256=table.sha256, read=ReadOptions(), **posted)
    origin = _admit(work, model, model_id, idempotency_key, request)
    # What can be refused without reading the rows is refused now.
    scorer = store.load_scorer(work.db, model_id)
    with refusals.counting(work.db, scorer, origin, lambda: table.row_count):
        conformer(scorer.document.features, table)
    if wanted.reference_column:
        table.column(wanted.reference_column, "reference_column")
    stored = keep_table(work, table)
    return _submit(work, stored.blob_id, model_id, request, origin, table=stored.model_dump())


def _admit(
    work: TaskContext, model: str, model_id: str, idempotency_key: str | None, request: FileRequest
) -> Origin:
    origin = origin_of(work, model, idempotency_key, request)
    if not (idempotency_key and records.first(work.db, origin)):
        store.require_active(store.find(work.db, model_id))
    return origin


def _submit(
    work: TaskContext,
    blob_id: str,
    model_id: str,
    request: FileRequest,
    origin: Origin,
    **more: Any,
) -> Reply:
    arguments = {"model_id": model_id, "request": request.model_dump(), "origin": list(origin)}
    with work.commit() as connection:
        job = work.submit(connection, "scoring", [blob_id], blob_id=blob_id, **arguments, **more)
        if request.reference and not request.reference_column:
            # Kept for erasure, because a job's arguments are deleted when it ends.
            named = update(jobs).filter_by(id=job.id).values(reference=request.reference)
            connection.execute(named)
    return accepted(job)


def run(
    work: TaskContext,
    blob_id: str,
    model_id: str,
    request: dict[str, Any],
    origin: list[Any],
    table: dict[str, Any] | None = None,
) -> None:
    """The blob holds an upload as it was sent, or else the rows of `table`."""
    asked, made = FileRequest(**request), Origin(*origin)
    if made.idempotency_key and (earlier := records.first(work.db, made)):
        with work.commit(job_result(earlier)):
            return
    if table:
        stored = StoredTable(**table)
        recording = _score_dataset(work, stored, model_id, asked.reference_column)
        recording.commit(asked, made, stored.layout, stored.notes, [])
    else:
        path = _upload(work, blob_id)
        scoring = UploadScoring(
            work, path, model_id, made, asked.filename, asked.read, asked.reference_column
        )
        deque(scoring.rows(), maxlen=0)
        scoring.commit(asked, made)


def _score_dataset(
    work: TaskContext, stored: StoredTable, model_id: str, reference_column: str | None
) -> Recording:
    """Dask's workers fetch and store their own chunks, and send back only counts and references."""
    scorer, scheduler = store.load_scorer(work.db, model_id), work.settings.dask_scheduler
    table = replace(open_table(work.db, stored, read_once=True), scheduler=scheduler)
    names, features = [column.name for column in table.columns], scorer.document.features
    inputs = {name: str(names.index(at)) for name, at in feature_columns(names, features).items()}
    recording = Recording(work, scorer, names, inputs, reference_column)
    # Each chunk is cut into as many slices, so that a worker knows the numbers of its own.
    chunk_rows = table.row_count // blobs.chunk_count(work.db, stored.blob_id)
    slices = 1 + chunk_rows // rows_in_a_chunk(scorer)
    score = partial(recording.scorer.score_in_slices, conformer(features, table))
    blob_id = recording.blob.id if scheduler else None
    steps = (partial(score, range(first, first + slices), blob_id) for first in count(0, slices))
    for part in chain.from_iterable(map_table(steps, table, names)):
        recording.add(part)
        work.progress(0.99 * recording.row_count / table.row_count)
    return recording


def references_of(work: TaskContext, arguments: dict[str, Any]) -> Iterator[pl.Series]:
    """The references that a waiting job would record."""
    request = FileRequest(**arguments["request"])
    column = request.reference_column or ""
    if "table" in arguments:
        table = open_table(work.db, StoredTable(**arguments["table"]), read_once=True)
        name = table.column(column, "reference_column").name
        cells = (chunk.to_series() for chunk in table.chunks([name]))
    else:
        scorer, path = (
            store.load_scorer(work.db, arguments["model_id"]),
            _upload(work, arguments["blob_id"]),
        )
        file = ApplicantFile(
            path, request.filename, request.read, work.scratch, scorer.document.features
        )
        at = reference_writing.position_of(file.names, column, "reference_column")
        cells = (chunk.cells[at] for chunk, _ in file.chunks(rows_in_a_chunk(scorer)))
    return (reference_writing.of_cells(some, column) for some in cells)


def _upload(work: TaskContext, blob_id: str) -> Path:
    with (path := work.scratch / "upload").open("wb") as file:
        file.writelines(blobs.read(work.db, blob_id))
    return path
