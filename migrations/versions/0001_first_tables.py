"""The first tables."""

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

revision = "0001"
down_revision = None

Id = String(32).with_variant(String(32, collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "facts",
        Column("name", Text, primary_key=True),
        Column("value", Text, nullable=False),
    )
    op.create_table(
        "keys",
        Column("id", Id, primary_key=True),
        Column("name", Text, nullable=False),
        Column("sha256", Text, nullable=False, unique=True),
        Column("scopes", Text, nullable=False),
        Column("revoked_at", Double),
    )
    op.create_table(
        "models",
        Column("id", Id, primary_key=True),
        Column("name", Text),
        Column("key_id", Id, nullable=False),
        Column("derived_from", Id),
        Column("retired_at", Double, index=True),
        Column("summary", Text, nullable=False),
        Column("document", Text, nullable=False),
        Column("analysis", Text),
    )
    op.create_table(
        "aliases",
        Column("name", Text, primary_key=True),
        Column("id", Id, nullable=False),
        Column("model_id", Id, ForeignKey("models.id"), nullable=False, index=True),
    )
    op.create_table(
        "alias_changes",
        Column("id", Id, primary_key=True),
        Column("name", Text, nullable=False, index=True),
        Column("action", Text, nullable=False),
        Column("model_id", Id),
        Column("previous_model_id", Id),
        Column("key_id", Id, nullable=False),
        Column("key_name", Text, nullable=False),
    )
    op.create_table(
        "decisions",
        Column("id", Id, primary_key=True),
        Column("model_id", Id, nullable=False),
        Column("alias", Text),
        Column("key_id", Id, nullable=False),
        Column("kind", Text, nullable=False),
        Column("row_count", BigInteger, nullable=False),
        Column("reference", Text),
        Column("idempotency_key", Text),
        Column("fingerprint", Text),
        Column("blob_id", Id),
        Column("request", LargeBinary, nullable=False),
        Column("response", LargeBinary, nullable=False),
        Index("decisions_model_index", "model_id", "id"),
        _partial_index(
            "decisions_reference_index", "reference", "id", where="reference IS NOT NULL"
        ),
        _partial_index(
            "decisions_idempotency_index",
            "key_id",
            "idempotency_key",
            where="idempotency_key IS NOT NULL",
            unique=True,
        ),
    )
    op.create_table(
        "outcomes",
        Column("decision_id", Id, ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
        Column("row", BigInteger, primary_key=True),
        Column("model_id", Id, nullable=False),
        Column("label", Text, nullable=False),
        Column("recorded_at", Double, nullable=False),
        Index("outcomes_model_index", "model_id", "decision_id"),
    )
    op.create_table(
        "datasets",
        Column("id", Id, primary_key=True),
        Column("name", Text),
        Column("key_id", Id, nullable=False),
        Column("blob_id", Id, nullable=False),
        Column("row_count", BigInteger, nullable=False),
        Column("summary", Text, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("id", Id, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("key_id", Id, nullable=False),
        Column("status", Text, nullable=False, index=True),
        Column("progress", Double, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("lease", Id),
        Column("leased_until", Double),
        Column("finished_at", Double),
        Column("task", Text, nullable=False),
        Column("arguments", Text, nullable=False),
        Column("error", Text),
        Column("result", Text),
    )
    op.create_table(
        "clusterings",
        Column("id", Id, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("name", Text),
        Column("method", Text, nullable=False),
        Column("options", Text, nullable=False),
        Column("blob_id", Id),
        Column("result", Text),
        Column("document", Text),
    )
    op.create_table(
        "blobs",
        Column("id", Id, primary_key=True),
        Column("chunk_count", Integer, nullable=False),
        Column("keep_until", Double),
    )
    op.create_table(
        "blob_owners",
        Column("blob_id", Id, ForeignKey("blobs.id"), primary_key=True),
        Column("owner_id", Id, primary_key=True, index=True),
    )
    op.create_table(
        "blob_pieces",
        Column("blob_id", Id, ForeignKey("blobs.id"), primary_key=True),
        Column("chunk", Integer, primary_key=True),
        Column("piece", Integer, primary_key=True),
        Column("data", LargeBinary, nullable=False),
    )


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    condition = text(where)
    return Index(name, *columns, unique=unique, sqlite_where=condition, postgresql_where=condition)
