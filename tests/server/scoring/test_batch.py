import io

import numpy as np
import polars as pl
import pytest

from tests.shortcuts import APPLICANT, APPLICANTS, bank_model, loans_model, ok, problem, score
from wscore.parsing import parse_json
from wscore.server.demo.data import as_csv
from wscore.server.scoring import json_columns
from wscore.server.scoring.schemas import BatchAnswer

COLUMNS = {name: [row[name] for row in APPLICANTS] for name in APPLICANT}


@pytest.fixture(scope="module")
def loans(sqlite_api):
    return loans_model(sqlite_api, bad_class="bad", encoding="plain")


def batch(api, model, **body):
    return api.post(f"/v1/models/{model}/score/batch", json=body)


def arrow(columns):
    pl.DataFrame(columns, strict=False).write_ipc_stream(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "quadratic"},
        {"method": "distance"},
        {"method": "fisher"},
        {"bad_class": "bad"},
    ],
)
def test_every_form_of_batch_equals_single_scoring_to_the_last_bit(sqlite_api, options):
    model = loans_model(sqlite_api, **options)
    singles = [score(sqlite_api, model, applicant) for applicant in APPLICANTS]
    dataset = ok(sqlite_api.post("/v1/datasets", files={"file": ("a.csv", as_csv(APPLICANTS))}))
    path = f"/v1/models/{model}/score/batch"
    for response in (
        batch(sqlite_api, model, rows=APPLICANTS),
        batch(sqlite_api, model, columns=COLUMNS),
        batch(sqlite_api, model, dataset_id=dataset["id"]),
        sqlite_api.post(path, content=arrow(COLUMNS), headers={"Accept": "application/json"}),
    ):
        answer = ok(response)
        BatchAnswer.model_validate(answer)
        assert answer["errors"] == []
        assert answer["class"] == [single["class"] for single in singles]
        assert answer["w"][0]["values"] == [single["w"][0]["value"] for single in singles]
        for field in ("posteriors", "distances"):
            assert answer[field]["bad"] == [single[field]["bad"] for single in singles]
        if "bad_class" in options:
            for field in ("points", "outcome", "reasons"):
                assert answer["credit"][field] == [single["credit"][field] for single in singles]


def test_a_bad_row_is_null_and_named_and_spoils_no_other(sqlite_api, loans):
    rows = [APPLICANT, APPLICANT | {"age": "old"}, APPLICANT, APPLICANT | {"housing": "tent"}]
    columns = {name: [row[name] for row in rows] for name in APPLICANT}
    alone = score(sqlite_api, loans, APPLICANT)
    for body in ({"rows": rows}, {"columns": columns}):
        answer = ok(batch(sqlite_api, loans, **body))
        BatchAnswer.model_validate(answer)
        assert [(e["row"], e["field"]) for e in answer["errors"]] == [(2, "age"), (4, "housing")]
        assert answer["class"] == [alone["class"], None] * 2
        assert answer["posteriors"]["bad"] == [alone["posteriors"]["bad"], None] * 2
        assert answer["credit"]["reasons"] == [alone["credit"]["reasons"], None] * 2


def test_the_quick_parser_of_columns_agrees_with_the_usual_one():
    random = np.random.default_rng(0)
    odd = ["null", "true", '"7"', '"a\\u0000[b"', "[1]", "[]", "{}", "NaN", "1e999", "-0", "1e-400"]
    odd += [str(2**63), str(2**64), str(2**53 + 1), "1" + "0" * 5000 + "e-5000", '"\\ud800"', '"ż"']
    parsed = 0
    for _ in range(1500):
        columns = []
        for name in random.choice(["a", "b", "c", "\\u0061", "d"], 2):
            numbers = random.normal(size=3) * 10.0 ** random.choice([-300, *range(-9, 18)], 3)
            cells = [random.choice(odd) if random.random() < 0.1 else f"{n:.20g}" for n in numbers]
            columns.append(f'"{name}": [{",".join(cells)}]')
        body = f'{{"reference": "r", "columns": {{{",".join(columns)}}}}}'.encode()
        if quick := json_columns.parse(body, {"a", "b"}):
            parsed += 1
            usual = parse_json(body)
            for name, cells in quick["columns"].items():
                if isinstance(cells, np.ndarray):
                    assert {type(cell) for cell in usual["columns"][name]} <= {int, float}
                    quick["columns"][name] = cells.tolist()
                    usual["columns"][name] = list(map(float, usual["columns"][name]))
            assert repr(quick) == repr(usual)
    assert 500 < parsed < 1400


@pytest.mark.parametrize("last", [7, 0.1 + 0.2, 2**53 + 1, 10**30, None])
def test_a_long_batch_reads_back_as_it_was_asked_and_answered(api, last):
    model = bank_model(api, coefficients={"a": 2, "b": 1}, intercept=0)
    rates = np.random.default_rng(0).normal(size=1000).round(4).tolist()
    request = {"columns": {"a": [*range(999), last], "b": rates}, "reference": "book"}
    path, retry = f"/v1/models/{model}/score/batch", {"Idempotency-Key": f"long-{last}"}
    first, again = (api.post(path, json=request, headers=retry) for _ in range(2))
    assert again.content == first.content
    decision = f"/v1/decisions/{ok(first)['decision_id']}"
    recorded = ok(api.get(decision))
    assert (recorded["request"], recorded["response"]) == (request, first.json())
    assert ok(api.post(f"{decision}/replay"))["identical"]


def test_a_number_beyond_the_limit_spoils_only_its_row_among_plain_columns(sqlite_api):
    model = bank_model(sqlite_api, coefficients={"a": 2, "b": 1}, intercept=0)
    answer = ok(batch(sqlite_api, model, columns={"b": [1, 1], "a": [-1e101, 3]}))
    assert answer["w"][0]["values"] == [None, 7]
    assert "-1e+101" in answer["errors"][0]["message"]


def test_a_batch_may_be_empty_or_all_bad(sqlite_api, loans):
    assert ok(batch(sqlite_api, loans, rows=[]))["class"] == []
    assert ok(batch(sqlite_api, loans, rows=[{}, 7]))["credit"]["outcome"] == [None, None]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "exactly one"),
        ({"rows": [], "columns": {}}, "exactly one"),
        ({"rows": {}}, "`rows`"),
        ({"columns": COLUMNS | {"age": [1]}}, "as long as"),
        ({"columns": COLUMNS | {"age": 1}}, "'age'"),
        ({"columns": COLUMNS | {"extra": COLUMNS["age"]}}, "'extra'"),
        ({"columns": {"age": [1]}}, "'income'"),
    ],
)
def test_a_misshapen_batch_is_refused(sqlite_api, loans, body, named):
    assert named in problem(batch(sqlite_api, loans, **body), 422)["detail"]


def test_arrow_is_answered_in_arrow_and_recorded(sqlite_api, loans):
    columns = COLUMNS | {"age": [None, *COLUMNS["age"][1:]]}
    path = f"/v1/models/{loans}/score/batch?reference=book&canonical=true"
    response = sqlite_api.post(path, content=arrow(columns))
    frame = pl.read_ipc_stream(response.content)
    expected = ok(batch(sqlite_api, loans, columns=columns, canonical=True))
    assert frame["posterior_bad"].to_list() == expected["posteriors"]["bad"]
    assert frame["canonical_1"].to_list() == expected["canonical"][0]
    assert frame["outcome"].to_list() == expected["credit"]["outcome"]
    assert "'age' is empty" in frame["error"][0]

    path = f"/v1/decisions/{response.headers['x-decision-id']}"
    decision = ok(sqlite_api.get(path))
    assert (decision["reference"], decision["request"]["columns"]) == ("book", columns)
    assert ok(sqlite_api.post(f"{path}/replay"))["identical"]


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
@pytest.mark.parametrize("write", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_arrow_floats_score_in_every_packing(sqlite_api, write, compression):
    model = bank_model(sqlite_api, coefficients={"a": 2, "b": -1}, intercept=0)
    for b, w in ((1.0, 5.0), (np.nan, None), (1e200, None)):
        frame = pl.DataFrame({"a": [1.0, 3.0], "b": [4.0, b]})
        write(frame, buffer := io.BytesIO(), compression=compression)
        response = sqlite_api.post(f"/v1/models/{model}/score/batch", content=buffer.getvalue())
        assert pl.read_ipc_stream(response.content)["w_high_risk_vs_low_risk"].to_list() == [-2, w]


def test_no_damaged_byte_of_arrow_harms_the_server(sqlite_api):
    path = f"/v1/models/{bank_model(sqlite_api, coefficients={'a': 1})}/score/batch"
    whole = arrow({"a": [1.0, None, 3.0]})
    damaged = [whole[:at] + b"\x7f" + whole[at + 1 :] for at in range(4, len(whole))]
    statuses = {sqlite_api.post(path, content=body).status_code for body in damaged}
    assert {200, 422} <= statuses <= {200, 413, 422}


def test_a_large_batch_is_scored_and_recorded(api):
    model = bank_model(api, coefficients={"a": 2, "b": -1}, intercept=0.5)
    a, b = np.random.default_rng(0).normal(size=(2, 40_000))
    answer = ok(batch(api, model, columns={"a": a.tolist(), "b": b.tolist()}))
    np.testing.assert_allclose(answer["w"][0]["values"], 2 * a - b + 0.5, atol=1e-12)
    assert ok(api.get(f"/v1/decisions/{answer['decision_id']}"))["response"] == answer


def test_a_score_key_cannot_copy_a_dataset_into_its_decisions(sqlite_server, loans):
    upload = {"file": ("a.csv", as_csv(APPLICANTS))}
    dataset = ok(sqlite_server.client.post("/v1/datasets", files=upload))
    problem(batch(sqlite_server.client_for("score"), loans, dataset_id=dataset["id"]), 403)
