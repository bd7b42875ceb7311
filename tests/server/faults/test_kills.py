import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from sqlalchemy import func, select

from tests.server.faults.load import Load, half_sent
from tests.server.jobs.support import HeldJob, job
from tests.servers import is_gone, wait_until
from tests.shortcuts import LOANS, bank_model, ok, unique
from wscore.server.db.tables import datasets, decisions, models
from wscore.server.demo.data import BANK_FUNCTION

pytestmark = pytest.mark.slow
KILLS = 20


def test_nothing_answered_is_lost_to_twenty_kills_under_load(new_process):
    server = new_process().start()
    load, model_ids, job_ids = Load(server, bank_model(server.client)), [], {}

    def store_model(api):
        if load.note(made := api.post("/v1/models/from-coefficients", json=BANK_FUNCTION)):
            model_ids.append(made.json()["id"])
        name = unique("trained")
        body = {"rows": LOANS[:200], "target": "outcome", "features": ["age"], "name": name}
        if load.note(
            made := api.post("/v1/models", json=body, headers={"Prefer": "respond-async"})
        ):
            job_ids[made.json()["id"]] = name

    chance = random.Random(0)
    with load.running(load.score, load.score, load.score, load.score_batch, store_model):
        for kill in range(KILLS):
            load.until_more_are_answered()
            # Every other kill waits until jobs are under way; the rest strike a starting child.
            if kill % 2:
                goal = len(job_ids) + 2
                wait_until(lambda goal=goal: len(job_ids) >= goal, 60)
            time.sleep(chance.uniform(0, 0.2))
            server.stop(signal.SIGKILL)
            server.start()

    load.check()
    ended = {name: job(server, job_id) for job_id, name in job_ids.items()}
    with server.database() as db:
        stored = db.all(select(models.c.id, models.c.name))
    assert set(model_ids) <= {model.id for model in stored}
    for name, each in ended.items():
        made = [model.id for model in stored if model.name == name]
        if each["status"] == "succeeded":
            assert made == [each["result"]["model_id"]]
        else:
            assert (each["error"]["code"], made) == ("too_many_attempts", [])
    assert any(each["status"] == "succeeded" for each in ended.values())


def test_a_killed_supervisor_takes_its_workers_along_and_its_job_resumes(new_process, tmp_path):
    server = new_process("--workers", "2").start()
    held = HeldJob(server, tmp_path / "held")
    held.next_start()
    family = server.children()
    server.stop(signal.SIGKILL)
    wait_until(lambda: all(map(is_gone, family)))
    server.start()
    held.next_start(seconds=20)
    held.release()
    assert job(server, held.id)["status"] == "succeeded" and held.times_ended(server) == 1


def test_sigterm_drains(new_process, tmp_path):
    server = new_process().start()
    load, held = Load(server, bank_model(server.client)), HeldJob(server, tmp_path / "held")
    held.next_start()
    body = b'{"features": [0, 1, 0, 5, 4]}'
    with (
        ThreadPoolExecutor() as background,
        load.running(load.score, load.score),
        half_sent(server, f"/v1/models/{load.model}/score", body) as slow,
    ):
        waiting = background.submit(job, server, held.id, wait=300)
        load.until_more_are_answered(100)
        server.process.terminate()
        assert waiting.result(10)["status"] == "running"
        wait_until(lambda: not server.is_ready())
        slow.sendall(body[-1:])
        assert slow.recv(12) == b"HTTP/1.1 200"
        assert server.process.wait(10) == 0
    load.check()

    held.release()
    ended = job(server.start(), held.id, wait=8)
    assert (ended["status"], ended["attempts"]) == ("succeeded", 1)


def test_clients_that_hang_up_leave_nothing_behind(new_process):
    server = new_process().start()
    model = bank_model(server.client)
    form = httpx.Request("POST", server.url, files={"file": ("a.csv", b"x\n" + b"1\n" * 10**6)})
    uploads = [half_sent(server, "/v1/datasets", form.read(), form.headers["content-type"])]
    uploads += [
        half_sent(server, f"/v1/models/{model}/{route}", b'{"features": [0, 1, 0, 5, 4]} ')
        for route in ("score", "score/batch")
    ]
    wait_until(lambda: list(server.data_dir.glob("scratch/*/*/body")))
    for connection in uploads:
        connection.close()
    wait_until(lambda: server.log.read_text().count('"status":422') == len(uploads))
    assert not list(server.data_dir.glob("scratch/*/*/body"))
    with server.database() as db:
        assert [
            db.first(select(func.count()).select_from(t))[0] for t in (datasets, decisions)
        ] == [0, 0]
    assert '"level":"error"' not in server.log.read_text()
    ok(server.client.get("/readyz"))
