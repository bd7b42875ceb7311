"""`import wscore`, with no server."""

import gc
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy.cluster.hierarchy import linkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import wscore
from tests.library.example import CODE, PRINTED
from tests.training.support import DATA, iris
from wscore.tabular import delimited


@pytest.fixture(scope="module")
def model():
    return wscore.train(iris(), target="y")


def test_the_example_in_the_docs_prints_what_it_shows(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    exec(CODE, {})
    assert capsys.readouterr().out == PRINTED


def test_the_library_loads_no_web_or_database_and_scipy_only_to_fit():
    code = "import sys, wscore; print(*sys.modules); wscore.train; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    at_import, in_use = (set(line.split()) for line in output.splitlines())
    assert not {"numpy", "polars"} & at_import
    assert "polars" in in_use and not {"fastapi", "starlette", "sqlalchemy", "scipy"} & in_use


def test_options_may_be_numpys_numbers():
    rows, k = [{"x": x, "y": x % 2} for x in range(12)], np.int64(3)
    assert len(wscore.cluster(rows, "hierarchical", k=k).result.sizes) == 3
    assert wscore.train(rows, "y", folds=k).document.training.options["folds"] == 3


def test_a_late_decimal_comma_holds_for_the_rows_that_were_read_ahead(monkeypatch, tmp_path):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 30_000)
    amounts = ["700"] * 4_000 + ["1,5"] + ["1.234"] * 24_000
    (path := tmp_path / "rows.tsv").write_text("x\tto\n" + "".join(f"{x}\tAnn\n" for x in amounts))
    model = wscore.train([{"x": 300 * x, "y": x % 3 == 0} for x in range(12)], "y", folds=2)
    # The order in which the threads work differs from run to run.
    for _ in range(3):
        assert set(model.score(path)["x"]) == {700, 1.5, 1234}


def test_a_field_with_special_codes_may_have_a_name_like_a_pattern():
    rows = [{"^x$": x, "y": x % 2} for x in (-1, -1, -1, *range(12))]
    model = wscore.train(rows, "y", fields={"^x$": {"special": [-1]}}, folds=2)
    assert model.document.features[0].low == 0


def csv_path(frame, folder):
    frame.write_csv(path := folder / "rows.csv")
    return path


@pytest.mark.parametrize(
    "form",
    [
        csv_path,
        lambda frame, folder: str(csv_path(frame, folder)),
        lambda frame, _: frame.to_pandas(),
        lambda frame, _: frame.to_arrow(),
        lambda frame, _: frame.to_dicts(),
        lambda frame, _: wscore.read_table(frame),
    ],
    ids=["path", "text", "pandas", "arrow", "rows", "table"],
)
def test_every_form_of_data_trains_and_scores_as_scikit_learn_does(form, tmp_path):
    data, x = form(iris(), tmp_path), iris().drop("y").to_numpy()
    scored = wscore.train(data, target="y").score(data)
    oracle = LinearDiscriminantAnalysis(solver="lsqr").fit(x, iris()["y"])
    scores = oracle.decision_function(x) * 147 / 150  # It divides the covariance by n.
    assert scored["w_setosa_vs_virginica"].to_numpy() == approx(scores[:, 0] - scores[:, 2])
    assert scored[iris().columns].equals(iris())


def test_a_bad_row_is_named_and_an_own_column_keeps_clear_of_the_answers(model):
    rows = iris().head(2).rename({"y": "class"}).with_columns(petal_width=pl.Series([0.2, None]))
    scored = model.score(rows)
    assert scored["class"].to_list() == ["setosa", None]
    assert scored["input_class"].to_list() == ["setosa", "setosa"]
    assert "'petal_width' is empty" in scored["error"][1]


def test_a_saved_model_scores_the_same_and_a_damaged_one_is_refused(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    assert wscore.load(path).score(iris()).equals(model.score(iris()))
    path.write_text(path.read_text().replace('"setosa"', '"virginica"'))
    with pytest.raises(wscore.Problem, match=r"document\.classes"):
        wscore.load(path)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: wscore.train(iris(), target="y", methd="linear"), "`methd`"),
        (lambda: wscore.train(iris(), target="species"), "not a column"),
        (lambda: wscore.train(iris(), target="y").scorecard(), "`bad_class`"),
        (lambda: wscore.read_table(iris(), shet=1), "`shet`"),
        (lambda: wscore.read_table(pd.DataFrame({"mixed": [1, "a"]})), "mixed"),
        (lambda: wscore.read_table(iris().to_numpy()), "frame"),
        (lambda: wscore.cluster(iris(), method="ward"), "`method`"),
    ],
)
def test_mistakes_raise_a_problem_that_names_them(call, words):
    with pytest.raises(wscore.Problem, match=words):
        call()


def test_a_pandas_category_of_numbers_is_a_category():
    frame = pd.DataFrame({"branch": pd.Categorical([1, 2, 3] * 20), "age": range(60)})
    frame["y"] = ["a", "b"] * 30
    model = wscore.train(frame, "y")
    assert model.document.features[0].levels == ["1", "2", "3"]
    assert model.score(frame.astype({"branch": int}))["error"].count() == 0


def test_clustering_takes_reading_options():
    frame = pd.DataFrame({"age": [20, 21, 22, 60, 61, 62, -999]})
    result = wscore.cluster(frame, "kmeans", k=2, read={"missing": [-999]}).labels()
    assert result[0] != result[3]


def test_a_table_keeps_its_rows_only_as_long_as_it_lives(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    table = wscore.read_table(iris())
    gc.collect()
    assert next(table.chunks(["y"])).height == 150
    del table
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_a_tree_equals_scipys_and_new_rows_are_assigned():
    cars = pl.read_csv(DATA / "cars.csv")
    found = wscore.cluster(cars, "hierarchical", linkage="complete", standardize=False, k=3)
    assert found.tree()[:, 2] == approx(linkage(cars.drop("car").to_numpy(), "complete")[:, 2])
    assert found.assign(cars).tolist() == found.labels().tolist()
    assert set(found.labels(k=5)) == {1, 2, 3, 4, 5}
    assert "Porsche" in found.report()


def test_a_report_is_text_that_a_notebook_can_frame(model):
    report = model.report()
    assert "Casewise statistics" in report
    assert report._repr_html_().count("<") == 2


def test_only_a_file_gets_a_note_on_its_format(tmp_path):
    assert wscore.read_table(csv_path(iris(), tmp_path)).notes[0].startswith("Read as csv")
    assert wscore.read_table(iris()).notes == []
