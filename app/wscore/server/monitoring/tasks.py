"""Reports on a live model, in a child process."""

from typing import Any

from wscore.errors import Conflict
from wscore.model.baseline import Baseline
from wscore.model.monitoring.drift import measure_drift
from wscore.model.monitoring.performance import measure_performance
from wscore.model.monitoring.schemas import Drift, Realised, Timeline
from wscore.server.jobs.task_context import TaskContext
from wscore.server.models import store
from wscore.server.monitoring import traffic
from wscore.server.monitoring.history import History
from wscore.server.monitoring.schemas import Period
from wscore.server.monitoring.timeline import by_month


def drift(work: TaskContext, model: str, period: dict[str, Any]) -> Drift:
    history = History(work.db, work.caller, model)
    if (baseline := _baseline(history)) is None:
        raise Conflict(
            "The model was not trained on rows here, so there is nothing to measure drift from. "
            "Train it from data, or read `/monitoring`, which still counts its refusals.",
            code="no_baseline",
        )
    read = traffic.recent(history, Period(**period))
    return measure_drift(history.current.document, baseline, read)


def performance(work: TaskContext, model: str, period: dict[str, Any]) -> Realised:
    history = History(work.db, work.caller, model)
    known = traffic.with_outcomes(history, Period(**period))
    return measure_performance(history.current.document, *known)


def timeline(work: TaskContext, model: str, period: dict[str, Any]) -> Timeline:
    history = History(work.db, work.caller, model)
    return by_month(history, _baseline(history), Period(**period))


def _baseline(history: History) -> Baseline | None:
    analysis = store.load_analysis(history.db, history.current.id)
    return analysis.baseline if analysis else None
