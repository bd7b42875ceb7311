"""Large data in the database, as a sequence of chunks, so that no disk needs sharing.

A blob is written in many short transactions and becomes visible when another row claims it. It
lives while it has an owner; `sweep` removes the rest, so a crash leaves nothing behind for long.
"""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

from sqlalchemy import Column, Connection, delete, exists, func, insert, select, tuple_, update
from sqlalchemy.exc import IntegrityError

from wscore.errors import NotFound
from wscore.server.db.database import Database
from wscore.server.db.pacing import ROW_BYTES, Pace
from wscore.server.db.tables import blob_owners, blob_pieces, blobs, reference_buckets

_UNCLAIMED_SECONDS = 3600


class Writer:
    """Makes a blob, and takes its chunks in rising order. A draft for `exchange` skips some."""

    def __init__(self, db: Database, blob_id: str) -> None:
        self._db, self.id, self._pace = db, blob_id, Pace(db)
        db.execute_unsynced(
            insert(blobs), {"id": blob_id, "chunk_count": 0, "keep_until": _after_grace()}
        )

    def put(self, number: int, chunk: bytes | None) -> None:
        """None stands for a chunk that `put_at_once` has stored."""
        if chunk is not None:
            size = self._pace.step_bytes
            for piece, start in enumerate(range(0, len(chunk) or 1, size)):
                data = chunk[start : start + size]
                self._put_piece(blob_id=self.id, chunk=number, piece=piece, data=data)
        wanted = update(blobs).where(blobs.c.id == self.id, blobs.c.keep_until > 0)
        done = wanted.values(chunk_count=number + 1, keep_until=_after_grace())
        if not self._db.execute_unsynced(done):
            raise _deleted()

    def put_all(self, chunks: Iterable[bytes]) -> None:
        for number, chunk in enumerate(chunks):
            self.put(number, chunk)

    def _put_piece(self, **row: object) -> None:
        # A worker may have stored the chunk, and then failed to say so.
        new = self._db.upsert(blob_pieces)
        key, data = list(blob_pieces.primary_key), {"data": new.excluded.data}
        with self._pace.step():
            self._db.execute_unsynced(new.on_conflict_do_update(index_elements=key, set_=data), row)


def put_at_once(db: Database, blob_id: str, number: int, chunk: bytes) -> None:
    """For work that may be done twice: a chunk is stored whole, and only the first time."""
    piece = db.upsert(blob_pieces).values(blob_id=blob_id, chunk=number, piece=0, data=chunk)
    db.execute(piece.on_conflict_do_nothing())


def chunk_count(db: Database, blob_id: str) -> int:
    alive = blobs.c.keep_until.is_not(None)
    found = db.first(select(blobs.c.chunk_count).where(blobs.c.id == blob_id, alive))
    if found is None:
        raise _deleted()
    return int(found.chunk_count)


def read_chunk(db: Database, blob_id: str, chunk: int) -> bytes:
    with db.read() as connection:
        return fetch_chunk(connection, blob_id, chunk)


def fetch_chunk(connection: Connection, blob_id: str, chunk: int) -> bytes:
    query = select(blob_pieces.c.data).filter_by(blob_id=blob_id, chunk=chunk)
    pieces = connection.scalars(query.order_by(blob_pieces.c.piece)).all()
    if not pieces:
        raise _deleted()
    return b"".join(pieces)


def read(db: Database, blob_id: str) -> Iterator[bytes]:
    return (read_chunk(db, blob_id, chunk) for chunk in range(chunk_count(db, blob_id)))


def claim(connection: Connection, blob_id: str, owner_id: str) -> None:
    """Keep a blob for an owner, in the transaction that stores the owner."""
    alive = update(blobs).where(blobs.c.id == blob_id, blobs.c.keep_until.is_not(None))
    if not connection.execute(alive.values(keep_until=_after_grace())).rowcount:
        raise _deleted()
    owner = {"blob_id": blob_id, "owner_id": owner_id}
    if not connection.execute(select(blob_owners).filter_by(**owner)).first():
        connection.execute(insert(blob_owners), owner)


def exchange(connection: Connection, blob_id: str, draft_id: str) -> None:
    """Put a draft's chunks in place of a blob's, and those in the draft, which a sweep removes.

    Only keys change, so this is quick however large the chunks are.
    """
    piece, move = blob_pieces.c, update(blob_pieces)
    drafted = connection.scalars(select(piece.chunk).filter_by(blob_id=draft_id).distinct()).all()
    old = move.filter_by(blob_id=blob_id).where(piece.chunk.in_(drafted))
    connection.execute(old.values(blob_id=draft_id, piece=-1 - piece.piece))
    new = move.filter_by(blob_id=draft_id).where(piece.piece >= 0)
    connection.execute(new.values(blob_id=blob_id))


def release(connection: Connection, *owner_ids: str) -> None:
    """Give up the owners' blobs. The next sweep removes those that have no other owner."""
    owned = delete(blob_owners).where(blob_owners.c.owner_id.in_(owner_ids))
    abandon(connection, connection.scalars(owned.returning(blob_owners.c.blob_id)).all())


def abandon(connection: Connection, blob_ids: Iterable[str]) -> None:
    """Let the next sweep remove blobs that have no owner, without the usual wait."""
    alive = blobs.c.keep_until.is_not(None)
    connection.execute(update(blobs).where(blobs.c.id.in_(blob_ids), alive).values(keep_until=0))


def sweep(db: Database) -> None:
    deque(sweeping(db), maxlen=0)


def sweeping(db: Database) -> Iterator[None]:
    """A sweep that yields after each of its short transactions."""
    unowned = ~exists().where(blob_owners.c.blob_id == blobs.c.id)
    expired = blobs.c.keep_until < time.time()
    for blob in db.all(select(blobs).where(unowned, expired | blobs.c.keep_until.is_(None))):
        this = blobs.c.id == blob.id
        doomed = db.execute(update(blobs).where(this, unowned, expired).values(keep_until=None))
        while doomed or blob.keep_until is None:
            yield from _delete_contents(db, blob_pieces.c.data, blob.id)
            yield from _delete_contents(db, reference_buckets.c.entries, blob.id)
            # A job that has just been cancelled may have added a last chunk.
            with suppress(IntegrityError):
                db.execute(delete(blobs).where(this))
                break


def _delete_contents(db: Database, data: Column[bytes], blob_id: str) -> Iterator[None]:
    _, *key = data.table.primary_key
    sizes = select(func.length(data), *key).filter_by(blob_id=blob_id).order_by(*key)
    pace, rows, held = Pace(db, patient=True), db.all(sizes), 0
    for row in rows:
        if (held := held + row[0] + ROW_BYTES) >= pace.step_bytes or row is rows[-1]:
            some = delete(data.table).filter_by(blob_id=blob_id).where(tuple_(*key) <= row[1:])
            with pace.step():
                db.execute(some)
            held = 0
            yield


def _after_grace() -> float:
    return time.time() + _UNCLAIMED_SECONDS


def _deleted() -> NotFound:
    return NotFound("The data was deleted while it was in use. Upload it again.")
