"""Synthetic applicants, and models of each kind trained on them."""

from functools import cache

import numpy as np

from tests.model.loans import COSTS, loans

# Markup, quotes and a comment, which must stay text in XML and in SQL.
ODD = """<b a="1">&'); DROP TABLE applicants; --"""
TOWNS = ["Łódź", "New York", "北京", ODD, None]
CREDIT = {"target": "status", "bad_class": "bad", "ignore": ["grade"], "protected": ["sex"]}
RULES = [
    {"feature": "sex", "in": ["x"], "outcome": "refer", "text": ODD},
    {"feature": "age", "below": 23, "outcome": "decline", "text": "Too young", "code": "R1"},
    {"feature": "home", "in": ["boat"], "outcome": "decline", "text": "Afloat"},
    {"feature": "late_payments", "above": 2, "outcome": "refer", "text": "Often late"},
    {"feature": "income", "below": 20, "outcome": "decline", "text": "Earns too little"},
    {"feature": "income", "missing": True, "outcome": "refer", "text": "No income"},
]
POLICY = {"rules": RULES, "unseen": "refer", "protected": ["sex", "age"], "folds": 2}
FIELDS = {"debt_ratio": {"label": ODD, "min": 6}, "income": {"special": [-1, 50]}}
# Some who are better than average in every field are not approved.
STRICT = {"protected": ["sex", "age", ODD], "cutoffs": {"approve": 0.02, "decline": 0.04}}
KINDS = {
    "linear": {"target": "grade", "categorical": ["late_payments"], "name": ODD},
    "costs": {"target": "grade", "costs": {"a": {"b": 4, ODD: 0.2}}, "priors": "proportional"},
    "quadratic": {"target": "grade", "method": "quadratic", "shrinkage": 0.1},
    "distance": {"target": "grade", "method": "distance", "shrinkage": 0.1},
    "fisher": {"target": "grade", "method": "fisher", "dimensions": 1, "stepwise": True},
    "woe": CREDIT | {"encoding": "woe", "cutoffs": {"approve": 0.1, "decline": 0.3}},
    "policy": CREDIT | POLICY | {"fields": FIELDS, "interactions": [["late_payments", "home"]]},
    "strict": CREDIT | STRICT,
    "bent": CREDIT | {"encoding": "plain", "method": "quadratic", "costs": COSTS, "shrinkage": 0.1},
}


@cache
def training_rows():
    rows, risk = loans(1500)
    rng = np.random.default_rng(1)
    grades = np.digitize(risk * rng.lognormal(0, 0.5, len(rows)), [0.1, 0.3])
    for row, grade in zip(rows, grades, strict=True):
        row["grade"] = ["a", "b", ODD][grade]
        row[ODD] = TOWNS[(rng.integers(3) + 2 * (row["status"] == "bad")) % len(TOWNS)]
        # An input with the name of a result.
        row["points"] = round(rng.normal(grade), 2)
    return rows


@cache
def trained(api, kind):
    made = api.post("/v1/models", json=KINDS[kind] | {"rows": training_rows()})
    assert made.status_code == 201, made.text
    return made.json()


def applicants(model):
    """Ordinary rows, then other spellings, gaps, bin edges, absurd values and wrong ones."""
    names = [feature["name"] for feature in model["features"]]
    rows = [{name: row[name] for name in names} for row in training_rows()[:120]]
    edges = [{t["feature"]: edge} for t in model["terms"] for edge in t.get("edges") or []]
    changes = [
        *({ODD: town} for town in ["ŁÓDŹ", "łódź", "  new \t  YORK ", "", "Paris"]),
        *({"home": home} for home in ["RENT", "boat", "", None]),
        *({"income": income} for income in [1e6, -1, 1e99, 1e200]),
        {"late_payments": None},
        {"age": 999},
        {"age": 999, "income": 0, "home": "castle"},
        {"sex": "X", "age": 20},
        dict.fromkeys(["income", "debt_ratio", "age", ODD]),
        *edges,
    ]
    return rows + [rows[0] | change for change in changes]


def export(api, model, **query):
    answer = api.get(f"/v1/models/{model['id']}/export", params=query)
    assert answer.status_code == 200, answer.text
    return answer
