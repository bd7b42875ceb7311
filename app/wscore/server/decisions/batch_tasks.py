"""Batches too large to score between other requests."""

from typing import Any

import orjson
import polars as pl

from wscore.model.frame_inputs import feature_columns
from wscore.server.datasets.tables import get_table
from wscore.server.decisions import batch
from wscore.server.decisions import record as records
from wscore.server.decisions.scoring_schemas import Batch, ScoreOptions
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.models import store
from wscore.server.models.store import StoredScorer


def score_batch(
    work: TaskContext, model_id: str, origin: list[Any], options: dict[str, Any], arrow: bool
) -> Reply:
    scorer = store.load_scorer(work.db, model_id)
    body = work.body.path.read_bytes()
    request = batch.parse(body)
    if request and request.dataset_id:
        body = _with_columns(work, scorer, request)
        request = batch.parse(body)
    applicants = batch.read(scorer, body, request, ScoreOptions(**options))
    record = batch.decide(scorer, body, applicants, records.Origin(*origin), arrow=arrow)
    with work.db.read() as connection:
        (kept,) = records.write(connection, [record])
    if isinstance(kept, Exception):
        raise kept
    return Reply(kept.response, media_type=kept.media_type, headers=kept.headers)


def _with_columns(work: TaskContext, scorer: StoredScorer, request: Batch) -> bytes:
    """The dataset's columns go into the record, which must outlive the dataset."""
    table = get_table(work, None, request.dataset_id)
    batch.check_size(scorer, table.row_count)
    names = feature_columns([column.name for column in table.columns], scorer.document.features)
    frame = pl.concat(table.chunks(list(names.values())))
    columns = {feature: frame.get_column(name).to_list() for feature, name in names.items()}
    return orjson.dumps(
        request.model_dump(include={"reference", "canonical"}) | {"columns": columns}
    )
