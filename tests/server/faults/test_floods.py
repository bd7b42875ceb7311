"""Whatever one client does, another key still scores and the admin still revokes and erases."""

import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPResponse

import orjson
import psutil
import pytest

from tests.server.faults.load import VECTOR, half_sent
from tests.server.jobs.support import HeldJob, job
from tests.servers import Server, is_gone, wait_until
from tests.shortcuts import bank_model, ok, problem, score, unique
from wscore.limits import MIB
from wscore.server.web.state import MAX_OPEN_TASKS
from wscore.server.web.watchdog import MAX_HELD_BYTES

pytestmark = pytest.mark.slow
BODY = orjson.dumps(VECTOR)


class Site:
    def __init__(self, server):
        self.server, self.admin = server, server.client
        self.model = bank_model(self.admin)
        self.path = f"/v1/models/{self.model}/score"
        self.other = server.client_for("score")

    def new_key(self):
        return ok(self.admin.post("/v1/keys", json={"name": "flood", "scopes": ["score", "train"]}))

    def gauge(self, name):
        lines = self.admin.get("/metrics").text.splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"wscore_{name} "))

    def check_others_are_served(self):
        reference = unique("applicant")
        score(self.other, self.model, VECTOR["features"], reference=reference)
        erased = self.admin.post("/v1/decisions/erase", json={"reference": reference})
        assert ok(erased)["erased"] == 1

    def revoke(self, key):
        self.admin.delete(f"/v1/keys/{key['id']}").raise_for_status()

    def children(self):
        return [child for child in self.server.children() if not is_gone(child)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("floods") / "data", WSCORE_TASK_SLOTS="1").start()
    yield Site(server)
    server.stop()


def answer(connection):
    (response := HTTPResponse(connection)).begin()
    return response.status, orjson.loads(response.read()).get("code")


def is_closed(connection):
    try:
        return connection.recv(1, socket.MSG_DONTWAIT) == b""
    except ConnectionError:
        return True


def test_stalled_uploads_use_up_only_their_own_keys_share_and_end_with_the_key(site):
    key = site.new_key()
    with ExitStack() as stack:
        uploads = [
            stack.enter_context(half_sent(site.server, "/v1/models", b"{}", key=key["key"]))
            for _ in range(MAX_OPEN_TASKS // 2)
        ]
        wait_until(lambda: site.gauge("tasks_waiting") == len(uploads))
        refused = site.server.client_with(key["key"]).get(f"/v1/models/{site.model}")
        assert problem(refused, 503)["code"] == "overloaded" and refused.headers["retry-after"]
        ok(site.server.client_for("train").get(f"/v1/models/{site.model}"))
        site.check_others_are_served()
        site.revoke(key)
        assert {answer(upload) for upload in uploads} == {(401, "unauthorized")}
    wait_until(lambda: site.gauge("tasks_waiting") == 0)
    assert not list(site.server.data_dir.glob("scratch/*/*/body"))


@pytest.mark.parametrize("route", ["", "?&", "/batch"])
def test_a_request_begun_before_a_revocation_is_not_scored_after_it(site, route):
    key, reference = site.new_key(), unique("late")
    rows = {"rows": [VECTOR["features"]]} if "batch" in route else VECTOR
    body = orjson.dumps(rows | {"reference": reference})
    ok(site.server.client_with(key["key"]).post(site.path + route, content=body))
    with half_sent(site.server, site.path + route, body, key=key["key"]) as request:
        site.revoke(key)
        request.sendall(body[-1:])
        assert answer(request) == (401, "unauthorized")
    assert len(ok(site.admin.get("/v1/decisions", params={"reference": reference}))["items"]) == 1


@contextmanager
def stuck_task(site, key):
    """A request of this key whose child has stopped, as if it were computing for ever."""
    ok(site.admin.get(f"/v1/models/{site.model}"))
    children = site.children()
    for child in children:
        child.suspend()
    try:
        with half_sent(site.server, "/v1/models", b"{} ", key=key["key"]) as request:
            request.sendall(b" ")
            yield request, children
    finally:
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.resume()


@pytest.mark.parametrize("how", ["hang up", "revoke"])
def test_work_is_dropped_when_its_caller_has_gone(site, how):
    key = site.new_key()
    with stuck_task(site, key) as (request, children):
        wait_until(lambda: site.gauge("tasks_running") == 1)
        request.close() if how == "hang up" else site.revoke(key)
        wait_until(lambda: site.gauge("tasks_running") == 0)
        assert any(map(is_gone, children))


def test_with_every_slot_taken_another_key_gets_the_spare_and_the_admin_erases(start_server):
    site = Site(start_server(WSCORE_TASK_SLOTS="1"))
    with ExitStack() as stack:
        for running in (1, 2):
            stack.enter_context(stuck_task(site, site.new_key()))
            wait_until(lambda running=running: site.gauge("tasks_running") == running)
        site.check_others_are_served()


def test_slow_clients_are_cut_off_and_steady_ones_are_not(start_server):
    site = Site(start_server(WSCORE_CLIENT_TIMEOUT_SECONDS="2"))
    address, padded = ("127.0.0.1", site.server.port), BODY.ljust(400_000)
    with (
        socket.create_connection(address) as silent,
        socket.create_connection(address) as dripping,
        half_sent(site.server, site.path, BODY) as stalled,
        half_sent(site.server, site.path, BODY) as kept_alive,
    ):
        kept_alive.sendall(BODY[-1:])
        assert answer(kept_alive)[0] == 200
        dripping.sendall(b"GET /healthz HTTP/1.1\r\n")

        def slowly():
            for start in range(0, len(padded), 20_000):
                with suppress(ConnectionError):
                    dripping.sendall(b"X-More: yes\r\n")
                time.sleep(0.2)
                yield padded[start : start + 20_000]

        ok(site.other.post(site.path, content=slowly()))
        assert answer(stalled) == (408, "request_timeout")
        assert is_closed(silent) and is_closed(dripping)
        kept_alive.sendall(b"GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n")
        assert answer(kept_alive)[0] == 200


def test_a_client_that_does_not_read_its_answers_is_cut_off(start_server):
    site = Site(start_server(WSCORE_CLIENT_TIMEOUT_SECONDS="1"))
    large = b"GET /static-offline-docs/swagger-ui-bundle.js HTTP/1.1\r\nHost: test\r\n\r\n"
    with socket.create_connection(("127.0.0.1", site.server.port)) as deaf:
        deaf.sendall(large * 30)
        server = psutil.Process(site.server.process.pid)
        wait_until(lambda: "other" in site.server.log.read_text())
        wait_until(lambda: all(c.raddr != deaf.getsockname() for c in server.net_connections()))


def test_unfinished_bodies_are_bounded_in_total(site):
    key, process = site.new_key(), psutil.Process(site.server.process.pid)
    before = process.memory_info().rss
    with ExitStack() as stack:
        modest = stack.enter_context(half_sent(site.server, site.path, BODY))
        flood = [
            stack.enter_context(half_sent(site.server, site.path, BODY.ljust(MIB), key=key["key"]))
            for _ in range(MAX_HELD_BYTES // MIB * 3 // 2)
        ]
        site.check_others_are_served()
        assert process.memory_info().rss - before < 1.3 * MAX_HELD_BYTES
        assert answer(flood[0]) == (503, "overloaded")
        modest.sendall(BODY[-1:])
        assert answer(modest)[0] == 200


def test_silent_connections_cannot_use_up_the_file_descriptors(tmp_path):
    server = Server(tmp_path / "data")
    server.command[:0] = ["/bin/sh", "-c", 'ulimit -n 300 && exec "$0" "$@"']
    try:
        site = Site(server.start())
        with ExitStack() as stack:
            for _ in range(500):
                stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                time.sleep(0.001)
            site.other = server.client_for("score")
            site.check_others_are_served()
    finally:
        server.stop()


def test_requests_that_outlast_the_drain_get_503_and_a_hung_database_holds_nothing_up(
    start_server, postgres
):
    site = Site(start_server(WSCORE_DATABASE_URL=postgres.new_database()))
    ok(site.admin.post(site.path, content=BODY))
    with (
        half_sent(site.server, site.path, BODY) as unfinished,
        ThreadPoolExecutor() as background,
        postgres.paused(),
    ):
        unfinished.settimeout(60)
        scoring = background.submit(site.admin.post, site.path, content=BODY)
        listing = background.submit(site.admin.get, "/v1/models")
        time.sleep(0.5)
        site.server.process.send_signal(signal.SIGTERM)
        assert answer(unfinished) == (503, "shutting_down")
        problem(scoring.result(), 503)
        problem(listing.result(), 503)
        site.server.process.wait(15)


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_of_jobs_that_outgrow_the_memory_together_one_waits(new_process, tmp_path):
    server = new_process(WSCORE_WORK_MEMORY_MIB="1").start()
    first = HeldJob(server, tmp_path / "first")
    first.next_start()
    second = HeldJob(server, tmp_path / "second")
    wait_until(lambda: '"code":"overloaded"' in server.log.read_text())
    first.release()
    second.release()
    assert "succeeded" in {job(server, each.id)["status"] for each in (first, second)}
