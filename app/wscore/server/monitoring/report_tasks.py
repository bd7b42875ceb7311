from datetime import UTC, datetime
from typing import Any

from wscore.model.monitoring.drift import measure_drift
from wscore.model.monitoring.months import recent_months
from wscore.model.monitoring.performance import measure_performance
from wscore.reports import monitoring_charts, pages
from wscore.reports.monitoring_charts import LiveModel
from wscore.reports.subjects import ReportedModel
from wscore.server.ids import is_id
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.models import store
from wscore.server.monitoring import traffic
from wscore.server.monitoring.history import History
from wscore.server.monitoring.schemas import Period
from wscore.server.monitoring.timeline import by_month
from wscore.server.report_replies import chart_reply, page_reply


def chart(work: TaskContext, model: str, name: str, period: dict[str, Any]) -> Reply:
    live = _subject(work, model, Period(**period))
    return chart_reply(pages.chart(monitoring_charts.CHARTS, name, live))


def report(work: TaskContext, model: str, period: dict[str, Any]) -> Reply:
    wanted = Period(**period)
    live = _subject(work, model, wanted)
    times = {"since": wanted.since, "before": wanted.before, "made": datetime.now(UTC)}
    origin = [f"{word} {time:%Y-%m-%d %H:%M %Z}" for word, time in times.items() if time]
    title = (live.model.name or "Model") if is_id(model) else model
    return page_reply(pages.monitoring_page(live, title, [live.timeline.model_id, *origin]))


def _subject(work: TaskContext, model: str, period: Period) -> LiveModel:
    history = History(work.db, work.caller, model)
    stored, document = history.current.model, history.current.document
    analysis = store.load_analysis(work.db, stored.id)
    baseline = analysis.baseline if analysis else None
    timeline, drift = by_month(history, baseline, period), None
    if baseline and timeline.months:
        start = datetime.strptime(recent_months(timeline.months)[0].month, "%Y-%m")
        lately = period.within(start.replace(tzinfo=UTC))
        drift = measure_drift(document, baseline, traffic.recent(history, lately))
    realised = measure_performance(document, *traffic.with_outcomes(history, period))
    return LiveModel(
        ReportedModel(document, analysis, stored.summary.name), timeline, drift, realised
    )
