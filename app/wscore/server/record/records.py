"""A decision as it is stored: what was asked and what was answered."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import orjson
from sqlalchemy import Connection, select

from wscore.errors import Invalid, NotFound
from wscore.limits import MAX_NAME_LENGTH
from wscore.server.db import blobs
from wscore.server.db.bulk import in_groups, insert_rows
from wscore.server.db.database import Database
from wscore.server.db.tables import decisions
from wscore.server.ids import is_id
from wscore.server.record.packing import unpacked

ARROW = "application/vnd.apache.arrow.stream"
Kind = Literal["single", "batch", "file"]
# The format of what 0.1.0 stored, whose cells are still read by that version's rules.
LEGACY = 0


class Origin(NamedTuple):
    key_id: str
    alias: str | None
    idempotency_key: str | None
    fingerprint: str | None


class Record(NamedTuple):
    id: str
    model_id: str
    kind: Kind
    row_count: int
    reference: str | None
    # Read these through `whole`: until then they may be left out, or packed.
    request: bytes
    response: bytes
    # A file's scored rows; or a batch's request and response, as two chunks.
    blob_id: str | None
    key_id: str
    alias: str | None
    idempotency_key: str | None
    fingerprint: str | None
    # This and `erased_rows` are sets of rows; see `row_sets`.
    open_referrals: bytes | None = None
    reference_column: str | None = None
    erased_rows: bytes | None = None
    format: int = 1

    @property
    def media_type(self) -> str:
        return ARROW if is_arrow(self.response) else "application/json"

    @property
    def headers(self) -> dict[str, str]:
        return {"x-decision-id": self.id}


COLUMNS = [decisions.c[name] for name in Record._fields]
_INTO = f"decisions ({','.join(Record._fields)})"
# For counting in SQL.
APPLICANT_COUNT = decisions.c.row_count - decisions.c.erased_count


def is_arrow(data: bytes) -> bool:
    return data.startswith((b"\xff\xff\xff\xff", b"ARROW1"))


def whole(db: Database, record: Record) -> Record:
    """The record with its request and response."""
    if record.request:
        return _unpacked(record)
    with db.read() as connection:
        found = connection.execute(select(*COLUMNS).filter_by(id=record.id)).first()
        if found is None:
            raise not_found()
        return _with_blob(connection, Record(*found))


def not_found() -> NotFound:
    return NotFound("No decision that this key may read has that id. It may have been erased.")


def _with_blob(connection: Connection, record: Record) -> Record:
    if record.blob_id and not record.request:
        request, response = (blobs.fetch_chunk(connection, record.blob_id, n) for n in (0, 1))
        record = record._replace(request=request, response=response)
    return _unpacked(record)


def _unpacked(record: Record) -> Record:
    if record.kind != "batch":
        return record
    request = unpacked(record.request, is_request=True)
    return record._replace(request=request, response=unpacked(record.response))


def origin(key_id: str, model: str, idempotency_key: str | None, body: bytes) -> Origin:
    """`model` is as the caller named it, and `body` is whatever must match on a retry."""
    alias = None if is_id(model) else model
    if idempotency_key is None:
        return Origin(key_id, alias, None, None)
    if not (0 < len(idempotency_key) <= MAX_NAME_LENGTH and idempotency_key.isprintable()):
        message = f"`Idempotency-Key` must be 1 to {MAX_NAME_LENGTH} printable characters."
        raise Invalid.at("Idempotency-Key", message)
    # A client may serialise its retry with other spacing, or its fields in another order.
    if len(body) < 1 << 20:
        with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):
            body = orjson.dumps(orjson.loads(body), option=orjson.OPT_SORT_KEYS)
    fingerprint = hashlib.sha256(model.encode() + b"\n" + body).hexdigest()
    return Origin(key_id, alias, idempotency_key, fingerprint)


def write(connection: Connection, records: Sequence[Record]) -> list[Record | Invalid]:
    """Store records, and return what to answer for each: a retry gets the first decision.

    One statement takes many rows, so that a group costs one commit and one release of the GIL.
    """
    kept: list[Record | Invalid] = []
    for some in in_groups(records):
        if insert_rows(connection, _INTO, some, "ON CONFLICT DO NOTHING") == len(some):
            kept += some
        else:
            kept += [_original(connection, record) for record in some]
    return kept


def first(db: Database, retry: Origin) -> Record | None:
    """The decision made earlier under this idempotency key, if there is one."""
    with db.read() as connection:
        return _first(connection, retry)


def _first(connection: Connection, retry: Origin | Record) -> Record | None:
    same_key = {"key_id": retry.key_id, "idempotency_key": retry.idempotency_key}
    found = connection.execute(select(*COLUMNS).filter_by(**same_key)).first()
    if found and found.fingerprint != retry.fingerprint:
        raise Invalid.at(
            "Idempotency-Key",
            "This `Idempotency-Key` was used for a different request. Use a new key for each one.",
            code="idempotency_key_reused",
        )
    return _with_blob(connection, Record(*found)) if found else None


def _original(connection: Connection, record: Record) -> Record | Invalid:
    if record.idempotency_key is None:
        return record
    try:
        # If the first decision has just been erased, the key is free again.
        return _first(connection, record) or write(connection, [record])[0]
    except Invalid as reused:
        return reused
