from app.exports.checks import checked
from app.exports.pmml import as_pmml
from app.exports.schemas import MEDIA_TYPES, ModelFile, ModelFormat
from app.exports.sql import as_sql
from app.jobs.work import Reply, Work
from app.models import store
from app.models.tasks import create
from app.training.analysis import Analysis


def export_model(
    work: Work, model: str, format: ModelFormat, table: str | None, keep: list[str] | None
) -> Reply:
    stored = store.load(work.db, model)
    if format == "pmml":
        text = as_pmml(stored)
    elif format == "sql":
        text = as_sql(stored, table or "applicants", keep)
    else:
        analysis = store.analysis_json(work.db, stored.id)
        text = ModelFile(
            name=stored.summary.name,
            exported_id=stored.id,
            document=stored.document,
            analysis=None if analysis is None else Analysis.model_validate_json(analysis),
        ).model_dump_json()
    media_type = f"{MEDIA_TYPES[format]}{'' if format == 'json' else '; charset=utf-8'}"
    return Reply(text.encode(), media_type=media_type, filename=f"model-{stored.id}.{format}")


def import_model(work: Work) -> Reply:
    file = work.body.json(ModelFile)
    document, analysis = checked(file)
    return create(work, document, name=file.name, analysis=analysis)
