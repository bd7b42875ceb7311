"""Drawing runs in a child process, so that it never stalls scoring."""

from collections.abc import Mapping

from app.errors import Conflict, listing
from app.jobs.work import Reply, Work
from app.reports import clustering_charts, model_charts, pages
from app.reports.drawing import Chart, Subject, render
from app.reports.policy import HEADERS
from app.reports.subjects import Clustering, load_model


def model_chart(work: Work, model: str, name: str) -> Reply:
    return _chart(model_charts.CHARTS, name, load_model(work.db, model))


def clustering_chart(work: Work, clustering_id: str, name: str) -> Reply:
    return _chart(clustering_charts.CHARTS, name, Clustering(work.db, clustering_id))


def model_report(work: Work, model: str) -> Reply:
    return _reply(pages.model_page(load_model(work.db, model)), "text/html")


def clustering_report(work: Work, clustering_id: str) -> Reply:
    return _reply(pages.clustering_page(Clustering(work.db, clustering_id)), "text/html")


def _chart(charts: Mapping[str, Chart[Subject]], name: str, subject: Subject) -> Reply:
    if not charts[name].applies(subject):
        others = [other for other, chart in charts.items() if chart.applies(subject)]
        remedy = (
            f"This one has {listing(others)}." if others else "This one has only its `/report`."
        )
        message = f"The chart '{name}' needs {charts[name].needs}. {remedy}"
        raise Conflict(message, code="chart_not_available")
    return _reply(render(name, charts[name], subject).svg, "image/svg+xml")


def _reply(text: str, media_type: str) -> Reply:
    return Reply(text.encode(), media_type=media_type, headers=HEADERS)
