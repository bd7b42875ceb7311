"""What the coordinating process does as a stored dataset grows, with two Dask workers."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pyarrow.parquet
from distributed import LocalCluster

from benchmarks.harness import seconds, wscore

FEATURES, PART_ROWS = 20, 500_000


def write_rows(path, rows):
    random, writer = np.random.default_rng(0), None
    for _ in range(rows // PART_ROWS):
        labels = random.integers(2, size=PART_ROWS)
        numbers = random.normal(labels[:, None] / 4, size=(PART_ROWS, FEATURES)).round(3)
        table = pl.DataFrame(numbers).with_columns(y=labels).to_arrow()
        writer = writer or pyarrow.parquet.ParquetWriter(path, table.schema)
        writer.write_table(table)
    writer.close()


def used(server):
    """Processor seconds of the server and its children, and the bytes that they read or wrote."""
    family = [server.process, *server.process.children(recursive=True)]
    counters = [member.io_counters() for member in family]
    return np.array(
        [
            sum(sum(member.cpu_times()[:4]) for member in family),
            sum(each.read_chars + each.write_chars for each in counters),
        ]
    )


def measure(server, name, rows, work):
    """The second of two runs, so that the libraries are loaded. Returns its result."""
    work()
    results, before, sent = [], used(server), loopback_bytes()
    wall = seconds(lambda: results.append(work()))
    (processor, files), sent = used(server) - before, loopback_bytes() - sent
    figures = f"{wall:.1f} s | {processor:.2f} s | {files / 1e6:,.0f} MB | {sent / 1e6:,.0f} MB"
    print(f"| {name} | {rows:,} | {figures} |", flush=True)
    return results[0]


def loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def compare(rows):
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            env={"WSCORE_DATA_DIR": folder},
        ) as cluster,
    ):
        write_rows(path := Path(folder, "rows.parquet"), rows)
        with wscore(data_dir=folder) as alone, path.open("rb") as file:
            dataset = alone.client.post("/v1/datasets", files={"file": file}).raise_for_status()
            here = train_and_score(alone, "no cluster", dataset.json()["id"], rows)
        # One server at a time, or either might take the other's job.
        with wscore(data_dir=folder, WSCORE_DASK_SCHEDULER=cluster.scheduler_address) as spread:
            assert here == train_and_score(spread, "two workers", dataset.json()["id"], rows)


def train_and_score(server, how, dataset_id, rows):
    api, body = server.client, {"dataset_id": dataset_id}

    def train():
        return api.post("/v1/models", json=body | {"target": "y"}).raise_for_status().json()

    def score():
        job = api.post(f"/v1/models/{model['id']}/score/dataset", json=body).raise_for_status()
        result = api.get(job.headers["location"], params={"wait": 300}).json()["result"]
        return api.get(f"/v1/decisions/{result['decision_id']}").json()["response"]["class_counts"]

    model = measure(server, f"Train, {how}", rows, train)
    return model["functions"], model["validation"], measure(server, f"Score, {how}", rows, score)


def main():
    print("| Work | Rows | Time | Coordinator's processor | Its files | All network traffic |")
    for rows in (1_000_000, 10_000_000):
        compare(rows)


if __name__ == "__main__":
    main()
