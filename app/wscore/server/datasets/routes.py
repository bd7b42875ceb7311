from asyncio import to_thread

from fastapi import Response

from wscore.errors import TooLarge
from wscore.server.datasets import service
from wscore.server.datasets.schemas import DatasetCreate, DatasetListed, DatasetRead
from wscore.server.db.paging import Page
from wscore.server.web.call import Call
from wscore.server.web.parameters import IdPath, Paging
from wscore.server.web.responses import TABLE_FILE
from wscore.server.web.routing import api_router, operation
from wscore.tabular.options import ExportFormat

router = api_router("Datasets")


@router.post(
    "/datasets",
    status_code=201,
    response_model=DatasetRead,
    openapi_extra=operation("train", form=DatasetCreate),
)
async def create_dataset(call: Call) -> Response:
    """Takes CSV, workbooks, Parquet, Arrow, JSON, and the files of SPSS, SAS and Stata."""
    return await call.run_on_body("wscore.server.datasets.tasks:upload")


@router.get("/datasets", openapi_extra=operation("train"))
async def list_datasets(call: Call, window: Paging) -> Page[DatasetListed]:
    return await to_thread(service.list_datasets, call.db, window)


@router.get("/datasets/{dataset_id}", openapi_extra=operation("train"))
async def get_dataset(call: Call, dataset_id: IdPath) -> DatasetRead:
    return await to_thread(service.get, call.db, dataset_id)


@router.get(
    "/datasets/{dataset_id}/rows",
    response_class=Response,
    responses=TABLE_FILE,
    openapi_extra=operation("train", errors=[TooLarge]),
)
async def download_dataset(
    call: Call, dataset_id: IdPath, format: ExportFormat = "csv"
) -> Response:
    """The rows as they were read."""
    return await call.run(
        "wscore.server.datasets.tasks:download", dataset_id=dataset_id, format=format
    )


@router.delete("/datasets/{dataset_id}", status_code=204, openapi_extra=operation("train"))
async def delete_dataset(call: Call, dataset_id: IdPath) -> None:
    """Models trained on it, and jobs that are using it, are not affected."""
    await to_thread(service.remove, call.db, call.caller.id, dataset_id)
