import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from tests.server.decisions.portfolio import (
    WAYS,
    book,
    credit_model,
    credit_of,
    decide,
    erase,
    places,
    send,
)
from tests.shortcuts import APPLICANTS, bank_model, ok, problem, score, unique
from wscore.server.record import row_sets


@pytest.mark.parametrize("way", WAYS)
def test_a_row_is_found_read_and_erased_alone_and_the_others_replay(api, way):
    model, rows = credit_model(api), book()
    rows[4] |= {"income": 987654, "housing": "houseboat"}
    path = f"/v1/decisions/{(decision_id := decide(api, model, way, rows))}"
    kept, refused = rows[2]["loan"], rows[4]["loan"]
    assert places(api, reference=kept) == [(decision_id, 3)]

    before = ok(api.get(path, params={"row": 3}))
    assert (before["reference"], before["request"]["features"]["age"]) == (kept, rows[2]["age"])
    alone = score(api, model, APPLICANTS[2])["credit"]
    assert credit_of(before)["points"] == alone["points"]
    exported = api.get("/v1/decisions/export", params={"reference": kept}).text
    assert json.loads(exported) == before
    assert "houseboat" in json.dumps(ok(api.get(path, params={"row": 5}))["response"])

    assert erase(api, reference=refused, dry_run=True) == {"erased": 1, "dry_run": True}
    assert erase(api, reference=refused) == erase(api, reference=rows[7]["loan"]) == {"erased": 1}
    assert places(api, reference=refused) == []
    problem(api.get(path, params={"row": 5}), 404)
    assert ok(api.get(path, params={"row": 3})) == before
    assert ok(api.get(path))["erased_rows"] == [5, 8]
    left = api.get(f"{path}/rows?format=csv" if way in ("csv", "parquet") else path).text
    assert kept in left
    assert not any(gone in left for gone in (refused, "987654", "houseboat"))
    assert ok(api.post(f"{path}/replay"))["identical"]


def test_a_retry_does_not_bring_an_erased_row_back(api):
    rows, retry = book(), {"Idempotency-Key": unique("try")}
    first = send(api, credit_model(api), "rows", rows, headers=retry)
    assert send(api, credit_model(api), "rows", rows, headers=retry).content == first.content
    assert len(places(api, reference=rows[0]["loan"])) == 1
    erase(api, reference=rows[0]["loan"])
    again = ok(send(api, credit_model(api), "rows", rows, headers=retry))
    assert again["class"] == [None, *first.json()["class"][1:]]
    assert places(api, reference=rows[0]["loan"]) == []


def test_one_reference_is_followed_through_singles_batches_and_files(api):
    model, rows = credit_model(api), book(3)
    loan = rows[1]["loan"]
    batch = decide(api, model, "rows", [*rows, rows[1]])
    single = score(api, model, APPLICANTS[1], reference=loan)["decision_id"]
    file = decide(api, model, "csv", rows[1:2])
    expected, found, cursor = [(file, 1), (single, None), (batch, 2), (batch, 4)], [], {}
    for _ in expected:
        page = ok(api.get("/v1/decisions", params={"reference": loan, "limit": 1} | cursor))
        found += [(item["id"], item["row"]) for item in page["items"]]
        cursor = {"cursor": page["next_cursor"]}
    assert (found, cursor) == (expected, {"cursor": None})
    assert erase(api, reference=loan) == {"erased": 4}
    # The file had no other row.
    problem(api.get(f"/v1/decisions/{file}"), 404)
    assert places(api, reference=rows[0]["loan"]) == [(batch, 1)]


@pytest.mark.slow
def test_a_reference_that_is_always_padded_is_erased_everywhere(sqlite_api):
    api, model, rows = sqlite_api, credit_model(sqlite_api), book(3)
    rows[0]["loan"] = padded = f"{rows[0]['loan']}   "
    decide(api, model, "csv", rows)
    score(api, model, APPLICANTS[0], reference=padded)
    assert len(places(api, reference=padded)) == 2
    assert erase(api, reference=padded) == {"erased": 2}
    assert places(api, reference=padded.strip()) == []


def test_erasures_that_race_on_one_batch_all_take_effect(api):
    rows = book(8)
    path = f"/v1/decisions/{decide(api, credit_model(api), 'columns', rows)}"
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda row: erase(api, reference=row["loan"])["erased"], rows[:4])
    assert list(counts) == [1] * 4
    assert ok(api.get(path))["request"]["columns"]["age"] == [None] * 4 + [
        r["age"] for r in rows[4:]
    ]


@pytest.mark.slow
def test_rows_keep_their_references_across_the_chunks_of_a_file(api):
    model = bank_model(api, coefficients={"a": 2}, intercept=0)
    prefix, count = unique("c"), 120_000
    frame = pl.select(a=pl.int_range(count)).with_columns(Loan=prefix + pl.col("a").cast(pl.String))
    decision_id = decide(api, model, "parquet", frame)
    path = f"/v1/decisions/{decision_id}"
    assert len(ok(api.get(path))["response"]["chunk_rows"]) > 1
    assert erase(api, reference=f"{prefix}110000") == {"erased": 1}
    for a in (0, 99_999, 100_000, 110_001, count - 1):
        assert places(api, reference=f"{prefix}{a}") == [(decision_id, a + 1)]
        row = ok(api.get(path, params={"row": a + 1}))
        assert row["response"]["w_high_risk_vs_low_risk"] == 2 * a
    scored = pl.read_parquet(api.get(f"{path}/rows").content)
    assert scored["a"].is_null().arg_true().to_list() == [110_000]
    assert sum(ok(api.get(path))["response"]["class_counts"].values()) == count - 2
    assert ok(api.post(f"{path}/replay"))["identical"]


def test_references_are_text_or_whole_numbers_and_may_be_empty(sqlite_api):
    model = bank_model(sqlite_api, coefficients={"a": 1})
    path, sent = f"/v1/models/{model}/score", [" Łódź 7 ", 10**40, 7.0, None, "", "007"]

    def post(loans, column="loan"):
        columns = {"a": [1] * len(loans), "loan": loans}
        return sqlite_api.post(
            f"{path}/batch", json={"columns": columns, "reference_column": column}
        )

    batch = ok(post(sent))["decision_id"]
    form = {
        "files": {"file": ("a.csv", "loan,a\n007,1\n7,1\n,1\n")},
        "data": {"reference_column": "loan"},
    }
    file = sqlite_api.post(f"{path}/file", **form).headers["x-decision-id"]
    for reference, expected in {
        "Łódź 7": [(batch, 1)],
        str(10**40): [(batch, 2)],
        "7": [(file, 2), (batch, 3)],
        "007": [(file, 1), (batch, 6)],
    }.items():
        assert places(sqlite_api, reference=reference, model=model) == expected
        decision_id, row = expected[0]
        assert (
            ok(sqlite_api.get(f"/v1/decisions/{decision_id}?row={row}"))["reference"] == reference
        )
    for wrong in (1.5, 1e17, True, ["x"], "a\nb", "x" * 201):
        assert [e["row"] for e in problem(post(["fine", wrong]), 422)["errors"]] == [2]
    assert problem(post(["a"], "id"), 422)["code"] == "unknown_column"
    assert len(places(sqlite_api, model=model)) == 2


def test_sets_of_rows_agree_with_python_sets():
    random, bits, expected = np.random.default_rng(0), None, set()
    for _ in range(200):
        some, put_in = random.integers(1, 40, 5).tolist(), random.random() < 0.4
        bits = row_sets.changed(bits, some, to=put_in)
        expected = expected | set(some) if put_in else expected - set(some)
        assert row_sets.rows(bits).tolist() == sorted(expected)
        assert {row for row in range(1, 60) if row_sets.has(bits, row)} == expected
        assert (row_sets.count(bits), bits is None) == (len(expected), not expected)
