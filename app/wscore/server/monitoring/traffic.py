"""Applicants read back from the decision log, in bounded numbers however long it is."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import orjson
from sqlalchemy import Column, and_, func, select

from wscore.errors import NotFound
from wscore.limits import MAX_BATCH_NUMBERS
from wscore.model.features import Feature
from wscore.model.monitoring.traffic import Traffic
from wscore.server.db.database import Database
from wscore.server.db.tables import decisions, outcomes, refusals
from wscore.server.monitoring.gathering import Gathering
from wscore.server.monitoring.history import History
from wscore.server.monitoring.schemas import Period
from wscore.server.record import row_sets
from wscore.server.record.records import Record
from wscore.server.record.search import Condition, by_ids, scan


class RefusedRequest(NamedTuple):
    id: str
    faults: str
    applicants: int


# A decision or a refused request, and the rows wanted from it: rising, and counted from 1.
Pick = tuple[Record | RefusedRequest, Sequence[int]]
# A batch is parsed whole even for one row, so the work has a bound of its own.
MAX_NUMBERS_PARSED = 5 * MAX_BATCH_NUMBERS


def recent(history: History, period: Period, also: Sequence[Feature] = ()) -> Traffic:
    """The newest applicants, scored or refused, with their cells of `also`."""
    db = history.db
    streams = [_decided(db, each) for each in history.during(period, decisions)]
    streams += [_refused(db, each, period.limit + 1) for each in history.during(period, refusals)]
    picks = heapq.merge(*streams, key=lambda pick: pick[0].id, reverse=True)
    gathering = Gathering(history, also)
    return gathering.finish(complete=_read(gathering, picks, period.limit))


def _decided(db: Database, conditions: list[Condition]) -> Iterator[Pick]:
    return ((record, _unerased(record)) for record in scan(db, *conditions, newest_first=True))


def _refused(db: Database, conditions: list[Condition], most: int) -> Iterator[Pick]:
    query = (
        select(*refusals.c[RefusedRequest._fields])
        .where(*conditions)
        .order_by(refusals.c.id.desc())
    )
    return (
        (RefusedRequest(*row), range(1, row.applicants + 1)) for row in db.all(query.limit(most))
    )


def with_outcomes(history: History, period: Period) -> tuple[Traffic, list[str]]:
    """The newest applicants whose true class is known, and that class."""
    known: dict[str, dict[int, str]] = defaultdict(dict)
    # One more than the limit shows that there are more.
    for decision_id, row, label in noted(history, period, outcomes.c.label, period.limit + 1):
        known[decision_id][row] = label
    if more := sum(map(len, known.values())) > period.limit:
        oldest = min(known)
        known[oldest] = _spread_outcomes(history, oldest, len(known[oldest]))
    picks = ((found, sorted(known[found.id])) for found in by_ids(history.db, list(known)))
    gathering = Gathering(history)
    traffic = gathering.finish(complete=_read(gathering, picks, period.limit) and not more)
    return traffic, [known[decision_id][row] for decision_id, row in traffic.places]


def noted(
    history: History, period: Period, column: Column[str], most: int | None = None
) -> Iterator[tuple[str, int, str]]:
    """The decision, row and `column` of each outcome or review, the newest decision first."""
    table = column.table
    query = select(table.c.decision_id, table.c.row, column).join_from(table, decisions)
    query = query.order_by(table.c.decision_id.desc()).limit(most)
    found = (
        history.db.all(query.where(*conditions)) for conditions in history.during(period, table)
    )
    merged = heapq.merge(*found, key=itemgetter(0), reverse=True)
    return ((id_, row, value) for id_, row, value in islice(merged, most))


def _spread_outcomes(history: History, decision_id: str, least: int) -> dict[int, str]:
    """At least so many of a decision's outcomes, from all through it: a file may be sorted."""
    db, own = history.db, and_(outcomes.c.decision_id == decision_id, *history.once_each())
    step = max(db.all(select(func.count()).where(own))[0][0] // least, 1)
    place = func.row_number().over(order_by=outcomes.c.row).label("place")
    listed = select(outcomes.c.row, outcomes.c.label, place).where(own).subquery()
    return {
        found.row: found.label for found in db.all(select(listed).where(listed.c.place % step == 0))
    }


def _unerased(record: Record) -> Sequence[int]:
    if record.erased_rows is None:
        return range(1, record.row_count + 1)
    rows: list[int] = (
        (~row_sets.as_mask(record.erased_rows, record.row_count)).nonzero()[0] + 1
    ).tolist()
    return rows


def _read(gathering: Gathering, picks: Iterable[Pick], limit: int) -> bool:
    """Read the picked rows, and return whether all of them fitted within the limits."""
    room, numbers_left = min(limit, MAX_BATCH_NUMBERS // gathering.width), MAX_NUMBERS_PARSED
    for found, wanted in filter(itemgetter(1), picks):
        if not room or numbers_left <= 0:
            return False
        count = min(len(wanted), room)
        if isinstance(found, RefusedRequest):
            gathering.refused.add(map(tuple, orjson.loads(found.faults)), count)
        else:
            # Spread evenly, because a file may be sorted.
            rows = [wanted[place * len(wanted) // count] for place in range(count)]
            # The decision may have been erased since it was found.
            with suppress(NotFound):
                gathering.add(found, rows)
            numbers_left -= found.row_count * gathering.width
        if count < len(wanted):
            return False
        room -= count
    return True
