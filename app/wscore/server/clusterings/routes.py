from asyncio import to_thread
from typing import Annotated

from fastapi import Query, Response

from wscore.clustering.result import Assignment
from wscore.errors import Conflict, NotFound, TooLarge
from wscore.limits import MAX_ROWS
from wscore.server.clusterings import service
from wscore.server.clusterings.schemas import (
    Assignments,
    Client,
    ClusteringCreate,
    ClusteringListed,
    ClusteringRead,
    Distances,
    LabelledDatasetCreate,
    Labels,
    Tree,
)
from wscore.server.datasets.schemas import Data, DatasetRead
from wscore.server.db.paging import Page
from wscore.server.jobs import queue
from wscore.server.jobs.schemas import JobRead, Status
from wscore.server.web.call import Call
from wscore.server.web.parameters import IdPath, Paging, Wait
from wscore.server.web.responses import TABLE_FILE
from wscore.server.web.routing import api_router, operation
from wscore.tabular.options import ExportFormat

router = api_router("Clusterings")

_CLIENTS = {"Ada": (21, 2), "Ben": (24, 1), "Cy": (22, 3), "Di": (80, 12), "Eve": (85, 14)}
_CREATE = {
    "method": "hierarchical",
    "label": "client",
    "k": 2,
    "rows": [{"client": c, "income": i, "years": y} for c, (i, y) in _CLIENTS.items()],
}
_CAR = {"price": 0.4, "acceleration": -0.8, "braking": 0.2, "handling": 0.1, "mileage": -0.3}


@router.post(
    "/clusterings",
    status_code=202,
    response_model=JobRead,
    openapi_extra=operation("train", json=ClusteringCreate, example=_CREATE, errors=[NotFound]),
)
async def create_clustering(call: Call) -> Response:
    """Start a job. Fetch its result with `GET /v1/clusterings/{id}?wait=30`."""
    return await call.run_on_body("wscore.server.clusterings.tasks:submit")


@router.get("/clusterings", openapi_extra=operation("train", "audit"))
async def list_clusterings(
    call: Call, window: Paging, status: Status | None = None
) -> Page[ClusteringListed]:
    return await to_thread(service.list_clusterings, call.db, window, status)


@router.get("/clusterings/{clustering_id}", openapi_extra=operation("train", "audit"))
async def get_clustering(call: Call, clustering_id: IdPath, wait: Wait = 0) -> ClusteringRead:
    job = await call.state.runner.wait(call.caller, clustering_id, wait, service.KIND)
    return await to_thread(service.read, call.db, job)


@router.post("/clusterings/{clustering_id}/cancel", openapi_extra=operation("train"))
async def cancel_clustering(call: Call, clustering_id: IdPath) -> ClusteringRead:
    """The computation stops within a second. A clustering that has ended stays as it is."""
    job = await to_thread(queue.cancel, call.db, call.caller, clustering_id, service.KIND)
    call.state.runner.notify()
    return await to_thread(service.read, call.db, job)


@router.delete("/clusterings/{clustering_id}", status_code=204, openapi_extra=operation("train"))
async def delete_clustering(call: Call, clustering_id: IdPath) -> None:
    """Stops it if it runs, and lets go of its rows."""
    await to_thread(queue.remove, call.db, call.caller, clustering_id, service.KIND)


@router.get(
    "/clusterings/{clustering_id}/labels",
    response_model=Labels,
    responses=TABLE_FILE,
    openapi_extra=operation("train", "audit", errors=[Conflict, TooLarge]),
)
async def get_labels(
    call: Call,
    clustering_id: IdPath,
    k: Annotated[int | None, Query(ge=1, le=MAX_ROWS)] = None,
    height: Annotated[float | None, Query(ge=0, allow_inf_nan=False)] = None,
    format: ExportFormat | None = None,
) -> Response:
    """`k` or `height` cuts a tree again. `format` gives the rows as a file, with their clusters."""
    task = "wscore.server.clusterings.output_tasks:labels"
    return await call.run(task, clustering_id=clustering_id, k=k, height=height, format=format)


@router.get(
    "/clusterings/{clustering_id}/tree",
    response_model=Tree,
    openapi_extra=operation("train", "audit", errors=[Conflict, TooLarge]),
)
async def get_tree(
    call: Call, clustering_id: IdPath, last: Annotated[int, Query(ge=0, le=100_000)] = 1000
) -> Response:
    """`linkage` is the whole tree; `schedule` spells out its `last` merges with row names."""
    return await call.run(
        "wscore.server.clusterings.output_tasks:tree", clustering_id=clustering_id, last=last
    )


@router.get(
    "/clusterings/{clustering_id}/distances",
    response_model=Distances,
    openapi_extra=operation("train", errors=[Conflict, TooLarge]),
)
async def get_distances(call: Call, clustering_id: IdPath) -> Response:
    """The distance between each pair of rows, for a clustering of up to 1,000."""
    task = "wscore.server.clusterings.output_tasks:distances"
    return await call.run(task, clustering_id=clustering_id)


@router.post(
    "/clusterings/{clustering_id}/assign",
    response_model=Assignment,
    openapi_extra=operation(
        "score", "train", json=Client, example={"features": _CAR}, errors=[Conflict]
    ),
)
async def assign_client(call: Call, clustering_id: IdPath) -> Response:
    """The cluster of a new client."""
    return await call.run_on_body(
        "wscore.server.clusterings.tasks:assign_one", clustering_id=clustering_id
    )


@router.post(
    "/clusterings/{clustering_id}/assign/batch",
    response_model=Assignments,
    openapi_extra=operation(
        "score", "train", json=Data, example={"rows": [_CAR]}, errors=[Conflict]
    ),
)
async def assign_clients(call: Call, clustering_id: IdPath) -> Response:
    """The clusters of many, from `rows` or a `dataset_id`."""
    return await call.run_on_body(
        "wscore.server.clusterings.tasks:assign_many", clustering_id=clustering_id
    )


@router.post(
    "/clusterings/{clustering_id}/dataset",
    status_code=201,
    response_model=DatasetRead,
    openapi_extra=operation("train", example={"name": "cars by cluster"}, errors=[Conflict]),
)
async def create_labelled_dataset(
    call: Call, clustering_id: IdPath, options: LabelledDatasetCreate | None = None
) -> Response:
    """A new dataset of the features and a `cluster` column, to train a model on."""
    asked = options.model_dump() if options else {}
    task = "wscore.server.clusterings.output_tasks:dataset"
    return await call.run(task, clustering_id=clustering_id, options=asked)
