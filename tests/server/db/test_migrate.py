import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from wscore.errors import Conflict
from wscore.server.db.migrate import MIGRATIONS, REVISION, migrate
from wscore.server.db.tables import metadata


def layout(db):
    """All that the database says of its tables, down to collations and partial indexes."""
    found = inspect(db.engine)
    parts = ("columns", "pk_constraint", "foreign_keys", "unique_constraints", "indexes")
    return {
        (table, part): sorted(map(spelt_out, listed if isinstance(listed, list) else [listed]))
        for table in set(found.get_table_names()) - {"alembic_version"}
        for part in parts
        for listed in [getattr(found, f"get_{part}")(table)]
    }


def spelt_out(item):
    options = {name: str(value) for name, value in item.get("dialect_options", {}).items()}
    return repr(item | {"dialect_options": options})


def test_the_migrations_make_exactly_the_tables_that_the_code_uses(db):
    migrated = layout(db)
    metadata.drop_all(db.engine)
    metadata.create_all(db.engine)
    assert migrated == layout(db)


def test_the_revision_is_the_newest():
    assert ScriptDirectory(str(MIGRATIONS)).get_heads() == [REVISION]


def test_a_database_from_a_later_version_is_refused(db):
    db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="upgrade wscore"):
        migrate(db)


def test_a_migration_that_fails_changes_nothing(empty_db):
    empty_db.execute(text("CREATE TABLE outcomes (someone_elses INTEGER)"))
    with pytest.raises(Exception, match="already exists"):
        migrate(empty_db)
    assert inspect(empty_db.engine).get_table_names() == ["outcomes"]


@pytest.mark.parametrize("version", ["0001", REVISION, "ae1027a6acf", None])
def test_another_programs_migrations_are_left_alone(empty_db, version):
    empty_db.execute(text("CREATE TABLE jobs (task TEXT)"))
    empty_db.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32))"))
    if version:
        empty_db.execute(text(f"INSERT INTO alembic_version VALUES ('{version}')"))
    before = layout(empty_db)
    with pytest.raises(Conflict, match="another program"):
        migrate(empty_db)
    assert layout(empty_db) == before
