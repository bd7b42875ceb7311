"""Batches too large to score between other requests, and those whose rows have references."""

from typing import Any

import orjson
import polars as pl

from wscore.model.applicant_tables import applicant_table
from wscore.model.frame_inputs import feature_columns, plain_cells
from wscore.server.datasets.tables import get_table
from wscore.server.db import blobs
from wscore.server.db.pacing import Pace
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.models import store
from wscore.server.models.store import StoredScorer
from wscore.server.record import records, reference_writing
from wscore.server.record.records import Origin, Record
from wscore.server.scoring import batch, refusals
from wscore.server.scoring.schemas import Batch, BatchOptions


def score_batch(
    work: TaskContext, model: str, idempotency_key: str | None, options: dict[str, Any], arrow: bool
) -> Reply:
    body = work.body.path.read_bytes()
    origin = records.origin(work.caller.id, model, idempotency_key, body)
    # A retry gets its first decision even if the alias has moved or the model has retired.
    kept = records.first(work.db, origin) if idempotency_key else None
    kept = kept or _decide(work, model, body, origin, BatchOptions(**options), arrow)
    return Reply(kept.response, media_type=kept.media_type, headers=kept.headers)


def _decide(
    work: TaskContext, model: str, body: bytes, origin: Origin, options: BatchOptions, arrow: bool
) -> Record:
    store.require_active(found := store.find(work.db, model))
    scorer = store.load_scorer(work.db, found.id)
    request = batch.parse(scorer, body)
    if request and request.dataset_id:
        body = _with_columns(work, scorer, request, origin)
        request = batch.parse(scorer, body)
    with refusals.counting(work.db, scorer, origin, lambda: batch.row_count(body, request)):
        applicants = batch.read(scorer, body, request, options)
    record, stored = batch.decide(scorer, body, applicants, origin, arrow=arrow)
    kept = _keep(work, stored, applicants.references)
    return record if kept.id == record.id else kept


def _keep(work: TaskContext, record: Record, cells: list[Any] | None) -> Record:
    """Commit the record, and return it, or the one that a retry has made meanwhile."""
    stored, column = record, record.reference_column
    # Scoring waits while one database row is written or erased, so larger bodies go in a blob.
    if column or len(record.request) + len(record.response) > 2 * Pace(work.db).step_bytes:
        references = reference_writing.Index(work.scratch)
        if column:
            references.add(reference_writing.of_values(cells or [], column))
        blob_id = work.write_blob([record.request, record.response])
        references.write(work.db, blob_id)
        stored = record._replace(request=b"", response=b"", blob_id=blob_id)
    with work.commit() as connection:
        (kept,) = records.write(connection, [stored])
        if isinstance(kept, Exception):
            raise kept
        if kept is stored and stored.blob_id:
            blobs.claim(connection, stored.blob_id, stored.id)
    return kept


def _with_columns(work: TaskContext, scorer: StoredScorer, request: Batch, origin: Origin) -> bytes:
    """The dataset's columns go into the record, which must outlive the dataset."""
    features, table = scorer.document.features, get_table(work, None, request.dataset_id)
    with refusals.counting(work.db, scorer, origin, lambda: table.row_count):
        table = applicant_table(features, table)
    batch.check_size(scorer, table.row_count)
    names = feature_columns([column.name for column in table.columns], features)
    frame = pl.concat(table.chunks(list(names.values())))
    columns = {
        feature.name: plain_cells(frame.get_column(names[feature.name]), feature)
        for feature in features
        if feature.name in names
    }
    if (column := request.reference_column) and column not in columns:
        cells = pl.concat(table.chunks([table.column(column, "reference_column").name]))
        columns[column] = reference_writing.of_cells(cells.to_series(), column).to_list()
    options = request.model_dump(include={"reference", "canonical", "reference_column"})
    return orjson.dumps(options | {"columns": columns})
