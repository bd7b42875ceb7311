"""Reasons, ranges, rules and unseen values, as an applicant meets them."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import wscore
from tests.model.loans import RISKY, TYPICAL, applicants, loans
from wscore.errors import Invalid
from wscore.model import answers
from wscore.model.file import ModelFile
from wscore.model.scorer import Scorer
from wscore.training.derivation import Derivation, derive

ROWS, _ = loans(2500)
ROWS = [row | {"channel": ["web", "branch"][number % 2]} for number, row in enumerate(ROWS)]
NEW = applicants(loans(600, seed=1)[0])
UNDER_AGE = {"feature": "Age", "below": 25, "outcome": "decline", "text": "Under 25"}
BY_POST = {"feature": "channel", "in": ["Post"], "outcome": "refer", "text": "Sent by post"}
ON_A_BOAT = {"feature": "home", "in": ["boat"], "outcome": "decline", "text": "Lives on a boat"}
NO_HISTORY = {"feature": "late_payments", "missing": True, "outcome": "refer", "text": "No history"}
RULES = [BY_POST, UNDER_AGE, ON_A_BOAT, NO_HISTORY]


def train(rows=ROWS, **options):
    usual = {"bad_class": "bad", "protected": ["sex", "age"], "ignore": ["channel"], "folds": 3}
    return wscore.train(rows, "status", **usual | options)


@cache
def plain_model():
    return train(fields={"debt_ratio": {"label": "Debt to income", "max": 58}})


@cache
def ruled_model():
    return train(rules=RULES)


def credit_of(document, *rows):
    scorer = Scorer(document)
    raw = np.array([scorer.inputs.row(row) for row in rows], dtype=float)
    return [answer["credit"] for answer in answers.by_row(scorer, raw, scorer.score(raw), "id")]


def told(block):
    return [(reason["code"], reason["text"]) for reason in block["reasons"]]


def derived(model, **changes):
    return derive(model.document, model.analysis, Derivation.model_validate(changes))


def test_a_reason_has_the_label_the_direction_and_a_code():
    poor, silent = credit_of(
        plain_model().document, RISKY | {"income": 20}, TYPICAL | {"debt_ratio": None}
    )
    assert set(told(poor)) == {
        ("late_payments:high", "Late payments: high"),
        ("debt_ratio:high", "Debt to income: high"),
        ("income:low", "Income: low"),
        ("home:level", "Home: rent"),
    }
    assert told(silent)[0] == ("debt_ratio:missing", "Debt to income: not given")


def test_rewording_keeps_the_code():
    document, _ = derived(plain_model(), reason_wording={"debt_ratio": "Too much debt"})
    assert ("debt_ratio:high", "Too much debt") in told(credit_of(document, RISKY)[0])


@pytest.mark.parametrize("encoding", ["plain", "auto"])
def test_the_best_value_is_no_reason_even_where_a_gap_does_better(encoding):
    random = np.random.default_rng(0)
    arrears = np.where(random.random(3000) < 0.7, np.nan, random.integers(1, 6, 3000))
    is_bad = random.random(3000) < np.nan_to_num(0.25 + 0.1 * arrears, nan=0.03)
    rows = [
        {"arrears": None if np.isnan(a) else a, "status": "bad" if bad else "good"}
        for a, bad in zip(arrears.tolist(), is_bad, strict=True)
    ]
    document = wscore.train(rows, "status", bad_class="bad", encoding=encoding).document
    best, worst = credit_of(document, {"arrears": 1}, {"arrears": 5})
    assert best["contributions"]["arrears"] < 0
    assert (told(best), told(worst)) == ([], [("arrears:high", "Arrears: high")])


@pytest.mark.parametrize("encoding", ["plain", "auto"])
def test_a_flag_is_worded_as_yes_or_no_and_a_share_is_not(encoding):
    random = np.random.default_rng(0)
    bankrupt, guarantor = random.integers(2, size=(2, 1000))
    used = random.uniform(-0.5, 1.5, 1000).clip(0, 1)
    is_bad = random.random(1000) < 0.25 + 0.2 * (bankrupt - guarantor + used)
    frame = pl.DataFrame({"bankrupt": bankrupt, "guarantor": guarantor, "used": used, "y": is_bad})
    document = wscore.train(frame, "y", bad_class=True, encoding=encoding, folds=2).document
    assert set(told(credit_of(document, [1, 0, 1])[0])) == {
        ("bankrupt:high", "Bankrupt: yes"),
        ("guarantor:low", "Guarantor: no"),
        ("used:high", "Used: high"),
    }


def test_a_reason_says_which_side_of_the_best_range_a_value_lies():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 4000)
    is_bad = random.random(4000) < 0.03 + 0.5 * x**2
    rows = [{"x": value, "y": int(bad)} for value, bad in zip(x.tolist(), is_bad, strict=True)]
    for options in ({}, {"encoding": "plain", "method": "quadratic"}):
        document = wscore.train(rows, "y", bad_class=1, folds=2, **options).document
        low, middle, high = map(told, credit_of(document, [-0.95], [0.0], [0.95]))
        assert (low, high) == ([("x:low", "X: low")], [("x:high", "X: high")])
        assert options or not middle


@pytest.mark.parametrize(
    "odd", [{"age": 5}, {"income": 0}, {"income": 2}, {"debt_ratio": 59}, {"age": 5, "income": 0}]
)
def test_a_value_outside_its_range_is_referred_by_name(odd):
    model = plain_model()
    usual, block = credit_of(model.document, TYPICAL, TYPICAL | odd)
    assert (usual["outcome"], block["outcome"]) == ("approve", "refer")
    assert block["note"]["code"] == "outside_training"
    assert all(f"'{name}' is outside" in block["note"]["message"] for name in odd)
    assert model.score([TYPICAL | odd])["note"].to_list() == [block["note"]["message"]]


def test_ordinary_applicants_are_within_the_ranges():
    rows = [row for row in NEW if (row["debt_ratio"] or 0) <= 58]
    notes = [
        (block["note"] or {}).get("code") for block in credit_of(plain_model().document, *rows)
    ]
    assert notes.count("outside_training") < 0.005 * len(rows)


def test_a_special_code_is_within_range_and_widens_none():
    rows = [row | {"income": -1} if row["home"] == "rent" else row for row in ROWS]
    model = train(rows, features=["income", "late_payments"], fields={"income": {"special": [-1]}})
    coded, zero = credit_of(model.document, [-1, 0], [0, 0])
    assert (coded["note"], told(coded)) == (None, [("income:special", "Income: code -1")])
    assert zero["note"]["code"] == "outside_training"


@pytest.mark.parametrize("field", ["income", "age"], ids=["scored", "protected"])
def test_a_special_code_neither_fails_a_limit_nor_gets_round_it(field):
    rows = [row | {field: -1} if number % 20 == 0 else row for number, row in enumerate(ROWS)]
    low = {"feature": field, "below": 22, "outcome": "decline", "text": "Too low"}
    model = train(rows, fields={field: {"special": [-1]}}, rules=[low])
    coded, amount = credit_of(model.document, TYPICAL | {field: -1}, TYPICAL | {field: 21})
    assert (coded["outcome"], coded["note"]["code"]) == ("refer", "rule_unchecked")
    assert "Too low" not in dict(told(coded)).values()
    assert (amount["outcome"], amount["note"]["message"]) == ("decline", "Too low")
    assert model.document.credit.limits[field][0] > 0

    named = {"feature": field, "in": [-1], "outcome": "decline", "text": "Unknown"}
    (coded,) = credit_of(derived(model, rules=[low, named])[0], TYPICAL | {field: -1})
    assert (coded["outcome"], coded["note"]["message"]) == ("decline", "Unknown")


@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_one_who_beats_the_average_in_every_field_is_still_told_why_not(encoding):
    strict = {"approve": 0.012, "decline": 0.02}
    model = train(encoding=encoding, cutoffs=strict, ignore=["channel", "home"])
    rows = [row for row in applicants(NEW, "home") if None not in row.values()]
    blocks = credit_of(model.document, *rows)
    above = [block for block in blocks if min(block["contributions"].values()) > 0]
    refused = [block for block in above if block["probability_of_default"] > 0.012]
    assert len(refused) > 10
    assert all(block["reasons"] for block in blocks if block["probability_of_default"] > 0.012)
    assert not any(block["reasons"] for block in above if block["outcome"] == "approve")
    for block in refused:
        points = [reason["points"] for reason in block["reasons"]]
        assert points == sorted(points) and points[-1] < 0
        assert {code for code, _ in told(block)} <= {"income:low", "debt_ratio:high"}


@pytest.mark.parametrize(
    ("change", "outcome", "note", "first"),
    [
        ({}, "approve", None, []),
        ({"age": 25, "channel": "a new one"}, "approve", None, []),
        ({"age": 24}, "decline", "rule", ["age:rule_below"]),
        ({"age": 5}, "decline", "rule", ["age:rule_below"]),
        ({"channel": "POST"} | RISKY, "refer", "rule", ["channel:rule_in"]),
        ({"channel": "post", "age": 24}, "decline", "rule", ["age:rule_below", "channel:rule_in"]),
        ({"home": "boat"}, "decline", "rule", ["home:rule_in"]),
        ({"late_payments": None}, "refer", "rule", ["late_payments:rule_missing"]),
        ({"age": None}, "refer", "rule_unchecked", []),
    ],
)
def test_rules_act_before_the_score(change, outcome, note, first):
    model, applicant = ruled_model(), TYPICAL | {"channel": "web"} | change
    (block,) = credit_of(model.document, applicant)
    assert (block["outcome"], (block["note"] or {}).get("code")) == (outcome, note)
    assert [r["code"] for r in block["reasons"] if r["points"] is None] == first
    assert [code for code, _ in told(block)[: len(first)]] == first
    row = model.score([applicant, TYPICAL | {"channel": "web"}]).row(0, named=True)
    in_file = [(row[f"reason_code_{n}"], row[f"reason_{n}"]) for n in (1, 2, 3, 4)]
    assert (row["outcome"], [pair for pair in in_file if pair[0]]) == (outcome, told(block))


def test_the_analysis_counts_the_rules_until_they_change():
    model = ruled_model()
    young = np.mean([(row["age"] or 99) < 25 for row in ROWS])
    found, outcomes = model.analysis.credit, model.score(applicants(ROWS))["outcome"]
    assert (found.rules[0].text, found.rules[0].share) == ("Under 25", pytest.approx(young))
    assert found.at_cutoffs.decline_rate == pytest.approx((outcomes == "decline").mean(), abs=0.02)
    reworded = derived(model, rules=[rule | {"text": "No"} for rule in RULES])[1].credit
    assert (reworded.at_cutoffs, reworded.rules[0].text) == (found.at_cutoffs, "No")
    changed, cleared = (derived(model, rules=rules)[1].credit for rules in ([UNDER_AGE], []))
    assert (changed.rules, cleared.rules) == (None, [])
    assert cleared.at_cutoffs.approval_rate > found.at_cutoffs.approval_rate + young / 2


def test_a_rule_that_names_a_new_level_is_pointed_out_while_it_stands():
    def warned(analysis):
        return any("'boat'" in finding.message for finding in analysis.findings)

    assert warned(ruled_model().analysis) and warned(derived(plain_model(), rules=[ON_A_BOAT])[1])
    assert not warned(derived(ruled_model(), rules=[])[1])


def test_derive_adds_and_clears_rules_on_a_protected_field():
    rule = {"feature": "sex", "in": ["x"], "outcome": "refer", "text": "Check", "code": "R7"}
    document, analysis = derived(plain_model(), rules=[rule])
    ModelFile(document=document, analysis=analysis).checked()
    named, other = credit_of(document, TYPICAL | {"sex": "X"}, TYPICAL | {"sex": "f"})
    assert (told(named)[0], other["outcome"]) == (("R7", "Check"), "approve")
    assert derive(document, None, Derivation(rules=[]))[0] == plain_model().document


@pytest.mark.parametrize("odd", [{"home": "castle"}, {"home": None}, {"late_payments": None}])
def test_the_policy_may_refer_what_training_never_saw(odd):
    with pytest.raises(Invalid):
        credit_of(plain_model().document, RISKY | odd)
    document, _ = derived(plain_model(), unseen="refer")
    seen, block = credit_of(document, RISKY, RISKY | odd)
    (name,) = odd
    assert seen == credit_of(plain_model().document, RISKY)[0]
    assert (block["outcome"], block["note"]["code"]) == ("refer", "unseen")
    assert name in block["note"]["message"]
    assert block["contributions"][name] == 0
    with pytest.raises(Invalid, match="must be a number"):
        credit_of(document, RISKY | {"income": "much"})


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"rules": [UNDER_AGE | {"feature": "height"}]}, "height"),
        ({"rules": [UNDER_AGE | {"feature": "status"}]}, "applicants do not have"),
        ({"rules": [UNDER_AGE | {"feature": "home"}]}, "no number"),
        ({"rules": [UNDER_AGE | {"above": 70}]}, "exactly one"),
        ({"rules": [BY_POST | {"feature": "income"}]}, "must list numbers"),
        ({"rules": [UNDER_AGE], "bad_class": None}, "needs `bad_class`"),
        ({"fields": {"home": {"min": 1}}}, "numbers in 'home'"),
        ({"fields": {"late_payments": {"min": 50}}}, "refer every row"),
    ],
)
def test_a_wrong_rule_or_limit_is_refused_by_name(options, named):
    with pytest.raises(Invalid, match=named):
        train(ROWS[:400], **options)
