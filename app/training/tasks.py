"""Training and evaluating, in a child process."""

from typing import Any

from app.datasets.schemas import StoredTable
from app.datasets.tables import get_table, keep_table, open_table, read_upload
from app.errors import Invalid
from app.jobs.body import Upload
from app.jobs.work import Reply, Work, accepted
from app.models import store
from app.models.tasks import create
from app.parsing import validate
from app.tabular.labels import match_key
from app.tabular.table import Table
from app.training import coefficients, evaluation, summaries
from app.training.analysis import Performance
from app.training.columns import named_columns
from app.training.options import TrainingOptions
from app.training.pipeline import train
from app.training.schemas import (
    CoefficientsCreate,
    EvaluationCreate,
    ModelCreate,
    ModelUpload,
    StatisticsCreate,
    UploadOptions,
)


def from_json(work: Work, as_job: bool) -> Reply:
    body = work.body.json(ModelCreate)
    table = get_table(work, body.rows, body.dataset_id)
    return (_queue if as_job else _train)(work, table, body, body.dataset_id)


def from_file(work: Work, as_job: bool) -> Reply:
    upload, form = work.body.form(ModelUpload)
    given = {"target": form.target} | (form.options or {})
    options = validate(UploadOptions, given)
    if match_key(options.target) != match_key(form.target):
        raise Invalid.at("target", "`options` names another `target` than the form. Give it once.")
    return (_queue if as_job else _train)(work, _read(work, upload, options), options, None)


def _read(work: Work, upload: Upload, options: UploadOptions) -> Table:
    """A word among numbers is no fault in a column that is ignored, or is one of categories."""
    lenient = {match_key(name) for name in (*options.ignore, *options.categorical)}
    lenient -= {match_key(name) for name in options.read.types}
    read = options.read
    while True:
        try:
            return read_upload(work, upload, read)
        except Invalid as problem:
            faulty = {match_key(fault.field) for fault in problem.errors if fault.field} & lenient
            if problem.code != "bad_value" or not faulty:
                raise
            lenient -= faulty
            read = read.model_copy(update={"types": read.types | dict.fromkeys(faulty, "text")})


def _queue(work: Work, table: Table, options: TrainingOptions, dataset_id: str | None) -> Reply:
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


def run_job(work: Work, table: Any, options: Any, dataset_id: str | None) -> Reply:
    opened = open_table(work.db, StoredTable.model_validate(table))
    return _train(work, opened, TrainingOptions.model_validate(options), dataset_id)


def _train(work: Work, table: Table, options: TrainingOptions, dataset_id: str | None) -> Reply:
    scheduler = work.settings.dask_scheduler
    trained = train(
        table, options, dataset_id=dataset_id, scheduler=scheduler, progress=work.progress
    )
    return create(work, trained.document, name=options.name, analysis=trained.analysis)


def from_statistics(work: Work) -> Reply:
    body = work.body.json(StatisticsCreate)
    trained = summaries.from_statistics(body)
    return create(work, trained.document, name=body.name, analysis=trained.analysis)


def from_coefficients(work: Work) -> Reply:
    body = work.body.json(CoefficientsCreate)
    return create(work, coefficients.from_coefficients(body), name=body.name)


def evaluate(work: Work, model: str) -> Performance:
    document = store.load(work.db, model).document
    body = work.body.json(EvaluationCreate)
    table = get_table(work, body.rows, body.dataset_id)
    return evaluation.evaluate(document, table, body.target, body.weights)
