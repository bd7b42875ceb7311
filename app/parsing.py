"""JSON bodies to checked values."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from app.errors import Invalid
from app.failures import invalid_from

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
