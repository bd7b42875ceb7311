from wscore.exports.formats import MEDIA_TYPES, ModelFormat
from wscore.exports.pmml import as_pmml
from wscore.exports.sql import as_sql
from wscore.model.file import ModelFile
from wscore.server.db import events
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.models import store
from wscore.server.models.tasks import create


def export_model(
    work: TaskContext, model: str, format: ModelFormat, table: str | None, keep: list[str] | None
) -> Reply:
    stored = store.load(work.db, model)
    analysis = store.load_analysis(work.db, stored.id) if format == "json" else None
    file = ModelFile(
        name=stored.summary.name, exported_id=stored.id, document=stored.document, analysis=analysis
    )
    if format == "sql":
        text = as_sql(file, table or "applicants", keep)
    else:
        text = as_pmml(file) if format == "pmml" else file.model_dump_json()
    media_type = f"{MEDIA_TYPES[format]}{'' if format == 'json' else '; charset=utf-8'}"
    with work.commit() as connection:
        events.write(connection, work.caller.id, "model.export", stored.id, format=format)
    return Reply(text.encode(), media_type=media_type, filename=f"model-{stored.id}.{format}")


def import_model(work: TaskContext) -> Reply:
    file = work.body.json(ModelFile).checked()
    return create(
        work, file.document, name=file.name, analysis=file.analysis, action="model.import"
    )
