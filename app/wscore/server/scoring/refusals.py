"""Requests that a model refused whole. A batch or file that is scored records its own bad rows."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import orjson
from sqlalchemy import insert

from wscore.errors import Fault, Invalid, Problem
from wscore.model.monitoring.traffic import grounds_of
from wscore.server.db.database import Database
from wscore.server.db.tables import refusals
from wscore.server.ids import new_id
from wscore.server.models.store import StoredScorer
from wscore.server.problem_details import as_problem
from wscore.server.record.records import Origin

# Refusals are written together, so that a stream of them does not compete with decisions.
_WRITE_EVERY_SECONDS = 0.5
_MOST_WAITING = 20_000
_MOST_GROUNDS = 20


def _row(
    scorer: StoredScorer, origin: Origin, faults: list[Fault], applicants: int
) -> dict[str, Any]:
    return {
        "id": new_id(),
        "model_id": scorer.id,
        "alias": origin.alias,
        "key_id": origin.key_id,
        "faults": orjson.dumps(grounds_of(faults[:_MOST_GROUNDS], _fields(scorer))).decode(),
        "applicants": applicants,
    }


def _fields(scorer: StoredScorer) -> set[str]:
    return {feature.name for feature in scorer.document.features}


@contextmanager
def counting(
    db: Database, scorer: StoredScorer, origin: Origin, row_count: Callable[[], int]
) -> Iterator[None]:
    """Around the reading of a batch or file. If its columns are refused, so is each applicant."""
    try:
        yield
    except Invalid as problem:
        if any(fault.cause or fault.field in _fields(scorer) for fault in problem.errors):
            # The rows of a damaged file cannot be counted.
            with suppress(Problem):
                if count := row_count():
                    db.execute(insert(refusals).values(_row(scorer, origin, problem.errors, count)))
        raise


class RefusalLog:
    """For single requests."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._waiting: list[dict[str, Any]] = []
        self._writing = asyncio.Lock()

    def add(self, scorer: StoredScorer, origin: Origin, faults: list[Fault]) -> None:
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append(_row(scorer, origin, faults, 1))

    async def flush(self) -> None:
        """Write what is waiting. If the database is away, those refusals go uncounted."""
        async with self._writing:
            rows, self._waiting = self._waiting, []
            if rows:
                try:
                    await asyncio.to_thread(self._write, rows)
                except Exception as error:
                    as_problem(error)

    async def flush_regularly(self) -> None:
        try:
            while True:
                await asyncio.sleep(_WRITE_EVERY_SECONDS)
                await self.flush()
        finally:
            await self.flush()

    def _write(self, rows: list[dict[str, Any]]) -> None:
        with self._db.write() as connection:
            connection.execute(insert(refusals), rows)
