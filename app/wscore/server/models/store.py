"""Models in the database. Deleting one retires it; it is destroyed once no decision needs it."""

import time
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import Connection, delete, exists, insert, select, update

from wscore.errors import Conflict, NotFound, listing
from wscore.model.analysis import Analysis
from wscore.model.document import ModelDocument
from wscore.model.functions import functions
from wscore.model.scorer import Scorer
from wscore.server.db import events
from wscore.server.db.database import Database
from wscore.server.db.paging import DbRow, Page, Window, page
from wscore.server.db.tables import aliases, decisions, models
from wscore.server.ids import is_id, new_id, time_of
from wscore.server.models.schemas import InputSchema, ModelRead, ModelSummary

# Another replica may still be scoring with a model for a moment after it is deleted.
_LINGER_SECONDS = 60
_HAS_DECISIONS = exists().where(decisions.c.model_id == models.c.id)
_VISIBLE = models.c.retired_at.is_(None) | _HAS_DECISIONS
_HEAD = (models.c.id, models.c.name, models.c.derived_from, models.c.retired_at, models.c.summary)


@dataclass(frozen=True)
class StoredModel:
    summary: ModelSummary
    document: ModelDocument

    @property
    def id(self) -> str:
        return self.summary.id


class StoredScorer(Scorer):
    """A scorer that knows which stored model it is."""

    def __init__(self, model: StoredModel) -> None:
        super().__init__(model.document)
        self.model, self.id = model, model.id


@dataclass(frozen=True)
class NewModel:
    """A model that is serialised already, so that the transaction that stores it is short."""

    model: StoredModel
    values: dict[str, Any]

    @property
    def id(self) -> str:
        return self.model.id

    def save(self, connection: Connection) -> None:
        connection.execute(insert(models), self.values)


def prepare(
    document: ModelDocument,
    *,
    key_id: str,
    name: str | None,
    analysis: Analysis | None = None,
    derived_from: str | None = None,
) -> NewModel:
    brief = document.model_dump(include={"method", "classes", "validation"})
    brief["bad_class"] = document.credit and document.credit.bad_class
    head: dict[str, Any] = {
        "id": new_id(),
        "name": name,
        "derived_from": derived_from,
        "retired_at": None,
        "summary": orjson.dumps(brief).decode(),
    }
    body = {
        "key_id": key_id,
        "document": document.model_dump_json(exclude_none=True),
        "analysis": analysis and analysis.model_dump_json(),
    }
    return NewModel(StoredModel(_summary(**head), document), head | body)


def find(db: Database, model: str) -> ModelSummary:
    """By id or alias."""
    return _summary(*_row(db, model))


def load(db: Database, model: str) -> StoredModel:
    *head, document = _row(db, model, models.c.document)
    return StoredModel(_summary(*head), ModelDocument.model_validate_json(document))


def load_scorer(db: Database, model: str) -> StoredScorer:
    return StoredScorer(load(db, model))


def load_analysis(db: Database, model_id: str) -> Analysis | None:
    """Give the id of a loaded model, since an alias may have moved meanwhile."""
    stored = analysis_json(db, model_id)
    return None if stored is None else Analysis.model_validate_json(stored)


def analysis_json(db: Database, model: str) -> str | None:
    """None for a model that came without one, such as one made from coefficients."""
    stored: str | None = _row(db, model, models.c.analysis).analysis
    return stored


def require_active(summary: ModelSummary) -> None:
    if summary.status != "active":
        raise Conflict(
            "The model is retired: it is kept only for its decisions. Use another model.",
            code="model_retired",
        )


def list_models(db: Database, window: Window) -> Page[ModelSummary]:
    return page(db, select(*_HEAD).where(_VISIBLE), window, lambda row: _summary(*row))


def describe(model: StoredModel) -> ModelRead:
    document = model.document
    costs = document.rule.costs and {
        true: dict(zip(document.classes, row, strict=True))
        for true, row in zip(document.classes, document.rule.costs, strict=True)
    }
    shared = ("priors", "features", "terms", "notes", "training", "credit")
    parts: dict[str, Any] = {name: getattr(document, name) for name in shared}
    return ModelRead(
        **dict(model.summary), **parts, costs=costs or None, functions=functions(document)
    )


def input_schema(model: StoredModel) -> InputSchema:
    return InputSchema(
        model_id=model.id,
        name=model.summary.name,
        classes=model.summary.classes,
        bad_class=model.summary.bad_class,
        features=model.document.features,
    )


def retire(db: Database, key_id: str, model: str) -> None:
    summary = find(db, model)
    model_id = summary.id
    with db.write() as connection:
        # The update comes first: its row lock keeps a promotion from slipping in between.
        active = (models.c.id == model_id) & models.c.retired_at.is_(None)
        if connection.execute(update(models).where(active).values(retired_at=time.time())).rowcount:
            events.write(connection, key_id, "model.delete", model_id, name=summary.name)
        if names := connection.scalars(select(aliases.c.name).filter_by(model_id=model_id)).all():
            raise Conflict(
                f"The model is live as {listing(names)}. Move or delete the alias first.",
                code="model_in_use",
            )


def sweep(db: Database) -> None:
    unneeded = (models.c.retired_at < time.time() - _LINGER_SECONDS) & ~_HAS_DECISIONS
    if db.first(select(models.c.id).where(unneeded).limit(1)):
        db.execute(delete(models).where(unneeded))


def _row(db: Database, model: str, *more: Any) -> DbRow:
    aliased = select(aliases.c.model_id).filter_by(name=model).scalar_subquery()
    named = models.c.id == (model if is_id(model) else aliased)
    found = db.first(select(*_HEAD, *more).where(named, _VISIBLE)) if model.isprintable() else None
    if found is None:
        raise NotFound(
            f"No model has the id or alias {listing([model])}. `GET /v1/models` lists them.",
            code="model_not_found",
        )
    return found


def _summary(
    id: str, name: str | None, derived_from: str | None, retired_at: float | None, summary: str
) -> ModelSummary:
    return ModelSummary(
        id=id,
        name=name,
        status="active" if retired_at is None else "retired",
        created_at=time_of(id),
        derived_from=derived_from,
        **orjson.loads(summary),
    )
