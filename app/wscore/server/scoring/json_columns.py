"""The quick way to parse a batch of JSON columns: numbers go straight into arrays.

Anything unusual is left to `parse_json`, which words the errors.
"""

from collections.abc import Container
from contextlib import suppress
from typing import Any

import numpy as np
import simdjson

# `parse_json` refuses a number of over twice this many digits, and simdjson takes it.
_BLOCK = 2_048
# A longer whole number loses digits in a double, and the record must keep them.
_EXACT = 2**53


def parse(body: bytes, numbers: Container[str]) -> dict[str, Any] | None:
    """The request with arrays for those of `numbers` that hold nothing else, or None."""
    if b'"columns"' not in body[:_BLOCK]:
        return None
    try:
        request = _fields(simdjson.Parser().parse(body))
        columns = _fields(request["columns"])
    except (KeyError, RuntimeError, ValueError):
        return None
    are_lists = all(isinstance(cells, simdjson.Array) for cells in columns.values())
    if "reference_column" in request or not (are_lists and _is_plain(body, 2 + len(columns))):
        return None
    columns = {name: _cells(cells, name in numbers) for name, cells in columns.items()}
    held = np.concatenate([[0], *(c for c in columns.values() if isinstance(c, np.ndarray))])
    return request | {"columns": columns} if held.min() > -_EXACT and held.max() < _EXACT else None


def has_arrays(columns: object) -> bool:
    return isinstance(columns, dict) and np.ndarray in map(type, columns.values())


def _fields(value: Any) -> dict[str, Any]:
    # Of two fields with one name, simdjson finds the first and `parse_json` the last.
    if not isinstance(value, simdjson.Object) or len(set(value)) < len(value):
        raise ValueError
    return {name: value[name] for name in value}


def _is_plain(body: bytes, containers: int) -> bool:
    """Whether no cell is very long, or a list or object: simdjson would flatten a list."""
    codes = np.frombuffer(body, np.uint8)
    blocks = codes[: len(codes) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    # [ and { differ in one bit.
    brackets = np.count_nonzero((codes | 0x20) == ord("{"))
    return bool(brackets == containers and (blocks == ord(",")).any(axis=1).all())


def _cells(cells: Any, as_array: bool) -> Any:
    with suppress(TypeError):
        if as_array and len(cells):
            return np.frombuffer(cells.as_buffer(of_type="d"))
    return cells.as_list()
