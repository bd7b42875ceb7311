"""Prometheus metrics. With several workers they are kept in shared files and summed when read."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import get_args

import psutil
from prometheus_client import CollectorRegistry, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead
from sqlalchemy import func, select

from wscore.server.db.database import Database
from wscore.server.db.tables import jobs
from wscore.server.ids import time_of
from wscore.server.jobs.schemas import Status

_REQUESTS = Histogram(
    "wscore_request_seconds",
    "Time to answer a request",
    ["method", "route", "status"],
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120),
    registry=None,
)
_LOAD = {
    name: Gauge(f"wscore_{name}", meaning, registry=None, multiprocess_mode="livesum")
    for name, meaning in {
        "connections": "Open connections",
        "decisions_waiting": "Decisions that wait to be written",
        "task_slots": "Heavy requests that may run at once",
        "tasks_running": "Heavy requests that are running",
        "tasks_waiting": "Heavy requests that wait for their body or for a slot",
        "job_slots": "Jobs that may run at once",
    }.items()
}


def publish(**load: int) -> None:
    for name, value in load.items():
        _LOAD[name].set(value)


@cache
def request_timer(method: str, route: str, status: int) -> Histogram:
    return _REQUESTS.labels(method, route, status)


class _DatabaseFigures:
    def __init__(self, db: Database) -> None:
        self._db = db

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily("wscore_jobs", "Jobs in the whole database", labels=["status"])
        found = self._db.all(select(jobs.c.status, func.count().label("jobs")).group_by("status"))
        counts = {row.status: row.jobs for row in found}
        for status in get_args(Status):
            family.add_metric([status], counts.get(status, 0))
        yield family
        queued = select(jobs.c.id).filter_by(status="queued").order_by(jobs.c.id).limit(1)
        oldest = self._db.first(queued)
        age = time.time() - time_of(oldest.id).timestamp() if oldest else 0
        yield GaugeMetricFamily("wscore_job_wait_seconds", "The age of the oldest queued job", age)
        yield GaugeMetricFamily(
            "wscore_database_bytes", "The size of the database", self._db.size_bytes()
        )


def render(db: Database | None) -> bytes:
    """The exposition text. Without a database, its figures are left out."""
    registry = CollectorRegistry()
    if shared := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        # A worker that died must not go on counting.
        for file in Path(shared).glob("gauge_livesum_*.db"):
            if not psutil.pid_exists(pid := int(file.stem.rpartition("_")[2])):
                with suppress(FileNotFoundError):
                    mark_process_dead(pid)
        MultiProcessCollector(registry)
    else:
        for metric in (_REQUESTS, *_LOAD.values()):
            registry.register(metric)
    if db:
        registry.register(_DatabaseFigures(db))
    return generate_latest(registry)
