import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.stats import f_oneway

from tests.reports.support import blobs, cars, clustered, fetch, value
from tests.shortcuts import ok, problem, slow_on_postgres
from wscore.reports.drawing import COLOURS

CORNERS = {"p": (0, 0), "q": (20, 0), "r": (10, 17)}
GROUPS = [
    {"a": row["a"] + CORNERS[row["y"]][0], "b": row["b"] + CORNERS[row["y"]][1]}
    for row in blobs(240, ["a", "b"], list(CORNERS), spread=0)
]


@slow_on_postgres
def test_the_dendrogram_of_the_cars(api):
    rows = cars()
    path = clustered(api, rows, method="hierarchical", label="car", k=3, standardize=False)
    chart, names = fetch(api, f"{path}/charts/dendrogram.svg"), [row.pop("car") for row in rows]
    tree = hierarchy.linkage([list(row.values()) for row in rows], "ward")
    leaves = [names[leaf] for leaf in hierarchy.leaves_list(tree)]
    assert [text for text in chart.texts if text in names] == leaves
    strokes = [attributes.get("stroke") for _, attributes in chart.tags]
    # A cluster of n rows has 2n - 1 stems, n - 1 joins and a key in the legend.
    assert [strokes.count(colour) for colour in COLOURS[:4]] == [53, 5, 5, 0]

    tables = fetch(api, f"{path}/report").tables
    heights = [value(row[3]) for row in tables["Agglomeration schedule"][1:]]
    assert heights == pytest.approx(tree[:, 2], rel=1e-4)
    assert ["Cluster 3", "Corvette, Porsche"] in tables["Cluster membership"]
    refusal = problem(api.get(f"{path}/charts/evidence.svg"), 409)
    assert refusal["detail"].endswith("has 'dendrogram', 'profile', 'scatter'.")


@pytest.mark.slow
def test_a_large_tree_is_truncated_and_keeps_every_row(sqlite_api):
    rows = blobs(2500, ["a", "b"], ["p", "q"])
    path = clustered(sqlite_api, rows, method="hierarchical", ignore=["y"], k=60)
    texts = fetch(sqlite_api, f"{path}/charts/dendrogram.svg").texts
    sizes = [value(text.removesuffix(" rows")) for text in texts if text.endswith(" rows")]
    assert len(sizes) == 40 and sum(sizes) == 2500
    report = sqlite_api.get(f"{path}/report").text
    assert "The first 30 of 60 clusters" in report and len(report) < 400_000


@pytest.mark.parametrize(
    ("method", "charts"), [("kmeans", 3), ("hierarchical", 4), ("mixture", 3), ("density", 2)]
)
def test_every_method_has_a_report(sqlite_api, method, charts):
    path = clustered(sqlite_api, GROUPS, method=method, max_k=4)
    page = fetch(sqlite_api, f"{path}/report")
    assert page.count("svg") == charts and "3 real groups" in page.text


def test_a_tiny_cluster_does_not_set_the_scale_of_the_profiles(sqlite_api):
    rows = GROUPS + [{"a": 400 + n, "b": 0} for n in range(6)]
    path = clustered(sqlite_api, rows, method="kmeans", k=4)
    far = ok(sqlite_api.get(path))["result"]["standard_centers"][3][0]
    texts = fetch(sqlite_api, f"{path}/charts/profile.svg").texts
    marks = sorted(value(text) for text in texts if text.lstrip("−").replace(".", "").isdigit())
    assert marks[-1] == round(far, 1) > 2 * marks[-2]


def test_the_anova_is_scipys_with_gaps_filled(sqlite_api):
    rows = [row | {"a": None} if index < 9 else row for index, row in enumerate(GROUPS)]
    path = clustered(sqlite_api, rows, method="kmeans", k=3)
    labels = np.array(ok(sqlite_api.get(f"{path}/labels"))["labels"])
    table = fetch(sqlite_api, f"{path}/report").tables["ANOVA"][1:]
    assert len(table) == 2
    for name, _, f, *_ in table:
        column = np.array([row[name] for row in rows], float)
        column[np.isnan(column)] = np.nanmean(column)
        expected = f_oneway(*(column[labels == cluster] for cluster in (1, 2, 3))).statistic
        assert value(f) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("values", "method"),
    [([1, 2], "hierarchical"), (range(80), "kmeans"), (range(12), "density")],
)
def test_data_with_no_groups_is_said_to_have_none(sqlite_api, values, method):
    path = clustered(sqlite_api, [{"a": a} for a in values], method=method, max_k=3)
    assert "shows no real groups" in fetch(sqlite_api, f"{path}/report").text
