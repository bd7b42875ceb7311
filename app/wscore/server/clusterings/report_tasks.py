from wscore.reports import clustering_charts, pages
from wscore.server.clusterings import storage
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.report_replies import chart_reply, origin, page_reply


def chart(work: TaskContext, clustering_id: str, name: str) -> Reply:
    done = storage.load_to_show(work, clustering_id)
    return chart_reply(pages.chart(clustering_charts.CHARTS, name, done))


def report(work: TaskContext, clustering_id: str) -> Reply:
    done = storage.load_to_show(work, clustering_id)
    return page_reply(pages.clustering_page(done, origin(clustering_id)))
