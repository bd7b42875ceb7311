"""Finding decisions, and rows of them."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, case, func, literal, select

from wscore.errors import Invalid, NotFound
from wscore.server.callers import Caller
from wscore.server.db import reach
from wscore.server.db.bulk import in_groups
from wscore.server.db.database import Database
from wscore.server.db.paging import made_during
from wscore.server.db.tables import decisions, reviews
from wscore.server.models import store
from wscore.server.record import references, row_sets
from wscore.server.record.records import COLUMNS, Record, not_found
from wscore.server.record.schemas import Filter

Condition = ColumnElement[bool]
_STEP = 500
_IS_SMALL = func.length(decisions.c.request) + func.length(decisions.c.response) <= 16_384
# Large bodies stay in the database until `records.whole` asks for them.
_BRIEF = select(
    *(
        case((_IS_SMALL, column), else_=literal(b"")).label(column.name)
        if column.name in ("request", "response")
        else column
        for column in COLUMNS
    )
)


class Entry(NamedTuple):
    """A whole decision, or one row of a batch or file."""

    record: Record
    row: int | None = None

    @property
    def cursor(self) -> str:
        return f"{self.record.id}-{self.row}" if self.row else self.record.id


def get(db: Database, caller: Caller, decision_id: str, row: int | None = None) -> Entry:
    """A `score` key sees that a decision exists only if it asked for it."""
    own = [] if caller.may("audit", "review") else [decisions.c.key_id == caller.id]
    record = next(by_ids(db, [decision_id], *own), None)
    if record is None:
        raise not_found()
    if row and row > record.row_count:
        raise Invalid.at("row", f"Give a `row` from 1 to {record.row_count}.")
    if row and row_sets.has(record.erased_rows, row):
        raise NotFound("That row has been erased.")
    return _entry(record, row)


def by_ids(db: Database, ids: Sequence[str], *conditions: Condition) -> Iterator[Record]:
    """Those that exist, in the order given."""
    for some in in_groups(ids):
        rows = db.all(_BRIEF.where(decisions.c.id.in_(some), *conditions))
        found = {row.id: Record(*row) for row in rows}
        yield from (found[id_] for id_ in some if id_ in found)


def scan(db: Database, *conditions: Condition, newest_first: bool = False) -> Iterator[Record]:
    """Every matching decision, fetched in short steps."""
    id_ = decisions.c.id
    step = query = _BRIEF.where(*conditions).order_by(id_.desc() if newest_first else id_)
    while rows := db.all(step.limit(_STEP)):
        yield from (Record(*row) for row in rows)
        step = query.where(id_ < rows[-1].id if newest_first else id_ > rows[-1].id)


def matching(db: Database, caller: Caller, wanted: Filter) -> list[Condition]:
    """All but the reference, which may be that of a row."""
    conditions = [reach.within(caller, decisions)]
    if wanted.model:
        conditions.append(decisions.c.model_id == store.find(db, wanted.model).id)
    return conditions + made_during(decisions.c.id, wanted.since, wanted.before)


def entries(
    db: Database, caller: Caller, wanted: Filter, cursor: str | None, *, newest_first: bool
) -> Iterator[Entry]:
    """The decisions that match and, for a reference, the rows that have it."""
    conditions = [*matching(db, caller, wanted), *_from(cursor, newest_first)]
    if wanted.reference is None:
        return _after(cursor, map(Entry, scan(db, *conditions, newest_first=newest_first)))
    named = decisions.c.reference == wanted.reference
    whole = map(Entry, scan(db, named, *conditions, newest_first=newest_first))
    rows = (
        Entry(record, row)
        for record, found in rows_named(db, wanted.reference, conditions, newest_first)
        for row in found
    )
    merged = heapq.merge(whole, rows, key=lambda entry: entry.record.id, reverse=newest_first)
    return _after(cursor, merged)


def rows_named(
    db: Database, reference: str, conditions: list[Condition], newest_first: bool = False
) -> Iterator[tuple[Record, list[int]]]:
    """The rows that have a reference, but for those of a decision that has it as a whole."""
    found = references.find(db, [reference])
    other = decisions.c.reference.is_distinct_from(reference)
    for record in by_ids(db, sorted(found, reverse=newest_first), other, *conditions):
        yield record, sorted(row for _, row in found[record.id])


def open_referrals(
    db: Database, conditions: list[Condition], cursor: str | None
) -> Iterator[Entry]:
    # As a subquery, so that SQLite starts from these few even when a model is named too.
    waiting = decisions.alias()
    is_open = decisions.c.id.in_(select(waiting.c.id).where(waiting.c.open_referrals.is_not(None)))
    records = scan(db, is_open, *conditions, *_from(cursor, True), newest_first=True)
    referred = (
        _entry(record, int(row))
        for record in records
        for row in row_sets.rows(record.open_referrals)
    )
    return _after(cursor, referred)


def settled_referrals(
    db: Database, conditions: list[Condition], cursor: str | None, limit: int
) -> Iterator[Entry]:
    query = select(decisions.c.id, reviews.c.row).join_from(reviews, decisions)
    query = query.where(reviews.c.model_outcome == "refer", *conditions, *_from(cursor, True))
    if cursor:
        id_, row = _place(cursor)
        query = query.where((decisions.c.id != id_) | (reviews.c.row > row))
    places = db.all(query.order_by(reviews.c.decision_id.desc(), reviews.c.row).limit(limit))
    records = {record.id: record for record in by_ids(db, list({id_ for id_, _ in places}))}
    return (_entry(records[id_], row) for id_, row in places if id_ in records)


def _entry(record: Record, row: int | None) -> Entry:
    return Entry(record, None if record.kind == "single" else row)


def _place(cursor: str) -> tuple[str, int]:
    """A cursor without a row lies after all the rows of its decision."""
    id_, _, row = cursor.partition("-")
    return id_, int(row or 2**31 - 1)


def _from(cursor: str | None, newest_first: bool) -> list[Condition]:
    if cursor is None:
        return []
    id_, _ = _place(cursor)
    return [decisions.c.id <= id_ if newest_first else decisions.c.id >= id_]


def _after(cursor: str | None, found: Iterable[Entry]) -> Iterator[Entry]:
    id_, row = _place(cursor or "")
    return (entry for entry in found if entry.record.id != id_ or (entry.row or 0) > row)
