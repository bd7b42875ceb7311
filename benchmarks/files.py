"""Upload, training and file scoring from CSV, beside pandas with scikit-learn: [ROWS ...].

Ours is end to end over HTTP, and the memory is that of the server with all its children. The peer
works on the local file, checks no cell, validates no model and keeps no record of its decisions.
"""

import json
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.harness import ROOT, alternate, peer_python, report, seconds, wscore

SIZES = (10_000, 1_000_000, 10_000_000)
FEATURES = 20
PEERS = {
    "upload": "pandas, to Parquet",
    "train": "pandas, `lsqr`",
    "score": "pandas, pyarrow's CSV writer",
    "score to_csv": "pandas, `to_csv`",
}


def write_synthetic(path, rows):
    random = np.random.default_rng(0)
    shift = random.normal(scale=0.3, size=FEATURES)
    with path.open("wb") as file:
        for start in range(0, rows, 250_000):
            bad = random.random(min(250_000, rows - start)) < 0.3
            x = (random.normal(size=(len(bad), FEATURES)) + np.outer(bad, shift)).round(6)
            frame = pl.DataFrame(x).with_columns(y=pl.Series(np.where(bad, "bad", "good")))
            frame.write_csv(file, include_header=start == 0)


def post(server, route, path, **fields):
    """Send a file, and save the answer beside it."""
    with (
        path.open("rb") as file,
        server.client.stream("POST", route, files={"file": file}, data=fields) as answer,
        path.with_suffix(".answer").open("wb") as saved,
    ):
        answer.raise_for_status()
        saved.writelines(answer.iter_raw())
    return path.with_suffix(".answer")


def measured(server, work):
    """Seconds, and peak MiB."""
    done, readings = threading.Event(), [server.memory_mib()]

    def watch():
        while not done.wait(0.1):
            with suppress(psutil.Error):
                readings.append(server.memory_mib())

    threading.Thread(target=watch).start()
    try:
        return seconds(work), max(*readings, server.memory_mib())
    finally:
        done.set()


def peer(step, path):
    command = [peer_python(), ROOT / "benchmarks" / "files_peer.py", step, path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def compare(server, step, work, path, rows):
    rounds = 5 if rows <= 1_000_000 and step != "score to_csv" else 1
    ours, theirs = alternate(
        partial(measured, server, work), partial(peer, step, path), rounds=rounds
    )
    for index, (what, unit) in enumerate([("time", "s"), ("peak memory", "MiB")]):
        figures = ([run[index] for run in runs] for runs in (ours, theirs))
        has_target = step in ("upload", "score") and what == "time" and rows >= 1_000_000
        name = f"{step.split()[0].title()}, {rows:,} rows: {what}"
        report(name, PEERS[step], *figures, unit=unit, target=1.5 if has_target else None)
    return theirs[0][2]


def run(folder, rows):
    path, small = folder / "data.csv", folder / "small.csv"
    write_synthetic(path, rows)
    write_synthetic(small, 1_000)
    with wscore() as server:
        options = json.dumps({"priors": "proportional"})
        train = partial(post, server, "/v1/models/from-file", target="y", options=options)
        train(small)  # Starts the child process, as the peer's imports are left out too.
        compare(server, "upload", partial(post, server, "/v1/datasets", path), path, rows)
        compare(server, "train", partial(train, path), path, rows)
        model = json.loads(path.with_suffix(".answer").read_bytes())["id"]
        score = partial(post, server, f"/v1/models/{model}/score/file", path)
        expected = compare(server, "score", score, path, rows)
        if rows <= 1_000_000:
            compare(server, "score to_csv", score, path, rows)
    scored = pl.scan_csv(path.with_suffix(".answer"))
    assert scored.select(pl.len()).collect().item() == rows
    # scikit-learn divides the covariance by n, and we by n - 2.
    ours = scored.head(len(expected)).collect()["posterior_bad"]
    np.testing.assert_allclose(ours, expected, atol=10 / rows)


def main():
    for rows in [int(size) for size in sys.argv[1:]] or SIZES:
        with tempfile.TemporaryDirectory() as folder:
            run(Path(folder), rows)


if __name__ == "__main__":
    main()
