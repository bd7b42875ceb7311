from typing import Annotated, Literal

from fastapi import Path, Query, Response
from fastapi.responses import HTMLResponse

from wscore.errors import Conflict, TooLarge
from wscore.schema import Name
from wscore.server.web.call import Call
from wscore.server.web.parameters import ModelPath
from wscore.server.web.responses import SVG
from wscore.server.web.routing import api_router, operation

router = api_router("Reports")

ModelChart = Literal["canonical", "w", "importance", "roc", "calibration", "cutoffs", "field"]


@router.get(
    "/models/{model}/report",
    response_class=HTMLResponse,
    openapi_extra=operation("train", "audit", errors=[TooLarge]),
)
async def get_model_report(call: Call, model: ModelPath) -> Response:
    """One page to save or print: findings, the function, validation, charts and tables."""
    return await call.run("wscore.server.models.report_tasks:report", model=model)


@router.get(
    "/models/{model}/charts/{name}.svg",
    response_class=Response,
    responses=SVG,
    openapi_extra=operation("train", "audit", errors=[Conflict, TooLarge]),
)
async def get_model_chart(
    call: Call,
    model: ModelPath,
    name: Annotated[ModelChart, Path(examples=["canonical"])],
    feature: Annotated[
        Name | None, Query(description="For `field`. By default, the most informative one.")
    ] = None,
) -> Response:
    """`roc` needs two classes; `calibration`, `cutoffs` and `field` need a credit model."""
    return await call.run(
        "wscore.server.models.report_tasks:chart", model=model, name=name, feature=feature
    )
