from typing import Annotated, Any, Literal

from fastapi import Path, Response
from fastapi.responses import HTMLResponse

from app.web.call import Call
from app.web.parameters import IdPath, ModelPath
from app.web.routing import api_router, operation

router = api_router("Reports")

ModelChart = Literal["canonical", "w", "importance", "roc", "calibration", "cutoffs"]
ClusteringChart = Literal["dendrogram", "profile", "scatter", "evidence"]

_READ = operation("train", "audit")
_SVG: dict[int | str, dict[str, Any]] = {
    200: {"description": "The chart", "content": {"image/svg+xml": {"schema": {"type": "string"}}}}
}


@router.get("/models/{model}/report", response_class=HTMLResponse, openapi_extra=_READ)
async def get_model_report(call: Call, model: ModelPath) -> Response:
    """One page to save or print: findings, the function, validation, charts and tables."""
    return await call.run("app.reports.tasks:model_report", model=model)


@router.get(
    "/models/{model}/charts/{name}.svg",
    response_class=Response,
    responses=_SVG,
    openapi_extra=_READ,
)
async def get_model_chart(
    call: Call, model: ModelPath, name: Annotated[ModelChart, Path(examples=["canonical"])]
) -> Response:
    """`roc` needs two classes; `calibration` and `cutoffs` need a credit model."""
    return await call.run("app.reports.tasks:model_chart", model=model, name=name)


@router.get("/clusterings/{clustering_id}/report", response_class=HTMLResponse, openapi_extra=_READ)
async def get_clustering_report(call: Call, clustering_id: IdPath) -> Response:
    """One page to save or print: findings, each cluster's portrait, charts and tables."""
    return await call.run("app.reports.tasks:clustering_report", clustering_id=clustering_id)


@router.get(
    "/clusterings/{clustering_id}/charts/{name}.svg",
    response_class=Response,
    responses=_SVG,
    openapi_extra=_READ,
)
async def get_clustering_chart(
    call: Call,
    clustering_id: IdPath,
    name: Annotated[ClusteringChart, Path(examples=["dendrogram"])],
) -> Response:
    """`dendrogram` needs a hierarchical clustering, and `evidence` one that estimated `k`."""
    task = "app.reports.tasks:clustering_chart"
    return await call.run(task, clustering_id=clustering_id, name=name)
