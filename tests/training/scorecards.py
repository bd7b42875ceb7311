"""Synthetic loans on which a scorecard can go wrong, and ways to question a model about them."""

import numpy as np
import polars as pl
from scipy.special import expit

import wscore

NUMBERS = ["debt", "inquiries", "accounts", "age"]


def applicants(rows=2000, seed=0):
    """Risk rises with `debt`, much faster for renters, and is least at an `age` of 45.

    `inquiries` and `accounts` go with debt, so their bad rates rise; at equal debt they lower risk.
    """
    rng = np.random.default_rng(seed)
    strain, inquiring, other = rng.normal(size=(3, rows))
    home, age = rng.choice(["own", "rent", "family"], rows), rng.integers(20, 71, rows)
    risk = strain * np.where(home == "rent", 2.8, 0.7) - 0.3 * inquiring - 0.2 * other
    risk += 1.5 * (home == "rent") + ((age - 45) / 17) ** 2 - 3
    return pl.DataFrame(
        {
            "debt": (30 + 8 * strain).round(1),
            "inquiries": (3 + strain + 0.7 * inquiring).round().clip(0),
            "accounts": (10 + 2 * strain + 2 * other).round(),
            "age": age,
            "home": home,
            "y": np.where(rng.random(rows) < expit(risk), "bad", "good"),
        }
    )


def with_rows(frame, count, y, **cells):
    """The frame, and `count` more rows of class `y` that hold these cells."""
    extra = frame.head(count).with_columns(
        y=pl.lit(y), **{name: pl.lit(cell, frame.schema[name]) for name, cell in cells.items()}
    )
    return pl.concat([frame, extra])


def train(frame, **options):
    return wscore.train(frame, "y", **{"bad_class": "bad", "folds": 2} | options)


def rows_of(model, feature):
    return {row.bin: row for row in model.scorecard().rows if row.feature == feature}


def varied(frame, name, values):
    """Each of the frame's rows with each of the values in turn."""
    return frame.drop(name, "y").join(
        pl.DataFrame({name: values}), how="cross", maintain_order="left_right"
    )


def ways(points):
    """Which way each row of points moves, with repeats left out: [1, -1] is up and then down."""
    steps = np.diff(points, axis=1)
    rises, falls = (steps > 1e-9).any(axis=0), (steps < -1e-9).any(axis=0)
    assert not (rises & falls).any(), "a step goes up for one applicant and down for another"
    signs = (rises * 1 - falls)[rises | falls]
    return signs[np.diff(signs, prepend=0) != 0].tolist()
