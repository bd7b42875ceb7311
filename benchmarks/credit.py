"""Accuracy and training time of credit models, beside optbinning's scorecard on the same folds.

    python -m benchmarks.credit FOLDER

FOLDER (or WSCORE_CREDIT_DATA) holds german.csv, hmeq.csv and taiwan.csv; see docs/credit.md.
Both sides train in process on a table already in memory. Ours is the whole of training, with the
cross-validation, calibration and analysis; the peer's is one fit.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.harness import ROOT, peer_python, report
from wscore.model.credit.assessment import APPROVE
from wscore.model.frame_inputs import raw_matrix
from wscore.model.scorer import Scorer
from wscore.tabular.reading import table_from_rows
from wscore.training.options import TrainingOptions
from wscore.training.pipeline import train

# Each set's target, and its bad and good labels.
SETS = {
    "german": ("risk", "bad", "good"),
    "hmeq": ("BAD", 1, 0),
    "taiwan": ("default_payment_next_month", 1, 0),
}
ENCODINGS = ("plain", "woe", "boosted", "auto")
APPROVING_BAD, REFUSING_GOOD = 5, 1


def run_ours(table, test, encoding, target, bad, good):
    costs = {str(bad): {str(good): APPROVING_BAD}, str(good): {str(bad): REFUSING_GOOD}}
    options = TrainingOptions(target=target, bad_class=bad, encoding=encoding, costs=costs)
    start = time.perf_counter()
    document = train(table, options).document
    seconds = time.perf_counter() - start
    raw, faults = raw_matrix(test, document.features)
    assert not faults, faults[0]
    assessment = Scorer(document).score(raw).credit
    return seconds, assessment.probability, assessment.outcome == APPROVE


def run_peer(peer, folder, learn, test, target, bad):
    job = {"target": target, "bad": bad, "train": f"{folder}/train", "test": f"{folder}/test"}
    learn.write_parquet(job["train"])
    test.drop(target).write_parquet(job["test"])
    print(json.dumps(job), file=peer.stdin, flush=True)
    answer = json.loads(peer.stdout.readline())
    risk = np.array(answer["risk"])
    return answer["seconds"], risk, risk < REFUSING_GOOD / (APPROVING_BAD + REFUSING_GOOD)


def cross_validate(peer, folder, frame, target, bad, good):
    """For each model, a row for each fold: seconds, AUC, Brier score and cost per applicant."""
    is_bad = (frame[target] == bad).to_numpy()
    figures = defaultdict(list)
    for inside, outside in StratifiedKFold(10, shuffle=True, random_state=0).split(is_bad, is_bad):
        learn, test, truth = frame[inside], frame[outside], is_bad[outside]
        table = table_from_rows(learn.to_dicts())
        runs = {name: run_ours(table, test, name, target, bad, good) for name in ENCODINGS}
        runs["optbinning"] = run_peer(peer, folder, learn, test, target, bad)
        for name, (seconds, risk, approved) in runs.items():
            cost = APPROVING_BAD * (approved & truth) + REFUSING_GOOD * (~approved & ~truth)
            brier = np.mean((risk - truth) ** 2)
            figures[name].append((seconds, roc_auc_score(truth, risk), brier, cost.mean()))
    return {name: np.array(rows) for name, rows in figures.items()}


def main(data=None):
    data = data or os.environ.get("WSCORE_CREDIT_DATA")
    if not data:
        print("Credit: skipped. Set WSCORE_CREDIT_DATA to the folder described in docs/credit.md.")
        return
    command = [peer_python(), "-m", "benchmarks.credit_peer"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    results = {}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as peer, tempfile.TemporaryDirectory() as tmp:
        for name, labels in SETS.items():
            frame = pl.read_csv(Path(data, f"{name}.csv"), infer_schema_length=None)
            results[name] = cross_validate(peer, tmp, frame.drop("ID", strict=False), *labels)

    for name, figures in results.items():
        for encoding in ("woe", "auto"):
            ours, theirs = figures[encoding][:, 0], figures["optbinning"][:, 0]
            report(f"Train on {name}, `{encoding}`", "optbinning", ours, theirs, target=2)
    print("\n| Data | Model | AUC | Brier score | Cost at 5:1 |\n|---|---|---|---|---|")
    for name, figures in results.items():
        for model, folds in figures.items():
            _, auc, brier, cost = folds.mean(axis=0)
            print(f"| {name} | {model} | {auc:.3f} | {brier:.4f} | {cost:.3f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
