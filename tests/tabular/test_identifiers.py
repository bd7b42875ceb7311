"""Columns that name a row are told from those that describe it."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import wscore

ROWS = 400
RANDOM = np.random.default_rng(0)


def distinct(low, high):
    return low + RANDOM.choice(high - low, ROWS, replace=False)


DAYS = np.datetime64("2021-01-01") + RANDOM.integers(0, 900, ROWS)
IDENTIFIERS = {
    "account_no": distinct(700_000, 760_000),
    "CLIENTNUM": distinct(708_000_000, 828_000_000),
    "SK_ID_CURR": distinct(100_000, 456_000),
    "Nr klienta": distinct(1, 90_000),
    "customerID": RANDOM.integers(1, 150, ROWS),
    "loan #": distinct(1_000, 9_000),
    "contract_no": [f"K/{n}" for n in RANDOM.integers(1, 150, ROWS)],
    "x1": distinct(1, ROWS + 1),
    "x2": distinct(50_010_100_000, 99_123_199_999),
    "x3": distinct(500_000_000, 899_999_999),
    "x4": [f"+48 {n:,}".replace(",", " ") for n in distinct(500_000_000, 899_999_999)],
    "x5": [int(str(day).replace("-", "")) for day in DAYS],
    "x6": [int(str(day)[:7].replace("-", "")) for day in DAYS],
    "x7": [f"LN-{n}" for n in distinct(1, 90_000)],
    "x8": [f"{n:08}" for n in distinct(1, 90_000)],
    "x9": distinct(4_100_000, 4_190_000),
    "client_id": np.r_[-1, -1, distinct(1, 90_000)[2:]],
    "acct_num": np.r_[-1, -1, distinct(1, 90_000)[2:]],
    "Customer_No": RANDOM.choice(distinct(1, 9_000)[:80], ROWS),
    "payment_ref": distinct(100_000, 999_999),
    "N° client": distinct(1, 90_000),
    "app_date": distinct(44_000, 45_000),
    "x10": np.sort(distinct(10_000, 90_000)),
    "x11": [int(day.item().strftime("%d%m%Y")) for day in DAYS],
    "x12": [int(day.item().strftime("%Y%m%d101500")) for day in DAYS],
    "x13": np.r_[distinct(10**9, 9 * 10**9)[:50], distinct(5 * 10**10, 10**11)[50:]],
}
FEATURES = {
    "income": distinct(1_000, 1_000 + ROWS),
    "loan_amount": distinct(100_000_000, 999_999_999),
    "paid": distinct(1_000, 90_000),
    "x1": distinct(100_000, 999_999),
    "x2": RANDOM.lognormal(20, 1, ROWS).astype(int),
    "x3": distinct(100_000, 999_999) * 1_000,
    "x4": RANDOM.normal(500_000, 4_000, ROWS).astype(int),
    "number of accounts": RANDOM.integers(0, 90, ROWS),
    "education-num": RANDOM.integers(1, 17, ROWS),
    "employee_num": RANDOM.lognormal(8, 2, ROWS).astype(int),
    "branch_id": RANDOM.integers(1, 12, ROWS),
    "has_phone": RANDOM.integers(0, 2, ROWS),
    "days_id_publish": RANDOM.integers(0, 6_000, ROWS),
    "phone_minutes": RANDOM.integers(0, 900, ROWS),
    "year": RANDOM.integers(1950, 2020, ROWS),
    "x5": [f"{n} kr." if n % 2 else f"{n}k" for n in distinct(50, 90_000)],
    "phone_bill": RANDOM.integers(10, 400, ROWS),
    "zip_median_rent": RANDOM.integers(600, 3_000, ROWS),
    "house_index": RANDOM.integers(1_500, 3_500, ROWS),
    "loan": distinct(1_000, 9_000),
    "paid_to_date": distinct(1_000, 9_000),
    "account": distinct(100, 900) * 10,
    "x6": np.sort(RANDOM.lognormal(13, 1, ROWS).astype(int)),
}


def test_identifiers_are_told_by_name_and_values():
    columns = wscore.read_table(pl.DataFrame(IDENTIFIERS)).columns
    assert [column.name for column in columns if not column.identifier] == []


def test_amounts_counts_and_small_sets_of_codes_are_none():
    columns = wscore.read_table(pl.DataFrame(FEATURES)).columns
    assert [column.name for column in columns if column.identifier] == []


def test_an_identifier_is_left_out_with_a_note_unless_asked_for():
    path = Path(__file__).parents[1] / "data" / "id_name.csv"
    document = wscore.train(path, "y", bad_class="bad").document
    assert [feature.name for feature in document.features if not feature.used] == ["account_no"]
    assert "Dropped 'account_no': it looks like a row identifier" in " ".join(document.notes)
    assert document.validation.auc == pytest.approx(0.668, abs=0.03)
    assert wscore.train(path, "y", features=["account_no"]).analysis.terms == ["account_no"]
    clustered = wscore.cluster(path, "kmeans", k=2, ignore=["y"]).result
    assert clustered.features == ["age", "dti"] and "'account_no'" in " ".join(clustered.notes)
