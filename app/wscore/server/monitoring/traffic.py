"""Applicants read back from the decision log, in bounded numbers however long it is."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np

from wscore.errors import Fault, Invalid
from wscore.limits import MAX_BATCH_NUMBERS
from wscore.model.scorer import Scored
from wscore.server.db.database import Database
from wscore.server.decisions.file_record import logged_chunks
from wscore.server.decisions.logged_inputs import logged_applicants
from wscore.server.decisions.record import Record
from wscore.server.decisions.schemas import Filter
from wscore.server.decisions.service import scan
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
        (record, range(1, record.row_count + 1)) for record in scan(db, wanted, newest_first=True)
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
        if record.kind == "single":
            yield [1], logged_applicants(scorer, record).raw
            return
        numbers, before = np.array(wanted, np.int64), 0
        for raw, faults in _parts(db, scorer, record):
            here = numbers[slice(*numbers.searchsorted([before, before + len(raw)], "right"))]
            here = here[~np.isin(here - before, [fault.row or 0 for fault in faults])]
            yield here.tolist(), raw[here - before - 1]
            if (before := before + len(raw)) >= numbers[-1]:
                return


def _parts(
    db: Database, scorer: StoredScorer, record: Record
) -> Iterator[tuple[Floats, list[Fault]]]:
    if record.kind == "file":
        yield from ((chunk.raw, chunk.faults) for chunk in logged_chunks(db, scorer, record))
    else:
        applicants = logged_applicants(scorer, record)
        yield applicants.raw, applicants.faults
