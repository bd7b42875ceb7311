"""Starting and stopping the service and Postgres, on loopback."""

import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

from wscore.server.db.database import Database

ROOT = Path(__file__).parent.parent
ADMIN_KEY = "the-admin-key-of-the-tests"
WSCORE = str(Path(sys.executable).with_name("wscore"))


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.03)
    return result


def require(found, name):
    """Skip a test for want of a program, except in CI, which must run everything."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def environment(data_dir, **settings):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("WSCORE_") and name != "PYTHONDONTWRITEBYTECODE"
    }
    return inherited | {"WSCORE_DATA_DIR": str(data_dir), "WSCORE_ADMIN_KEY": ADMIN_KEY} | settings


def wscore(data_dir, *arguments, **settings):
    """Run a command that ends by itself."""
    command, variables = [WSCORE, *map(str, arguments)], environment(data_dir, **settings)
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Server:
    def __init__(self, data_dir, *arguments, command=WSCORE, **settings):
        self.data_dir = Path(data_dir)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [command, "serve", "--port", str(self.port), *arguments]
        self.environment = environment(data_dir, **settings)
        self.log = self.data_dir.with_name(f"{self.data_dir.name}-{self.port}.log")
        self.client = self.client_with(ADMIN_KEY)
        self.process = None

    def client_with(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=90, trust_env=False, verify=False
        )

    def hold_to_its_document(self):
        """From now on, a refusal that the route does not document fails the test."""

        @cache
        def documented():
            paths = httpx.get(f"{self.url}/openapi.json", trust_env=False, timeout=60).json()[
                "paths"
            ]
            return [
                (re.compile(method.upper() + re.sub(r"{\w+}", "[^/]+", path)), route["responses"])
                for path, routes in paths.items()
                for method, route in routes.items()
            ]

        def check(response):
            if response.is_client_error and response.status_code != 405:
                asked = response.request.method + response.request.url.path
                found = [answers for route, answers in documented() if route.fullmatch(asked)]
                status = str(response.status_code)
                assert not found or any(status in answers for answers in found), (
                    f"{asked} gave {status}, which `operation(errors=...)` does not declare"
                )

        self.client.event_hooks["response"].append(check)

    def client_for(self, *scopes):
        made = self.client.post("/v1/keys", json={"name": "test", "scopes": scopes})
        return self.client_with(made.raise_for_status().json()["key"])

    def database(self):
        """A connection of the test's own, to look behind the API."""
        url = self.environment.get("WSCORE_DATABASE_URL")
        return closing(Database(url) if url else Database.at(self.data_dir / "wscore.db"))

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def launch(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, env=self.environment, cwd=self.log.parent, stdout=log, stderr=log
            )
        return self

    def start(self):
        self.launch()
        wait_until(self.is_ready, 120)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.client.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            try:
                self.process.wait(60)
            finally:
                self.process.kill()


class Worker(Server):
    def __init__(self, data_dir, **settings):
        super().__init__(data_dir, **settings)
        self.command = [WSCORE, "worker"]

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return "worker started" in self.log.read_text()


class Postgres:
    """A private cluster. Postgres refuses to run as root, so root runs it as another user."""

    def __init__(self, folder):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = require(debian[-1] if debian else shutil.which("initdb"), "Postgres")
        self._bin = Path(initdb).resolve().parent
        self._folder, self.port = folder, free_port()
        self._user = "nobody" if os.geteuid() == 0 else None
        self._names = itertools.count()
        if self._user:
            shutil.chown(folder, self._user)
        self.run("initdb", "-D", "data", "-U", "wscore", "-A", "trust", "-E", "UTF8", "--no-sync")

    def run(self, program, *arguments, input=None):
        command = [self._bin / program, *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, input=input, check=True, capture_output=True
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k ''"
        self.run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    @contextmanager
    def paused(self):
        pid = int((self._folder / "data" / "postmaster.pid").read_text().split()[0])
        with ExitStack() as resumption:
            (postmaster := psutil.Process(pid)).suspend()
            resumption.callback(postmaster.resume)
            for process in postmaster.children():
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
                    resumption.callback(process.resume)
            yield

    def url(self, name):
        return f"postgresql://wscore@127.0.0.1:{self.port}/{name}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, options=""):
        name = f"test_{next(self._names)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


@contextmanager
def postgres():
    with tempfile.TemporaryDirectory(prefix="wscore-postgres-") as folder:
        cluster = Postgres(Path(folder))
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()
