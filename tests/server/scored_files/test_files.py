import csv
import io
import json
import uuid
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

CASE = pl.read_csv(Path(__file__).parents[2] / "data" / "unseen_category.csv")
TRAIN = CASE.filter(role="train").drop("role")
# The first three have known levels, and these posteriors of `bad` by exact arithmetic.
PROBES = (
    CASE.filter(role="probe")
    .drop("role", "y")
    .with_columns(pl.col("region").replace("North", "south"))
)
EXPECTED = [0.565464177850, 0.727628311494, 0.619987513787]


def train(api, rows=TRAIN, **options):
    request = {"rows": rows.to_dicts(), "target": "y", "priors": "proportional", **options}
    return api.post("/v1/models", json=request).raise_for_status().json()["id"]


@pytest.fixture(scope="module")
def model(sqlite_api):
    return train(sqlite_api)


@pytest.fixture(scope="module")
def sum_model(sqlite_api):
    """W = a + b."""
    request = {"classes": ["yes", "no"], "coefficients": {"a": 1, "b": 1}, "intercept": 0}
    return sqlite_api.post("/v1/models/from-coefficients", json=request).json()["id"]


def score(api, model, content, *, headers=None, params=None, **fields):
    files = {"file": ("książka.csv", content)}
    route = f"/v1/models/{model}/score/file"
    return api.post(route, files=files, data=fields, headers=headers, params=params)


def rows_of(answer):
    return list(csv.DictReader(io.StringIO(answer.raise_for_status().content.decode("utf-8-sig"))))


def replays(api, answer):
    return api.post(f"/v1/decisions/{answer.headers['x-decision-id']}/replay").json()["identical"]


@pytest.mark.parametrize(
    ("format", "read"),
    [
        ("csv", lambda data: pl.read_csv(data, schema_overrides={"id": pl.String})),
        ("xlsx", pl.read_excel),
        ("parquet", pl.read_parquet),
        ("arrow", pl.read_ipc),
    ],
)
def test_own_rows_come_back_with_exact_posteriors(sqlite_api, model, format, read):
    own = PROBES.head(3).with_columns(id=pl.Series(["00123", "00124", "00125"]))
    content = own.write_csv(separator=";", decimal_comma=True)
    answer = score(sqlite_api, model, content, params={"format": format})
    scored = read(answer.raise_for_status().content)
    assert scored[own.columns].rows() == own.rows()
    assert scored["posterior_bad"].to_list() == pytest.approx(EXPECTED, abs=1e-9)
    assert json.loads(answer.headers["x-read-as"])["separator"] == ";"


def test_a_bad_row_spoils_no_other(sqlite_api, sum_model):
    lines = ["B,a,class", "1,2,x", "1o,2,x", ",2,x", "1,2", "1,2,x,y", "1e999,2,x", "-5,$2.5,=A1"]
    answer = score(sqlite_api, sum_model, "\n".join(lines))
    rows = rows_of(answer)
    assert [row["w_yes_vs_no"] for row in rows] == ["3.0", "", "", "", "", "", "-2.5"]
    for row, cause in zip(rows[1:6], ["'1o'", "empty", "has 2", "has 4", "'1e999'"], strict=True):
        assert cause in row["error"]
    assert [row["B"] for row in rows] == ["1", "1o", "", "1", "1", "1e999", "-5"]
    assert (rows[-1]["class"], rows[-1]["input_class"]) == ("no", "'=A1")
    assert (answer.headers["x-row-count"], answer.headers["x-error-count"]) == ("7", "5")
    assert replays(sqlite_api, answer)
    download = f"/v1/decisions/{answer.headers['x-decision-id']}/rows"
    columnar = pl.read_parquet(sqlite_api.get(download, params={"format": "parquet"}).content)
    assert columnar["B"].head(3).to_list() == [1, None, None]
    book = sqlite_api.get(download, params={"format": "xlsx"}).content
    last = openpyxl.load_workbook(io.BytesIO(book)).active[8][:3]
    assert [(cell.value, cell.data_type) for cell in last] == [(-5, "n"), (2.5, "n"), ("=A1", "s")]


def test_a_credit_model_answers_a_file_as_it_does_one_applicant(sqlite_api):
    model = train(sqlite_api, bad_class="bad", encoding="woe")
    answer = score(sqlite_api, model, PROBES.write_csv())
    for row, applicant in zip(rows_of(answer), PROBES.to_dicts(), strict=True):
        single = sqlite_api.post(f"/v1/models/{model}/score", json={"features": applicant}).json()
        if "credit" in single:
            assert row["outcome"] == single["credit"]["outcome"]
            assert float(row["points"]) == pytest.approx(single["credit"]["points"])
        else:
            assert (row["outcome"], row["error"]) == ("", single["detail"])
    assert answer.headers["x-error-count"] == "1"
    assert replays(sqlite_api, answer)


def test_a_job_scores_many_chunks_in_order_and_only_its_key_reads_them(server):
    request = {"classes": ["yes", "no"], "coefficients": {"a": 2}, "intercept": -1}
    model = server.client.post("/v1/models/from-coefficients", json=request).json()["id"]
    own = pl.DataFrame({"a": np.arange(210_000)}).with_columns(tags=pl.concat_list(pl.col("a") % 2))
    own.write_parquet(file := io.BytesIO())
    api, reference = server.client_for("score"), uuid.uuid4().hex
    queued = score(
        api, model, file.getvalue(), headers={"Prefer": "respond-async"}, reference=reference
    )
    assert queued.status_code == 202
    result = api.get(queued.headers["location"], params={"wait": 60}).json()["result"]
    decision = f"/v1/decisions/{result['decision_id']}"
    scored = pl.read_parquet(api.get(f"{decision}/rows").content)
    assert scored[own.columns].equals(own)
    np.testing.assert_array_equal(scored["w_yes_vs_no"], 2 * np.arange(210_000) - 1)
    assert api.get(decision).json()["response"]["class_counts"] == {"yes": 209_999, "no": 1}
    assert server.client_for("score").get(f"{decision}/rows").status_code == 404
    server.client.post("/v1/decisions/erase", json={"reference": reference}).raise_for_status()
    assert api.get(f"{decision}/rows").status_code == 404


def test_a_retry_gets_the_first_decision(sqlite_api, sum_model):
    key = {"Idempotency-Key": uuid.uuid4().hex}
    first, again = (score(sqlite_api, sum_model, "a,b\n1,2", headers=key) for _ in range(2))
    assert first.headers["x-decision-id"] == again.headers["x-decision-id"]
    assert first.content == again.content
    job = score(sqlite_api, sum_model, "a,b\n1,2", headers=key | {"Prefer": "respond-async"})
    result = sqlite_api.get(job.headers["location"], params={"wait": 60}).json()["result"]
    assert result["decision_id"] == first.headers["x-decision-id"]
    other = score(sqlite_api, sum_model, "a,b\n1,3", headers=key)
    assert other.json()["code"] == "idempotency_key_reused"


def test_a_missing_column_is_named_and_nothing_is_recorded(sqlite_api, sum_model):
    reference = uuid.uuid4().hex
    answer = score(sqlite_api, sum_model, "a,c\n1,2", reference=reference)
    assert (answer.status_code, answer.json()["errors"][0]["field"]) == (422, "b")
    assert sqlite_api.get("/v1/decisions", params={"reference": reference}).json()["items"] == []


def test_cells_are_read_in_the_light_of_the_model(sqlite_api):
    rows = TRAIN.with_columns(pl.col("region").replace("north", "NA"), pl.col("dti_pct") / 100)
    model = train(sqlite_api, rows)
    probes = PROBES.head(3).with_columns(
        pl.col("region").replace("north", "NA"), pl.col("dti_pct").cast(pl.String) + "%"
    )
    assert "read.percent" in score(sqlite_api, model, probes.write_csv()).json()["detail"]
    options = json.dumps({"read": {"percent": "fraction"}})
    scored = rows_of(score(sqlite_api, model, probes.write_csv(), options=options))
    assert [float(row["posterior_bad"]) for row in scored] == pytest.approx(EXPECTED, abs=1e-9)


def test_fifty_classes_add_over_a_thousand_columns(sqlite_api):
    rows = pl.DataFrame(
        {"x": np.arange(150) // 3 * 10 + np.arange(150) % 3, "y": np.arange(150) // 3}
    )
    answer = score(sqlite_api, train(sqlite_api, rows), rows.write_csv()).raise_for_status()
    scored = pl.read_csv(answer.content)
    assert scored["class"].equals(rows["y"])
    assert sum(name.startswith("w_") for name in scored.columns) == 50 * 49 // 2


def test_pairs_whose_names_read_alike_each_keep_their_w(sqlite_api):
    rows = pl.DataFrame({"x": range(12), "y": np.repeat(["a", "a_vs_b", "b_vs_c", "c"], 3)})
    model = train(sqlite_api, rows)
    alone = sqlite_api.post(f"/v1/models/{model}/score", json={"features": [1]}).json()
    w = {(pair["i"], pair["j"]): pair["value"] for pair in alone["w"]}
    (scored,) = rows_of(score(sqlite_api, model, "x\n1\n"))
    assert float(scored["w_a_vs_b_vs_c"]) == w["a", "b_vs_c"]
    assert float(scored["w_a_vs_b_vs_c_"]) == w["a_vs_b", "c"]
