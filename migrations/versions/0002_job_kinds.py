"""Jobs run by their kind, keys with limits, events and refusals."""

from alembic import op
from sqlalchemy import Column, Double, Index, String, Text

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
        Index("refusals_model_index", "model_id", "id"),
    )
