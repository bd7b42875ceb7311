import signal
import time

import pytest
from sqlalchemy import select

from tests.server.jobs.support import HeldJob, job, noise_dataset, small_clustering, submit
from tests.servers import Worker, is_gone, wait_until
from tests.shortcuts import ok, problem, slow_on_postgres
from wscore.server.db.tables import blob_owners
from wscore.server.jobs.queue import LEASE_SECONDS, MAX_ATTEMPTS

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


@slow_on_postgres
def test_a_job_shows_progress_at_low_priority_and_stops_when_cancelled_or_deleted(
    new_process, tmp_path
):
    server = new_process().start()
    api = server.client
    cancelled, deleted = (HeldJob(server, tmp_path / name) for name in ("a", "b"))
    children = [cancelled.next_start(), deleted.next_start()]
    assert all(child.nice() > child.parent().nice() for child in children)
    wait_until(lambda: job(server, cancelled.id, wait=0)["progress"] == 0.5)
    running = ok(api.get("/v1/jobs", params={"status": "running"}))["items"]
    assert [each["id"] for each in running] == [deleted.id, cancelled.id]

    assert ok(api.post(f"/v1/jobs/{cancelled.id}/cancel"))["status"] == "cancelled"
    assert api.delete(f"/v1/jobs/{deleted.id}").status_code == 204
    wait_until(lambda: all(map(is_gone, children)))
    assert job(server, cancelled.id)["status"] == "cancelled"
    problem(api.get(f"/v1/jobs/{deleted.id}"), 404)


@pytest.mark.slow
def test_cancelling_on_one_replica_stops_a_computation_on_another(new_process):
    server, worker = new_process(WSCORE_JOB_SLOTS="0").start(), new_process(kind=Worker).start()
    api, dataset_id = server.client, noise_dataset(server.client, 100_000, 20)
    request = {"dataset_id": dataset_id, "method": "hierarchical", "linkage": "complete", "k": 2}
    job_id = ok(api.post("/v1/clusterings", json=request))["id"]
    wait_until(lambda: job(server, job_id, wait=0)["progress"] > 0, 90)
    computing = max(worker.children(), key=lambda child: child.create_time())
    ok(api.post(f"/v1/clusterings/{job_id}/cancel"))
    wait_until(lambda: is_gone(computing), 2)
    with server.database() as db:
        assert db.all(select(blob_owners.c.owner_id)) == [(dataset_id,)]
    assert job(server, small_clustering(api))["status"] == "succeeded"


@pytest.mark.slow
def test_a_worker_runs_what_a_server_without_slots_leaves_queued(new_process):
    server = new_process(WSCORE_JOB_SLOTS="0").start()
    job_id = small_clustering(server.client)
    assert job(server, job_id, wait=1)["status"] == "queued"
    worker = new_process(kind=Worker).start()
    assert job(server, job_id)["status"] == "succeeded"
    worker.stop()
    assert worker.process.returncode == 0


@pytest.mark.slow
def test_a_job_resumes_within_20_seconds_of_its_worker_being_killed(new_process, tmp_path):
    server, first = new_process(WSCORE_JOB_SLOTS="0").start(), new_process(kind=Worker).start()
    held = HeldJob(server, tmp_path / "held")
    orphan = held.next_start()
    new_process(kind=Worker).start()
    first.stop(signal.SIGKILL)
    second = held.next_start(seconds=20)
    assert is_gone(orphan)
    held.release()
    ended = job(server, held.id)
    assert (ended["attempts"], ended["result"]) == (2, {"pid": second.pid})
    assert held.times_ended(server) == 1


@pytest.mark.slow
def test_a_worker_that_wakes_after_losing_its_lease_cannot_end_the_job(new_process, tmp_path):
    server, frozen = new_process(WSCORE_JOB_SLOTS="0").start(), new_process(kind=Worker).start()
    held = HeldJob(server, tmp_path / "held")
    late = held.next_start()
    # Frozen inside a write it would hold SQLite's lock, which is another fault.
    with server.database() as db, db.write():
        frozen.process.send_signal(signal.SIGSTOP)
    try:
        new_process(kind=Worker).start()
        successor = held.next_start(seconds=2 * LEASE_SECONDS)
        successor.suspend()
        held.release()
        time.sleep(1)
        assert not is_gone(late) and held.times_ended(server) == 0
        successor.resume()
    finally:
        frozen.process.send_signal(signal.SIGCONT)
    assert job(server, held.id)["result"] == {"pid": successor.pid}
    assert held.times_ended(server) == 1


@pytest.mark.slow
def test_a_job_whose_child_keeps_dying_fails_after_its_attempts(new_process):
    server = new_process().start()
    ended = job(server, submit(server, "killed"))
    assert (ended["status"], ended["attempts"]) == ("failed", MAX_ATTEMPTS)
    assert ended["error"]["code"] == "worker_died"
    assert job(server, small_clustering(server.client))["status"] == "succeeded"


@pytest.mark.slow
@on_sqlite
def test_a_job_that_keeps_taking_the_service_down_is_given_up(new_process, tmp_path):
    server = new_process().start()
    held = HeldJob(server, tmp_path / "held")
    for _ in range(MAX_ATTEMPTS):
        held.next_start(seconds=20)
        server.stop(signal.SIGKILL)
        server.start()
    ended = job(server, held.id)
    assert (ended["error"]["code"], ended["attempts"]) == ("too_many_attempts", MAX_ATTEMPTS)


@pytest.mark.slow
@on_sqlite
def test_a_job_that_outgrows_its_memory_fails_alone(new_process):
    server = new_process(WSCORE_JOB_MEMORY_MIB="500").start()
    ended = job(server, submit(server, "greedy"))
    assert (ended["error"]["code"], ended["attempts"]) == ("out_of_memory", 1)
    assert job(server, small_clustering(server.client))["status"] == "succeeded"


@on_sqlite
def test_a_bug_fails_the_job_and_shows_no_data(new_process):
    server = new_process().start()
    ended = job(server, submit(server, "broken", secret="Ada Lovelace"))
    assert (ended["error"]["code"], ended["attempts"]) == ("internal_error", 1)
    assert "ValueError" in server.log.read_text()
    assert "Lovelace" not in server.log.read_text() + str(ended)
