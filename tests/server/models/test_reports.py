import re
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from tests.reports.support import Page, blobs, fetch, subject, value
from tests.shortcuts import bank_model, loans_model, ok, problem, slow_on_postgres
from tests.training.support import fit, iris, scores_of
from wscore.reports import clustering_charts, model_charts
from wscore.reports.canonical_chart import merits
from wscore.reports.model_tables import formula
from wscore.reports.pages import model_page
from wscore.server.clusterings.report_routes import ClusteringChart
from wscore.server.models import report_routes
from wscore.stats.rule import decide

COSTS = {"bad": {"good": 5}, "good": {"bad": 1}}


@pytest.fixture(scope="module")
def loans(sqlite_api):
    options = {"bad_class": "bad", "costs": COSTS, "protected": ["sex"], "encoding": "woe"}
    return "/v1/models/" + loans_model(sqlite_api, ignore=["id"], **options)


@pytest.fixture(scope="module")
def iris_report():
    return Page(model_page(subject(fit(iris()))))


def test_the_routes_name_every_chart():
    assert get_args(report_routes.ModelChart) == tuple(model_charts.CHARTS)
    assert get_args(ClusteringChart) == tuple(clustering_charts.CHARTS)


@pytest.mark.parametrize("name", model_charts.CHARTS)
def test_a_credit_model_has_every_chart(sqlite_api, loans, name):
    response = sqlite_api.get(f"{loans}/charts/{name}.svg")
    assert response.headers["content-type"] == "image/svg+xml"
    assert "default-src 'none'" in response.headers["content-security-policy"]
    title = ElementTree.fromstring(response.content).find("{http://www.w3.org/2000/svg}title")
    assert title.text == model_charts.CHARTS[name].title
    assert len(response.content) < 100_000


def test_a_credit_report_agrees_with_the_api(sqlite_api, loans):
    page, analysis = fetch(sqlite_api, f"{loans}/report"), ok(sqlite_api.get(f"{loans}/analysis"))
    card = ok(sqlite_api.get(f"{loans}/scorecard"))
    assert page.count("svg") == 5 + len(card["fields"])
    leading = [name for name in page.tables if name in ("Findings", "Scorecard", "The function")]
    assert leading == ["Findings", "Scorecard", "The function"]
    assert "quadratic" not in page.text and "Leave-one-out" not in page.text
    low, high = analysis["validation"]["k_fold"]["auc_interval"]
    assert f"{low:.3f} to {high:.3f}" in page.tables["Ranking"][1]
    assert f"approves {analysis['credit']['at_cutoffs']['approval_rate']:.1%} of" in page.text
    assert f"2-fold: AUC {analysis['validation']['k_fold']['auc']:.3f}" in page.text
    # At 5 to 1 the cut-off is 1/6: odds of 5 to 1, which is 20 log2(10) below 600.
    assert "below 16.67% (533.6 points)" in page.text
    assert len(page.tables["Outcomes by sex"]) == 3
    assert ["sex", "protected", "–"] in page.tables["Features"]
    printed = [row for row in page.tables["Fields"] if len(row) == 5 and row[1] != "Count"]
    assert sorted((row[0], value(row[1]), value(row[4])) for row in printed) == sorted(
        (row["bin"], row["count"], round(row["points"], 1)) for row in card["rows"]
    )


def test_a_field_has_a_chart_of_its_own(sqlite_api, loans):
    chart = fetch(sqlite_api, f"{loans}/charts/field.svg?feature=Housing")
    assert {"housing", "rent", "Bad rate", "Points"} <= set(chart.texts)
    assert (
        "housing" in problem(sqlite_api.get(f"{loans}/charts/field.svg?feature=x"), 422)["detail"]
    )


def test_charts_in_one_page_share_no_id_and_no_style(sqlite_api, loans):
    source = sqlite_api.get(f"{loans}/report").text
    page = Page(source)
    ids = [attributes["id"] for _, attributes in page.tags if "id" in attributes]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([^")]+)', source)) <= set(ids)
    assert page.count("style") == 1
    assert not any("style" in attributes for _, attributes in page.tags)


def test_the_iris_tables_hold_the_textbook_figures(iris_report):
    tables = iris_report.tables
    assert tables["Eigenvalues"][1] == ["1", "32.192", "99.1%", "99.1%", "0.985"]
    assert tables["Wilks' lambda"][1] == ["1 through 2", "0.0234", "546.115", "8", "< 0.001"]
    assert tables["Box's test of equality of covariance matrices"][1][0] == "146.663"
    assert tables["Classification results: leave-one-out"][2] == ["versicolor", "0", "48", "2"]
    assert tables["Group means"][1] == ["sepal_length", "5.0060", "5.9360", "6.5880"]
    assert tables["Structure matrix"][3] == ["petal_length", "−0.706", "0.168"]
    assert tables["Classification function coefficients"][1][1] == "−86.308"
    assert "classifies 98.0% correctly" in iris_report.text


def test_the_printed_equation_gives_w(iris_report):
    written = iris_report.text.split("W(versicolor, virginica) = ")[1].split(" W by class")[0]
    constant, *slopes = (value(n.replace(" ", "")) for n in re.findall(r"−? ?\d+\.\d+", written))
    scores = scores_of(fit(iris()), iris())
    w = constant + iris().drop("y").to_numpy() @ slopes
    assert w == pytest.approx(scores[:, 1] - scores[:, 2], abs=1e-3)


def test_the_quadratic_formula_gives_w():
    trained, x = fit(iris(), method="quadratic"), iris().drop("y").to_numpy()
    first, second = np.triu_indices(4)
    parts = np.column_stack([np.ones(150), x, x[:, first] * x[:, second]])
    scores = scores_of(trained, iris())
    w = parts @ formula(trained.document).coefficients
    assert w == pytest.approx(scores[:, [0, 0, 1]] - scores[:, [1, 2, 2]])


@pytest.mark.parametrize(
    ("features", "options"),
    [
        (4, {"priors": {"setosa": 0.1, "versicolor": 0.1, "virginica": 0.8}}),
        (4, {"costs": {"versicolor": {"virginica": 50}}, "shrinkage": 0.3}),
        (4, {"method": "fisher", "dimensions": 1}),
        (2, {"method": "quadratic"}),
        (1, {"method": "distance"}),
    ],
)
def test_each_row_lies_in_the_region_of_its_decision(features, options):
    frame = iris().select(pl.nth(range(features)), "y")
    trained = fit(frame, **options)
    canonical = trained.analysis.canonical
    points = frame.drop("y").to_numpy() @ np.transpose(canonical.coefficients) + canonical.constants
    decided = decide(trained.document.rule.load(), scores_of(trained, frame))
    assert (merits(subject(trained), points).argmax(axis=1) == decided).all()


@slow_on_postgres
def test_a_model_from_coefficients_has_a_report_and_no_chart(api):
    path = f"/v1/models/{bank_model(api, coefficients={'x': 2, 'z': -0.5}, intercept=-1)}"
    assert "= −1 + 2 · x − 0.5 · z" in fetch(api, f"{path}/report").text
    refusal = problem(api.get(f"{path}/charts/w.svg"), 409)
    assert refusal["code"] == "chart_not_available" and "/report" in refusal["detail"]


def test_a_model_from_statistics_lists_the_charts_that_it_has(sqlite_api):
    classes = [
        {"label": label, "count": 30, "means": means, "covariance": [[1, 0], [0, 2]]}
        for label, means in (("a", [0, 0]), ("b", [2, 1]), ("c", [0, 3]))
    ]
    body = {"features": ["x", "z"], "classes": classes}
    path = "/v1/models/" + ok(sqlite_api.post("/v1/models/from-statistics", json=body))["id"]
    page = fetch(sqlite_api, f"{path}/report")
    assert page.count("svg") == 2 and "not been tried on any rows" in page.text
    refusal = problem(sqlite_api.get(f"{path}/charts/roc.svg"), 409)
    assert refusal["detail"].endswith("has 'canonical', 'importance'.")


def test_an_imported_model_has_the_same_tables(sqlite_api, loans):
    file = ok(sqlite_api.get(f"{loans}/export"))
    copy = "/v1/models/" + ok(sqlite_api.post("/v1/models/import", json=file))["id"]
    tables = [fetch(sqlite_api, f"{path}/report").tables for path in (loans, copy)]
    assert tables[0] == tables[1]


def test_refusals(sqlite_server, loans):
    api = sqlite_server.client
    assert "canonical" in problem(api.get(f"{loans}/charts/pie.svg"), 422)["detail"]
    problem(api.get("/v1/models/nothing/report"), 404)
    problem(api.get("/v1/clusterings/nothing/report"), 404)
    scoring = sqlite_server.client_for("score")
    problem(scoring.get(f"{loans}/report"), 403)
    problem(scoring.get(f"{loans}/charts/w.svg"), 403)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("features", "classes", "method", "says"),
    [
        (3, 50, "linear", "first 10 of 1,225 pairs"),
        (500, 2, "linear", "The first 100 of 500 rows"),
        (40, 2, "quadratic", "610 more products"),
    ],
)
def test_a_large_model_has_a_bounded_report(features, classes, method, says):
    names, labels = [f"x{i}" for i in range(features)], [f"c{i}" for i in range(classes)]
    trained = fit(pl.DataFrame(blobs(1100, names, labels, 1)), method=method, folds=2)
    source = model_page(subject(trained))
    assert says in source and len(source) < 500_000
    # The function is never cut short of a term.
    assert set(names) <= {row[0] for row in Page(source).tables["The function"]}
