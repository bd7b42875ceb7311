"""Each clustering method beside its peer: `python -m benchmarks.clustering [WORD ...]`.

Ours is timed over HTTP, from the request on a stored dataset to the stored result. The peer's is
its computation alone, on the same standardised matrix. Words pick the cases whose names hold them.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import ROOT, alternate, peer_python, report, seconds, wscore

K = 10
PEERS = {
    "ward": ["fastcluster ward, vector", "fastcluster ward, matrix"],
    "complete": ["fastcluster complete"],
    "average": ["fastcluster average"],
    "single": ["quitefastmst"],
    "kmeans": ["scikit-learn KMeans"],
    "density": ["scikit-learn HDBSCAN"],
    "mixture": ["scikit-learn GaussianMixture"],
}


@dataclass(frozen=True)
class Case:
    work: str
    rows: int
    features: int
    data: str = "groups"
    target: float | None = None
    k: int = K

    def __str__(self):
        return f"{self.work}, {self.rows:,} x {self.features}, {self.data}" + (
            f", k = {self.k}" if self.k != K else ""
        )

    @property
    def options(self):
        if self.work == "density":
            return {"method": "density"}
        if self.work in ("kmeans", "mixture"):
            return {"method": self.work, "k": self.k}
        return {"method": "hierarchical", "linkage": self.work, "k": K}

    def matrix(self):
        rng, shape = np.random.default_rng(0), (self.rows, self.features)
        values = rng.integers(5, size=shape) if self.data == "ties" else rng.normal(size=shape)
        if self.data == "groups":
            values += 3 * rng.normal(size=(K, self.features))[rng.integers(K, size=self.rows)]
        if self.data == "grid":
            spots = 6 * np.indices([round(self.k**0.5)] * 2).reshape(2, -1).T
            values += spots[np.arange(self.rows) % self.k]
        return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


CASES = [
    *(
        Case(linkage, *shape)
        for linkage in ("ward", "complete")
        for shape in [
            (20_000, 5, "no groups", 2),
            (20_000, 20, "no groups", 2),
            (20_000, 20, "groups", 2),
            (20_000, 5, "ties", 2),
            (5_000, 500, "no groups", 1.5),
            (1_000, 5),
        ]
    ),
    Case("average", 10_000, 5),
    Case("single", 1_000_000, 5, "no groups", 1 / 1.5),
    Case("single", 20_000, 20, "no groups"),
    Case("kmeans", 1_000_000, 20, "groups", 3),
    Case("kmeans", 1_000_000, 20, "no groups", 3),
    Case("kmeans", 1_000_000, 5, "ties"),
    Case("kmeans", 20_000, 500),
    Case("kmeans", 5_000, 10, "no groups"),
    Case("kmeans", 10_000, 2, "grid", 1, k=100),
    Case("kmeans", 19_600, 2, "grid", 1, k=196),
    Case("density", 50_000, 5),
    Case("mixture", 200_000, 10),
]


def upload(client, matrix, folder):
    pl.DataFrame(matrix).write_parquet(path := folder / "rows.parquet")
    with path.open("rb") as file:
        return client.post("/v1/datasets", files={"file": file}).raise_for_status().json()["id"]


def cluster(client, **request):
    job = client.post("/v1/clusterings", json=request).raise_for_status().json()
    while job["status"] in ("queued", "running"):
        job = client.get(f"/v1/clusterings/{job['id']}?wait=60").json()
    assert job["status"] == "succeeded", job["error"]
    return job


def check_agreement(client, case, job, answer):
    url = f"/v1/clusterings/{job['id']}"
    if case.work == "kmeans":
        assert job["result"]["within_ss"] <= answer * (1 + 1e-6), (job["result"], answer)
    elif case.work in ("density", "mixture"):
        assert adjusted_rand_score(client.get(f"{url}/labels").json()["labels"], answer) > 0.8
    elif case.data != "ties":  # with ties, many trees are right
        heights = [merge[2] for merge in client.get(f"{url}/tree").json()["linkage"][-K:]]
        np.testing.assert_allclose(heights, answer, rtol=1e-8)


def compare(client, case, folder):
    matrix, jobs, answers = case.matrix(), [], []
    np.save(folder / "rows.npy", matrix)
    request = {"dataset_id": upload(client, matrix, folder), **case.options}

    def ours():
        return seconds(lambda: jobs.append(cluster(client, **request)))

    def peer(name):
        script = ROOT / "benchmarks" / "clustering_peer.py"
        command = [peer_python(), "-P", script, name, folder / "rows.npy", str(case.k)]
        took, answer = json.loads(subprocess.check_output(command))
        answers.append(answer)
        return took

    names = PEERS[case.work]
    best = min(names, key=peer) if len(names) > 1 else names[0]
    ours()  # the service is timed warm
    our_times, their_times = alternate(ours, lambda: peer(best))
    check_agreement(client, case, jobs[-1], answers[-1])
    report(case, best, our_times, their_times, target=case.target)


def check_linear_memory(folder):
    """The service stops a job that outgrows its limit, so finishing proves the bound."""
    with wscore(WSCORE_JOB_MEMORY_MIB="950") as server:
        for linkage, shape in product(("ward", "complete"), [(100_000, 5), (200_000, 2)]):
            case = Case(linkage, *shape, "no groups")
            request = {"dataset_id": upload(server.client, case.matrix(), folder), **case.options}
            took = seconds(lambda request=request: cluster(server.client, **request))
            print(f"| {case}, held to 950 MiB | | {took:.3g} s | | | under 1 GB met |", flush=True)


def main(words=()):
    with tempfile.TemporaryDirectory() as folder:
        with wscore() as server:
            for case in CASES:
                if all(word in str(case) for word in words):
                    compare(server.client, case, Path(folder))
        if not words or "memory" in words:
            check_linear_memory(Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
