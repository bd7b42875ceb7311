"""Whether one model can take another's place without breaking the programs that call it."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from wscore.errors import Conflict, Fault, listing
from wscore.limits import MAX_FAULTS
from wscore.model.cells import CellReader
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.model.inputs import Inputs
from wscore.parsing import parse_json
from wscore.server.db.database import Database
from wscore.server.db.tables import decisions
from wscore.server.models import store

_RECENT_REQUESTS = 100


def require_compatible(db: Database, alias: str, live_id: str, new_id: str) -> None:
    live, new = (store.load(db, model_id).document for model_id in (live_id, new_id))
    faults = [
        *_changed_answers(live, new),
        *_changed_inputs(live, new),
        *_broken_habits(live, new, _recent_requests(db, live_id)),
    ]
    if faults:
        causes = " ".join(fault.message for fault in faults[:3])
        raise Conflict(
            f"The callers of {listing([alias])} would break. {causes} Use a new alias, or send "
            '"force": true once they are ready.',
            code="incompatible_model",
            errors=faults[:MAX_FAULTS],
        )


def _changed_answers(live: ModelDocument, new: ModelDocument) -> Iterator[Fault]:
    # Their order matters too: it gives W its sign.
    if live.classes != new.classes:
        message = f"The classes would be {listing(new.classes)}, not {listing(live.classes)}."
        yield Fault(message, "classes")
    before, after = (listing([d.credit.bad_class]) if d.credit else "unset" for d in (live, new))
    if before != after:
        yield Fault(f"`bad_class` would be {after}, not {before}.", "bad_class")


def _changed_inputs(live: ModelDocument, new: ModelDocument) -> Iterator[Fault]:
    """What the live model takes and the new one would refuse or misread."""
    before, after = ({f.name: f for f in document.features} for document in (live, new))
    for reader in Inputs(new).readers:
        old = before.get(name := reader.feature.name)
        if reader.feature.used and not (old and old.used):
            yield Fault(f"{listing([name])} would be required, and is not today.", name)
        elif reader.is_checked and old:
            yield from _refused_values(old, reader)
    for name in before:
        if name not in after:
            yield Fault(f"{listing([name])} would be refused as an unknown field.", name)
    if before.keys() == after.keys() and list(before) != list(after):
        message = f"A vector would be read in another order: {listing(after)}."
        yield Fault(message, "features")


def _refused_values(old: Feature, new: CellReader) -> Iterator[Fault]:
    field = new.feature.name
    name = listing([field])
    if old.type != new.feature.type:
        yield Fault(f"{name} would be a {new.feature.type}, not a {old.type}.", field)
        return
    if lost := [cell for cell in (*old.known_levels, *old.gaps) if _refuses(new, cell)]:
        yield Fault(f"{name} would refuse {listing(lost)}.", field)
    if old.other_level is not None and new.feature.other_level is None:
        yield Fault(f"{name} would refuse a level that training never saw.", field)
    if old.accepts_gap and _refuses(new, None):
        yield Fault(f"{name} would refuse a gap.", field)


def _refuses(reader: CellReader, cell: str | None) -> bool:
    faults: list[Fault] = []
    reader.read_or_note(cell, None, faults)
    return bool(faults)


def _broken_habits(
    live: ModelDocument, new: ModelDocument, requests: list[dict[str, Any]]
) -> Iterator[Fault]:
    """Ways of calling that few programs use, which count only if the record shows them."""
    lengths = {len(r["features"]) for r in requests if isinstance(r["features"], list)}
    if any(_vector(live, length) != _vector(new, length) for length in lengths):
        yield Fault("Callers send vectors that would no longer fit the fields.", "features")
    if new.rule.canonical is None and any(request.get("canonical") for request in requests):
        yield Fault("Callers ask for `canonical`, which the model lacks.", "canonical")


def _vector(document: ModelDocument, length: int) -> list[str]:
    """The fields that a vector stands for: all of them, or else the used ones."""
    return [f.name for f in document.features if f.used or length == len(document.features)]


def _recent_requests(db: Database, model_id: str) -> list[dict[str, Any]]:
    singles = select(decisions.c.request).filter_by(model_id=model_id, kind="single")
    recent = singles.order_by(decisions.c.id.desc()).limit(_RECENT_REQUESTS)
    return [parse_json(row.request) for row in db.all(recent)]
