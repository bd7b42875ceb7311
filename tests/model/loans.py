"""Synthetic loans whose true probability of default is known."""

import numpy as np
from scipy.special import expit

COSTS = {"bad": {"good": 5}, "good": {"bad": 1}}
TYPICAL = {"income": 50, "debt_ratio": 30, "age": 40, "late_payments": 0, "home": "own"}
RISKY = TYPICAL | {"debt_ratio": 55, "late_payments": 3, "home": "rent"}


def loans(count, seed=0, income_factor=1):
    """Rows, and each one's true probability of default."""
    rng = np.random.default_rng(seed)
    sex = rng.choice(["f", "m"], count)
    income = (rng.lognormal(3.8, 0.4, count) * np.where(sex == "m", 1.3, 1) * income_factor).round()
    debt, age = rng.uniform(5, 60, count).round(1), rng.integers(20, 70, count)
    late, home = rng.poisson(0.5, count), rng.choice(["own", "rent", "family"], count)
    no_debt, no_age, no_income = rng.random((3, count)) < [[0.1], [0.05], [0.02]]
    risk = expit(
        -2.8
        - 1.2 * np.log(income / 50)
        + np.where(no_debt, 1.5, 0.12 * np.maximum(debt - 40, 0))
        + 0.7 * late
        + 0.6 * (home == "rent")
    )
    columns = {
        "income": np.where(no_income, None, income),
        "debt_ratio": np.where(no_debt, None, debt),
        "age": np.where(no_age, None, age),
        "late_payments": late,
        "home": home,
        "sex": sex,
        "status": np.where(rng.random(count) < risk, "bad", "good"),
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows], risk


def train_on(api, rows, **options):
    usual = {"target": "status", "bad_class": "bad", "encoding": "woe", "protected": ["sex"]}
    made = api.post("/v1/models", json={"rows": rows} | usual | options)
    assert made.status_code == 201, made.text
    return f"/v1/models/{made.json()['id']}"


def applicants(rows, *left_out):
    return [{k: v for k, v in row.items() if k not in ("status", *left_out)} for row in rows]
