"""The tables. Ids carry their time of creation; other times are seconds since 1970."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_name)s_key",
        "ix": "%(table_name)s_%(column_0_name)s_index",
    }
)
# Byte order on both databases, and much quicker than Postgres's language-aware default.
Id = String(32).with_variant(String(32, collation="C"), "postgresql")


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    condition = text(where)
    return Index(name, *columns, unique=unique, sqlite_where=condition, postgresql_where=condition)


# Small facts about the installation, by name.
facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("sha256", Text, nullable=False, unique=True),
    Column("scopes", Text, nullable=False),
    Column("revoked_at", Double),
    Column("expires_at", Double),
    Column("aliases", Text),  # separated by spaces; null for a key that is not limited
)

events = Table(
    "events",
    metadata,
    Column("id", Id, primary_key=True),
    Column("action", Text, nullable=False),
    Column("key_id", Id, nullable=False),
    Column("subject", Text, index=True),
    Column("details", Text, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text),
    Column("key_id", Id, nullable=False),
    Column("derived_from", Id),
    Column("retired_at", Double, index=True),
    Column("summary", Text, nullable=False),
    Column("document", Text, nullable=False),
    Column("analysis", Text),
)

aliases = Table(
    "aliases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("id", Id, nullable=False),  # of the change that set it
    Column("model_id", Id, ForeignKey("models.id"), nullable=False, index=True),
)

alias_changes = Table(
    "alias_changes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("model_id", Id),
    Column("previous_model_id", Id),
    Column("key_id", Id, nullable=False),
    Column("key_name", Text, nullable=False),
)

# No foreign keys here: checking them would slow every decision.
decisions = Table(
    "decisions",
    metadata,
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
    Column("format", Integer, nullable=False, server_default="0"),
    Column("reference_column", Text),
    # These two hold a bit for each row, and are null where no bit is set.
    Column("open_referrals", LargeBinary),
    Column("erased_rows", LargeBinary),
    Column("erased_count", BigInteger, nullable=False, server_default="0"),
    Index("decisions_model_index", "model_id", "id"),
    _partial_index("decisions_referrals_index", "id", where="open_referrals IS NOT NULL"),
    _partial_index("decisions_reference_index", "reference", "id", where="reference IS NOT NULL"),
    _partial_index(
        "decisions_idempotency_index",
        "key_id",
        "idempotency_key",
        where="idempotency_key IS NOT NULL",
        unique=True,
    ),
)

outcomes = Table(
    "outcomes",
    metadata,
    Column("decision_id", Id, ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
    Column("row", BigInteger, primary_key=True),
    Column("model_id", Id, nullable=False),
    Column("label", Text, nullable=False),
    Column("recorded_at", Double, nullable=False),
    # Shared by the rows that one posted outcome was recorded for, if there are several models.
    Column("applicant", Text),
    Index("outcomes_model_index", "model_id", "decision_id"),
    _partial_index("outcomes_applicant_index", "applicant", where="applicant IS NOT NULL"),
)

# Requests that a model refused whole. `faults` names fields and causes, and holds no values.
refusals = Table(
    "refusals",
    metadata,
    Column("id", Id, primary_key=True),
    Column("model_id", Id, nullable=False),
    Column("alias", Text),
    Column("key_id", Id, nullable=False),
    Column("faults", Text, nullable=False),
    Column("applicants", BigInteger, nullable=False),
    Index("refusals_model_index", "model_id", "id"),
)

reviews = Table(
    "reviews",
    metadata,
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

datasets = Table(
    "datasets",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text),
    Column("key_id", Id, nullable=False),
    Column("blob_id", Id, nullable=False),
    Column("row_count", BigInteger, nullable=False),
    Column("summary", Text, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("key_id", Id, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("progress", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease", Id),
    Column("leased_until", Double),
    Column("finished_at", Double),
    Column("arguments", Text, nullable=False),
    Column("error", Text),
    Column("result", Text),
    # Set where all of the job's data goes by one reference.
    Column("reference", Text),
)

clusterings = Table(
    "clusterings",
    metadata,
    Column("id", Id, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("name", Text),
    Column("method", Text, nullable=False),
    Column("options", Text, nullable=False),
    Column("blob_id", Id),
    Column("result", Text),
    Column("document", Text),
)

blobs = Table(
    "blobs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("chunk_count", Integer, nullable=False),
    # Until then a blob may have no owner. Null once its removal has begun.
    Column("keep_until", Double),
)

blob_owners = Table(
    "blob_owners",
    metadata,
    Column("blob_id", Id, ForeignKey("blobs.id"), primary_key=True),
    Column("owner_id", Id, primary_key=True, index=True),
)

blob_pieces = Table(
    "blob_pieces",
    metadata,
    Column("blob_id", Id, ForeignKey("blobs.id"), primary_key=True),
    Column("chunk", Integer, primary_key=True),
    Column("piece", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The references of a decision's rows, which live as long as the blob that holds the rows.
reference_buckets = Table(
    "reference_buckets",
    metadata,
    Column("blob_id", Id, ForeignKey("blobs.id"), primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("bucket", Integer, primary_key=True, index=True),
    Column("entries", LargeBinary, nullable=False),
)
