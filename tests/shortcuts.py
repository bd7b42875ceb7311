"""Calls that many tests make."""

import uuid

import pytest

from wscore.server.demo.data import BANK_FUNCTION, synthetic_loans
from wscore.server.scoring.routes import APPLICANT

LOANS = synthetic_loans(600, seed=3)
APPLICANTS = [{name: row[name] for name in APPLICANT} for row in synthetic_loans(40, seed=4)]
slow_on_postgres = pytest.mark.parametrize(
    "database_kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]
)


def ok(response):
    assert response.is_success, response.text
    return response.json()


def problem(response, status):
    """Every refusal has one shape."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert set(body) == {"type", "title", "status", "code", "detail", "errors"}
    assert body["status"] == status and body["detail"]
    return body


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


def bank_model(api, **changes):
    return ok(api.post("/v1/models/from-coefficients", json=BANK_FUNCTION | changes))["id"]


def loans_model(api, **options):
    body = {"rows": LOANS, "target": "outcome", "ignore": ["id", "sex"], "folds": 2, **options}
    return ok(api.post("/v1/models", json=body))["id"]


def score(api, model, features, **options):
    return ok(api.post(f"/v1/models/{model}/score", json={"features": features, **options}))
