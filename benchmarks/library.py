"""The Python library's public calls, beside scikit-learn and pandas where they do the same."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import wscore
from benchmarks.fitting import synthetic
from benchmarks.harness import ENVIRONMENT, alternate, report, seconds
from wscore.server.demo.data import synthetic_loans

MOST_DICTIONARIES = 10_000


def compare(work, ours, peer=None, theirs=None):
    """After one call each, which loads what they need."""
    calls = [ours, theirs] if peer else [ours]
    for call in calls:
        call()
    times = 1000 * np.array(alternate(*(partial(seconds, call) for call in calls)))
    if peer:
        report(work, peer, *times, unit="ms")
    else:
        print(f"| {work} | | {np.median(times):,.1f} ms | | | |", flush=True)


def start():
    def run(code):
        return partial(subprocess.run, [sys.executable, "-c", code], env=ENVIRONMENT, check=True)

    peer = run("import pandas, sklearn.discriminant_analysis")
    compare("Import", run("from wscore import load"), "pandas and scikit-learn", peer)


def numbers(rows, folder):
    x, y = synthetic(rows, 20, 2)
    x, size = pd.DataFrame(x.round(3)).add_prefix("x"), f"{rows:,} x 20"
    labelled, lda = x.assign(y=y), LinearDiscriminantAnalysis(solver="lsqr")
    pl.DataFrame(labelled).write_csv(csv := folder / "x.csv")
    compare(f"Read CSV, {size}", lambda: wscore.read_table(csv), "pandas", lambda: pd.read_csv(csv))

    train, peer = partial(wscore.train, labelled, "y"), "scikit-learn lsqr"
    compare(f"Train and validate, {size}", train, f"{peer}, one fit", lambda: lda.fit(x, y))
    model = train()
    # The same but for scale and shift, since scikit-learn has another divisor and other priors.
    w = model.score(x).get_column("w_0_vs_1").to_numpy()
    assert np.corrcoef(-w, lda.decision_function(x))[0, 1] > 1 - 1e-9
    compare(f"Score a frame, {size}", lambda: model.score(x), peer, lambda: lda.predict_proba(x))
    some = x.head(1 if rows < MOST_DICTIONARIES else MOST_DICTIONARIES).to_dict("records")
    compare(
        f"Score dictionaries, {len(some):,} x 20",
        lambda: model.score(some),
        f"pandas and {peer}",
        lambda: lda.predict_proba(pd.DataFrame(some)),
    )

    kmeans, few = KMeans(5, n_init=10, random_state=0), x.head(50_000)
    cluster = partial(wscore.cluster, few, "kmeans", k=5, standardize=False)
    compare(f"k-means, {len(few):,} x 20", cluster, "scikit-learn KMeans", lambda: kmeans.fit(few))
    assign = partial(cluster().assign, x)
    compare(f"Assign, {size}", assign, "scikit-learn KMeans", lambda: kmeans.predict(x))


def credit(folder):
    loans, path = pd.DataFrame(synthetic_loans(20_000)), folder / "model.json"
    train = partial(wscore.train, loans, "outcome", bad_class="bad", ignore=["id"])
    model, segments = train(), wscore.cluster(loans[["age", "income"]], "kmeans", k=3)
    for work, call in {
        "Train a credit model, 20,000 loans": train,
        "Score them": partial(model.score, loans),
        "Score one": partial(model.score, loans.head(1).to_dict("records")),
        "Its scorecard": model.scorecard,
        "Its report": model.report,
        "Save it": partial(model.save, path),
        "Load it": partial(wscore.load, path),
        "A clustering's report": segments.report,
    }.items():
        compare(work, call)


def main():
    start()
    with tempfile.TemporaryDirectory() as folder:
        for rows in (1_000, 500_000):
            numbers(rows, Path(folder))
        credit(Path(folder))


if __name__ == "__main__":
    main()
