import os

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from distributed.protocol.pickle import dumps

from tests.server.jobs.support import job
from tests.servers import ROOT, free_port
from tests.shortcuts import bank_model, ok, problem

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path):
    """Its workers have no database until `share_database` gives them one."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            env={"PYTHONPATH": str(ROOT)},
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path / "dask"),
        ) as local,
        Client(local) as client,
    ):
        yield client


def tasks_done(cluster):
    return np.array(
        list(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())
    )


def share_database(cluster, server):
    """As for workers that were started with the service's settings."""
    shared = {name: value for name, value in server.environment.items() if "WSCORE_DATA" in name}
    cluster.run(lambda: os.environ.update(shared))
    # For the worker that replaces a lost one.
    cluster.run(lambda dask_worker: dask_worker.env.update(shared), nanny=True)


def rows_file(folder, rows=600_000, width=12):
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, rows)
    numbers = np.round(random.normal(labels[:, None] / 4, size=(rows, width)), 2)
    frame = pl.DataFrame(numbers).with_columns(
        label=labels, kind=random.choice(["a", "b"], len(labels))
    )
    frame.write_csv(path := folder / "rows.csv")
    return path


@pytest.mark.parametrize("leaves_rows_out", [False, True])
def test_workers_read_a_stored_dataset_themselves_and_one_may_die(
    cluster, new_process, tmp_path, leaves_rows_out
):
    alone = new_process(WSCORE_JOB_SLOTS="0").start()
    spread = new_process(WSCORE_DASK_SCHEDULER=cluster.scheduler.address).start()
    share_database(cluster, spread)
    # 35 chunks, in runs of 3.
    frame, options = pl.read_csv(rows_file(tmp_path, 3_500_000, 2)), {}
    if leaves_rows_out:
        frame = frame.with_columns(pl.when(pl.row_index() > 150_000).then("label"))
        options = {
            "fields": {"column_0": {"special": [0]}},
            "holdout": {"column": "column_1", "from": 2},
        }
    frame.write_parquet(path := tmp_path / "rows.parquet", row_group_size=100_000)
    dataset = ok(alone.client.post("/v1/datasets", files={"file": path.read_bytes()}))
    body = {"dataset_id": dataset["id"], "target": "label"} | options
    expected = ok(alone.client.post("/v1/models", json=body))

    def trained():
        model = ok(spread.client.post("/v1/models", json=body))
        return model["functions"], model["validation"]

    cluster.register_plugin(LargestTask(), name="largest")
    assert trained() == (expected["functions"], expected["validation"])
    largest = cluster.run(lambda dask_worker: dask_worker.plugins["largest"].size)
    # A chunk's rows would be over 1 MB.
    assert 0 < max(largest.values()) < 100_000

    # There are two passes over the rows, or six, each of 12 tasks.
    assert tasks_done(cluster).sum() == 12 * (6 if leaves_rows_out else 2)

    victim = next(iter(largest))
    cluster.run(
        lambda dask_worker: setattr(dask_worker.plugins["largest"], "dies", True), workers=[victim]
    )
    assert trained() == (expected["functions"], expected["validation"])
    assert victim not in cluster.nthreads()


def test_workers_store_the_chunks_that_they_score_and_one_may_die(cluster, new_process, tmp_path):
    server = new_process(WSCORE_DASK_SCHEDULER=cluster.scheduler.address).start()
    api, frame = server.client, pl.read_csv(rows_file(tmp_path, 1_600_000, 7)).with_row_index("id")
    dataset = ok(api.post("/v1/datasets", files={"file": frame.write_csv().encode()}))["id"]
    model = bank_model(api, coefficients={"column_0": 2}, intercept=0)

    def bytes_sent_back():
        """Of the largest result, in a job that is checked here."""
        cluster.register_plugin(LargestTask(), name="largest")
        body = {"dataset_id": dataset, "reference_column": "id"}
        done = job(server, ok(api.post(f"/v1/models/{model}/score/dataset", json=body))["id"])
        path = f"/v1/decisions/{done['result']['decision_id']}"
        scored = pl.read_parquet(api.get(f"{path}/rows?format=parquet").content)
        assert scored["w_high_risk_vs_low_risk"].equals(2 * frame["column_0"])
        found = ok(api.get("/v1/decisions", params={"reference": "599999"}))["items"][0]
        assert (found["id"], found["row"]) == (done["result"]["decision_id"], 600_000)
        return max(cluster.run(lambda dask_worker: dask_worker.plugins["largest"].result).values())

    without_database = bytes_sent_back()
    share_database(cluster, server)
    # Only the references are left.
    assert 0 < bytes_sent_back() < without_database / 2

    victim = next(iter(cluster.nthreads()))
    cluster.run(lambda: os.environ.update(DIE_AFTER_A_TASK="1"), workers=[victim])
    bytes_sent_back()
    assert victim not in cluster.nthreads()


class LargestTask(WorkerPlugin):
    """Notes the size of the tasks that a worker gets, and of their results. On cue, kills it."""

    size, result, dies = 0, 0, False

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **_):
        if finish == "executing":
            self.size = max(self.size, len(dumps(self.worker.state.tasks[key].run_spec)))
            if self.dies:
                os._exit(1)
        if start == "executing" and finish == "memory":
            self.result = max(self.result, len(dumps(self.worker.data[key])))
            # Its chunk is stored, but nobody has been told.
            if "DIE_AFTER_A_TASK" in os.environ:
                os._exit(1)


def test_a_cluster_of_two_workers_gives_the_same_model_and_scores(cluster, start_server, tmp_path):
    path = rows_file(tmp_path)
    alone = start_server(WSCORE_JOB_SLOTS="0")
    spread = start_server(WSCORE_DASK_SCHEDULER=cluster.scheduler.address)

    def post(server, url, **request):
        return server.client.post(url, files={"file": ("rows.csv", path.read_bytes())}, **request)

    form = {"target": "label"}
    expected = ok(post(alone, "/v1/models/from-file", data=form))
    queued = ok(
        post(spread, "/v1/models/from-file", data=form, headers={"Prefer": "respond-async"})
    )
    model = ok(spread.client.get(f"/v1/models/{job(spread, queued['id'])['result']['model_id']}"))
    assert model["functions"] == expected["functions"]
    assert all(after_training := tasks_done(cluster))

    url = f"/v1/models/{model['id']}/score/file?format=csv"
    here, there = (post(server, url).raise_for_status().content for server in (alone, spread))
    assert bool(here == there)
    assert all(tasks_done(cluster) > after_training)


def test_a_cluster_that_is_away_is_named(start_server):
    api = start_server(WSCORE_DASK_SCHEDULER=f"tcp://127.0.0.1:{free_port()}").client
    model = bank_model(api, coefficients={"x": 1})
    refused = api.post(f"/v1/models/{model}/score/file", files={"file": ("a.csv", "x\n1\n2\n")})
    assert problem(refused, 503)["code"] == "cluster_unavailable"
