"""What every benchmark shares: a real server, timing in alternation, and the table of ratios."""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

ROOT = Path(__file__).parent.parent
KEY = "benchmark-key-for-loopback-only"
# Start-up would otherwise include compiling every module.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


def peer_python(name="peers"):
    """The interpreter of a peer environment made by `make bench`."""
    return str(ROOT / ".peers" / name / "bin" / "python")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@dataclass
class Server:
    client: httpx.Client
    process: psutil.Process

    @property
    def url(self):
        return str(self.client.base_url).rstrip("/")

    def memory_mib(self):
        """Resident memory of the server and all its children."""
        family = [self.process, *self.process.children(recursive=True)]
        return sum(member.memory_info().rss for member in family) / 2**20


@contextmanager
def running(command, port, ready_path, *, core=None, env=None, cwd=None):
    """Start a server on loopback, optionally held to one core, and stop it afterwards."""
    pinned = [] if core is None else ["taskset", "-c", str(core)]
    process = psutil.Popen(
        [*pinned, *command],
        env=ENVIRONMENT | (env or {}),
        cwd=cwd,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    headers = {"Authorization": f"Bearer {KEY}"}
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=900) as c:
            deadline = time.monotonic() + 120
            while not _answers(c, ready_path):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command} did not start")
                time.sleep(0.01)
            yield Server(c, process)
    finally:
        process.terminate()
        process.wait(60)


def _answers(client, path):
    try:
        return client.get(path).is_success
    except httpx.TransportError:
        return False


@contextmanager
def wscore(*, core=None, data_dir=None, **env):
    """The service with default settings, in a new data folder unless one is given."""
    port = free_port()
    command = [str(Path(sys.executable).with_name("wscore")), "serve", "--port", str(port)]
    with tempfile.TemporaryDirectory() as folder:
        env |= {"WSCORE_DATA_DIR": str(data_dir or folder), "WSCORE_ADMIN_KEY": KEY}
        with running(command, port, "/readyz", core=core, env=env) as server:
            yield server


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def alternate(*measures, rounds=3):
    """Call each measure in turn, `rounds` times, so that drift in the machine hits all alike."""
    return list(zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True))


def report(work, peer, ours, theirs, *, unit="s", target=None, higher_is_better=False):
    """Print one row of the table: medians, then our lead with its range over the rounds."""
    leads = [a / b if higher_is_better else b / a for a, b in zip(ours, theirs, strict=True)]
    lead = statistics.median(leads)
    verdict = "" if target is None else f"{target:.2g}x {'met' if lead >= target else 'MISSED'}"
    print(
        f"| {work} | {peer} | {_figure(ours)} {unit} | {_figure(theirs)} {unit} "
        f"| {lead:.2f}x ({min(leads):.2f}-{max(leads):.2f}) | {verdict} |",
        flush=True,
    )


def _figure(values):
    middle = statistics.median(values)
    return f"{middle:,.0f}" if middle >= 100 else f"{middle:.3g}"
