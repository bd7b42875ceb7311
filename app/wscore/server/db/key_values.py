"""Small facts about the installation, kept by name."""

from sqlalchemy import Executable, select

from wscore.server.db.database import Database
from wscore.server.db.tables import facts


def get(db: Database, name: str) -> str | None:
    found = db.first(select(facts.c.value).where(facts.c.name == name))
    return found.value if found else None


def put(db: Database, name: str, value: str) -> None:
    db.execute(putting(db, name, value))


def putting(db: Database, name: str, value: str) -> Executable:
    fact = db.upsert(facts).values(name=name, value=value)
    return fact.on_conflict_do_update(index_elements=["name"], set_={"value": value})
