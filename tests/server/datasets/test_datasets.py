import hashlib
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from tests.servers import wait_until
from tests.tabular.forms import as_workbook

CASE = pl.read_csv(Path(__file__).parents[2] / "data" / "unseen_category.csv")
TRAIN = CASE.filter(role="train").drop("role")
CLEAN = TRAIN.write_csv().encode()


def upload(api, content, **fields):
    return api.post("/v1/datasets", files={"file": ("loans.csv", content)}, data=fields)


def test_a_dataset_is_shown_downloaded_trained_on_and_deleted(api):
    created = upload(api, CLEAN)
    assert created.status_code == 201
    dataset, address = created.json(), created.headers["location"]
    assert (dataset["name"], dataset["row_count"]) == ("loans.csv", TRAIN.height)
    assert [column["name"] for column in dataset["columns"]] == TRAIN.columns
    assert dataset["preview"] == TRAIN.head(10).to_dicts()
    assert api.get(address).json() == dataset
    assert dataset["id"] in [item["id"] for item in api.get("/v1/datasets").json()["items"]]
    rows = api.get(f"{address}/rows", params={"format": "parquet"})
    assert pl.read_parquet(rows.content).rows() == TRAIN.rows()

    model = api.post("/v1/models", json={"dataset_id": dataset["id"], "target": "y"}).json()
    assert model["training"]["data_sha256"] == hashlib.sha256(CLEAN).hexdigest()
    assert api.delete(address).status_code == 204
    assert [api.request(verb, address).status_code for verb in ("GET", "DELETE")] == [404, 404]
    applicant = {"features": TRAIN.drop("y").row(0, named=True)}
    assert api.post(f"/v1/models/{model['id']}/score", json=applicant).status_code == 200


def test_a_polish_export_trains_the_same_model(sqlite_api):
    def functions(content, options="{}"):
        files = {"file": ("loans.csv", content)}
        answer = sqlite_api.post(
            "/v1/models/from-file", files=files, data={"target": "y", "options": options}
        )
        return answer.raise_for_status().json()["functions"]

    table = TRAIN.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    polish = f"Portfel kredytów\r\n\r\n{table}".encode("cp1250")
    assert functions(polish, '{"read": {"encoding": "windows-1250"}}') == functions(CLEAN)


def test_a_dataset_lists_its_sheets_and_marks_identifiers(sqlite_api):
    rows = [["account_no", "age"], *([700_000 + n * n, 20 + n % 9] for n in range(30))]
    book = as_workbook({"Cover": [["Year", 2024], ["Rows", 30]], "Loans": rows})
    dataset = sqlite_api.post("/v1/datasets", files={"file": ("loans.xlsx", book)}).json()
    assert (dataset["sheets"], dataset["layout"]["sheet"]) == (["Cover", "Loans"], "Loans")
    assert [bool(column["identifier"]) for column in dataset["columns"]] == [True, False]


def test_many_chunks_come_back_in_order(api):
    table = pl.DataFrame({"n": range(250_000)})
    table.write_parquet(file := io.BytesIO())
    dataset = upload(api, file.getvalue()).json()
    assert dataset["columns"][0]["mean"] == 124_999.5
    assert pl.read_csv(api.get(f"/v1/datasets/{dataset['id']}/rows").content).equals(table)


def test_read_options_are_applied_and_checked(sqlite_api):
    content = b"a;b\n1;1.234\n"
    assert "read.decimal" in upload(sqlite_api, content).json()["detail"]
    answer = upload(sqlite_api, content, options=json.dumps({"read": {"decimal": ","}})).json()
    assert answer["preview"] == [{"a": 1, "b": 1234}]
    for read in ({"encoding": "rot13"}, {"encoding": "idna"}, {"colour": 1}):
        assert upload(sqlite_api, content, options=json.dumps({"read": read})).status_code == 422


@pytest.mark.parametrize("route", ["/v1/datasets", "/v1/datasets/any", "/v1/datasets/any/rows"])
def test_a_scoring_key_cannot_read_datasets(sqlite_server, route):
    assert sqlite_server.client_for("score").get(route).status_code == 403


def test_a_broken_upload_leaves_nothing_behind(start_server):
    server = start_server()
    answer = upload(server.client, b"a,b\n" + b"1000000,2000000\n" * 400_000 + b"3,4o\n")
    assert (answer.status_code, answer.json()["errors"][0]["row"]) == (422, 400_001)
    with closing(sqlite3.connect(server.data_dir / "wscore.db")) as db:
        assert db.execute("SELECT id FROM blobs UNION SELECT id FROM datasets").fetchall() == []
    wait_until(lambda: not list(server.data_dir.glob("scratch/*/*")))
