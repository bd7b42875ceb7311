"""Finding rows of batches and files by their own references.

A database row for each of a million applicants would take longer to write than they take to score.
So references are hashed into a fixed number of buckets, and a decision stores one database row for
each bucket that it uses, with a line "reference<tab>row" for each applicant. A search reads one
bucket of each decision. `reference_writing` fills the buckets.
"""

from collections import defaultdict
from collections.abc import Collection
from zlib import crc32

from sqlalchemy import Connection, select, update

from wscore.server.db.bulk import in_groups
from wscore.server.db.database import Database
from wscore.server.db.tables import blob_owners, reference_buckets

# Stored data depends on this number and on the hash.
BUCKETS = 1 << 14


def _as_stored(reference: str) -> bytes:
    """A cell's outer spaces are dropped, so a reference that is asked for loses its own."""
    return reference.strip().encode()


def _bucket_of(stored: bytes) -> int:
    return crc32(stored) % BUCKETS


def find(db: Database, references: Collection[str]) -> dict[str, list[tuple[str, int]]]:
    """By the id of each decision that has any of the references: those, each with its row."""
    wanted = {_as_stored(reference): reference for reference in references}
    table, by_blob = reference_buckets.c, defaultdict(list)
    for buckets in in_groups(sorted(set(map(_bucket_of, wanted)))):
        query = select(table.blob_id, table.entries).where(table.bucket.in_(buckets))
        for blob_id, entries in db.all(query):
            for line in entries.splitlines():
                reference, _, row = line.partition(b"\t")
                if reference in wanted:
                    by_blob[blob_id].append((wanted[reference], int(row)))
    return {
        owner.owner_id: by_blob[owner.blob_id]
        for blob_ids in in_groups(list(by_blob))
        for owner in db.all(select(blob_owners).where(blob_owners.c.blob_id.in_(blob_ids)))
    }


def remove(connection: Connection, blob_id: str, reference: str) -> None:
    stored = _as_stored(reference)
    place, start = {"blob_id": blob_id, "bucket": _bucket_of(stored)}, stored + b"\t"
    for found in connection.execute(select(reference_buckets).filter_by(**place)).all():
        kept = b"\n".join(line for line in found.entries.splitlines() if not line.startswith(start))
        this = update(reference_buckets).filter_by(**place, part=found.part)
        connection.execute(this.values(entries=kept))
