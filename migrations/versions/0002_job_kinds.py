"""A job is run by its kind. The name of its function is no longer stored."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.drop_column("jobs", "task")
