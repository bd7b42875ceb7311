import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests import servers
from tests.server.faults.load import Load
from tests.server.jobs.support import HeldJob, job, small_clustering
from tests.servers import wait_until
from tests.shortcuts import LOANS, bank_model, ok, problem
from wscore.server.demo.data import as_csv
from wscore.tabular.options import MEDIA_TYPES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def postgres():
    """A cluster of this file's own, to do harm to."""
    with servers.postgres() as cluster:
        yield cluster


def check_refusing(server, load, within):
    wait_until(lambda: server.client.get("/readyz").status_code == 503, 10)
    began = time.monotonic()
    problem(load.score(server.client), 503)
    assert time.monotonic() - began < within
    assert server.client.get("/healthz").is_success and server.client.get("/metrics").is_success


def check_recovered(server, load):
    wait_until(server.is_ready, 10)
    load.until_more_are_answered()
    assert job(server, small_clustering(server.client))["status"] == "succeeded"


@pytest.mark.parametrize("database_kind", ["postgres"])
def test_postgres_crashing_and_coming_back(new_process, postgres, tmp_path):
    server = new_process().start()
    load, held = Load(server, bank_model(server.client)), HeldJob(server, tmp_path / "held")
    held.next_start()
    with load.running(load.score, load.score, load.score_batch):
        load.until_more_are_answered()
        postgres.stop()
        try:
            held.release()
            check_refusing(server, load, within=1)
            problem(server.client.get(f"/v1/models/{load.model}"), 503)
        finally:
            postgres.start()
        check_recovered(server, load)
    load.check()
    assert job(server, held.id)["status"] == "succeeded" and held.times_ended(server) == 1


@pytest.mark.parametrize("database_kind", ["postgres"])
def test_postgres_hanging(new_process, postgres):
    server = new_process().start()
    load = Load(server, bank_model(server.client))
    with load.running(load.score, load.score):
        load.until_more_are_answered()
        with postgres.paused():
            check_refusing(server, load, within=7)
        check_recovered(server, load)
    load.check()


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory(prefix="wscore-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=48m,mode=755", "tmpfs", folder]
        if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("mounting a small disk needs root on Linux")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as ballast:
        for _ in range(64):
            ballast.write(bytes(1 << 20))
    try:
        yield
    finally:
        (disk / "ballast").unlink()


def test_a_full_disk(database_kind, small_disk, postgres):
    """It holds the log and the scratch folder too, as on a small machine."""
    settings = {}
    if database_kind == "postgres":
        (space := small_disk / "tables").mkdir()
        shutil.chown(space, "nobody")
        postgres.execute(f"CREATE TABLESPACE small LOCATION '{space}'")
        settings["WSCORE_DATABASE_URL"] = postgres.new_database("TABLESPACE small")
    server = servers.Server(small_disk / "data", **settings).start()
    try:
        load, upload = Load(server, bank_model(server.client)), {"file": ("a.csv", as_csv(LOANS))}
        with load.running(load.score, load.score):
            load.until_more_are_answered()
            with filled(small_disk):
                wait_until(lambda: len(load.refusals) > 50, 60)
                check_refusing(server, load, within=1)
                problem(server.client.post("/v1/datasets", files=upload), 503)
            check_recovered(server, load)
        load.check()
        assert ok(server.client.get("/v1/datasets"))["items"] == []
    finally:
        server.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a running process")
def test_files_that_cannot_grow(start_server):
    """A full disk for those who may not mount one."""
    server = start_server()
    load, process = Load(server, bank_model(server.client)), psutil.Process(server.process.pid)
    with load.running(load.score, load.score):
        load.until_more_are_answered()
        process.rlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        check_refusing(server, load, within=1)
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        check_recovered(server, load)
    load.check()


def test_a_download_that_finds_the_scratch_disk_full(small_disk, postgres):
    """Each format's writer reports a full disk in its own way."""
    server = servers.Server(small_disk / "data", WSCORE_DATABASE_URL=postgres.new_database())
    try:
        api = server.start().client
        dataset = ok(api.post("/v1/datasets", files={"file": ("a.csv", as_csv(LOANS))}))["id"]
        urls = [f"/v1/datasets/{dataset}/rows?format={format}" for format in MEDIA_TYPES]
        with filled(small_disk):
            assert [api.get(url).json()["code"] for url in urls] == ["disk_full"] * len(urls)
        assert all(api.get(url).is_success for url in urls)
    finally:
        server.stop()
