from dataclasses import replace

from wscore.reports import model_charts, pages
from wscore.reports.subjects import ReportedModel
from wscore.server.db.database import Database
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.models import store
from wscore.server.report_replies import chart_reply, origin, page_reply


def chart(work: TaskContext, model: str, name: str, feature: str | None) -> Reply:
    subject = replace(_subject(work.db, store.load(work.db, model)), feature=feature)
    return chart_reply(pages.chart(model_charts.CHARTS, name, subject))


def report(work: TaskContext, model: str) -> Reply:
    stored = store.load(work.db, model)
    retired = ["retired"] if stored.summary.status == "retired" else []
    return page_reply(pages.model_page(_subject(work.db, stored), origin(stored.id) + retired))


def _subject(db: Database, stored: store.StoredModel) -> ReportedModel:
    analysis = store.load_analysis(db, stored.id)
    return ReportedModel(
        stored.document, analysis, stored.summary.name, stored.summary.derived_from
    )
