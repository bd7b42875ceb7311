"""Scoring's p99 at a steady 200 requests a second: idle, then while another key floods."""

import asyncio
import io
import multiprocessing
import os
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from benchmarks.harness import alternate, report, wscore
from benchmarks.load import encode, steady_p99_ms
from benchmarks.serving import NAMES, ONE, train

RATE, SECONDS = 200, 6


def request(path, key, body, unsent=0):
    head = f"POST {path} HTTP/1.1\r\nHost: flood\r\nAuthorization: Bearer {key}\r\n"
    return f"{head}Content-Length: {len(body) + unsent}\r\n\r\n".encode() + body


async def client(port, message):
    """Sends the message again after each answer. An unfinished one is never answered."""
    with suppress(ConnectionError, asyncio.IncompleteReadError):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while True:
            writer.write(message)
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))
            if b"retry-after" in head:
                await asyncio.sleep(1)


def flood(port, message, connections, started):
    async def clients():
        started.set()
        await asyncio.gather(*(client(port, message) for _ in range(connections)))

    # This stands in for a client on another machine, so it should not take the server's time.
    os.nice(19)
    asyncio.run(clients())


def p99_beside(server, path, message, connections):
    spawn = multiprocessing.get_context("spawn")
    arguments = (server.client.base_url.port, message, connections, started := spawn.Event())
    (process := spawn.Process(target=flood, args=arguments)).start()
    try:
        started.wait(60)
        return steady_p99_ms(server, path, ONE, rate=RATE, seconds=SECONDS)
    finally:
        process.terminate()
        process.join()


def main():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(5000, 20)).round(4), NAMES)
    frame.write_ipc_stream(arrow := io.BytesIO())
    columns = encode({"columns": frame.to_dict(as_series=False)})
    job = encode({"rows": frame[:50].to_dicts(), "method": "kmeans", "k": 2})
    with wscore() as server:
        path = train(server)
        made = server.client.post("/v1/keys", json={"name": "flood", "scopes": ["score", "train"]})
        key, batch = made.json()["key"], f"{path}/batch"
        floods = {
            "800 silent connections": (b"", 800),
            "64 stalled uploads": (request("/v1/datasets", key, b"x", unsent=1), 64),
            "24 unfinished batches of 32 MiB": (request(batch, key, b" " * 2**25, unsent=1), 24),
            "32 clients' JSON batches of 5,000": (request(batch, key, columns), 32),
            "32 clients' Arrow batches of 5,000": (request(batch, key, arrow.getvalue()), 32),
        }
        measure = partial(p99_beside, server, path)
        idle, *busy = alternate(*(partial(measure, *each) for each in [(b"", 0), *floods.values()]))
        # Last, since the jobs outlive their clients.
        floods["a full queue of jobs"] = (request("/v1/clusterings", key, job), 8)
        busy += alternate(partial(measure, *floods["a full queue of jobs"]))
    for name, p99s in zip(floods, busy, strict=True):
        report(f"Scoring p99 beside {name}", "wscore idle", p99s, idle, unit="ms", target=1 / 5)


if __name__ == "__main__":
    main()
