"""From JSON or plain values to checked schemas."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from wscore.errors import Fault, Invalid
from wscore.limits import MAX_FAULTS

Shape = TypeVar("Shape", bound=BaseModel)


def parse_json(body: bytes) -> Any:
    """NaN and Infinity get through, so that validation can name the field that holds them."""
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise Invalid(f"The body must be JSON: {error}.", code="invalid_json") from None


def validate(shape: type[Shape], value: object) -> Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        raise invalid_from(error) from None


def invalid_from(errors: ValidationError | list[Any]) -> Invalid:
    """Validation errors by field. The values themselves are never repeated."""
    if isinstance(errors, ValidationError):
        errors = errors.errors(include_input=False, include_url=False)
    messages: dict[tuple[str | None, int | None], list[str]] = {}
    for error in errors[: 5 * MAX_FAULTS]:
        found = messages.setdefault(_place(error["loc"]), [])
        if (message := error["msg"].removeprefix("Value error, ")) not in found:
            found.append(message)
    faults = [Fault("; or ".join(found), *place) for place, found in messages.items()]
    named = [f"`{fault.field or 'body'}`: {fault.message.rstrip('.')}." for fault in faults[:3]]
    return Invalid(" ".join(named), errors=faults)


def _place(location: tuple[str | int, ...]) -> tuple[str | None, int | None]:
    # Pydantic puts the names of a union's members into the path, where they mean nothing to users.
    members = ("str", "bool", "int", "float", "constrained-str", "constrained-int")
    generic = ("literal[", "dict[", "list[", "function-", "constrained-", "tuple[")
    steps = [s for s in location if s not in members and not str(s).startswith(generic)]
    if len(steps) > 1 and steps[0] == "rows" and isinstance(steps[1], int):
        return ".".join(map(str, steps[2:]))[:300] or "rows", steps[1] + 1
    return ".".join(map(str, steps))[:300] or None, None
