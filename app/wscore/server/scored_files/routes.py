from asyncio import to_thread
from typing import Annotated, Any

from fastapi import Path, Query, Response

from wscore.errors import Conflict, TooLarge
from wscore.server.jobs.schemas import JobRead
from wscore.server.models import store
from wscore.server.scored_files.schemas import DatasetScoring, FileScoring
from wscore.server.web.call import Call
from wscore.server.web.parameters import AsJob, IdempotencyKey, IdPath, ModelPath
from wscore.server.web.responses import TABLE_FILE
from wscore.server.web.routing import api_router, operation
from wscore.tabular.options import ExportFormat

router = api_router("Scoring")

FileDecision = Annotated[IdPath, Path(examples=["demo-file-decision-id"])]
Format = Annotated[
    ExportFormat | None, Query(description="That of the upload if it is one of these, else `csv`")
]


@router.post(
    "/models/{model}/score/file",
    response_class=Response,
    responses=TABLE_FILE | {202: {"model": JobRead, "content": {"application/json": {}}}},
    openapi_extra=operation("score", form=FileScoring, errors=[Conflict]),
)
async def score_file(
    call: Call, model: ModelPath, as_job: AsJob, format: Format = None, key: IdempotencyKey = None
) -> Response:
    """The file's own rows with the answers added, as one decision, whose id is in `X-Decision-Id`.
    A row that cannot be scored says why in the column `error`. A job's `result` has the
    `decision_id`, for `GET /v1/decisions/{decision_id}/rows`."""
    found = await to_thread(store.find, call.db, model)
    asked: dict[str, Any] = {"model": model, "model_id": found.id, "idempotency_key": key}
    if as_job:
        return await call.run_on_body("wscore.server.scored_files.job_tasks:submit_upload", **asked)
    task = "wscore.server.scored_files.tasks:score_file"
    return await call.run_on_body(task, format=format, **asked)


@router.post(
    "/models/{model}/score/dataset",
    status_code=202,
    response_model=JobRead,
    openapi_extra=operation("score", example={"dataset_id": "demo-dataset-id"}, errors=[Conflict]),
)
async def score_dataset(
    call: Call, model: ModelPath, wanted: DatasetScoring, key: IdempotencyKey = None
) -> Response:
    """Score a stored dataset of any size as a job, whose decision is like a file's. The key also
    needs the scope `train`."""
    found = await to_thread(store.find, call.db, model)
    return await call.run(
        "wscore.server.scored_files.job_tasks:submit_dataset",
        model=model,
        model_id=found.id,
        idempotency_key=key,
        posted=wanted.model_dump(),
    )


@router.get(
    "/decisions/{decision_id}/rows",
    response_class=Response,
    responses=TABLE_FILE,
    openapi_extra=operation("score", "audit", errors=[Conflict, TooLarge]),
)
async def download_scored_file(
    call: Call, decision_id: FileDecision, format: Format = None
) -> Response:
    """The scored rows of a file's decision. A `score` key reads only its own decisions."""
    return await call.run(
        "wscore.server.scored_files.tasks:download", decision_id=decision_id, format=format
    )
