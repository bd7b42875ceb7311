"""Fitting beside scikit-learn, in process and from a dataset; leave-one-out; wide training."""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import ThreadpoolController

from benchmarks.harness import alternate, peer_python, report, seconds, wscore
from wscore import library
from wscore.stats import rule
from wscore.stats.discriminant import fit_discriminant
from wscore.stats.leave_one_out import leave_one_out_scores
from wscore.stats.moments import class_moments
from wscore.stats.screening import screen

ROUNDS = 5
# Prints the best of three warm runs, with no import time, and the coefficients.
PEER = """
import json, sys, time
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
times = []
for _ in range(3):
    start = time.perf_counter()
    x = pd.read_parquet(sys.argv[1])
    y = x.pop("y")
    model = LinearDiscriminantAnalysis(solver="lsqr").fit(x, y)
    times.append(time.perf_counter() - start)
print(json.dumps([min(times), model.coef_[0].tolist()]))
"""


def synthetic(rows, features, classes):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=rows)
    mixing = np.eye(features) + random.normal(scale=0.3 / features**0.5, size=(features, features))
    centres = random.normal(scale=0.3, size=(classes, features))
    return random.normal(size=(rows, features)) @ mixing + centres[labels], labels


def best_of_three(work):
    """Back to back: the peer's BLAS threads spin on both cores for 0.1 s after it has returned."""
    return min(seconds(work) for _ in range(3))


# As training does. The peer keeps all of BLAS's threads.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def fit(x, labels, classes, method="linear"):
    moments = class_moments(x, labels, classes)
    screen(moments, np.arange(x.shape[1]))
    return fit_discriminant(moments, method, moments.counts / moments.total)


def in_process(rows, features, classes):
    x, labels = synthetic(rows, features, classes)
    # `eigen` does all that `lsqr` does and more, and the default, `svd`, is slower still.
    peer = LinearDiscriminantAnalysis(solver="lsqr")
    ours, theirs = partial(fit, x, labels, classes), partial(peer.fit, x, labels)
    weights, expected = ours().rule.weights, theirs().coef_
    # scikit-learn's covariance divides by n, and with two classes it keeps only the difference.
    expected = expected if classes == 2 else expected[1:] - expected[0]
    np.testing.assert_allclose(weights[1:] - weights[0], expected * (1 - classes / rows), atol=1e-8)
    times = alternate(partial(best_of_three, ours), partial(best_of_three, theirs), rounds=ROUNDS)
    work = f"Fit in process, {rows:,} x {features}, {classes} classes"
    report(work, "scikit-learn lsqr", *times, target=4)


def leave_one_out(rows, features, classes, method):
    x, labels = synthetic(rows, features, classes)
    model = fit(x, labels, classes, method)

    def score():
        return rule.posteriors(rule.measure(model.rule, x)[0])

    def leave_out():
        return rule.posteriors(leave_one_out_scores(model, x, labels))

    refitted = fit(x[1:], labels[1:], classes, method)
    refitted = fit_discriminant(refitted.moments, method, model.priors).rule
    expected = rule.posteriors(rule.class_scores(refitted, x[:1]))
    np.testing.assert_allclose(leave_out()[:1], expected, atol=1e-9)
    times = alternate(partial(seconds, leave_out), partial(seconds, score), rounds=ROUNDS)
    work = f"Leave-one-out, {method}, {rows:,} x {features}, {classes} classes"
    report(work, "Scoring the same rows", *times, target=1 / 3)


def from_dataset(rows, features):
    x, labels = synthetic(rows, features, 2)
    with tempfile.TemporaryDirectory() as folder, wscore() as server:
        path = Path(folder) / "rows.parquet"
        pl.DataFrame(x).with_columns(y=labels).write_parquet(path)
        with path.open("rb") as file:
            dataset = server.client.post("/v1/datasets", files={"file": file}).raise_for_status()
        body = {"dataset_id": dataset.json()["id"], "target": "y"}

        def train():
            return server.client.post("/v1/models", json=body).raise_for_status().json()

        def peer():
            return json.loads(subprocess.check_output([peer_python(), "-c", PEER, path]))

        coefficients = list(train()["functions"][0]["coefficients"].values())
        np.testing.assert_allclose(coefficients, -np.array(peer()[1]) * (1 - 2 / rows), atol=1e-8)
        times = alternate(partial(best_of_three, train), lambda: peer()[0])
    work = f"Fit and validate from a stored dataset over HTTP, {rows:,} x {features}"
    report(work, "pandas and scikit-learn lsqr", *times, target=2)


def wide_training():
    """The whole of training, with validation and analysis, which no peer has."""
    x, y = synthetic(20_000, 1_000, 2)
    numbers = pl.DataFrame(x.round(3)).with_columns(y=y)
    x, y = synthetic(50_000, 1, 2)
    levels = pl.Series(np.random.default_rng(1).integers(1_000, size=len(y))).cast(pl.String) + "x"
    x_credit, y_credit = synthetic(2_000, 300, 2)
    cases = {
        "20,000 x 1,000": (numbers, {}),
        "50,000 rows, 1,000 levels": (pl.DataFrame(x).with_columns(level=levels, y=y), {}),
        "credit, 2,000 x 300": (pl.DataFrame(x_credit).with_columns(y=y_credit), {"bad_class": 1}),
    }
    for name, (frame, options) in cases.items():
        taken = best_of_three(partial(library.train, library.read_table(frame), "y", **options))
        print(f"| Train in process, {name} | | {taken:.3g} s | | | |", flush=True)


def main():
    for shape in [(1_000_000, 50, 3), (1_000_000, 20, 2), (100_000, 200, 10), (10_000, 20, 2)]:
        in_process(*shape)
    for method in ("linear", "quadratic"):
        leave_one_out(200_000, 20, 3, method)
    from_dataset(1_000_000, 20)
    wide_training()


if __name__ == "__main__":
    main()
