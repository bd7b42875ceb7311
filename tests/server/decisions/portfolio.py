"""A small book of loans, and every way to score it with each applicant's own reference."""

import io
from functools import cache

import polars as pl

from tests.shortcuts import APPLICANTS, loans_model, ok, unique

WAYS = ["rows", "columns", "arrow", "dataset", "csv", "parquet"]


@cache
def credit_model(api):
    """About half of the applicants fall between its cut-offs."""
    cutoffs = {"approve": 0.1, "decline": 0.4}
    return loans_model(api, bad_class="bad", encoding="plain", cutoffs=cutoffs)


def book(count=12):
    return [row | {"loan": unique("loan")} for row in APPLICANTS[:count]]


def send(api, model, way, rows, **options):
    """The response, whose header `x-decision-id` names the decision."""
    options = {"reference_column": "loan"} | options
    route, frame, buffer = f"/v1/models/{model}/score", pl.DataFrame(rows), io.BytesIO()
    headers = options.pop("headers", {})
    if way in ("csv", "parquet"):
        frame.write_csv(buffer) if way == "csv" else frame.write_parquet(buffer)
        files = {"file": (f"book.{way}", buffer.getvalue())}
        return api.post(f"{route}/file", files=files, data=options, headers=headers)
    if way == "arrow":
        narrow = pl.col("debt_to_income").cast(pl.Float32)
        frame.with_columns(narrow, pl.col(pl.String).cast(pl.Categorical)).write_ipc_stream(buffer)
        return api.post(
            f"{route}/batch", content=buffer.getvalue(), params=options, headers=headers
        )
    if way == "dataset":
        made = ok(api.post("/v1/datasets", files={"file": ("book.csv", frame.write_csv())}))
        answer = api.post(f"{route}/batch", json={"dataset_id": made["id"], **options})
        api.delete(f"/v1/datasets/{made['id']}")
        return answer
    cells = rows if way == "rows" else frame.to_dict(as_series=False)
    return api.post(f"{route}/batch", json={way: cells, **options}, headers=headers)


def decide(api, model, way, rows, **options):
    response = send(api, model, way, rows, **options)
    assert response.is_success, response.text
    return response.headers["x-decision-id"]


def places(api, path="/v1/decisions", **query):
    return [(item["id"], item["row"]) for item in ok(api.get(path, params=query))["items"]]


def erase(api, **erasure):
    return ok(api.post("/v1/decisions/erase", json=erasure))


def credit_of(decision):
    return decision["response"].get("credit", decision["response"])
