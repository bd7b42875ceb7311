"""Scoring's p99 at a steady 200 requests a second: idle, then beside each kind of heavy work."""

import multiprocessing
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.harness import KEY, alternate, report, wscore
from benchmarks.load import steady_p99_ms
from benchmarks.serving import ONE, train

RATE, SECONDS = 200, 8


def upload(client, path):
    with path.open("rb") as file:
        return client.post("/v1/datasets", files={"file": file}).raise_for_status().json()["id"]


def train_on(client, dataset_id):
    client.post("/v1/models", json={"dataset_id": dataset_id, "target": "y"}).raise_for_status()


def cluster(client, dataset_id):
    body = {"dataset_id": dataset_id, "method": "kmeans", "k": 8, "ignore": ["y"]}
    job = client.post("/v1/clusterings", json=body).raise_for_status().json()
    assert client.get(f"/v1/clusterings/{job['id']}?wait=300").json()["status"] == "succeeded"


def repeat(url, work, argument, started, stop):
    # This stands in for a client on another machine, so it should not take the server's time.
    os.nice(19)
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {KEY}"}, timeout=600) as c:
        started.set()
        while not stop.is_set():
            work(c, argument)


def p99_beside(server, path, *chores):
    spawn = multiprocessing.get_context("spawn")
    stop, processes = spawn.Event(), []
    for work, argument in chores:
        started = spawn.Event()
        processes.append(
            spawn.Process(target=repeat, args=(server.url, work, argument, started, stop))
        )
        processes[-1].start()
        started.wait(60)
    time.sleep(0.5)
    try:
        return steady_p99_ms(server, path, ONE, rate=RATE, seconds=SECONDS)
    finally:
        stop.set()
        for process in processes:
            process.join()
            assert process.exitcode == 0


def main():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=300_000)
    frame = pl.DataFrame(random.normal(size=(len(labels), 20)) + 0.2 * labels[:, None])
    with tempfile.TemporaryDirectory() as folder, wscore() as server:
        frame.with_columns(y=labels).write_csv(file := Path(folder, "a.csv"), float_precision=4)
        path, dataset_id = train(server), upload(server.client, file)
        each = {
            "a training": (train_on, dataset_id),
            "an upload": (upload, file),
            "a clustering": (cluster, dataset_id),
        }
        cases = {name: [chore] for name, chore in each.items()} | {"all three": each.values()}
        idle, *busy = alternate(
            *(partial(p99_beside, server, path, *chores) for chores in ([], *cases.values()))
        )
    for name, p99s in zip(cases, busy, strict=True):
        report(f"Scoring p99 beside {name}", "wscore idle", p99s, idle, unit="ms", target=1 / 3)


if __name__ == "__main__":
    main()
