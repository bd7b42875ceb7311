"""Prometheus metrics. With several workers they are kept in shared files and summed when read."""

import os
from collections.abc import Iterator
from functools import cache
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from sqlalchemy import func, select

from wscore.server.db.database import Database
from wscore.server.db.tables import jobs
from wscore.server.jobs.schemas import Status

_REQUESTS = Histogram(
    "wscore_request_seconds",
    "Time to answer a request",
    ["method", "route", "status"],
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120),
    registry=None,
)


@cache
def _timer(method: str, route: str, status: int) -> Histogram:
    return _REQUESTS.labels(method, route, status)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _timer(method, route, status).observe(seconds)


class _Jobs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily("wscore_jobs", "Jobs in the whole database", labels=["status"])
        found = self._db.all(select(jobs.c.status, func.count().label("jobs")).group_by("status"))
        counts = {row.status: row.jobs for row in found}
        for status in get_args(Status):
            family.add_metric([status], counts.get(status, 0))
        yield family


def render(db: Database | None) -> bytes:
    """The exposition text. Without a database, the job counts are left out."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(_REQUESTS)
    if db:
        registry.register(_Jobs(db))
    return generate_latest(registry)
