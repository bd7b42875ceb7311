"""Batches too large to score between other requests."""

from typing import Any

import orjson
import polars as pl

from app.datasets.tables import get_table
from app.decisions import record as records
from app.jobs.work import Reply, Work
from app.models import store
from app.scoring import batch
from app.scoring.engine import Scorer
from app.scoring.schemas import Batch, ScoreOptions
from app.tabular.raw import feature_columns


def score_batch(
    work: Work, model_id: str, origin: list[Any], options: dict[str, Any], arrow: bool
) -> Reply:
    scorer = Scorer(store.load(work.db, model_id))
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


def _with_columns(work: Work, scorer: Scorer, request: Batch) -> bytes:
    """The dataset's columns go into the record, which must outlive the dataset."""
    table = get_table(work, None, request.dataset_id)
    batch.check_size(scorer, table.row_count)
    names = feature_columns([column.name for column in table.columns], scorer.document.features)
    frame = pl.concat(table.chunks(list(names.values())))
    columns = {feature: frame.get_column(name).to_list() for feature, name in names.items()}
    return orjson.dumps(
        request.model_dump(include={"reference", "canonical"}) | {"columns": columns}
    )
