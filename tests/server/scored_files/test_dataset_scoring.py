import io

import numpy as np
import polars as pl
import pytest

from tests.server.decisions.portfolio import book, credit_model, erase, places, send
from tests.shortcuts import ok, problem, unique


def dataset(api, frame):
    return ok(api.post("/v1/datasets", files={"file": ("book.csv", frame.write_csv())}))["id"]


def submit(api, model, dataset_id, headers=None, **options):
    body = {"dataset_id": dataset_id, **options}
    return api.post(f"/v1/models/{model}/score/dataset", json=body, headers=headers)


def decision_of(api, submitted):
    job = ok(api.get(f"/v1/jobs/{ok(submitted)['id']}", params={"wait": 60}))
    assert job["status"] == "succeeded", job
    return job["result"]["decision_id"]


def test_a_dataset_is_scored_as_its_file_would_be_and_may_then_be_deleted(api):
    model, rows, retry = credit_model(api), book(), {"Idempotency-Key": unique("try")}
    rows[3]["housing"] = "tent"
    stored = dataset(api, pl.DataFrame(rows))
    first, again = (
        decision_of(api, submit(api, model, stored, retry, reference_column="LOAN"))
        for _ in range(2)
    )
    api.delete(f"/v1/datasets/{stored}").raise_for_status()
    assert places(api, reference=rows[5]["loan"]) == [(first, 6)] == [(again, 6)]
    path = f"/v1/decisions/{first}"
    file = send(api, model, "csv", rows)
    assert api.get(f"{path}/rows").content == file.content

    erase(api, reference=rows[5]["loan"])
    outcomes = pl.read_csv(file.content)["outcome"].to_list()
    del outcomes[5]
    counts = ok(api.get(path))["response"]["outcome_counts"]
    assert counts == {name: outcomes.count(name) for name in ("approve", "refer", "decline")}
    assert ok(api.post(f"{path}/replay"))["identical"]


@pytest.mark.slow
def test_a_dataset_of_many_classes_is_scored_in_slices(sqlite_api):
    labels = np.arange(4000) % 50
    frame = pl.DataFrame({"x": labels * 10 + np.arange(4000) % 3, "y": labels})
    model = ok(sqlite_api.post("/v1/models", json={"rows": frame[:300].to_dicts(), "target": "y"}))
    made = decision_of(sqlite_api, submit(sqlite_api, model["id"], dataset(sqlite_api, frame)))
    assert ok(sqlite_api.get(f"/v1/decisions/{made}"))["response"]["chunk_rows"] == [2000, 2000]
    scored = sqlite_api.get(f"/v1/decisions/{made}/rows", params={"format": "parquet"}).content
    classes = pl.read_parquet(io.BytesIO(scored), columns=["class"])["class"]
    assert classes.cast(int).to_list() == labels.tolist()


def test_a_dataset_that_cannot_be_scored_is_refused_before_a_job_is_made(sqlite_server):
    api, frame = sqlite_server.client, pl.DataFrame(book())
    model, stored = credit_model(api), dataset(api, frame)
    problem(submit(sqlite_server.client_for("score"), model, stored), 403)
    assert (
        problem(submit(api, model, stored, reference_column="id"), 422)["code"] == "unknown_column"
    )
    assert (
        problem(submit(api, model, dataset(api, frame.drop("age"))), 422)["code"]
        == "missing_column"
    )
