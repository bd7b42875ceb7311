"""Mixed load for a while, to see whether memory stays flat: python -m benchmarks.soak [SECONDS]

Fails on any wrong status, or if memory in the last quarter is well above that in the second.
"""

import asyncio
import statistics
import sys
import time
import uuid
from collections import Counter

import httpx
import psutil

from benchmarks import harness
from wscore.server.demo.data import as_csv, synthetic_loans
from wscore.server.scoring.routes import APPLICANT

LOANS = synthetic_loans(1000)
APPLICANTS = [{name: row[name] for name in APPLICANT} for row in LOANS[:200]]
TRAINING = {"rows": LOANS, "target": "outcome", "bad_class": "bad", "ignore": ["id", "sex"]}
SCORE = "/v1/models/live/score"
ALLOWED_GROWTH = 0.10


async def single(api):
    once = {"Idempotency-Key": uuid.uuid4().hex}
    return await api.post(SCORE, json={"features": APPLICANT}, headers=once)


async def batch(api):
    return await api.post(f"{SCORE}/batch", json={"rows": APPLICANTS})


async def mistake(api):
    """Names never seen before, which no cache may hoard."""
    await api.get("/v1/jobs", headers={"Authorization": f"Bearer {uuid.uuid4().hex}"})
    return await api.post(f"/v1/models/x{uuid.uuid4().hex}/score", json={"features": []})


async def heavy(api):
    """One after another, so that the number of children stays the same."""
    await api.post(f"{SCORE}/file", files={"file": ("a.csv", as_csv(APPLICANTS))})
    rows = [{"age": row["age"], "income": row["income"]} for row in APPLICANTS]
    job = await api.post("/v1/clusterings", json={"rows": rows, "method": "kmeans", "k": 3})
    await api.get(f"/v1/jobs/{job.json()['id']}?wait=60")
    model = await api.post("/v1/models", json=TRAINING)
    return await api.put("/v1/aliases/live", json={"model_id": model.json()["id"]})


# Each client's call, the status that it must get, and its pause in seconds.
CLIENTS = [*[(single, 200, 0)] * 8, (batch, 200, 0.1), (mistake, 404, 0.01), (heavy, 200, 2)]


def memory_mib(server):
    """The server's own, and that of its largest child."""
    children = []
    for child in server.process.children():
        try:
            children.append(child.memory_info().rss)
        except psutil.NoSuchProcess:
            continue
    return server.process.memory_info().rss / 2**20, max(children, default=0) / 2**20


async def soak(server, seconds):
    deadline, calls, samples = time.monotonic() + seconds, Counter(), []

    async def client(call, status, pause):
        options = {"base_url": server.url, "headers": server.client.headers, "timeout": 90}
        async with httpx.AsyncClient(**options, trust_env=False) as api:
            while time.monotonic() < deadline:
                answer = await call(api)
                assert answer.status_code == status, answer.text
                calls[call.__name__] += 1
                await asyncio.sleep(pause)

    async with asyncio.TaskGroup() as clients:
        for each in CLIENTS:
            clients.create_task(client(*each))
        while time.monotonic() < deadline:
            samples.append(memory_mib(server))
            await asyncio.sleep(0.5)
    return calls, samples


def main(seconds=600):
    with harness.wscore() as server:
        model = server.client.post("/v1/models", json=TRAINING).raise_for_status().json()
        server.client.put("/v1/aliases/live", json={"model_id": model["id"]}).raise_for_status()
        calls, samples = asyncio.run(soak(server, seconds))
    print(f"{seconds:g} s: " + ", ".join(f"{count:,} {name}" for name, count in calls.items()))
    flat = True
    for name, series in zip(("Server", "Largest child"), zip(*samples, strict=True), strict=True):
        step = len(series) // 4
        quarters = [statistics.median(series[q * step : (q + 1) * step]) for q in range(4)]
        print(f"{name}, median MiB in each quarter: " + ", ".join(f"{q:.0f}" for q in quarters))
        flat &= quarters[3] <= quarters[1] * (1 + ALLOWED_GROWTH)
    if not flat:
        sys.exit("Memory grew.")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
