from asyncio import to_thread
from typing import Any

from fastapi import Response

from wscore.errors import NotFound
from wscore.model.analysis import Analysis
from wscore.model.validation import Evaluation
from wscore.server.jobs.schemas import JobRead
from wscore.server.models import store
from wscore.server.models.schemas import ModelRead
from wscore.server.models.training_schemas import EvaluationCreate, ModelCreate, ModelUpload
from wscore.server.web.call import Call
from wscore.server.web.parameters import AsJob, ModelPath
from wscore.server.web.routing import api_router, operation
from wscore.training.points_table_inputs import ScorecardCreate
from wscore.training.printed_inputs import CoefficientsCreate, StatisticsCreate

router = api_router("Training")

_OR_A_JOB: dict[int | str, dict[str, Any]] = {
    202: {"model": JobRead, "description": "With `Prefer: respond-async`"}
}
_LOANS = {
    "dataset_id": "demo-dataset-id",
    "target": "outcome",
    "bad_class": "bad",
    "ignore": ["id"],
    "protected": ["sex"],
}
_BANK = {
    "classes": ["high_risk", "low_risk"],
    "coefficients": {
        "sex": 0.91522,
        "years_with_bank": 0.34271,
        "children": 0.80272,
        "income": -0.20583,
        "interest_rate": -0.20061,
    },
    "intercept": -0.98855,
}
_POINTS = {
    "average_points": 500,
    "rows": [
        {"feature": "age", "low": 18, "high": 30, "points": 10},
        {"feature": "age", "low": 30, "points": 45},
        {"feature": "housing", "bin": "own", "points": 50},
        {"feature": "housing", "bin": "rent", "points": 15},
    ],
    "cutoffs": {"unit": "points", "approve": 570, "decline": 540},
}
_SUMMARIES = {
    "features": ["income", "debt"],
    "classes": [
        {"label": "bad", "count": 70, "means": [43, 43], "covariance": [[110, 40], [40, 130]]},
        {"label": "good", "count": 130, "means": [59, 29], "covariance": [[90, 5], [5, 48]]},
    ],
}


@router.post(
    "/models",
    status_code=201,
    response_model=ModelRead,
    responses=_OR_A_JOB,
    openapi_extra=operation("train", json=ModelCreate, example=_LOANS, errors=[NotFound]),
)
async def train_model(call: Call, as_job: AsJob) -> Response:
    """Fit a model to `rows` or to a stored dataset."""
    return await call.run_on_body("wscore.server.models.training_tasks:from_json", as_job=as_job)


@router.post(
    "/models/from-file",
    status_code=201,
    response_model=ModelRead,
    responses=_OR_A_JOB,
    openapi_extra=operation("train", form=ModelUpload),
)
async def train_model_from_file(call: Call, as_job: AsJob) -> Response:
    """Fit a model to a file, which is not kept."""
    return await call.run_on_body("wscore.server.models.training_tasks:from_file", as_job=as_job)


@router.post(
    "/models/from-statistics",
    status_code=201,
    response_model=ModelRead,
    openapi_extra=operation("train", json=StatisticsCreate, example=_SUMMARIES),
)
async def train_model_from_statistics(call: Call) -> Response:
    """Fit a model to each class's count, means and covariance, so that no row need be sent."""
    return await call.run_on_body("wscore.server.models.training_tasks:from_statistics")


@router.post(
    "/models/from-coefficients",
    status_code=201,
    response_model=ModelRead,
    openapi_extra=operation("train", json=CoefficientsCreate, example=_BANK),
)
async def create_model_from_coefficients(call: Call) -> Response:
    """Store a two-class function that was fitted elsewhere."""
    return await call.run_on_body("wscore.server.models.training_tasks:from_coefficients")


@router.post(
    "/models/from-scorecard",
    status_code=201,
    response_model=ModelRead,
    openapi_extra=operation("train", json=ScorecardCreate, example=_POINTS),
)
async def create_model_from_scorecard(call: Call) -> Response:
    """Store a credit model from its table of points, laid out as `/scorecard` gives it."""
    return await call.run_on_body("wscore.server.models.training_tasks:from_scorecard")


@router.get(
    "/models/{model}/analysis", response_model=Analysis, openapi_extra=operation("train", "audit")
)
async def get_analysis(call: Call, model: ModelPath) -> Response:
    """Class statistics, tests, canonical functions, validation and findings."""
    analysis = await to_thread(store.analysis_json, call.db, model)
    if analysis is None:
        raise NotFound(
            "A model made from coefficients or points has no analysis. To measure it on labelled "
            "rows, use `POST /v1/models/{model}/evaluate`.",
            code="no_analysis",
        )
    return Response(analysis, media_type="application/json")


@router.post(
    "/models/{model}/evaluate",
    response_model=Evaluation,
    openapi_extra=operation(
        "train", json=EvaluationCreate, example={"dataset_id": "demo-dataset-id"}
    ),
)
async def evaluate_model(call: Call, model: ModelPath) -> Response:
    """Measure a model on labelled rows. No decision is recorded."""
    return await call.run_on_body("wscore.server.models.training_tasks:evaluate", model=model)
