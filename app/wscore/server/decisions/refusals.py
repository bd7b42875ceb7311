"""Single requests that a model refused. A batch or a file keeps its bad rows in its record."""

import asyncio

import orjson
from sqlalchemy import insert

from wscore.errors import Fault
from wscore.model.monitoring.traffic import grounds_of
from wscore.server.db.database import Database
from wscore.server.db.tables import refusals
from wscore.server.decisions.record import Origin
from wscore.server.ids import new_id
from wscore.server.models.store import StoredScorer
from wscore.server.problem_details import as_problem

# Refusals are written together, so that a stream of them does not compete with decisions.
_WRITE_EVERY_SECONDS = 0.5
_MOST_WAITING = 20_000
_MOST_GROUNDS = 20


class RefusalLog:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._waiting: list[dict[str, str | None]] = []
        self._writing = asyncio.Lock()

    def add(self, scorer: StoredScorer, origin: Origin, faults: list[Fault]) -> None:
        if len(self._waiting) < _MOST_WAITING:
            fields = {feature.name for feature in scorer.document.features}
            grounds = grounds_of(faults[:_MOST_GROUNDS], fields)
            self._waiting.append(
                {
                    "id": new_id(),
                    "model_id": scorer.id,
                    "alias": origin.alias,
                    "key_id": origin.key_id,
                    "faults": orjson.dumps(grounds).decode(),
                }
            )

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

    def _write(self, rows: list[dict[str, str | None]]) -> None:
        with self._db.write() as connection:
            connection.execute(insert(refusals), rows)
