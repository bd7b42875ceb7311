import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

from tests.server.jobs.support import job
from tests.servers import free_port
from tests.shortcuts import bank_model, ok, problem

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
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


def test_a_cluster_of_two_workers_gives_the_same_model_and_scores(cluster, start_server, tmp_path):
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 600_000)
    numbers = np.round(random.normal(labels[:, None] / 4, size=(len(labels), 12)), 2)
    frame = pl.DataFrame(numbers).with_columns(
        label=labels, kind=random.choice(["a", "b"], len(labels))
    )
    frame.write_csv(path := tmp_path / "rows.csv")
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
