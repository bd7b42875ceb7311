from typing import Annotated, Literal

from fastapi import Path, Response
from fastapi.responses import HTMLResponse

from wscore.errors import Conflict, TooLarge
from wscore.server.web.call import Call
from wscore.server.web.parameters import IdPath
from wscore.server.web.responses import SVG
from wscore.server.web.routing import api_router, operation

router = api_router("Reports")

ClusteringChart = Literal["dendrogram", "profile", "scatter", "evidence"]


@router.get(
    "/clusterings/{clustering_id}/report",
    response_class=HTMLResponse,
    openapi_extra=operation("train", "audit", errors=[Conflict, TooLarge]),
)
async def get_clustering_report(call: Call, clustering_id: IdPath) -> Response:
    """One page to save or print: findings, each cluster's portrait, charts and tables."""
    return await call.run(
        "wscore.server.clusterings.report_tasks:report", clustering_id=clustering_id
    )


@router.get(
    "/clusterings/{clustering_id}/charts/{name}.svg",
    response_class=Response,
    responses=SVG,
    openapi_extra=operation("train", "audit", errors=[Conflict, TooLarge]),
)
async def get_clustering_chart(
    call: Call,
    clustering_id: IdPath,
    name: Annotated[ClusteringChart, Path(examples=["dendrogram"])],
) -> Response:
    """`dendrogram` needs a hierarchical clustering, and `evidence` one that estimated `k`."""
    task = "wscore.server.clusterings.report_tasks:chart"
    return await call.run(task, clustering_id=clustering_id, name=name)
