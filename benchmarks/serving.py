"""Scoring over HTTP beside MLServer, Mosec and hand-written FastAPI services, which check no key
and store nothing. A two-class linear model on 20 features; each server has one core, wrk the other.
"""

import io
import json
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks.harness import alternate, free_port, peer_python, report, running, wscore
from benchmarks.load import encode, wrk
from tests.servers import postgres

SECONDS = 4
NAMES = [f"x{index}" for index in range(20)]
RANDOM = np.random.default_rng(7)
LABELS = RANDOM.choice(["bad", "good"], 5000)
TRAINING = np.round(RANDOM.normal(size=(5000, 20)) + 0.3 * (LABELS == "bad")[:, None], 4)
BATCH = np.round(RANDOM.normal(size=(1000, 20)), 4)
ONE = {"features": dict(zip(NAMES, BATCH[0].tolist(), strict=True))}
CATEGORIES = (
    pl.col(NAMES[:5]).bin_intervals([-1.0, -0.3, 0.3, 1.0], labels=list("abcde")).cast(pl.String)
)
INFER = "/v2/models/lda/infer"

# MLServer loads a model only from a joblib file, which its own environment must write.
_SAVE_FOR_MLSERVER = """
import joblib, numpy
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
data = numpy.load("training.npz")
joblib.dump(LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(data["x"], data["y"]), "model.joblib")
"""


@contextmanager
def peer_folder():
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "training.npz"), x=TRAINING, y=LABELS)
        fitted = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(TRAINING, LABELS == "bad")
        function = {"weights": fitted.coef_[0], "intercept": fitted.intercept_[0]}
        np.savez(Path(folder, "function.npz"), **function)
        yield Path(folder)


def fastapi_peer(folder, core=0, module="fastapi_peer"):
    port = free_port()
    command = [peer_python(), "-m", "uvicorn", f"{module}:app", "--port", str(port)]
    options = ["--no-access-log", "--app-dir", str(Path(__file__).parent)]
    return running([*command, *options], port, "/ready", core=core, cwd=folder)


def mosec(folder):
    port = free_port()
    command = [peer_python(), str(Path(__file__).with_name("mosec_peer.py")), "--port", str(port)]
    options = ["--address", "127.0.0.1", "--log-level", "error"]
    return running([*command, *options], port, "/", core=0, cwd=folder)


def mlserver(folder):
    """At its fastest: no worker pool, metrics, compression or access log."""
    python, port = peer_python("mlserver"), free_port()
    subprocess.run([python, "-c", _SAVE_FOR_MLSERVER], cwd=folder, check=True)
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "debug": False}
    settings |= {"parallel_workers": 0, "metrics_endpoint": None, "gzip_enabled": False}
    model = {"name": "lda", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    command = [str(Path(python).with_name("mlserver")), "start", "."]
    quiet = {"PYTHONWARNINGS": "ignore"}
    return running(command, port, "/v2/models/lda/ready", core=0, cwd=folder, env=quiet)


def tensor(rows):
    data = {"name": "x", "shape": rows.shape, "datatype": "FP64", "data": rows.ravel().tolist()}
    return {"inputs": [data], "outputs": [{"name": "predict_proba"}]}


def named_columns(rows):
    inputs = [
        {"name": name, "shape": [len(rows)], "datatype": "FP64", "data": column.tolist()}
        for name, column in zip(NAMES, rows.T, strict=True)
    ]
    return tensor(rows) | {"inputs": inputs, "parameters": {"content_type": "pd"}}


def train(server, rows=None, **options):
    rows = rows or pl.DataFrame(TRAINING, NAMES).with_columns(y=LABELS).to_dicts()
    model = server.client.post("/v1/models", json={"rows": rows, "target": "y", **options})
    return f"/v1/models/{model.raise_for_status().json()['id']}/score"


def train_with_credit(server):
    """The same 20 features, five of them cut into categories, with bins and the `credit` block."""
    rows = pl.DataFrame(TRAINING, NAMES).with_columns(CATEGORIES, y=LABELS).to_dicts()
    applicant = {name: rows[0][name] for name in NAMES}
    return train(server, rows, bad_class="bad", encoding="woe"), {"features": applicant}


def post(server, path, body):
    headers = {"Content-Type": "application/json"}
    return server.client.post(path, content=encode(body), headers=headers).raise_for_status()


def loads(*targets, connections):
    """For each (server, path, body), its runs in alternation with the others."""
    runs = [
        partial(wrk, server.url + path, body, connections=connections)
        for server, path, body in targets
    ]
    for run in runs:
        run(seconds=1)
    return alternate(*(partial(run, seconds=SECONDS) for run in runs))


def report_rates(work, peer, ours, theirs, target):
    rates = ([run.rate for run in runs] for runs in (ours, theirs))
    report(work, peer, *rates, unit="/s", target=target, higher_is_better=True)


def agree(ours, theirs):
    # scikit-learn divides the pooled covariance by n rather than n - k.
    np.testing.assert_allclose(ours, theirs, atol=2e-4)


def one_applicant(ours, path, ml, fast, dot, rust, on_postgres):
    posteriors = list(post(ours, path, ONE).json()["posteriors"].values())
    agree(posteriors, post(ml, INFER, tensor(BATCH[:1])).json()["outputs"][0]["data"])
    for peer, route in ((fast, "/score"), (dot, "/score"), (rust, "/score"), (rust, "/alone")):
        agree(posteriors, post(peer, route, ONE).json()["posteriors"])
    plain, by_ml, by_fast, by_dot, by_rust, credit, by_postgres = loads(
        (ours, path, ONE),
        (ml, INFER, tensor(BATCH[:1])),
        *((peer, "/score", ONE) for peer in (fast, dot, rust)),
        (ours, *train_with_credit(ours)),
        (on_postgres, train(on_postgres), ONE),
        connections=32,
    )
    report_rates("One applicant", "Mosec with NumPy", plain, by_rust, None)
    report_rates("One applicant", "FastAPI with NumPy", plain, by_dot, 2)
    report_rates("One applicant", "FastAPI with scikit-learn", plain, by_fast, 2.5)
    report_rates("One applicant", "MLServer, positional tensor", plain, by_ml, 6)
    p99s = ([run.p99_ms for run in runs] for runs in (plain, by_ml))
    report("One applicant, p99", "MLServer, positional tensor", *p99s, unit="ms", target=2)
    report_rates("With categories and `credit`", "wscore without", credit, plain, 0.7)
    report_rates("On Postgres", "wscore on SQLite", by_postgres, plain, 0.7)


def lone_caller(ours, path, ml, dot, rust):
    peers = {
        "Mosec with NumPy, no batching": (rust, "/alone", ONE),
        "FastAPI with NumPy": (dot, "/score", ONE),
        "MLServer, positional tensor": (ml, INFER, tensor(BATCH[:1])),
    }
    runs = loads((ours, path, ONE), *peers.values(), connections=1)
    alone, *others = ([run.median_ms for run in each] for each in runs)
    for peer, theirs in zip(peers, others, strict=True):
        report("A lone caller's median", peer, alone, theirs, unit="ms")


def as_json_and_arrow(frame):
    frame.write_ipc_stream(buffer := io.BytesIO())
    return {"columns": frame.to_dict(as_series=False)}, buffer.getvalue()


def batches(ours, path, ml):
    frame, path = pl.DataFrame(BATCH, NAMES), f"{path}/batch"
    columns, arrow = as_json_and_arrow(frame)
    credit = f"{train_with_credit(ours)[0]}/batch"
    expected = post(ml, INFER, named_columns(BATCH)).json()["outputs"][0]["data"][::2]
    agree(post(ours, path, columns).json()["posteriors"]["bad"], expected)
    agree(pl.read_ipc_stream(post(ours, path, arrow).content)["posterior_bad"], expected)
    as_json, as_arrow, named, positional, credit_json, credit_arrow = loads(
        (ours, path, columns),
        (ours, path, arrow),
        (ml, INFER, named_columns(BATCH)),
        (ml, INFER, tensor(BATCH)),
        *((ours, credit, body) for body in as_json_and_arrow(frame.with_columns(CATEGORIES))),
        connections=4,
    )
    report_rates("1,000 rows, JSON columns", "MLServer, named columns", as_json, named, 2.5)
    report_rates("1,000 rows, Arrow", "MLServer, positional tensor", as_arrow, positional, 2)
    report_rates("JSON with categories and `credit`", "wscore without", credit_json, as_json, None)
    report_rates(
        "Arrow with categories and `credit`", "wscore without", credit_arrow, as_arrow, None
    )


def start_up(folder):
    def first_score(start, path):
        began = time.perf_counter()
        with start() as server:
            post(server, path, ONE)
            seconds = time.perf_counter() - began
            time.sleep(2)
            return seconds, server.memory_mib()

    with wscore(data_dir=folder / "data") as server:
        path = train(server)
    ours, theirs = alternate(
        partial(first_score, partial(wscore, data_dir=folder / "data"), path),
        partial(first_score, partial(fastapi_peer, folder, core=None), "/score"),
        rounds=5,
    )
    for index, (work, unit) in enumerate([("Start to first score", "s"), ("Idle memory", "MiB")]):
        figures = ([run[index] for run in runs] for runs in (ours, theirs))
        report(work, "FastAPI with scikit-learn", *figures, unit=unit, target=1)


def main():
    with peer_folder() as folder, postgres() as cluster:
        with (
            wscore(core=0) as ours,
            wscore(core=0, WSCORE_DATABASE_URL=cluster.new_database()) as on_postgres,
            mlserver(folder) as ml,
            fastapi_peer(folder) as fast,
            fastapi_peer(folder, module="numpy_peer") as dot,
            mosec(folder) as rust,
        ):
            path = train(ours)
            one_applicant(ours, path, ml, fast, dot, rust, on_postgres)
            lone_caller(ours, path, ml, dot, rust)
            batches(ours, path, ml)
        start_up(folder)


if __name__ == "__main__":
    main()
