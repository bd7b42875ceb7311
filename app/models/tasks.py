"""What tasks that make or show a model share."""

from pydantic import BaseModel

from app.jobs.work import Reply, Work
from app.models import store
from app.models.document import ModelDocument
from app.models.schemas import ModelRead


def create(
    work: Work,
    document: ModelDocument,
    *,
    name: str | None,
    analysis: BaseModel | None = None,
    derived_from: str | None = None,
) -> Reply:
    """Store a new model and answer 201 with it. In a job, this is the job's success."""
    new = store.prepare(
        document, key_id=work.caller.id, name=name, analysis=analysis, derived_from=derived_from
    )
    answer = store.describe(new.model)
    with work.commit({"model_id": new.id}) as connection:
        new.save(connection)
    return Reply(answer, 201, headers={"Location": f"/v1/models/{new.id}"})


def show(work: Work, model: str) -> ModelRead:
    return store.describe(store.load(work.db, model))
