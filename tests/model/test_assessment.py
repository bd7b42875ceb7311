import json
from functools import cache
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy.interpolate import make_interp_spline
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from tests.model.loans import COSTS, RISKY, TYPICAL, loans
from wscore.errors import Conflict, Invalid
from wscore.model.credit.assessment import Assessor
from wscore.model.credit.contributions import Contributions
from wscore.model.credit.schemas import APPROVE, DECLINE, REFER, CreditAnswer
from wscore.model.credit.scorecard import scorecard
from wscore.model.design import Design
from wscore.model.frame_inputs import raw_matrix
from wscore.model.scorer import Scorer
from wscore.stats.rule import class_scores, decide
from wscore.tabular.rows import table_from_rows
from wscore.training.options import TrainingOptions
from wscore.training.pipeline import train

ROWS, _ = loans(4000)
BAD_RATE = np.mean([row["status"] == "bad" for row in ROWS])
NEW, TRUE_RISK = loans(4000, seed=1)
KINDS = [
    {"encoding": "plain"},
    {"encoding": "woe", "calibration": "straight", "classes": ["good", "bad"]},
    {"encoding": "boosted", "priors": {"bad": 0.9, "good": 0.1}},
    {"encoding": "plain", "method": "quadratic"},
    {"encoding": "woe", "method": "distance"},
    {"encoding": "plain", "method": "fisher"},
]
every_kind = pytest.mark.parametrize("kind", KINDS, ids=str)


@cache
def _trained(options):
    usual = {"target": "status", "bad_class": "bad", "protected": ["sex"], "encoding": "woe"}
    return train(table_from_rows(ROWS), TrainingOptions(**usual | json.loads(options), folds=5))


def trained(**options):
    return _trained(json.dumps(options))


def raw_of(document, rows):
    raw, faults = raw_matrix(pl.DataFrame(rows, infer_schema_length=None), document.features)
    assert not faults
    return raw


def blocks(document, rows):
    design = Design(document.features, document.terms)
    assessor = Assessor(document, document.rule.load(), design)
    return assessor.blocks(Scorer(document).score(raw_of(document, rows)).credit)


@every_kind
def test_probabilities_are_calibrated_whatever_the_method_and_priors(kind):
    document = trained(**kind).document
    probability = Scorer(document).score(raw_of(document, NEW)).credit.probability
    for fifth in np.array_split(probability.argsort(), 5):
        assert probability[fifth].mean() == pytest.approx(TRUE_RISK[fifth].mean(), rel=0.3)


@pytest.mark.parametrize("income", [999_999_999, 1e99])
def test_one_wild_value_in_training_does_not_flatten_the_probabilities(income):
    rows = [*ROWS, ROWS[0] | {"income": income, "status": "bad"}]
    options = TrainingOptions(
        target="status", bad_class="bad", encoding="plain", ignore=["sex"], calibration="straight"
    )
    document = train(table_from_rows(rows), options).document
    probability = Scorer(document).score(raw_of(document, NEW)).credit.probability
    riskiest = probability > np.quantile(probability, 0.9)
    assert probability[riskiest].mean() == pytest.approx(TRUE_RISK[riskiest].mean(), abs=0.05)


def test_a_model_that_rests_on_one_filled_cell_is_refused():
    rows = [{"x": 1 if row == 0 else None, "y": row % 2} for row in range(40)]
    with pytest.raises(Invalid, match="filled-in rows") as refusal:
        train(table_from_rows(rows), TrainingOptions(target="y", bad_class=1))
    assert refusal.value.code == "too_few_rows"


def test_bins_rank_nearly_as_well_as_the_truth():
    document = trained(encoding="auto").document
    is_bad = [row["status"] == "bad" for row in NEW]
    ours = roc_auc_score(is_bad, Scorer(document).score(raw_of(document, NEW)).credit.probability)
    assert ours > roc_auc_score(is_bad, TRUE_RISK) - 0.02


@every_kind
def test_contributions_add_up_and_the_costliest_are_the_reasons(kind):
    # The best value of a field is no reason, and under a quadratic rule an end can cost points.
    rows = [row for row in NEW[:300] if row["age"] not in (20, 69)]
    for block in blocks(trained(**kind).document, rows):
        CreditAnswer.model_validate(block)
        parts = block["contributions"]
        assert block["average_points"] + sum(parts.values()) == pytest.approx(block["points"])
        good_odds = 1 / block["probability_of_default"] - 1
        assert block["points"] == pytest.approx(600 + 20 * np.log2(good_odds / 50))
        costliest = sorted((points, name) for name, points in parts.items() if points < -1e-9)[:4]
        told = [(reason["points"], reason["feature"]) for reason in block["reasons"]]
        if costliest or block["outcome"] == "approve":
            assert told == costliest
        assert "sex" not in parts


@every_kind
def test_a_row_gets_the_same_bits_alone_as_in_a_batch(kind):
    document = trained(**kind).document
    together = blocks(document, NEW[:40])
    assert [blocks(document, [row])[0] for row in NEW[:40]] == together


def test_quadratic_contributions_are_shapley_values():
    document = trained(encoding="plain", method="quadratic").document
    rule, design = document.rule.load(), Design(document.features, document.terms)
    average, [row] = np.array(document.credit.average), design.matrix(raw_of(document, [RISKY]))
    parts = Contributions(rule, design, 0, average)

    def w(fields):
        scores = class_scores(rule, np.where(np.isin(design.sources, fields), row, average)[None])
        return scores[0, 0] - scores[0, 1]

    orders = list(permutations(parts.fields))
    shapley = [
        np.mean([w(o[: o.index(field) + 1]) - w(o[: o.index(field)]) for o in orders])
        for field in parts.fields
    ]
    assert parts.of(row[None])[0] == pytest.approx(shapley)


def test_reasons_use_the_banks_wording():
    document = trained(
        reason_wording={"Debt_Ratio": "Debt is high"}, gap_wording={"debt_ratio": "Debt unknown"}
    ).document
    high, unknown = blocks(document, [TYPICAL | {"debt_ratio": v} for v in (58, None)])
    assert high["reasons"][0]["text"] == "Debt is high"
    assert unknown["reasons"][0]["text"] == "Debt unknown"
    with pytest.raises(Invalid, match=r"reason_wording.*'debts'"):
        trained(reason_wording={"debts": "Debt is high"})


@pytest.mark.parametrize("encoding", ["plain", "woe"])
@pytest.mark.parametrize("odd", [{"income": 1e6}, {"income": -1}, {"late_payments": 99}])
def test_an_applicant_far_outside_the_training_data_is_referred(encoding, odd):
    usual, block = blocks(trained(encoding=encoding).document, [TYPICAL, TYPICAL | odd])
    assert (usual["outcome"], usual["note"]) == ("approve", None)
    assert (block["outcome"], block["note"]["code"]) == ("refer", "outside_training")
    assert next(iter(odd)) in block["note"]["message"]


def test_an_age_of_999_is_referred_even_if_age_says_nothing_and_is_dropped():
    document = trained(
        encoding="boosted",
        features=["age", "late_payments"],
        protected=[],
        stepwise={"f_to_enter": 50},
    ).document
    assert [term.feature for term in document.terms] == ["late_payments"]
    raw = np.array([[999, 0], [40, 0], [np.nan, 0]])
    assert Scorer(document).score(raw).credit.outcome.tolist() == [REFER, APPROVE, APPROVE]


def test_an_almost_empty_application_and_a_tie_are_referred():
    document = trained(encoding="plain", cutoffs={"approve": 1.0, "decline": 1.0}).document
    [empty] = blocks(document, [TYPICAL | dict.fromkeys(["income", "debt_ratio", "age"])])
    assert (empty["outcome"], empty["note"]["code"]) == ("refer", "mostly_missing")

    rule, design = document.rule.load(), Design(document.features, document.terms)
    assessor, raw, even = (
        Assessor(document, rule, design),
        raw_of(document, [TYPICAL]),
        np.ones((1, 2)),
    )
    [tie] = assessor.blocks(assessor.assess(raw, design.matrix(raw), even, decide(rule, even)))
    assert (tie["outcome"], tie["note"]["code"]) == ("refer", "tie")


@pytest.mark.parametrize(
    "options",
    [{}, {"costs": COSTS}, {"costs": COSTS, "priors": "equal"}, {"classes": ["good", "bad"]}],
    ids=str,
)
def test_class_and_outcome_agree_or_the_note_says_why(options):
    document = trained(**options).document
    rule, design = document.rule.load(), Design(document.features, document.terms)
    decided = decide(rule, class_scores(rule, design.matrix(raw_of(document, NEW))))
    differing = 0
    for block, index in zip(blocks(document, NEW), decided, strict=True):
        if block["outcome"] != "refer":
            differs = (block["outcome"] == "decline") != (document.classes[index] == "bad")
            assert (block["note"] or {}).get("code") == ("class_differs" if differs else None)
            differing += differs
    assert bool(differing) == ("priors" in options)


@pytest.mark.parametrize(
    ("options", "approve", "decline"),
    [
        ({"costs": COSTS}, 1 / 6, 1 / 6),
        ({"costs": {"bad": {"good": 7, "bad": 1}, "good": {"bad": 3, "good": 1}}}, 0.25, 0.25),
        ({"costs": COSTS, "cutoffs": {"approve": 0.1, "decline": 0.3}}, 0.1, 0.3),
        ({"cutoffs": {"unit": "points", "approve": 600, "decline": 560}}, 1 / 51, 1 / 13.5),
    ],
)
def test_cutoffs_decide_and_the_analysis_predicts_their_effect(options, approve, decline):
    model = trained(**options)
    found = Scorer(model.document).score(raw_of(model.document, NEW)).credit
    assert model.document.credit.approve_below == pytest.approx(approve)
    assert model.document.credit.decline_above == pytest.approx(decline)
    approved = found.outcome == APPROVE
    assert approved.mean() == pytest.approx((found.probability < approve).mean(), abs=0.002)
    assert found.probability[found.outcome == DECLINE].min() > decline
    assert model.analysis.credit.at_cutoffs.approval_rate == pytest.approx(
        approved.mean(), abs=0.04
    )


def test_the_trade_off_and_protected_groups_match_new_applicants():
    model = trained(costs=COSTS)
    found = Scorer(model.document).score(raw_of(model.document, NEW)).credit
    for row in model.analysis.credit.trade_off[15::10]:
        approved = found.probability < row.probability_of_default
        assert row.approval_rate == pytest.approx(approved.mean(), abs=0.03)
        assert row.bad_rate == pytest.approx(TRUE_RISK[approved].mean(), abs=0.015)
        refused_goods = 1 - BAD_RATE - row.approval_rate * (1 - row.bad_rate)
        assert row.cost == pytest.approx(5 * row.approval_rate * row.bad_rate + refused_goods)
    women, men = model.analysis.credit.protected["sex"]
    assert (women.group, women.rows) == ("f", sum(row["sex"] == "f" for row in ROWS))
    is_woman = np.array([row["sex"] == "f" for row in NEW])
    assert women.approval_rate == pytest.approx(
        np.mean(found.outcome[is_woman] == APPROVE), abs=0.04
    )
    assert women.approval_ratio < men.approval_ratio == 1


def test_a_population_bad_rate_moves_the_odds_by_bayes_rule():
    before, after = trained(), trained(population_bad_rate=0.02)
    raw = raw_of(before.document, NEW[:50])
    shift = logit(0.02) - logit(BAD_RATE)
    expected = expit(logit(Scorer(before.document).score(raw).credit.probability) + shift)
    assert Scorer(after.document).score(raw).credit.probability == pytest.approx(expected)
    bands = after.analysis.credit.calibration
    assert sum(band.share * band.predicted for band in bands) == pytest.approx(0.02, rel=0.05)


@pytest.mark.parametrize("kind", [*KINDS[:3], KINDS[-1]], ids=str)
def test_the_scorecard_added_up_by_hand_gives_the_points(kind):
    document = trained(**kind).document
    card = scorecard(document)

    def points(row, value):
        if value is None or isinstance(value, str):
            return row.points if row.bin == (value or "(missing)") else 0
        below, above = (
            row.low is not None and value < row.low,
            row.high is not None and value >= row.high,
        )
        if row.bin == "(missing)" or below or above:
            return 0
        return row.points + (row.per_unit * (value - row.at) if row.per_unit else 0)

    for applicant, block in zip(NEW[:200], blocks(document, NEW[:200]), strict=True):
        total = card.average_points + sum(points(row, applicant[row.feature]) for row in card.rows)
        if card.conversion:
            totals, converted = zip(*((c.total, c.points) for c in card.conversion), strict=True)
            total = make_interp_spline(totals, converted, k=1)(total)
        assert total == pytest.approx(block["points"])
    assert kind.get("calibration") != "straight" or card.conversion is None


def test_a_quadratic_model_has_no_scorecard():
    document = trained(encoding="plain", method="quadratic").document
    with pytest.raises(Conflict, match="contributions"):
        scorecard(document)
