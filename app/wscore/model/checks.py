"""Checks shared by the `check` methods of a model's types, which run when a file is imported."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any, get_args

from wscore.errors import Invalid
from wscore.limits import MAX_MAGNITUDE
from wscore.schema import Schema, Within
from wscore.tabular.labels import match_key

MAX_ITEMS = 10_000
_USUAL = Within(-MAX_MAGNITUDE, MAX_MAGNITUDE)


def require(holds: object, field: str, must: str) -> None:
    if not holds:
        message = f"`{field[:300]}` must {must}. Export the model again, and import it unchanged."
        raise Invalid.at(field[:300], message, code="invalid_model")


def check_values(value: Any, field: str = "", within: Within = _USUAL) -> None:
    """Check the sizes and ranges of values, at any depth in the file."""
    if isinstance(value, Schema):
        for name, item in value:
            own = _ranges(type(value)).get(name, _USUAL)
            check_values(item, f"{field}.{name}".lstrip("."), own)
    elif isinstance(value, dict | list | tuple):
        require(len(value) <= MAX_ITEMS, field, f"hold at most {MAX_ITEMS} items")
        items = [*value, *value.values()] if isinstance(value, dict) else value
        is_numbers = items and set(map(type, items)) == {float}
        for item in (min(items), max(items)) if is_numbers else items:
            check_values(item, field, within)
    elif isinstance(value, float):
        low, high = within.low, within.high
        require(low <= value <= high, field, f"be from {low:g} to {high:g}")
    elif isinstance(value, int) and not field.endswith("options"):
        require(0 <= value <= 2**53, field, "be a count")
    elif isinstance(value, str) and not field.endswith(("notes", "message")):
        is_name = len(value) <= 500 and min(value, default=" ") >= " "
        require(is_name, field, "be short, and free of control characters")


@cache
def _ranges(shape: type[Schema]) -> dict[str, Within]:
    def marks(kind: Any) -> list[Within]:
        return [kind] if isinstance(kind, Within) else [m for k in get_args(kind) for m in marks(k)]

    fields = shape.model_fields.items()
    return {name: mark for name, field in fields for mark in marks(field.rebuild_annotation())}


def require_distinct(names: list[str], field: str) -> None:
    keys = set(map(match_key, names)) - {""}
    require(len(keys) == len(names), field, "differ in more than letter case, and not be blank")


def _shaped(value: Any, *shape: int) -> bool:
    return len(value) == shape[0] and (not shape[1:] or all(_shaped(v, *shape[1:]) for v in value))


def check_shapes(part: Schema, field: str, **shapes: tuple[int, ...]) -> None:
    for name, shape in shapes.items():
        value, size = getattr(part, name), " by ".join(map(str, shape))
        require(value is None or _shaped(value, *shape), f"{field}.{name}", f"hold {size} items")


def rises(values: Iterable[float]) -> bool:
    return all(a < b for a, b in pairwise(values))
