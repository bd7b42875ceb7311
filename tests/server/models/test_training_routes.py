import json

import numpy as np
import polars as pl
import pytest
from pytest import approx

from tests.training.support import IRIS_CLASSES, case, iris, loans
from wscore.server.demo.data import BANK_FUNCTION

AS_JOB = {"Prefer": "respond-async"}


def answer(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def create(api, frame, **options):
    body = {"rows": frame.to_dicts(), "target": "y"} | options
    return answer(api.post("/v1/models", json=body), 201)


def upload(api, text, headers=None, **options):
    form = {"target": "y", "options": json.dumps(options)}
    return api.post(
        "/v1/models/from-file", files={"file": ("a.csv", text)}, data=form, headers=headers
    )


def score(api, model, features):
    return api.post(f"/v1/models/{model['id']}/score", json={"features": features})


def coefficients(model):
    return [{"": f["intercept"]} | f["coefficients"] for f in model["functions"]]


def summaries(frame):
    groups = [
        (y, rows.drop("y").to_numpy()) for (y,), rows in frame.group_by("y", maintain_order=True)
    ]
    classes = [
        {
            "label": y,
            "count": len(x),
            "means": x.mean(axis=0).tolist(),
            "covariance": np.cov(x.T).tolist(),
        }
        for y, x in groups
    ]
    return {"features": frame.drop("y").columns, "classes": classes}


def test_train_read_the_analysis_and_score(api):
    model = create(api, iris(), classes=IRIS_CLASSES)
    assert model["functions"][0]["intercept"] == approx(-31.51571, abs=1e-5)
    assert model["validation"]["leave_one_out_error_rate"] == 0.02
    analysis = answer(api.get(f"/v1/models/{model['id']}/analysis"))
    assert analysis["validation"]["resubstitution"]["errors"] == 3
    decision = answer(score(api, model, iris().drop("y").row(70)))
    assert decision["posteriors"]["virginica"] == approx(0.7467717753, abs=1e-9)


def test_rows_files_datasets_and_jobs_give_one_model(api):
    text, options = loans().write_csv(), {"stepwise": {"p_to_enter": 0.01}, "bad_class": "bad"}
    expected = create(api, loans(), **options)
    dataset = answer(api.post("/v1/datasets", files={"file": ("a.csv", text)}), 201)
    body = {"dataset_id": dataset["id"], "target": "y"} | options
    models = [
        answer(upload(api, text, **options), 201),
        answer(api.post("/v1/models", json=body), 201),
    ]
    for queued in (
        upload(api, text, AS_JOB, **options),
        api.post("/v1/models", json=body, headers=AS_JOB),
    ):
        job = answer(api.get(f"/v1/jobs/{answer(queued, 202)['id']}?wait=60"))
        models.append(answer(api.get(f"/v1/models/{job['result']['model_id']}")))
    for model in models:
        assert coefficients(model)[0] == approx(coefficients(expected)[0])
    assert models[-1]["training"]["dataset_id"] == dataset["id"]


def test_a_job_with_a_misspelt_column_is_refused_at_once(sqlite_api):
    problem = answer(upload(sqlite_api, loans().write_csv(), AS_JOB, ignore=["incme"]), 422)
    assert problem["errors"][0]["field"] == "ignore"


def test_dates_are_dropped_and_a_typo_matters_only_in_a_column_that_is_used(sqlite_api):
    typo = pl.when(pl.int_range(400) == 7).then(pl.lit("1O0")).otherwise(pl.col("noise").cast(str))
    text = (
        loans()
        .with_columns(noise=typo, opened=pl.date(2020, 1, 1 + pl.int_range(400) % 28))
        .write_csv()
    )
    assert "noise" in answer(upload(sqlite_api, text), 422)["detail"]
    model = answer(upload(sqlite_api, text, ignore=["Noise"]), 201)
    assert "Dropped 'opened'" in " ".join(model["notes"])


def test_an_unseen_level_is_refused_with_the_known_ones(sqlite_api):
    rows, probes = case("unseen_category")
    model = create(sqlite_api, rows)
    problem = answer(score(sqlite_api, model, probes.row(0, named=True) | {"region": "south"}), 422)
    assert "'east', 'north', 'west'" in problem["detail"]


def test_the_bank_function(sqlite_api):
    model = answer(sqlite_api.post("/v1/models/from-coefficients", json=BANK_FUNCTION), 201)
    decision = answer(score(sqlite_api, model, [0, 1, 0, 5, 4]))
    assert (decision["class"], decision["w"][0]["value"]) == ("low_risk", approx(-2.47743))
    assert (
        answer(sqlite_api.get(f"/v1/models/{model['id']}/analysis"), 404)["code"] == "no_analysis"
    )


@pytest.mark.parametrize("options", [{"method": "quadratic"}, {"stepwise": {"f_to_enter": 5}}])
def test_statistics_give_the_model_that_rows_do(sqlite_api, options):
    model = answer(
        sqlite_api.post("/v1/models/from-statistics", json=summaries(iris()) | options), 201
    )
    expected = create(sqlite_api, iris(), **options)
    assert coefficients(model) == [approx(function) for function in coefficients(expected)]
    ours, theirs = (
        answer(sqlite_api.get(f"/v1/models/{m['id']}/analysis")) for m in (model, expected)
    )
    assert ours["box_m"]["statistic"] == approx(theirs["box_m"]["statistic"])


@pytest.mark.parametrize(
    "covariance",
    [
        [[1, 0.5, 0], [0.2, 1, 0], [0, 0, 1]],
        [[-1, 0, 0], [0, 1, 0], [0, 0, 1]],
        [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]],
        [[1, 0, 0], [0, 1]],
    ],
)
def test_an_impossible_covariance_is_refused_by_class(sqlite_api, covariance):
    body = summaries(iris().drop("petal_width"))
    body["classes"][1]["covariance"] = covariance
    problem = answer(sqlite_api.post("/v1/models/from-statistics", json=body), 422)
    assert "'versicolor'" in problem["detail"]


def test_evaluating_the_training_rows_is_resubstitution(sqlite_api):
    model = create(sqlite_api, loans(), costs={"bad": {"good": 5}})
    expected = answer(sqlite_api.get(f"/v1/models/{model['id']}/analysis"))["validation"][
        "resubstitution"
    ]
    rows = [*loans().to_dicts(), {"region": "nowhere"}]
    measured = answer(sqlite_api.post(f"/v1/models/{model['id']}/evaluate", json={"rows": rows}))
    assert measured["skipped_rows"] == 1
    for figure in ("confusion", "mean_cost", "auc", "ks"):
        assert measured[figure] == expected[figure]


@pytest.mark.parametrize("wrong", [{"y": "unsure"}, {"region": "south"}, {"income": None}])
def test_evaluation_names_a_bad_row(sqlite_api, wrong):
    model, rows = create(sqlite_api, loans()), loans(5).to_dicts()
    rows[2] |= wrong
    path = f"/v1/models/{model['id']}/evaluate"
    # A wrong label fails the call. A row that cannot be scored is skipped, unless all are.
    found = answer(sqlite_api.post(path, json={"rows": rows}), 422 if "y" in wrong else 200)
    faults = found["errors" if "y" in wrong else "refusals"]
    assert [(fault["field"], fault["row"]) for fault in faults] == [(*wrong, 3)]
    answer(sqlite_api.post(path, json={"rows": rows[2:3]}), 422)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"priors": {"bad": -0.1, "good": 1.1}}, "priors"),
        ({"shrinkage": 2}, "shrinkage"),
        ({"dimensions": 1}, "dimensions"),
        ({"stepwise": {"f_to_enter": 1, "f_to_remove": 2}}, "f_to_remove"),
        ({"weights": "noise"}, "noise"),
        ({"target": "noise"}, "noise"),
        ({"methd": "linear"}, "methd"),
        ({"dataset_id": "x"}, "dataset_id"),
        ({"rows": [{"y": "a" * 300, "x": 1}, {"y": "b", "x": 2}]}, "'y'"),
        ({"rows": [{"y": "a", "x": float("nan")}]}, "x"),
        ({"rows": [{"y": "a", "x": 1}, {"y": "b", "x": 2}, {"y": "b", "x": True}]}, "'x'"),
    ],
)
def test_bad_requests_name_the_field(sqlite_api, change, named):
    body = json.dumps({"rows": loans().to_dicts(), "target": "y"} | change)
    assert named in answer(sqlite_api.post("/v1/models", content=body), 422)["detail"]
