from types import SimpleNamespace

import pytest
from sqlalchemy import func, select

from wscore.limits import MIB
from wscore.server.db import blobs, pacing, tables
from wscore.server.ids import new_id
from wscore.server.record import records


def decide(db, kind):
    fields = ("model", kind, 1, None, b"{}", b"{}", None, "key", None, None, None)
    # Ids of a later time count as recent however slowly this test runs.
    arriving = [records.Record("f" + new_id()[1:], *fields) for _ in range(5)]
    with db.read() as connection:
        records.write(connection, arriving)


def test_bulk_writes_take_smaller_steps_while_decisions_arrive(db):
    def largest_piece(blob_id):
        chunk = bytes(range(256)) * (MIB // 256)
        blobs.Writer(db, blob_id).put_all([chunk])
        assert blobs.read_chunk(db, blob_id, 0) == chunk
        pieces = tables.blob_pieces.c
        return db.first(select(func.max(func.length(pieces.data))).where(pieces.blob_id == blob_id))

    assert largest_piece("quiet") == (MIB,)
    decide(db, "batch")
    assert largest_piece("beside batches") == (MIB,)
    decide(db, "single")
    assert largest_piece("busy") == (MIB // 8,)


def test_writers_share_one_budget(db, tmp_path, monkeypatch):
    decide(db, "single")
    db.local_folder, rests = tmp_path, []
    # Each step takes 10 ms, and all end at the same moment.
    clock = SimpleNamespace(time=lambda: 1000.0, sleep=rests.append)
    monkeypatch.setattr(pacing, "time", clock)
    for _ in range(3):
        clock.monotonic = lambda: 1.0
        with pacing.Pace(db).step():
            clock.monotonic = lambda: 1.01
    assert rests == pytest.approx([0.03, 0.06, 0.09])
