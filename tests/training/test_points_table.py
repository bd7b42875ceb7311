"""A model from a table of points."""

import numpy as np
import pytest

import wscore
from tests.model.loans import COSTS, TYPICAL, applicants, loans
from wscore.errors import Invalid
from wscore.library import Model
from wscore.model.file import ModelFile
from wscore.parsing import validate
from wscore.training.points_table import from_scorecard
from wscore.training.points_table_inputs import ScorecardCreate

AGES = [
    {"feature": "age", "low": 30, "points": 45},
    {"feature": "age", "low": 18, "high": 30, "points": 10},
    {"feature": "age", "bin": 999, "kind": "special", "points": 5},
]
HOMES = [
    {"feature": "home", "bin": "own", "points": 50},
    {"feature": "home", "bin": "rent", "points": 15},
    {"feature": "home", "bin": "(missing)", "points": 20},
]
TABLE = {
    "average_points": 500,
    "rows": AGES + HOMES,
    "cutoffs": {"unit": "points", "approve": 565, "decline": 550},
}


def entered(table):
    return Model(ModelFile(document=from_scorecard(validate(ScorecardCreate, table))).checked())


def test_a_banks_table_gives_its_own_points_outcomes_and_reasons():
    model = entered(TABLE | {"fields": [{"feature": "home", "label": "Housing"}]})
    cases = [(30, "own"), (29, "own"), (29, "rent"), (50, None), (999, "rent"), (17, "own")]
    scored = model.score([{"age": age, "home": home} for age, home in cases])
    assert scored["points"].to_list() == pytest.approx([595, 560, 525, 565, 520, 560])
    assert scored["probability_of_default"][1] == pytest.approx(1 / (1 + 50 / 4))
    assert scored["outcome"].to_list() == [
        "approve",
        "refer",
        "decline",
        "refer",
        "decline",
        "refer",
    ]
    assert scored["class"].to_list() == ["good", "good", "bad", "good", "bad", "good"]
    assert scored["reason_1"].to_list()[:4] == [
        None,
        "Age: low",
        "Housing: rent",
        "Housing: not given",
    ]
    assert scored["note"][5] == "'age' is outside the range that the model accepts, 18 or more."
    assert "Housing (home)" in model.report()


def test_a_code_of_a_field_without_points_stays_within_range_in_a_copy():
    other = [{"feature": "income", "min": 1, "max": 500, "special": [-1]}]
    copy = entered(entered(TABLE | {"other_fields": other}).scorecard().model_dump(mode="json"))
    scored = copy.score([{"age": 40, "home": "own", "income": income} for income in (-1, -2)])
    assert scored["outcome"].to_list() == ["approve", "refer"]


@pytest.mark.parametrize(
    "options",
    [
        {"interactions": [["debt_ratio", "home"]], "fields": {"income": {"special": [50]}}},
        {
            "encoding": "plain",
            "costs": COSTS,
            "classes": ["good", "bad"],
            "points": {"base": 700.0},
        },
        {
            "population_bad_rate": 0.05,
            "unseen": "refer",
            "rules": [{"feature": "sex", "in": ["x"], "outcome": "refer", "text": "Check"}],
        },
    ],
    ids=["pairs", "plain", "policy"],
)
def test_a_scorecard_comes_back_as_the_same_decisions(options):
    rows, _ = loans(2000)
    for row in rows[::2]:
        if row["home"] == "rent" and (row["debt_ratio"] or 0) > 40:
            row["status"] = "bad"
    model = wscore.train(rows, "status", bad_class="bad", protected=["sex"], folds=2, **options)
    card = model.scorecard()
    assert bool(card.pairs) == ("interactions" in options)
    copy = entered(card.model_dump(mode="json"))
    odd = [{"income": 0}, {"age": 999}, {"home": "boat"}, {"sex": "x"}, {"income": 50}]
    new = applicants(loans(300, seed=1)[0]) + [TYPICAL | {"sex": "f"} | change for change in odd]
    ours, theirs = model.score(new), copy.score(new)
    for name in ("points", "probability_of_default"):
        np.testing.assert_allclose(theirs[name], ours[name], rtol=1e-9)
    for name in ("outcome", "reason_1", "reason_code_2", "error"):
        assert theirs[name].to_list() == ours[name].to_list(), name
    for ours, theirs in zip(card.rows, copy.scorecard().rows, strict=True):
        assert theirs.model_dump() == pytest.approx(ours.model_dump())


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"rows": [AGES[0], AGES[1] | {"high": 29}]}, "start where the last ends"),
        ({"rows": [*AGES, AGES[0]]}, "start where the last ends"),
        ({"rows": [*AGES, HOMES[0] | {"feature": "age"}]}, "also the levels 'own'"),
        ({"rows": [*HOMES, HOMES[0] | {"bin": "OWN"}]}, "level twice"),
        ({"rows": HOMES[2:]}, "needs a level or a range"),
        ({"rows": [AGES[0], AGES[2] | {"bin": "nan"}]}, "is no number"),
        ({"rows": [AGES[0] | {"per_unit": 1}, AGES[1]]}, "just one range"),
        ({"bad_class": "default"}, "bad_class"),
        ({"fields": [{"feature": "home", "min": 1}]}, "range of a number"),
        ({"conversion": [{"total": 1, "points": 2}, {"total": 2, "points": 1}]}, "more points"),
    ],
)
def test_a_table_that_does_not_add_up_is_refused_by_name(change, named):
    with pytest.raises(Invalid, match=named):
        entered(TABLE | change)
