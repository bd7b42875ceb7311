"""Decisions as JSON: one, a page of them, or lines of an export."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

import orjson
from sqlalchemy import select

from wscore.errors import NotFound
from wscore.limits import MIB
from wscore.server.db.database import Database
from wscore.server.db.tables import reviews
from wscore.server.ids import time_of
from wscore.server.record import bodies, row_sets
from wscore.server.record.records import Record, is_arrow, not_found, whole
from wscore.server.record.schemas import Review
from wscore.server.record.search import Entry

JSON_LINES = "application/jsonl"
# A page ends with the item that takes it past this.
PAGE_BYTES = 8 * MIB
_ENTRIES_AT_A_TIME = 250


class Contents(NamedTuple):
    reference: str | None
    # JSON, or None where it is left out.
    request: bytes | None
    response: bytes | None


Reader = Callable[[Entry], Contents]
Shown = tuple[Entry, bytes]


def whole_contents(db: Database, record: Record) -> Contents:
    record = whole(db, record)
    request, response = record.request, record.response
    # A stored JSON answer is valid and is sent as it is. A request may not be strict JSON.
    if is_arrow(response):
        response = bodies.as_json(bodies.values_of(response))
    return Contents(record.reference, bodies.as_json(bodies.values_of(request)), response)


def search_contents(db: Database, reference: str | None, entry: Entry) -> Contents:
    """Only what the server can read quickly. A row was found by `reference`."""
    if entry.row or entry.record.kind == "batch":
        return Contents(reference if entry.row else entry.record.reference, None, None)
    return whole_contents(db, entry.record)


def shown(
    db: Database, entries: Iterable[Entry], read: Reader, *, brief: bool = False
) -> Iterator[Shown]:
    """Each entry as a `DecisionRead`, or with `brief` as a `DecisionSummary`."""
    entries = iter(entries)
    while some := list(islice(entries, _ENTRIES_AT_A_TIME)):
        reviewed = _reviews(db, [entry for entry in some if _is_one_applicant(entry)])
        for entry in some:
            found: list[Any] | None = reviewed.get((entry.record.id, entry.row or 1), [])
            if not _is_one_applicant(entry):
                found = None if brief else _all_reviews(db, entry.record)
            # It may have been erased since it was found.
            with suppress(NotFound):
                yield entry, _json(entry, read(entry), found)


def one(db: Database, entry: Entry, read: Reader) -> bytes:
    for _, item in shown(db, [entry], read):
        return item
    raise not_found()


def page(items: Iterator[Shown], limit: int) -> bytes:
    """A `Page`. It needs one item more than it shows, to tell whether it is the last."""
    taken: list[orjson.Fragment] = []
    cursor, size = None, 0
    for entry, item in items:
        if len(taken) == limit or size > PAGE_BYTES:
            break
        taken.append(orjson.Fragment(item))
        cursor, size = entry.cursor, size + len(item)
    else:
        cursor = None
    return orjson.dumps({"items": taken, "next_cursor": cursor})


def review_of(row: Any) -> dict[str, Any]:
    fields = {name: getattr(row, name) for name in Review.model_fields}
    return fields | {"reviewed_at": datetime.fromtimestamp(row.reviewed_at, UTC)}


def _is_one_applicant(entry: Entry) -> bool:
    return bool(entry.row) or entry.record.kind == "single"


def _reviews(db: Database, applicants: list[Entry]) -> dict[tuple[str, int], list[Any]]:
    ids, rows = {entry.record.id for entry in applicants}, {entry.row or 1 for entry in applicants}
    query = select(reviews).where(reviews.c.decision_id.in_(ids), reviews.c.row.in_(rows))
    return {(found.decision_id, found.row): [review_of(found)] for found in db.all(query)}


def _all_reviews(db: Database, record: Record) -> list[Any]:
    query = select(reviews).filter_by(decision_id=record.id).order_by(reviews.c.row)
    return list(map(review_of, db.all(query)))


def _json(entry: Entry, contents: Contents, reviewed: list[Any] | None) -> bytes:
    record, row = entry
    referrals, erased = record.open_referrals, None if row else record.erased_rows
    fields = {
        "id": record.id,
        "created_at": time_of(record.id),
        "model_id": record.model_id,
        "alias": record.alias,
        "key_id": record.key_id,
        "kind": record.kind,
        "row_count": record.row_count,
        "row": row,
        "reference": contents.reference,
        "reference_column": record.reference_column,
        "open_referrals": int(row_sets.has(referrals, row)) if row else row_sets.count(referrals),
        "erased_rows": row_sets.rows(erased).tolist() if erased else [],
        "request": contents.request and orjson.Fragment(contents.request),
        "response": contents.response and orjson.Fragment(contents.response),
        "reviews": reviewed,
    }
    return orjson.dumps(fields, option=orjson.OPT_UTC_Z)
