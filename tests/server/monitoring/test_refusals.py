"""Applicants who get no score are the worst drift."""

from datetime import UTC, datetime

import polars as pl
import pytest
from sqlalchemy import select

from tests.model.loans import TYPICAL, applicants, train_on
from tests.server.decisions import portfolio
from tests.server.monitoring.support import (
    LIVE,
    ROWS,
    derive,
    get,
    id_of,
    score_batch,
    score_file,
)
from tests.shortcuts import bank_model, ok, problem
from wscore.model.monitoring.drift import refusal_status
from wscore.server.db.tables import refusals

CHANGED = [
    *(row | {"home": "boat"} for row in applicants(LIVE[:300])),
    *(row | {"late_payments": None} for row in applicants(LIVE[300:400])),
    *applicants(LIVE[400:]),
]


def causes(report):
    return [(each["field"], each["cause"], each["applicants"]) for each in report["refusals"]]


@pytest.mark.parametrize("send", [score_batch, score_file])
def test_refused_rows_are_counted_and_move_the_status(sqlite_api, send):
    model = train_on(sqlite_api, ROWS)
    send(sqlite_api, model, CHANGED)
    drift = get(sqlite_api, f"{model}/drift")
    assert (drift["status"], drift["applicants"], drift["refused"]) == ("major", 600, 400)
    assert causes(drift) == [("home", "unknown_level", 300), ("late_payments", "gap", 100)]
    moved = {name: part["refused"] for name, part in drift["features"].items() if part["refused"]}
    assert moved == {"home": 300, "late_payments": 100}
    assert [part["status"] for part in drift["features"].values()][:3] == [*["major"] * 2, "stable"]


def test_what_the_policy_refers_instead_shows_in_the_bins(sqlite_api):
    model = derive(sqlite_api, train_on(sqlite_api, ROWS), unseen="refer")
    score_batch(sqlite_api, model, CHANGED)
    drift = get(sqlite_api, f"{model}/drift")
    assert (drift["status"], drift["applicants"], drift["refused"]) == ("major", 1000, 0)
    for name, bin_, share in [
        ("home", "(not seen in training)", 0.3),
        ("late_payments", "(missing)", 0.1),
    ]:
        assert drift["features"][name]["bins"][-1] == {"bin": bin_, "training": 0, "live": share}


def test_refused_single_requests_are_counted_without_their_values(server, api):
    model = train_on(api, ROWS)

    def refuse(features):
        problem(api.post(f"{model}/score", json={"features": features}), 422)

    for _ in range(5):
        refuse(TYPICAL | {"home": "Kowalska", "income": "Kowalska"})
    middle = datetime.now(UTC).isoformat()
    refuse(TYPICAL | {"Kowalska": 1})
    refuse([1, 2])

    drift = get(api, f"{model}/drift")
    assert (drift["status"], drift["applicants"], drift["refused"]) == ("major", 0, 7)
    assert set(causes(drift)) == {
        ("home", "unknown_level", 5),
        ("income", "not_a_number", 5),
        (None, "unknown_field", 1),
        (None, "malformed", 1),
    }
    assert drift["features"]["home"] == {"psi": None, "status": "major", "refused": 5, "bins": []}
    assert get(api, f"{model}/drift", since=middle)["refused"] == 2
    assert get(api, f"{model}/monitoring")["months"][-1]["volume"] == 7
    assert "100.0%" in api.get(f"{model}/monitoring/report").raise_for_status().text
    with server.database() as db:
        assert "Kowalska" not in str(db.all(select(refusals).filter_by(model_id=id_of(model))))


def test_a_batch_or_file_that_is_refused_for_a_column_counts_as_its_rows(sqlite_api):
    api, model = sqlite_api, train_on(sqlite_api, ROWS)
    score_batch(api, model, applicants(LIVE[:100]))
    renamed = [row | {"loan": "1", "debt_to_income": 5} for row in applicants(LIVE[:10], "income")]
    for way in ["columns", "arrow", "dataset", "csv", "parquet"]:
        problem(portfolio.send(api, id_of(model), way, renamed), 422)
    columns = pl.DataFrame(renamed).to_dict(as_series=False)
    problem(api.post(f"{model}/score/batch", json={"columns": columns}), 422)
    file = {"file": ("loans.csv", pl.DataFrame(renamed).write_csv())}
    dataset = {"dataset_id": ok(api.post("/v1/datasets", files=file))["id"]}
    problem(api.post(f"{model}/score/dataset", json=dataset), 422)
    job = ok(api.post(f"{model}/score/file", files=file, headers={"Prefer": "respond-async"}))
    assert get(api, f"/v1/jobs/{job['id']}", wait=60)["status"] == "failed"
    # A wrong option is no fault of the applicants.
    problem(portfolio.send(api, id_of(model), "csv", applicants(LIVE[:10])), 422)

    drift = get(api, f"{model}/drift")
    assert (drift["status"], drift["applicants"], drift["refused"]) == ("major", 100, 80)
    assert causes(drift) == [("income", "absent", 80), (None, "unknown_field", 30)]
    assert sum(month["volume"] for month in get(api, f"{model}/monitoring")["months"]) == 180
    newest = get(api, f"{model}/drift", limit=90)
    assert (newest["applicants"], newest["refused"], newest["complete"]) == (10, 80, False)


def test_a_model_without_training_rows_still_counts_refusals(sqlite_api):
    model = f"/v1/models/{bank_model(sqlite_api)}"
    score_batch(sqlite_api, model, [[0, 1, 0, 5, 4]] * 15 + [[0, 1, 0, None, 4]] * 5)
    (month,) = get(sqlite_api, f"{model}/monitoring")["months"]
    assert (month["status"], month["refused"], month["score_psi"]) == ("major", 5, None)
    assert "25.0%" in sqlite_api.get(f"{model}/monitoring/report").raise_for_status().text


def test_a_few_slips_do_not_move_the_status():
    statuses = [refusal_status(*counts) for counts in [(4, 4), (9, 1000), (10, 1000), (50, 1000)]]
    assert statuses == ["stable", "stable", "moderate", "major"]
