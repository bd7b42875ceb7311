"""Run by Alembic, inside the transaction that `wscore.server.db.migrate` holds."""

from alembic import context

from wscore.server.db.tables import metadata

# The metadata lends its convention for naming keys and indexes.
context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
