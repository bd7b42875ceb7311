import io

import polars as pl
import pytest
from sqlalchemy import select

from tests.server.decisions.portfolio import book, credit_model, decide, erase
from tests.shortcuts import APPLICANTS, bank_model, ok, problem, score, unique
from wscore.server.db.tables import outcomes


def post(api, *posted):
    return api.post("/v1/outcomes", json={"outcomes": [{"class": "bad"} | one for one in posted]})


def upload(api, content, **fields):
    return api.post("/v1/outcomes/from-file", files={"file": ("late", content)}, data=fields)


def stored(server, *decision_ids):
    query = select(outcomes).where(outcomes.c.decision_id.in_(decision_ids))
    with server.database() as db:
        return {(found.decision_id, found.row): found.label for found in db.all(query)}


def test_a_rows_own_reference_takes_an_outcome_in_each_models_latest_decision(server):
    api, rows = server.client, book(3)
    rival = bank_model(api, classes=["Bad", "Good"], coefficients={"age": 1})
    earlier, latest = (decide(api, credit_model(api), way, rows) for way in ("rows", "csv"))
    other = score(api, rival, {"age": 30}, reference=rows[1]["loan"])["decision_id"]
    assert ok(post(api, {"reference": rows[1]["loan"]})) == {"recorded": 2}
    assert stored(server, earlier, latest, other) == {(latest, 2): "bad", (other, 1): "Bad"}
    erase(api, reference=rows[1]["loan"])
    assert stored(server, earlier, latest, other) == {}
    assert "erased" in problem(post(api, {"decision_id": latest, "row": 2}), 422)["detail"]


def test_an_outcome_that_could_mean_two_people_is_refused(server):
    api, march = server.client, unique("march")
    first = decide(api, credit_model(api), "rows", rows := book(3), reference=march)
    assert ok(post(api, {"reference": march, "row": 1})) == {"recorded": 1}
    rival = bank_model(api, classes=["bad", "good"], coefficients={"age": 1})
    twins = [{"age": age, "loan": rows[2]["loan"]} for age in (30, 50)]
    second = decide(api, rival, "rows", twins, reference=march)
    for unclear in ({"reference": march, "row": 2}, {"reference": rows[2]["loan"]}):
        refused = problem(post(api, {"reference": rows[1]["loan"]}, unclear), 422)
        assert (refused["code"], refused["errors"][0]["row"]) == ("ambiguous_reference", 2)
    assert stored(server, first, second) == {(first, 1): "bad"}


def test_a_file_of_outcomes_reports_those_that_match_nothing(server):
    api, rows = server.client, book(4)
    a, b, c, _ = (row["loan"] for row in rows)
    batch = decide(api, credit_model(api), "columns", rows)
    single = score(api, credit_model(api), APPLICANTS[0], reference=(d := unique("00")))
    lines = ["Loan;status", f"{a};BAD", "nobody;good", f"{b};", f" {c} ;good", f"{d};bad", ";bad"]
    assert ok(upload(api, "\r\n".join(lines), reference_column="loan", class_column="status")) == {
        "recorded": 3,
        "without_class": 1,
        "unmatched_count": 2,
        "unmatched": [{"row": 2, "reference": "nobody"}, {"row": 6, "reference": None}],
    }
    expected = {(batch, 1): "bad", (batch, 3): "good", (single["decision_id"], 1): "bad"}
    assert stored(server, batch, single["decision_id"]) == expected

    for content, named in [
        (f"reference,class\n{b},bad\n{c},late", "Outcome 2: The class"),
        (f"reference,class\n{b},bad\n{b},good", "twice"),
        (f"reference,class\n{b},bad\n{c}\n{a},bad", "Row 2"),
        (f"id,class\n{b},bad", "`reference_column`"),
    ]:
        assert named in problem(upload(api, content), 422)["detail"]
    assert stored(server, batch, single["decision_id"]) == expected


@pytest.mark.parametrize("write", ["write_parquet", "write_excel"])
def test_numbers_in_a_typed_file_match_references_and_classes(sqlite_api, write):
    model = bank_model(sqlite_api, classes=["1", "0"], coefficients={"a": 1})
    score(sqlite_api, model, [1], reference=str(loan := int(unique("x")[2:], 16)))
    frame = pl.DataFrame({"reference": [float(loan)], "class": [1.0]})
    getattr(frame, write)(buffer := io.BytesIO())
    assert ok(upload(sqlite_api, buffer.getvalue()))["recorded"] == 1


def test_a_key_limited_to_an_alias_reaches_no_other_decision(sqlite_server):
    api, loan = sqlite_server.client, unique("loan")
    score(api, credit_model(api), APPLICANTS[0], reference=loan)
    limited = {"name": "test", "scopes": ["train", "audit"], "aliases": ["elsewhere"]}
    client = sqlite_server.client_with(ok(api.post("/v1/keys", json=limited))["key"])
    problem(post(client, {"reference": loan}), 422)
    assert client.get("/v1/decisions/export", params={"reference": loan}).content == b""
    assert ok(client.get("/v1/referrals"))["items"] == []
