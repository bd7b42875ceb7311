from sqlalchemy import func, select

from wscore.limits import MIB
from wscore.server.db import blobs, tables
from wscore.server.decisions import record as records
from wscore.server.ids import new_id


def test_bulk_writes_take_smaller_steps_while_decisions_arrive(db):
    def largest_piece(blob_id):
        chunk = bytes(range(256)) * (MIB // 256)
        blobs.write(db, blob_id, [chunk])
        assert blobs.read_chunk(db, blob_id, 0) == chunk
        pieces = tables.blob_pieces.c
        return db.first(select(func.max(func.length(pieces.data))).where(pieces.blob_id == blob_id))

    assert largest_piece("quiet") == (MIB,)
    fields = ("model", "single", 1, None, b"{}", b"{}", None, "key", None, None, None)
    # Ids of a later time count as recent however slowly this test runs.
    arriving = [records.Record("f" + new_id()[1:], *fields) for _ in range(5)]
    with db.read() as connection:
        records.write(connection, arriving)
    assert largest_piece("busy") == (MIB // 8,)
