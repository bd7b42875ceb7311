from wscore.model.credit.scorecard import Scorecard, scorecard
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.models import store
from wscore.server.models.tasks import create
from wscore.training import derivation


def show_scorecard(work: TaskContext, model: str) -> Scorecard:
    return scorecard(store.load(work.db, model).document)


def derive(work: TaskContext, model: str, changes: dict[str, object]) -> Reply:
    parent, wanted = store.load(work.db, model), derivation.Derivation.model_validate(changes)
    store.require_active(parent.summary)
    analysis = store.load_analysis(work.db, parent.id)
    document, analysis = derivation.derive(parent.document, analysis, wanted)
    name = wanted.name or parent.summary.name
    return create(
        work, document, name=name, analysis=analysis, derived_from=parent.id, action="model.derive"
    )
