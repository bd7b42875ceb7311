import time

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.server.faults.load import VECTOR
from tests.server.jobs.support import job, small_clustering
from tests.servers import ADMIN_KEY, Worker, wait_until
from tests.shortcuts import APPLICANTS, LOANS, bank_model, ok, score
from wscore.server.demo.data import as_csv

pytestmark = pytest.mark.slow


def test_replicas_that_start_together_migrate_once(new_process):
    processes = [new_process(), new_process(), new_process(), new_process(kind=Worker)]
    for process in processes:
        process.launch()
    for process in processes:
        wait_until(process.is_ready, 120)
        assert '"level":"error"' not in process.log.read_text()


def test_a_change_reaches_every_replica_within_a_second(new_process):
    here, there = new_process().start(), new_process().start()
    old, new = bank_model(here.client), bank_model(here.client)
    key = ok(here.client.post("/v1/keys", json={"name": "form", "scopes": ["score"]}))
    form = there.client_with(key["key"])
    ok(here.client.put("/v1/aliases/live", json={"model_id": old}))

    def ask(model):
        return form.post(f"/v1/models/{model}/score", json=VECTOR)

    def a_second_after(change, model):
        """The other replica is kept busy, so that its caches are as full as can be."""
        ok(ask(model))
        assert change().is_success
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline:
            ask(model)
        return ask(model)

    api = here.client
    moved = a_second_after(lambda: api.put("/v1/aliases/live", json={"model_id": new}), "live")
    assert ok(moved)["model_id"] == new
    assert a_second_after(lambda: api.delete(f"/v1/models/{old}"), old).status_code == 409
    assert a_second_after(lambda: api.delete(f"/v1/keys/{key['id']}"), new).status_code == 401


@pytest.mark.parametrize("database_kind", ["postgres"])
def test_replicas_and_a_worker_share_no_disk(new_process):
    first, second = (new_process(WSCORE_JOB_SLOTS="0").start() for _ in range(2))
    new_process(kind=Worker).start()
    later = {"Prefer": "respond-async"}
    dataset = ok(first.client.post("/v1/datasets", files={"file": ("a.csv", as_csv(LOANS))}))
    request = {"dataset_id": dataset["id"], "target": "outcome", "ignore": ["id", "sex"]}
    training = ok(second.client.post("/v1/models", json=request, headers=later))
    model = job(first, training["id"])["result"]["model_id"]
    answers = [score(each.client, model, APPLICANTS[0]) for each in (first, second)]
    assert answers[0]["w"] == answers[1]["w"]
    kept = ok(second.client.get(f"/v1/decisions/{answers[0]['decision_id']}"))
    assert kept["response"] == answers[0]

    file = {"file": ("b.csv", as_csv(APPLICANTS))}
    scoring = ok(first.client.post(f"/v1/models/{model}/score/file", files=file, headers=later))
    decision_id = job(second, scoring["id"])["result"]["decision_id"]
    rows = second.client.get(f"/v1/decisions/{decision_id}/rows").text
    assert len(rows.splitlines()) == 1 + len(APPLICANTS)


def test_metrics_add_up_across_workers(new_process):
    server = new_process("--workers", "2").start()
    model = bank_model(server.client)
    job(server, small_clustering(server.client))
    # Not the workers' own children, one of which may be ending.
    started = psutil.Process(server.process.pid).children()
    workers = [child for child in started if "spawn_main" in " ".join(child.cmdline())]

    def metrics(api):
        families = text_string_to_metric_families(api.get("/metrics").text)
        return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}

    # With one worker held still, the other must take a new connection.
    for asleep in workers:
        with server.database() as db, db.write():
            asleep.suspend()
        try:
            with server.client_with(ADMIN_KEY) as api:
                for _ in range(10):
                    score(api, model, VECTOR["features"])
                found = metrics(api)
        finally:
            asleep.resume()
    assert found["wscore_request_seconds_count", "/v1/models/{model}/score", "200", "POST"] == 20
    assert (found["wscore_jobs", "succeeded"], found["wscore_jobs", "queued"]) == (1, 0)
