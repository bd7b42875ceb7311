from typing import Annotated

from fastapi import Query, Response

from wscore.errors import Conflict, Invalid, TooLarge
from wscore.exports.formats import MEDIA_TYPES, ModelFormat
from wscore.model.file import ModelFile
from wscore.schema import Name
from wscore.server.models.schemas import ModelRead
from wscore.server.web.call import Call
from wscore.server.web.parameters import ModelPath
from wscore.server.web.routing import api_router, operation

router = api_router("Export and import")

_AS_TEXT = {MEDIA_TYPES[format]: {"schema": {"type": "string"}} for format in ("pmml", "sql")}
_SMALLEST_FILE = {
    "name": "W = 2 - 0.04 income",
    "document": {
        "method": "linear",
        "classes": ["bad", "good"],
        "features": [{"name": "income", "type": "number"}],
        "terms": [{"kind": "value", "name": "income", "feature": "income"}],
        "rule": {"center": [0], "constants": [2, 0], "weights": [[-0.04], [0]]},
    },
}


@router.get(
    "/models/{model}/export",
    response_model=ModelFile,
    responses={200: {"content": _AS_TEXT}},
    openapi_extra=operation("train", "audit", errors=[Conflict, TooLarge]),
)
async def export_model(
    call: Call,
    model: ModelPath,
    format: ModelFormat = "json",
    table: Annotated[
        Name | None, Query(description="For SQL: the table to score; `applicants` by default")
    ] = None,
    keep: Annotated[
        list[Name] | None,
        Query(description="For SQL: columns to copy; the inputs by default"),
    ] = None,
) -> Response:
    """JSON for `POST /v1/models/import`, PMML 4.4, or a query for SQLite and Postgres."""
    if format != "sql" and (table or keep):
        raise Invalid.at("format", "`table` and `keep` need `format=sql`.")
    task = "wscore.server.models.export_tasks:export_model"
    return await call.run(task, model=model, format=format, table=table, keep=keep)


@router.post(
    "/models/import",
    status_code=201,
    response_model=ModelRead,
    openapi_extra=operation("train", json=ModelFile, example=_SMALLEST_FILE),
)
async def import_model(call: Call) -> Response:
    """Store an exported JSON file as a new model, which scores exactly as the original does."""
    return await call.run_on_body("wscore.server.models.export_tasks:import_model")
