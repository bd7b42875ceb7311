"""What tasks that make or show a model share."""

from wscore.model.analysis import Analysis
from wscore.model.document import ModelDocument
from wscore.server.db import events
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.models import store
from wscore.server.models.schemas import ModelRead


def create(
    work: TaskContext,
    document: ModelDocument,
    *,
    name: str | None,
    analysis: Analysis | None = None,
    derived_from: str | None = None,
    action: events.Action = "model.train",
) -> Reply:
    """Store a new model and answer 201 with it. In a job, this is the job's success."""
    new = store.prepare(
        document, key_id=work.caller.id, name=name, analysis=analysis, derived_from=derived_from
    )
    answer = store.describe(new.model)
    origin = {"derived_from": derived_from} if derived_from else {}
    with work.commit({"model_id": new.id}) as connection:
        new.save(connection)
        events.write(connection, work.caller.id, action, new.id, name=name, **origin)
    return Reply(answer, 201, headers={"Location": f"/v1/models/{new.id}"})


def show(work: TaskContext, model: str) -> ModelRead:
    return store.describe(store.load(work.db, model))
