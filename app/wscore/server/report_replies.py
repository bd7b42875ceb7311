"""Reports and charts as the replies of tasks."""

from wscore.reports.csp import HEADERS
from wscore.server.ids import time_of
from wscore.server.jobs.task_context import Reply


def origin(id_: str) -> list[str]:
    """What a report says of the stored thing that it is about."""
    return [id_, time_of(id_).strftime("%Y-%m-%d %H:%M UTC")]


def page_reply(html: str) -> Reply:
    return Reply(html.encode(), media_type="text/html", headers=HEADERS)


def chart_reply(svg: str) -> Reply:
    return Reply(svg.encode(), media_type="image/svg+xml", headers=HEADERS)
