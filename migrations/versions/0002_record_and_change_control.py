"""Jobs run by their kind, keys with limits, events, refusals, reviews and row references."""

from alembic import op
from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    String,
    Text,
    text,
)

revision = "0002"
down_revision = "0001"

Id = String(32).with_variant(String(32, collation="C"), "postgresql")


def upgrade() -> None:
    op.drop_column("jobs", "task")
    op.add_column("keys", Column("expires_at", Double))
    op.add_column("keys", Column("aliases", Text))
    op.create_table(
        "events",
        Column("id", Id, primary_key=True),
        Column("action", Text, nullable=False),
        Column("key_id", Id, nullable=False),
        Column("subject", Text, index=True),
        Column("details", Text, nullable=False),
    )
    op.create_table(
        "refusals",
        Column("id", Id, primary_key=True),
        Column("model_id", Id, nullable=False),
        Column("alias", Text),
        Column("key_id", Id, nullable=False),
        Column("faults", Text, nullable=False),
        Column("applicants", BigInteger, nullable=False),
        Index("refusals_model_index", "model_id", "id"),
    )
    _add_applicants()
    if op.get_bind().dialect.name == "postgresql":
        _compress_with_lz4()


def _partial_index(name: str, table: str, column: str, where: str) -> None:
    op.create_index(name, table, [column], sqlite_where=text(where), postgresql_where=text(where))


def _add_applicants() -> None:
    op.add_column("jobs", Column("reference", Text))
    op.add_column("decisions", Column("format", Integer, nullable=False, server_default="0"))
    op.add_column("decisions", Column("reference_column", Text))
    op.add_column("decisions", Column("open_referrals", LargeBinary))
    op.add_column("decisions", Column("erased_rows", LargeBinary))
    op.add_column(
        "decisions", Column("erased_count", BigInteger, nullable=False, server_default="0")
    )
    _partial_index("decisions_referrals_index", "decisions", "id", "open_referrals IS NOT NULL")
    op.add_column("outcomes", Column("applicant", Text))
    _partial_index("outcomes_applicant_index", "outcomes", "applicant", "applicant IS NOT NULL")
    op.create_table(
        "reviews",
        Column("decision_id", Id, ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
        Column("row", BigInteger, primary_key=True),
        Column("model_id", Id, nullable=False),
        Column("model_outcome", Text, nullable=False),
        Column("outcome", Text, nullable=False),
        Column("reason", Text, nullable=False),
        Column("reviewer", Text),
        Column("key_id", Id, nullable=False),
        Column("reviewed_at", Double, nullable=False),
        Index("reviews_model_index", "model_id", "decision_id"),
    )
    op.create_table(
        "reference_buckets",
        Column("blob_id", Id, ForeignKey("blobs.id"), primary_key=True),
        Column("part", Integer, primary_key=True),
        Column("bucket", Integer, primary_key=True, index=True),
        Column("entries", LargeBinary, nullable=False),
    )


def _compress_with_lz4() -> None:
    """Postgres's own method takes four times as long to store a batch. No row is rewritten."""
    offered = (
        "SELECT 'lz4' = ANY(enumvals) FROM pg_settings WHERE name = 'default_toast_compression'"
    )
    if op.get_bind().scalar(text(offered)):
        for table, column in (
            ("decisions", "request"),
            ("decisions", "response"),
            ("blob_pieces", "data"),
            ("reference_buckets", "entries"),
        ):
            op.execute(f"ALTER TABLE {table} ALTER {column} SET COMPRESSION lz4")
