"""The demo's data. `iris.csv` is Anderson's, as Fisher published it in 1936; `cars.csv` is a
textbook clustering example; the loans are synthetic."""

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np

IRIS = Path(__file__).with_name("iris.csv")
CARS = Path(__file__).with_name("cars.csv")

BANK_FUNCTION = {
    "classes": ["high_risk", "low_risk"],
    "intercept": -0.98855,
    "coefficients": {
        "sex": 0.91522,
        "years_with_bank": 0.34271,
        "children": 0.80272,
        "income_hundreds": -0.20583,
        "interest_rate": -0.20061,
    },
}


def synthetic_loans(count: int = 3000, seed: int = 0) -> list[dict[str, Any]]:
    """Made-up applicants, about a fifth of them bad, with categories and gaps."""
    random = np.random.default_rng(seed)
    age = random.integers(20, 70, count)
    income = np.round(random.lognormal(8.2 + 0.005 * age, 0.4), -1)
    amount = np.round(random.lognormal(9.6, 0.55, count), -2)
    debt = np.round(random.beta(3, 7, count) * 90, 1)
    employed = np.round((age - 18) * random.beta(1.5, 3.5, count))
    undisclosed = random.random(count) < 0.08
    late = random.poisson(0.5, count)
    housing = random.choice(["own", "rent", "family"], count, p=[0.5, 0.35, 0.15])
    purpose = random.choice(["car", "home", "education", "consolidation"], count)
    log_odds = (
        -3.0
        + 0.09 * np.maximum(debt - 22, 0)
        + 0.9 * np.log(amount / income / 3)
        + 0.9 * late
        + np.where(undisclosed, 0.7, -0.07 * employed)
        + 0.7 * (housing == "rent")
        + 0.6 * (purpose == "consolidation")
        + 0.6 * (age < 27)
    )
    columns = {
        "id": np.array([f"{number:06}" for number in range(1, count + 1)]),
        "sex": random.choice(["female", "male"], count),
        "age": age,
        "income": income,
        "loan_amount": amount,
        "debt_to_income": debt,
        "years_employed": np.where(undisclosed, np.array(None), employed),
        "late_payments": late,
        "housing": housing,
        "purpose": purpose,
        "outcome": np.where(random.logistic(size=count) < log_odds, "bad", "good"),
    }
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def as_csv(rows: list[dict[str, Any]]) -> bytes:
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
