"""Independent programs run the exports, and must answer as the service does."""

import shutil
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import orjson
import psycopg
import pypmml
import pytest

from tests import servers
from tests.server.models.kinds import KINDS, ODD, applicants, export, trained
from tests.shortcuts import loans_model, ok
from tests.training import scorecards
from wscore.server.scoring.routes import APPLICANT

CUTOFFS_IN_POINTS = {"unit": "points", "approve": 575, "decline": 560}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def query(connection, mark, sql, rows):
    """`sql` must keep the column `row`, since Postgres stores rows in an order of its own."""
    rows = [row | {"row": number} for number, row in enumerate(rows)]
    kinds = {name: {type(row[name]) for row in rows} for name in rows[0]}
    columns = [f"{quoted(n)} {'TEXT' if str in kinds[n] else 'FLOAT'}" for n in kinds]
    cursor = connection.cursor()
    cursor.execute(f"CREATE TEMP TABLE applicants ({', '.join(columns)})")
    insert = f"INSERT INTO applicants VALUES ({', '.join([mark] * len(columns))})"
    cursor.executemany(insert, [list(row.values()) for row in rows])
    cursor.execute(f'{sql} ORDER BY "row"')
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def in_sqlite(sql, rows):
    with closing(sqlite3.connect(":memory:")) as connection:
        return query(connection, "?", sql, rows)


def in_postgres(url, sql, rows):
    with psycopg.connect(url) as connection:
        return query(connection, "%s", sql, rows)


def in_pypmml(pmml, rows):
    servers.require(shutil.which("java"), "Java")
    return orjson.loads(pypmml.Model.fromString(pmml).predict(orjson.dumps(rows).decode()))


@pytest.fixture(params=["sqlite", "postgres", "pypmml"])
def elsewhere(request, sqlite_api):
    """Scores rows with a model's export."""

    def score(model, rows):
        if request.param == "pypmml":
            return in_pypmml(export(sqlite_api, model, format="pmml").text, rows)
        sql = export(sqlite_api, model, format="sql", keep=["row", *rows[0]]).text
        if request.param == "sqlite":
            return in_sqlite(sql, rows)
        return in_postgres(request.getfixturevalue("postgres").url("postgres"), sql, rows)

    return score


def service_columns(api, model, rows):
    answer = api.post(f"/v1/models/{model['id']}/score/batch", json={"rows": rows}).json()
    columns = {"class": answer["class"]}
    columns |= {f"w_{w['i']}_vs_{w['j']}": w["values"] for w in answer["w"]}
    columns |= {f"posterior_{label}": values for label, values in answer["posteriors"].items()}
    for name in ("probability_of_default", "points", "outcome") if "credit" in answer else ():
        columns[name + "_" * (name in rows[0])] = answer["credit"][name]
    if credit := answer.get("credit"):
        columns["note"] = [note and note["message"] for note in credit["note"]]
        for rank in range(4):
            nth = [(reasons or [])[rank:] or [{}] for reasons in credit["reasons"]]
            columns[f"reason_{rank + 1}"] = [reason[0].get("text") for reason in nth]
            columns[f"reason_code_{rank + 1}"] = [reason[0].get("code") for reason in nth]
    return columns, {fault["row"] for fault in answer["errors"]}


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_answers_as_the_service_does(sqlite_api, elsewhere, kind):
    model = trained(sqlite_api, kind)
    rows = applicants(model)
    columns, refused = service_columns(sqlite_api, model, rows)
    answers = elsewhere(model, rows)

    assert 1 <= len(refused) <= 9
    assert {number for number, answer in enumerate(answers, 1) if answer["error"]} == refused
    for name, expected in columns.items():
        found = [answer[name] for answer in answers]
        if not name.startswith(("class", "outcome", "reason", "note")):
            found, expected = np.array([found, expected], dtype=float)
            np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-10, err_msg=name)
        else:
            assert found == expected, name


def test_an_export_keeps_the_directions_and_the_neutral_gap(sqlite_api, elsewhere):
    loans = scorecards.with_rows(scorecards.applicants(), 2, "good", debt=None)
    request = {"rows": loans.to_dicts(), "target": "y", "bad_class": "bad", "folds": 2}
    made = sqlite_api.post("/v1/models", json=request | {"interactions": [["debt", "home"]]})
    model = made.raise_for_status().json()
    assert model["terms"][-1]["kind"] == "pair"

    def scores(name, values):
        rows = scorecards.varied(loans.head(4), name, values).to_dicts()
        return -np.reshape([row["w_bad_vs_good"] for row in elsewhere(model, rows)], (4, -1))

    assert scorecards.ways(scores("age", np.arange(20, 71, 5))) == [1, -1]
    *given, blank = scores("debt", [*loans["debt"].drop_nulls().sort()[20::40], None]).T
    assert scorecards.ways(np.transpose(given)) == [-1]
    assert blank == pytest.approx(np.mean(given, axis=0), abs=0.1)


def test_an_absurd_value_of_a_dropped_number_still_refers(sqlite_api, elsewhere):
    stepwise = {"bad_class": "bad", "stepwise": {"f_to_enter": 20}}
    model = ok(sqlite_api.get(f"/v1/models/{loans_model(sqlite_api, **stepwise)}"))
    dropped = next(f["name"] for f in model["features"] if not f["used"] and f["high"])
    rows = [APPLICANT | {dropped: value} for value in (None, 1e9)]
    expected = service_columns(sqlite_api, model, rows)[0]["outcome"]
    assert [row["outcome"] for row in elsewhere(model, rows)] == expected == ["approve", "refer"]


def test_a_best_value_is_no_reason_and_equal_costs_keep_their_order(sqlite_api, elsewhere):
    bins = [{"high": 1, "points": -5}, {"low": 1, "points": -20}, {"bin": "(missing)", "points": 9}]
    rows = [own | {"feature": name} for name in "ab" for own in bins]
    body = {"average_points": 600, "rows": rows, "cutoffs": CUTOFFS_IN_POINTS}
    model = ok(sqlite_api.post("/v1/models/from-scorecard", json=body))
    answers = elsewhere(model, [{"a": a, "b": b} for a, b in [(0, 0), (0, 2), (2, 2)]])
    assert [(row["outcome"], row["reason_1"], row["reason_2"]) for row in answers] == [
        ("approve", None, None),
        ("refer", "B: high", None),
        ("refer", "A: high", "B: high"),
    ]


def test_a_code_of_zero_keeps_its_own_points(sqlite_api, elsewhere):
    bins = [{"points": 10}, {"bin": 0, "kind": "special", "points": -30}]
    body = {"average_points": 600, "rows": [own | {"feature": "x"} for own in bins]}
    model = ok(sqlite_api.post("/v1/models/from-scorecard", json=body))
    answers = elsewhere(model, [{"x": x} for x in (-1e-9, 0.0, 1e-9)])
    assert [row["points"] for row in answers] == pytest.approx([610, 570, 610])


def printed(api, coefficients, classes=("high", "low")):
    body = {"classes": classes, "coefficients": coefficients, "intercept": 0.3}
    return api.post("/v1/models/from-coefficients", json=body).raise_for_status().json()


def test_a_tie_has_no_class(sqlite_api, elsewhere):
    model = printed(sqlite_api, {"x": -0.1})
    answers = elsewhere(model, [{"x": 2.9}, {"x": 3.0}, {"x": 3.1}])
    assert [answer["class"] for answer in answers] == ["high", None, "low"]
    assert answers[1]["posterior_low"] == pytest.approx(0.5)


def test_a_value_on_an_edge_falls_in_the_upper_bin(sqlite_api, elsewhere):
    edge = 685.647672  # SQLite 3.40 reads this text one bit too high.
    file = export(sqlite_api, printed(sqlite_api, {"x": 1})).json()
    file["document"]["terms"] = [
        {"kind": "steps", "name": "x", "feature": "x", "edges": [edge], "values": [-1, 1]}
    ]
    model = sqlite_api.post("/v1/models/import", json=file).json()
    answers = elsewhere(model, [{"x": float(np.nextafter(edge, 0))}, {"x": edge}])
    assert [answer["class"] for answer in answers] == ["low", "high"]


def test_the_error_names_the_input_among_hundreds(sqlite_api, elsewhere):
    row = {f"v{number}": 1.0 for number in range(300)}
    answers = elsewhere(printed(sqlite_api, row), [row, row | {"v271": None}])
    assert answers[0]["w_high_vs_low"] == pytest.approx(300.3)
    assert answers[1]["class"] is None
    assert "'v271'" in answers[1]["error"]


@pytest.mark.parametrize("cell", ["n/a", "12 000", "1,5"])
def test_text_in_a_number_is_neither_zero_nor_a_gap_to_sqlite(sqlite_api, cell):
    model = trained(sqlite_api, "woe")
    rows = [applicants(model)[0] | {"income": cell}]
    (answer,) = in_sqlite(export(sqlite_api, model, format="sql", keep="row").text, rows)
    assert "'income'" in answer["error"]
    assert answer["outcome"] is None


def test_sql_reads_the_named_table_and_copies_the_named_columns(sqlite_api):
    model = printed(sqlite_api, {"x": 1})
    sql = export(sqlite_api, model, format="sql", table=f"main.{ODD}", keep=["id", "class"]).text
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE {quoted(ODD)} AS SELECT 7 id, 'c' class, 1 y")
        with pytest.raises(sqlite3.OperationalError, match=r"no such column: input\.x"):
            connection.execute(sql)
        connection.execute(f"ALTER TABLE {quoted(ODD)} RENAME y TO x")
        cursor = connection.execute(sql)
        assert [column[0] for column in cursor.description][:3] == ["id", "class", "class_"]
        assert cursor.fetchone()[:4] == (7, "c", "high", 1.3)


def test_sql_copies_the_inputs_by_default(sqlite_api):
    sql = export(sqlite_api, printed(sqlite_api, {"x": 1}), format="sql").text
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE applicants AS SELECT 7 id, 2 x")
        assert connection.execute(sql).fetchone()[:3] == (2, "high", 2.3)


def test_markup_stays_text_in_pmml(sqlite_api):
    answer = export(sqlite_api, trained(sqlite_api, "linear"), format="pmml")
    root = ElementTree.fromstring(answer.content)
    assert root.find("{*}TreeModel").get("modelName") == ODD
    assert root.find(".//{*}b") is None
    assert answer.headers["content-disposition"].startswith("attachment")


@pytest.mark.parametrize(
    ("format", "names", "named"),
    [
        ("pmml", ["a\uffff"], r"a\uffff"),
        ("sql", ["x" * 63 + "1", "x" * 63 + "2"], "x" * 63 + "2"),
        ("sql", [f"v{number}" for number in range(500)], "limited to 900"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_by_name(sqlite_api, format, names, named):
    model = printed(sqlite_api, dict.fromkeys(names, 1))
    answer = sqlite_api.get(f"/v1/models/{model['id']}/export", params={"format": format})
    assert (answer.status_code, answer.json()["code"]) == (409, "not_exportable")
    assert named in answer.json()["detail"]


def test_a_scoring_key_cannot_read_the_coefficients(sqlite_server):
    model = printed(sqlite_server.client, {"x": 1})
    answer = sqlite_server.client_for("score").get(f"/v1/models/{model['id']}/export")
    assert answer.status_code == 403
