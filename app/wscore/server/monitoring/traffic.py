"""Applicants read back from the decision log, in bounded numbers however long it is."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np

from wscore.errors import Invalid
from wscore.limits import MAX_BATCH_NUMBERS
from wscore.model.scorer import Scored
from wscore.server.callers import ADMIN
from wscore.server.db.database import Database
from wscore.server.decisions.applicants import logged_applicants
from wscore.server.decisions.record import Record
from wscore.server.decisions.schemas import Filter
from wscore.server.decisions.search import matching, scan
from wscore.server.ids import time_of
from wscore.server.models.store import StoredScorer
from wscore.server.monitoring.schemas import Period
from wscore.stats.arrays import Floats

# A recorded decision, and the rows wanted from it: rising, and counted from 1.
Pick = tuple[Record, Sequence[int]]
# A batch is parsed whole even for one row, so the work has a bound of its own.
MAX_NUMBERS_PARSED = 5 * MAX_BATCH_NUMBERS


@dataclass(frozen=True)
class Traffic:
    """Applicants, the newest decision first."""

    raw: Floats  # (n, features)
    scored: Scored
    decision_ids: list[str]
    rows: list[int]
    # Wanted rows that are not here, because the model cannot read them.
    unread: int
    complete: bool

    def heading(self, model_id: str) -> dict[str, Any]:
        """The fields of `Report`."""
        return {
            "model_id": model_id,
            "applicants": len(self.raw),
            "oldest": time_of(self.decision_ids[-1]) if self.decision_ids else None,
            "newest": time_of(self.decision_ids[0]) if self.decision_ids else None,
            "complete": self.complete,
        }


def recent(db: Database, scorer: StoredScorer, period: Period) -> Traffic:
    wanted = Filter(model=scorer.id, since=period.since, before=period.before)
    picks = (
        (record, range(1, record.row_count + 1))
        for record in scan(db, *matching(db, ADMIN, wanted), newest_first=True)
    )
    return gather(db, scorer, picks, period.limit)


def gather(db: Database, scorer: StoredScorer, picks: Iterable[Pick], limit: int) -> Traffic:
    width = len(scorer.document.features)
    raw = np.empty((min(limit, MAX_BATCH_NUMBERS // width), width))
    decision_ids: list[str] = []
    rows: list[int] = []
    room, numbers_left, complete = len(raw), MAX_NUMBERS_PARSED, True
    for record, wanted in filter(itemgetter(1), picks):
        if not room or numbers_left <= 0:
            complete = False
            break
        if len(wanted) > room:
            # Spread evenly, because a file may be sorted.
            wanted, complete = [wanted[i * len(wanted) // room] for i in range(room)], False
        room -= len(wanted)
        numbers_left -= record.row_count * width
        for found, values in _read(db, scorer, record, wanted):
            raw[len(rows) : len(rows) + len(found)] = values
            decision_ids += [record.id] * len(found)
            rows += found
    asked, raw = len(raw) - room, raw[: len(rows)]
    scored = scorer.score(raw, distances=False)
    if (good := scored.good) is not None:
        raw = raw[good]
        decision_ids, rows = list(compress(decision_ids, good)), list(compress(rows, good))
    return Traffic(raw, scored, decision_ids, rows, asked - len(rows), complete)


def _read(
    db: Database, scorer: StoredScorer, record: Record, wanted: Sequence[int]
) -> Iterator[tuple[list[int], Floats]]:
    """The wanted rows that have no fault, and their values, in parts."""
    # Only a scorer that asks for more fields than the decision did can be refused.
    with suppress(Invalid):
        for rows, raw, faults in logged_applicants(db, scorer, record):
            kept = np.isin(rows, wanted)
            kept[[(fault.row or 0) - 1 for fault in faults]] = False
            yield rows[kept].tolist(), raw[kept]
