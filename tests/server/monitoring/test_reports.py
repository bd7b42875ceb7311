from collections import Counter
from datetime import UTC, datetime
from uuid import uuid4

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics import brier_score_loss, roc_auc_score

from tests.model.loans import RISKY, TYPICAL, applicants, train_on
from tests.server.monitoring.support import (
    LIVE,
    POORER,
    ROWS,
    get,
    id_of,
    post_outcomes,
    score,
    score_batch,
    score_file,
)


def test_drift_finds_the_field_that_moved_in_the_period_asked(api):
    model = train_on(api, ROWS)
    assert get(api, f"{model}/drift")["score"] is None
    score_batch(api, model, [*applicants(LIVE), TYPICAL | {"home": "boat"}])
    middle = datetime.now(UTC).isoformat()
    score_file(api, model, POORER)
    score(api, model, RISKY)

    calm = get(api, f"{model}/drift", before=middle)
    assert (calm["applicants"], calm["complete"]) == (1000, True)
    assert {part["status"] for part in [calm["score"], *calm["features"].values()]} == {"stable"}
    shares = [
        [sum(row["home"] == h for row in rows) for h in ("own", "rent", "family")]
        for rows in (ROWS, LIVE)
    ]
    psi = entropy(*shares) + entropy(*shares[::-1])
    assert calm["features"]["home"]["psi"] == pytest.approx(psi)

    moved = get(api, f"{model}/drift", since=middle)
    assert moved["applicants"] == 1001
    (first, worst), (_, second), *_ = moved["features"].items()
    assert (first, worst["status"], second["status"]) == ("income", "major", "stable")
    assert moved["score"]["status"] != "stable"

    few = get(api, f"{model}/drift", limit=5)
    assert (few["applicants"], few["complete"]) == (5, False)
    assert few["features"]["home"]["status"] == "too_few_applicants"


def test_drift_works_for_any_model_trained_on_rows_and_no_other(sqlite_api):
    model = train_on(
        sqlite_api, ROWS, target="home", bad_class=None, encoding="plain", ignore=["status"]
    )
    score_batch(sqlite_api, model, applicants(LIVE, "home"))
    bins = get(sqlite_api, f"{model}/drift")["classes"]["bins"]
    assert [each["bin"] for each in bins] == ["family", "own", "rent"]
    printed = {"classes": ["a", "b"], "coefficients": {"x": 1}, "intercept": 0}
    made = sqlite_api.post("/v1/models/from-coefficients", json=printed).json()
    assert sqlite_api.get(f"/v1/models/{made['id']}/drift").json()["code"] == "no_baseline"


@pytest.mark.parametrize("bad_class", ["bad", None])
def test_the_comparison_matches_scoring_with_both_models(sqlite_api, bad_class):
    champion = train_on(sqlite_api, ROWS)
    # It knows fewer levels, and has its fields in another order and of other types.
    known = [row for row in ROWS if row["home"] != "family"]
    fields = ["home", "late_payments", "debt_ratio", "income", "age"]
    rival = train_on(
        sqlite_api, known, features=fields, categorical=["late_payments"], bad_class=bad_class
    )
    before, after = (score_batch(sqlite_api, m, applicants(LIVE, "sex")) for m in (champion, rival))
    answers = [a["credit"]["outcome"] if bad_class else a["class"] for a in (before, after)]
    pairs = [(row, old, new) for row, (old, new) in enumerate(zip(*answers, strict=True), 1) if new]
    swaps = [pair for pair in pairs if pair[1] != pair[2]]

    found = get(sqlite_api, f"{champion}/comparison", challenger=id_of(rival))
    counts = {(old, new): n for old, row in found["counts"].items() for new, n in row.items() if n}
    assert counts == Counter((old, new) for _, old, new in pairs)
    assert (found["unscorable"], found["swapped"]) == (1000 - len(pairs), len(swaps))
    assert [(s["row"], s["champion"], s["challenger"]) for s in found["swaps"]] == swaps[:100] != []


def test_a_challenger_may_use_a_field_that_was_sent_but_ignored(sqlite_api):
    champion = train_on(sqlite_api, ROWS)
    rival = train_on(sqlite_api, ROWS, protected=[])
    score(sqlite_api, champion, TYPICAL | {"sex": "f"})
    score(sqlite_api, champion, TYPICAL)
    score_file(sqlite_api, champion, [TYPICAL, RISKY])
    found = get(sqlite_api, f"{champion}/comparison", challenger=id_of(rival))
    assert (found["applicants"], found["unscorable"]) == (1, 3)

    narrow = train_on(sqlite_api, ROWS, features=["income"])
    refused = sqlite_api.get(f"{narrow}/comparison", params={"challenger": id_of(champion)})
    assert (refused.status_code, refused.json()["code"]) == (409, "field_not_logged")


def test_posted_outcomes_give_realised_auc_and_calibration(api):
    model = train_on(api, ROWS)
    assert get(api, f"{model}/performance")["auc"] is None
    rows, reference = applicants(LIVE), uuid4().hex
    everyone = score_batch(api, model, rows)
    file_id = score_file(api, model, rows[600:])
    score(api, model, RISKY, reference=reference)
    score(api, model, rows[0], reference=reference)
    named = [
        {"reference": reference},
        {"decision_id": score(api, model, rows[1])},
        *({"decision_id": everyone["decision_id"], "row": row} for row in range(3, 601)),
        *({"decision_id": file_id, "row": row} for row in range(1, 401)),
    ]
    for label_of in (lambda row: "bad", lambda row: row["status"].upper()):
        posted = [name | {"class": label_of(row)} for name, row in zip(named, LIVE, strict=True)]
        assert api.post("/v1/outcomes", json={"outcomes": posted}).json() == {"recorded": 1000}

    found = get(api, f"{model}/performance")
    is_bad = [row["status"] == "bad" for row in LIVE]
    probability = everyone["credit"]["probability_of_default"]
    assert (found["class_counts"]["bad"], found["complete"]) == (sum(is_bad), True)
    assert found["auc"] == pytest.approx(roc_auc_score(is_bad, probability))
    assert found["brier"] == pytest.approx(brier_score_loss(is_bad, probability))
    observed = sum(band["share"] * band["observed"] for band in found["calibration"])
    assert observed == pytest.approx(np.mean(is_bad))
    assert not get(api, f"{model}/performance", limit=999)["complete"]
    api.post("/v1/decisions/erase", json={"reference": reference}).raise_for_status()
    assert get(api, f"{model}/performance")["applicants"] == 999


def test_a_limit_takes_outcomes_from_all_through_a_sorted_file(api):
    model, rows = train_on(api, ROWS), sorted(LIVE, key=lambda row: row["status"])
    post_outcomes(api, score_file(api, model, rows), rows)
    found = get(api, f"{model}/performance", limit=130)
    assert (found["applicants"], found["complete"]) == (130, False)
    bad_rate = np.mean([row["status"] == "bad" for row in rows])
    assert found["observed_bad_rate"] == pytest.approx(bad_rate, abs=0.015)


def test_one_wrong_outcome_is_named_and_none_is_recorded(sqlite_api):
    model = train_on(sqlite_api, ROWS)
    batch = {"decision_id": score_batch(sqlite_api, model, [TYPICAL, RISKY])["decision_id"]}
    for wrong, field in [
        (batch, "row"),
        (batch | {"row": 3}, "row"),
        (batch | {"row": 2, "class": "late"}, "class"),
        (batch | {"row": 1, "class": "good"}, "class"),
        ({"decision_id": "0" * 32}, "decision_id"),
        ({"reference": uuid4().hex}, "reference"),
    ]:
        posted = [batch | {"row": 1, "class": "bad"}, {"class": "bad"} | wrong]
        refused = sqlite_api.post("/v1/outcomes", json={"outcomes": posted})
        assert [(e["field"], e["row"]) for e in refused.json()["errors"]] == [(field, 2)]
    assert get(sqlite_api, f"{model}/performance")["applicants"] == 0
