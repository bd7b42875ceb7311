"""The database as a Dask worker reaches it: by its own settings, so no password is sent to it."""

from functools import cache
from pathlib import Path

from wscore.server.db import blobs
from wscore.server.db.database import Database
from wscore.server.settings import Settings


@cache
def connect() -> Database:
    db = Database(Settings().database)
    # Connecting would make an empty file.
    if db.is_sqlite and not Path(db.engine.url.database or "").exists():
        raise FileNotFoundError(db.engine.url.database)
    return db


def read_chunk(blob_id: str, chunk: int) -> bytes:
    return blobs.read_chunk(connect(), blob_id, chunk)


def store_chunk(blob_id: str, number: int, chunk: bytes) -> None:
    blobs.put_at_once(connect(), blob_id, number, chunk)
