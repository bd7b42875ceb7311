import copy

import pytest

from tests.server.models.kinds import KINDS, applicants, export, trained


def scores(api, model, rows):
    answer = api.post(f"/v1/models/{model['id']}/score/batch", json={"rows": rows}).json()
    del answer["decision_id"], answer["model_id"]
    return answer


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_scores_bit_for_bit_the_same_elsewhere(sqlite_api, postgres_server, kind):
    model, there = trained(sqlite_api, kind), postgres_server.client
    file = export(sqlite_api, model)
    answer = there.post("/v1/models/import", content=file.content)
    assert answer.status_code == 201, answer.text

    imported, rows = answer.json(), applicants(model)
    assert scores(there, imported, rows) == scores(sqlite_api, model, rows)
    assert export(there, imported).json() == file.json() | {"exported_id": imported["id"]}


def test_models_made_without_rows_travel_too(sqlite_api):
    printed = {"classes": ["a", "b"], "coefficients": {"x": 1e-30}, "intercept": 1e30}
    summaries = [
        {"label": label, "count": 9, "means": [mean], "covariance": [[2]]}
        for label, mean in [("a", 1), ("b", 2)]
    ]
    for route, body in [
        ("from-coefficients", printed),
        ("from-statistics", {"features": ["x"], "classes": summaries}),
    ]:
        model = sqlite_api.post(f"/v1/models/{route}", json=body).json()
        answer = sqlite_api.post("/v1/models/import", content=export(sqlite_api, model).content)
        assert answer.json()["functions"] == model["functions"]


def changed(file, path, change):
    file = part = copy.deepcopy(file)
    *parents, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    for step in parents:
        part = part[step]
    part[last] = change(part[last]) if callable(change) else change
    return file


def shorter(items):
    return items[:-1]


def backwards(items):
    return items[::-1]


@pytest.mark.parametrize(
    ("path", "change", "field"),
    [
        ("document.format", 2, None),
        ("document.classes", ["bad", "BAD"], None),
        ("document.method", "quadratic", "document.rule.weights"),
        ("document.priors", {"bad": 1}, None),
        ("document.features.0.used", False, "document.terms"),
        ("document.features.0.levels", ["a"], None),
        ("document.terms.0.feature", "unknown", "document.terms"),
        ("document.terms.0.name", "a\x00", "document.terms.name"),
        ("document.terms.0.edges", backwards, "document.terms.0"),
        ("document.terms.0.values", shorter, "document.terms.0"),
        ("document.rule.center", shorter, None),
        ("document.rule.weights.0", shorter, "document.rule.weights"),
        ("document.rule.weights", backwards, None),
        ("document.rule.whiteners", None, "document.rule"),
        ("document.rule.constants.0", 1e300, "document.rule.constants"),
        ("document.validation.rows", 10**30, None),
        ("document.credit.bad_class", "unknown", "document.credit"),
        ("document.credit.approve_below", 0.2, "document.credit.policy"),
        ("document.credit.limits.income", backwards, "document.credit.limits"),
        ("document.credit.calibration.w", backwards, "document.credit.calibration"),
        ("document.credit.training_bad_rate", 5e-324, "document.credit"),
        ("analysis.credit", None, None),
        ("analysis.pooled_correlation", None, "analysis"),
        ("analysis.classes", backwards, None),
        ("analysis.canonical.centroids", shorter, None),
        ("analysis.scatter.classes.0", 2, "analysis.scatter.classes"),
        ("analysis.validation.k_fold.auc", 7, None),
        ("analysis.baseline.score.shares", shorter, "analysis.baseline"),
        ("analysis.credit.bands.everyone.bad", shorter, "analysis.credit.bands.bad"),
    ],
)
def test_a_damaged_file_is_refused_by_field(sqlite_api, path, change, field):
    file = export(sqlite_api, trained(sqlite_api, "woe")).json()
    answer = sqlite_api.post("/v1/models/import", json=changed(file, path, change))
    assert answer.status_code == 422
    assert answer.json()["errors"][0]["field"] == (field or path)


def test_error_rates_that_overflow_their_mean_are_refused(sqlite_api):
    file = export(sqlite_api, trained(sqlite_api, "woe")).json()
    part = file["analysis"]["validation"]["resubstitution"]
    del part["balanced_accuracy"]
    part["class_error_rates"] = [1.7e308, 1.7e308]
    answer = sqlite_api.post("/v1/models/import", json=file)
    assert answer.status_code == 422
    assert answer.json()["errors"][0]["field"].endswith("class_error_rates")


def test_approval_rates_are_worked_out_again(sqlite_api):
    file = export(sqlite_api, trained(sqlite_api, "woe")).json()
    flattering = changed(file, "analysis.credit.at_cutoffs.approval_rate", 0.99)
    imported = sqlite_api.post("/v1/models/import", json=flattering).json()
    assert export(sqlite_api, imported).json()["analysis"] == file["analysis"]
