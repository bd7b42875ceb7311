"""Training and scoring in process, on columns given as a dictionary."""

import dataclasses
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_iris

from wscore.model.design import Design
from wscore.model.frame_inputs import raw_matrix
from wscore.stats.rule import class_scores, posteriors
from wscore.tabular.rows import table_from_rows
from wscore.training.options import TrainingOptions
from wscore.training.pipeline import train

DATA = Path(__file__).parent.parent / "data"
IRIS_CLASSES = ["virginica", "versicolor", "setosa"]


def iris():
    data = load_iris()
    names = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    return pl.DataFrame(data.data, names).with_columns(y=data.target_names[data.target])


def case(name):
    """A hard case's training rows and its probes."""
    frame = pl.read_csv(DATA / f"{name}.csv")
    return frame.filter(role="train").drop("role"), frame.filter(role="probe").drop("role", "y")


def loans(rows=400, seed=0):
    """Synthetic applicants with a category and gaps."""
    random = np.random.default_rng(seed)
    bad = random.random(rows) < 0.3
    debt = random.normal(30 + 8 * bad, 8 + 3 * bad).round(1)
    columns = {
        "income": random.normal(60 - 10 * bad, 15).round(),
        "debt": np.where(random.random(rows) < 0.1 + 0.1 * bad, np.nan, debt),
        "noise": random.normal(size=rows),
        "region": np.array(["east", "north", "west"])[random.binomial(2, 0.4 + 0.2 * bad)],
        "y": np.where(bad, "bad", "good"),
    }
    return pl.DataFrame(columns, nan_to_null=True)


def table_of(frame, chunk_rows=None):
    table = table_from_rows(frame.to_dicts())
    if chunk_rows:
        whole = table.chunks
        table = dataclasses.replace(
            table, chunks=lambda names: next(whole(names)).iter_slices(chunk_rows)
        )
    return table


def fit(frame, chunk_rows=None, **options):
    return train(table_of(frame, chunk_rows), TrainingOptions(**{"target": "y"} | options))


def scores_of(trained, frame):
    document = trained.document
    raw, faults = raw_matrix(frame, document.features)
    assert not faults
    return class_scores(document.rule.load(), Design(document.features, document.terms).matrix(raw))


def posteriors_of(trained, frame):
    return posteriors(scores_of(trained, frame))


def notes_of(trained):
    return " ".join(trained.document.notes)


def findings_of(trained):
    return {finding.code for finding in trained.analysis.findings}
