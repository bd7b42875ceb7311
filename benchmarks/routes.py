"""Every kind of call on a small, a wide and a long input, then on a crowded database.

There is no peer here: the point is to find whatever is slow. All data is synthetic.
"""

import io
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import wscore
from benchmarks.load import encode
from wscore.server.callers import ADMIN
from wscore.server.db.database import Database
from wscore.server.ids import new_id
from wscore.server.models import store
from wscore.server.record import records, search

# Rows, numbers, categories, levels in each, classes.
SHAPES = {
    "500 x 5": (500, 4, 1, 3, 2),
    "20,000 x 500, 50 classes": (20_000, 500, 0, 0, 50),
    "200,000 x 30, 15 of 40 levels": (200_000, 15, 15, 40, 2),
}
MODELS, DECISIONS = 10_000, 5_000_000


def synthetic(rows, numbers, categories, levels, classes):
    random = np.random.default_rng(1)
    labels = random.integers(classes, size=rows)
    centres = random.normal(scale=0.4, size=(classes, numbers))
    frame = pl.DataFrame(np.round(random.normal(size=(rows, numbers)) + centres[labels], 3))
    for index in range(categories):
        codes = (random.integers(levels, size=rows) + labels * (random.random(rows) < 0.2)) % levels
        frame = frame.with_columns(pl.Series(f"category_{index}", codes).cast(pl.String) + "x")
    return frame.with_columns(y=labels)


def as_file(frame):
    frame.write_csv(buffer := io.BytesIO())
    return {"file": ("rows.csv", buffer.getvalue())}


class Timings:
    def __init__(self, client):
        self.client, self.column, self.table = client, None, defaultdict(dict)

    def time(self, name, call, *, once=False):
        """The best of three, unless a call is slow or cannot be repeated."""
        times = []
        while not times or not (
            once or len(times) == 3 or (len(times) > 1 and times[-1] > 1) or times[-1] > 6
        ):
            start = time.perf_counter()
            answer = call()
            times.append(time.perf_counter() - start)
            assert answer.is_success, answer.text
        self.table[name][self.column] = min(times)
        return answer

    def get(self, name, path):
        return self.time(name, lambda: self.client.get(path))

    def post(self, name, path, body=None, *, once=False, files=None):
        request = {"files": files} if files else {"content": encode(body or {})}
        return self.time(name, lambda: self.client.post(path, **request), once=once)

    def print(self):
        columns = list(dict.fromkeys(column for row in self.table.values() for column in row))
        print(f"\n| Milliseconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for name, row in self.table.items():
            cells = (
                f"{row[c] * 1000:,.{int(row[c] < 0.01)}f}" if c in row else "" for c in columns
            )
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        self.table.clear()


def models(timings, frame, dataset):
    get, post, credit = timings.get, timings.post, frame["y"].max() == 1
    options = dataset | {"target": "y"} | ({"bad_class": 1} if credit else {})
    model = "/v1/models/" + post("Train", "/v1/models", options).json()["id"]
    get("Read the model", model)
    get("Read the analysis", f"{model}/analysis")
    applicants = frame.drop("y").head(1000)
    one = post("Score one", f"{model}/score", {"features": applicants.row(0, named=True)}).json()
    post("Score up to 1,000 rows", f"{model}/score/batch", {"rows": applicants.to_dicts()})
    post("Score the file", f"{model}/score/file", files=as_file(frame))
    get("Read a decision", f"/v1/decisions/{one['decision_id']}")
    post("Replay it", f"/v1/decisions/{one['decision_id']}/replay")
    post("Evaluate", f"{model}/evaluate", dataset)
    get("Drift", f"{model}/drift")
    get("Canonical chart", f"{model}/charts/canonical.svg")
    get("Model report", f"{model}/report")
    get("Export PMML", f"{model}/export?format=pmml")
    post("Import", "/v1/models/import", get("Export JSON", f"{model}/export?format=json").content)
    if credit:
        get("Scorecard", f"{model}/scorecard")
        post("Derive", f"{model}/derive", {"cutoffs": {"approve": 0.1, "decline": 0.3}})


def clusterings(timings, frame, dataset):
    numbers = [name for name in frame.columns if name.startswith("column")]
    body = dataset | {"method": "kmeans", "features": numbers}

    def cluster():
        job = timings.client.post("/v1/clusterings", json=body).raise_for_status().json()
        return timings.client.get(f"/v1/clusterings/{job['id']}?wait=300")

    path = "/v1/clusterings/" + timings.time("k-means, choosing k", cluster).json()["id"]
    timings.get("Labels", f"{path}/labels")
    timings.post("Assign", f"{path}/assign", {"features": frame[numbers].row(0, named=True)})
    timings.get("Clustering report", f"{path}/report")


def crowd(db, model_id, decision_id):
    """Copies of one model and one decision, written straight to the database."""
    document, seed = store.load(db, model_id).document, search.get(db, ADMIN, decision_id).record
    with db.write() as connection:
        for _ in range(MODELS):
            store.prepare(document, key_id=ADMIN.id, name=None).save(connection)
    for start in range(0, DECISIONS, 50_000):
        numbers = range(start, start + 50_000)
        with db.write() as connection:
            copies = [seed._replace(id=new_id(), reference=f"loan-{n}") for n in numbers]
            records.write(connection, copies)


def crowded(timings, folder):
    client, get, post = timings.client, timings.get, timings.post
    frame = synthetic(*SHAPES["500 x 5"])
    options = {"rows": frame.to_dicts(), "target": "y", "bad_class": 1}
    model_id, other = (client.post("/v1/models", json=options).json()["id"] for _ in range(2))
    model, applicant = f"/v1/models/{model_id}", {"features": frame.drop("y").row(0)}
    decision_id = client.post(f"{model}/score", json=applicant).json()["decision_id"]
    crowd(Database.at(folder / "wscore.db"), model_id, decision_id)

    timings.column = f"{MODELS:,} models, {DECISIONS:,} decisions"
    post("Score one", f"{model}/score", applicant)
    get("List models", "/v1/models")
    get("Search by model", f"/v1/decisions?model={model_id}")
    get("Search by reference", f"/v1/decisions?model={model_id}&reference=loan-77")
    post(
        "Post an outcome", "/v1/outcomes", {"outcomes": [{"decision_id": decision_id, "class": 0}]}
    )
    get("Realised performance", f"{model}/performance")
    get("Drift", f"{model}/drift")
    get("Compare with a challenger", f"{model}/comparison?challenger={other}")
    post("Erase by reference", "/v1/decisions/erase", {"reference": "loan-77"}, once=True)
    timings.time("Delete a model", lambda: client.delete(f"/v1/models/{other}"), once=True)


def main(parts):
    with tempfile.TemporaryDirectory() as folder, wscore(data_dir=folder) as server:
        timings = Timings(server.client)
        if "shapes" in parts:
            for timings.column, shape in SHAPES.items():
                frame = synthetic(*shape)
                stored = timings.post("Upload as CSV", "/v1/datasets", files=as_file(frame))
                models(timings, frame, {"dataset_id": stored.json()["id"]})
                clusterings(timings, frame, {"dataset_id": stored.json()["id"]})
            timings.print()
        if "crowded" in parts:
            crowded(timings, Path(folder))
            timings.print()


if __name__ == "__main__":
    main(sys.argv[1:] or ["shapes", "crowded"])
