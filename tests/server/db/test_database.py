import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from sqlalchemy import insert, select, update
from sqlalchemy.exc import IntegrityError

from tests.servers import wait_until
from wscore.errors import NotFound
from wscore.limits import MIB
from wscore.server.db import blobs, key_values, tables


def test_a_failed_transaction_leaves_nothing_and_no_lock(db):
    with pytest.raises(ZeroDivisionError), db.write() as connection:
        connection.execute(insert(tables.facts).values(name="half", value="done"))
        raise ZeroDivisionError
    with db.write():
        assert key_values.get(db, "half") is None
    assert key_values.get(db, "half") is None


def test_commits_reach_the_disk(db):
    # The connection that a blob used must be durable again.
    blobs.Writer(db, "blob").put_all([b"rows"])
    with db.read() as connection:
        asked, durable = ("PRAGMA synchronous", 2)
        if not db.is_sqlite:
            asked, durable = ("SHOW synchronous_commit", "on")
        assert connection.exec_driver_sql(asked).scalar() == durable
        assert not db.is_sqlite or connection.exec_driver_sql("PRAGMA fullfsync").scalar()


def test_a_blob_lives_until_its_last_owner_lets_go(db):
    chunks = [b"", b"small", bytes(range(256)) * (MIB // 256) + b"and more"]
    blobs.Writer(db, "blob").put_all(chunks)
    with db.write() as connection:
        for owner in ("first", "second", "second"):
            blobs.claim(connection, "blob", owner)
        blobs.release(connection, "first")
    blobs.sweep(db)
    assert list(blobs.read(db, "blob")) == chunks

    with db.write() as connection:
        blobs.release(connection, "second")
    blobs.sweep(db)
    assert not db.all(select(tables.blob_pieces))
    with pytest.raises(NotFound), db.write() as connection:
        blobs.claim(connection, "blob", "late")


def test_what_a_crash_left_half_written_is_swept_after_a_while(db):
    blobs.Writer(db, "blob").put_all([b"rows"])
    blobs.sweep(db)
    assert blobs.chunk_count(db, "blob") == 1
    db.execute(update(tables.blobs).values(keep_until=time.time() - 1))
    blobs.sweep(db)
    assert not db.all(select(tables.blobs))


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_write_ahead_of_others_waits_for_the_lock_and_leaves_the_pool_as_it_was(db):
    tries = []

    def write():
        tries.append(len(tries))
        return ahead.exec_driver_sql("INSERT INTO facts VALUES ('a', 'b')").rowcount

    with db.connect_ahead() as ahead, ThreadPoolExecutor(1) as thread:
        with db.write():
            written = thread.submit(db.ahead_of_others, write)
            wait_until(lambda: len(tries) > 1)
            assert not written.done()
        assert written.result() == 1
        with pytest.raises(IntegrityError):
            db.ahead_of_others(write)
    with ExitStack() as held:
        pooled = [held.enter_context(db.read()) for _ in range(5)]
        assert all(each.exec_driver_sql("PRAGMA busy_timeout").scalar() for each in pooled)
