"""An applicant's cells mean the same on every route, in every format and in the exports."""

import json

import numpy as np
import openpyxl
import polars as pl
import psycopg
import pyreadstat
import pytest

import wscore
from tests.server.models.test_exports import in_pypmml, in_sqlite
from tests.shortcuts import ok, problem
from tests.tabular.forms import as_text, grouped, written


def loans(count, seed):
    """Synthetic. 99 months and the region NA stand for gaps."""
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "age": random.integers(20, 70, count),
            "dti": random.integers(50, 600, count) / 10,
            "used": random.integers(0, 1000, count) / 10,
            "months": np.where(random.random(count) < 0.2, 99, random.integers(1, 80, count)),
            "kids": random.choice(["1", "2", "3+"], count),
            "region": random.choice(["EU", "NA", "Łódź"], count),
        }
    )
    risk = pl.col("dti") / 12 + pl.col("used") / 25 + 2 * (pl.col("months") == 99)
    risk += 1.5 * (pl.col("kids") == "3+") + 1.5 * (pl.col("region") == "NA")
    is_bad = risk + random.logistic(size=count) > 7.5
    return frame.with_columns(y=pl.when(is_bad).then(pl.lit("bad")).otherwise(pl.lit("good")))


def as_csv(frame, **dialect):
    rows = frame.with_columns(pl.format("{}%", "used").alias("used")).rows()
    return as_text(header=frame.columns, rows=rows, **dialect)


def as_arrow(frame):
    return written(frame.write_ipc_stream)


class Routes:
    def __init__(self, api, folder):
        self.api = api
        options = json.dumps({"read": {"missing": ["99", "NA"]}})
        data = {"dataset_id": self.upload(as_csv(loans(900, 0)), options=options)}
        training = {"target": "y", "bad_class": "bad", "protected": ["age"], "folds": 2}
        self.url = "/v1/models/" + ok(api.post("/v1/models", json=data | training))["id"]
        (folder / "model.json").write_bytes(api.get(f"{self.url}/export").content)
        self.model = wscore.load(folder / "model.json")
        kmeans = {"method": "kmeans", "k": 3, "ignore": ["y"]}
        self.clustering = api.post("/v1/clusterings", json=data | kmeans).headers["location"]
        assert ok(api.get(self.clustering, params={"wait": 120}, timeout=130))["result"]

    def upload(self, content, **form):
        return ok(self.api.post("/v1/datasets", files={"file": content}, data=form))["id"]

    def batch(self, **request):
        answer = self.api.post(f"{self.url}/score/batch", headers={"accept": "json"}, **request)
        replay = self.api.post(f"/v1/decisions/{ok(answer)['decision_id']}/replay")
        assert ok(replay)["identical"]
        return answer.json()["credit"]["points"]

    def file(self, content):
        request = {"files": {"file": content}, "data": {"format": "parquet"}}
        answer = self.api.post(f"{self.url}/score/file", **request)
        assert answer.is_success, answer.text
        return pl.read_parquet(answer.content)["points"].to_list()

    def single(self, applicant):
        answer = self.api.post(f"{self.url}/score", json={"features": applicant})
        return ok(answer)["credit"]["points"] if answer.is_success else None


@pytest.fixture(scope="module")
def routes(sqlite_api, tmp_path_factory):
    return Routes(sqlite_api, tmp_path_factory.mktemp("routes"))


USUAL = {"age": 41, "dti": 31.8, "used": 50.5, "months": 12, "kids": "1", "region": "EU"}
REFUSED = object()
# A field, a cell, and the plainest cell that means the same.
CELLS = [
    ("dti", 41.0, 41),
    ("dti", "41", REFUSED),
    ("dti", "abc", REFUSED),
    ("dti", True, REFUSED),
    ("dti", 1e200, REFUSED),
    ("dti", None, REFUSED),
    ("dti", 99, REFUSED),
    ("months", 99, None),
    ("months", "NA", None),
    ("kids", 2, "2"),
    ("kids", 2.0, "2"),
    ("kids", " 3+", "3+"),
    ("kids", 7, REFUSED),
    ("kids", "", REFUSED),
    ("region", "NA", None),
    ("region", "", None),
    ("region", " ŁÓDŹ", "Łódź"),
    ("region", "Mars", REFUSED),
    ("age", "abc", REFUSED),
    ("age", 1e200, REFUSED),
]
ROWS = [USUAL | {field: cell} for field, cell, _ in CELLS]
BAD_ROWS = [row for row, case in enumerate(CELLS, 1) if case[2] is REFUSED]


@pytest.fixture(scope="module")
def expected(routes):
    points = [
        None if plain is REFUSED else routes.single(USUAL | {field: plain})
        for field, _, plain in CELLS
    ]
    assert points.count(None) == len(BAD_ROWS) and len(set(points)) > 5
    return points


def test_json_and_arrow_routes_take_the_same_cells(routes, expected):
    assert list(map(routes.single, ROWS)) == expected
    assert routes.batch(json={"rows": ROWS}) == expected
    assert routes.batch(json={"columns": {n: [row[n] for row in ROWS] for n in USUAL}}) == expected
    assert [routes.batch(content=as_arrow(pl.DataFrame([row])))[0] for row in ROWS] == expected
    assert routes.model.score(ROWS)["points"].to_list() == expected


def test_evaluate_takes_the_same_cells(routes):
    labelled = [row | {"y": "bad" if number % 2 else "good"} for number, row in enumerate(ROWS)]
    found = ok(routes.api.post(f"{routes.url}/evaluate", json={"rows": labelled}))
    assert [fault["row"] for fault in found["refusals"]] == BAD_ROWS


def test_assign_takes_the_same_cells(routes):
    def assign(row):
        return routes.api.post(f"{routes.clustering}/assign", json={"features": row})

    for row, (field, _, plain) in zip(ROWS, CELLS, strict=True):
        if plain is REFUSED:
            assert problem(assign(row), 422)["errors"][0]["field"] == field
        else:
            assert ok(assign(row)) == ok(assign(row | {field: plain}))
    answer = routes.api.post(f"{routes.clustering}/assign/batch", json={"rows": ROWS})
    assert [fault["row"] for fault in problem(answer, 422)["errors"]] == BAD_ROWS


def test_files_and_datasets_take_the_same_cells(routes, expected):
    # A file has no way to write a number but as text.
    expected = [expected[0], expected[0], *expected[2:]]
    text = as_text(header=list(USUAL), rows=[row.values() for row in ROWS])
    assert routes.file(text) == expected
    as_written = json.dumps({"read": {"types": dict.fromkeys(USUAL, "text")}})
    dataset = {"dataset_id": routes.upload(text, options=as_written)}
    assert routes.batch(json=dataset) == expected


def test_the_exports_take_the_same_cells(routes, expected):
    def exported(**options):
        return routes.api.get(f"{routes.url}/export", params=options).text

    # Their columns have types, so a number is never text.
    kept = [at for at, case in enumerate(CELLS) if type(case[1]) not in (str, bool) or at > 8]
    kept = [at for at in kept if CELLS[at][:2] != ("age", "abc")]
    rows = [ROWS[at] | {"kids": str(ROWS[at]["kids"])} for at in kept]
    sql, pmml = exported(format="sql", keep="row"), exported(format="pmml")
    for answers in (in_sqlite(sql, rows), in_pypmml(pmml, rows)):
        assert [row["points"] for row in answers] == pytest.approx([expected[at] for at in kept])


def as_workbook(frame):
    sheet = (book := openpyxl.Workbook()).active
    for row in [frame.columns, *frame.with_columns(pl.col("used") / 100).rows()]:
        sheet.append(row)
    for cell in sheet["C"][1:]:
        cell.number_format = "0.0%"
    return written(book.save)


@pytest.mark.parametrize("seed", [1, 2])
def test_every_format_gives_the_same_decisions(routes, seed, tmp_path):
    frame = loans(150, seed).drop("y")
    singles = frame.cast({"dti": pl.Float32, "used": pl.Float32, "region": pl.Categorical})
    files = {
        "csv": as_csv(frame),
        "decimal commas": as_csv(frame, number=grouped(" ", ","), delimiter=";").replace(".", ","),
        "workbook": as_workbook(frame),
        "parquet": written(singles.write_parquet),
        "arrow": as_arrow(singles),
        "json": frame.write_json(),
        "json lines": frame.write_ndjson(),
    }
    for write in (pyreadstat.write_sav, pyreadstat.write_dta, pyreadstat.write_sas7bdat):
        write(frame, tmp_path / "saved")
        files[write.__name__] = (tmp_path / "saved").read_bytes()
    expected = routes.batch(json={"rows": frame.to_dicts()})
    assert None not in expected and len(set(expected)) > 20
    for name, content in files.items():
        assert routes.file(content) == expected, name
        assert routes.batch(json={"dataset_id": routes.upload(content)}) == expected, name
    assert routes.batch(content=as_arrow(singles)) == expected
    (tmp_path / "book").write_bytes(files["workbook"])
    for data in (singles, singles.to_pandas(), wscore.read_table(tmp_path / "book")):
        assert routes.model.score(data)["points"].to_list() == expected


def test_a_real_in_postgres_is_scored_as_it_was_typed(sqlite_api, postgres):
    frame = loans(300, 3)
    request = {"rows": frame.to_dicts(), "target": "y", "features": ["dti"], "bad_class": "bad"}
    model = ok(sqlite_api.post("/v1/models", json=request | {"fields": {"dti": {"edges": [31.8]}}}))
    url, values = f"/v1/models/{model['id']}", [31.7, 31.8, 31.9]
    points = ok(sqlite_api.post(f"{url}/score/batch", json={"columns": {"dti": values}}))
    with psycopg.connect(postgres.url("postgres")) as connection:
        connection.execute("CREATE TEMP TABLE applicants (dti real)")
        connection.execute("INSERT INTO applicants VALUES (31.7), (31.8), (31.9)")
        sql = sqlite_api.get(f"{url}/export", params={"format": "sql"}).text
        found = connection.execute(f"SELECT points FROM ({sql}) AS scored ORDER BY dti").fetchall()
    low, edge, high = (row[0] for row in found)
    assert [low, edge, high] == pytest.approx(points["credit"]["points"]) and low != edge == high
