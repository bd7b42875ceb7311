"""Training and evaluating, in a child process."""

from dataclasses import replace
from functools import partial
from typing import Any

from wscore.errors import Invalid
from wscore.model.validation import Evaluation
from wscore.parsing import validate
from wscore.server.datasets.schemas import StoredTable
from wscore.server.datasets.tables import get_data, get_table, keep_table, open_table, read_upload
from wscore.server.jobs.task_context import Reply, TaskContext, accepted
from wscore.server.models import store
from wscore.server.models.tasks import create
from wscore.server.models.training_schemas import (
    EvaluationCreate,
    ModelCreate,
    ModelUpload,
    UploadOptions,
)
from wscore.tabular.labels import match_key
from wscore.tabular.table import Table
from wscore.training import coefficients, evaluation, points_table, summaries
from wscore.training.columns import named_columns
from wscore.training.options import TrainingOptions
from wscore.training.pipeline import train
from wscore.training.points_table_inputs import ScorecardCreate
from wscore.training.printed_inputs import CoefficientsCreate, StatisticsCreate
from wscore.training.reading import read_for_training


def from_json(work: TaskContext, as_job: bool) -> Reply:
    body = work.body.json(ModelCreate)
    table = get_table(work, body.rows, body.dataset_id)
    return (_queue if as_job else _train)(work, table, body, body.dataset_id)


def from_file(work: TaskContext, as_job: bool) -> Reply:
    upload, form = work.body.form(ModelUpload)
    given = {"target": form.target} | (form.options or {})
    options = validate(UploadOptions, given)
    if match_key(options.target) != match_key(form.target):
        raise Invalid.at("target", "`options` names another `target` than the form. Give it once.")
    table = read_for_training(partial(read_upload, work, upload), options.read, options)
    return (_queue if as_job else _train)(work, table, options, None)


def _queue(
    work: TaskContext, table: Table, options: TrainingOptions, dataset_id: str | None
) -> Reply:
    # A misspelt column is refused now, not when the job's turn comes.
    named_columns(table, options)
    stored = keep_table(work, table)
    with work.commit() as connection:
        job = work.submit(
            connection,
            "training",
            keep=[stored.blob_id],
            table=stored.model_dump(mode="json"),
            options=options.model_dump(mode="json", include=set(TrainingOptions.model_fields)),
            dataset_id=dataset_id,
        )
    return accepted(job)


def run_job(work: TaskContext, table: Any, options: Any, dataset_id: str | None) -> Reply:
    opened = open_table(work.db, StoredTable.model_validate(table))
    return _train(work, opened, TrainingOptions.model_validate(options), dataset_id)


def _train(
    work: TaskContext, table: Table, options: TrainingOptions, dataset_id: str | None
) -> Reply:
    table = replace(table, scheduler=work.settings.dask_scheduler)
    trained = train(table, options, dataset_id=dataset_id, progress=work.progress)
    return create(work, trained.document, name=options.name, analysis=trained.analysis)


def from_statistics(work: TaskContext) -> Reply:
    body = work.body.json(StatisticsCreate)
    trained = summaries.from_statistics(body)
    return create(work, trained.document, name=body.name, analysis=trained.analysis)


def from_coefficients(work: TaskContext) -> Reply:
    body = work.body.json(CoefficientsCreate)
    return create(work, coefficients.from_coefficients(body), name=body.name)


def from_scorecard(work: TaskContext) -> Reply:
    body = work.body.json(ScorecardCreate)
    return create(work, points_table.from_scorecard(body), name=body.name)


def evaluate(work: TaskContext, model: str) -> Evaluation:
    document = store.load(work.db, model).document
    body = work.body.json(EvaluationCreate)
    data = get_data(work, body.rows, body.dataset_id)
    return evaluation.evaluate(document, data, body.target, body.weights)
