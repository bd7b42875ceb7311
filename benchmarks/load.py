"""Load on a loopback server: wrk at full speed, or a steady rate from Python."""

import http.client
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness import KEY

_SCRIPT = """
local file = io.open("body", "rb")
wrk.method, wrk.body = "POST", file:read("*a")
function done(summary, latency)
  local errors = summary.errors
  io.stderr:write(string.format("[%f, %f, %f, %d]", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.status + errors.read + errors.write + errors.timeout))
end
"""


@dataclass(frozen=True)
class Load:
    rate: float
    median_ms: float
    p99_ms: float


def encode(body):
    return body if isinstance(body, bytes) else json.dumps(body, separators=(",", ":")).encode()


def wrk(url, body, *, connections, seconds):
    """Runs on core 1; the servers are held to core 0. Any failed request voids the run."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(encode(body))
        Path(folder, "post.lua").write_text(_SCRIPT)
        command = ["taskset", "-c", "1", "wrk", "-t1", f"-c{connections}", f"-d{seconds}s"]
        headers = ["-H", f"Authorization: Bearer {KEY}", "-H", "Content-Type: application/json"]
        ran = subprocess.run(
            [*command, *headers, "-s", "post.lua", url], cwd=folder, capture_output=True, check=True
        )
    *figures, errors = json.loads(ran.stderr)
    if errors:
        raise RuntimeError(f"{errors} requests to {url} failed")
    return Load(*figures)


def steady_p99_ms(server, path, body, *, rate, seconds):
    """Latency counts from when a request was due, so a stall shows in every request it delays."""
    connection = http.client.HTTPConnection("127.0.0.1", server.client.base_url.port)
    headers, body = {"Authorization": f"Bearer {KEY}"}, encode(body)
    start, latencies = time.perf_counter(), []
    for number in range(int(rate * seconds)):
        due = start + number / rate
        if (early := due - time.perf_counter()) > 0:
            time.sleep(early)
            due = time.perf_counter()
        connection.request("POST", path, body, headers)
        answer = connection.getresponse()
        answer.read()
        if answer.status != 200:
            raise RuntimeError(f"{path} answered {answer.status}")
        latencies.append(time.perf_counter() - due)
    connection.close()
    return float(np.percentile(latencies, 99)) * 1000
