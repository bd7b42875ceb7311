"""A batch's request and answer in fewer bytes, since writing them costs more than scoring does.

Each step is lossless and starts its output with a mark that neither JSON nor Arrow starts with.
"""

import struct
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import lz4.frame
import numpy as np
import orjson

from wscore.stats.arrays import Floats, Ints
from wscore.tabular.short_decimals import TOO_LONG, narrow, widen

_LZ4 = b"\x04\x22\x4d\x18"
_SPLIT = b"\0spl"
_NARROWED = b"\0nar"
# A mark and a count.
_HEAD = struct.Struct("<4sI")
# JSON never holds this byte unescaped.
_HOLE = b"\0"
_BLOCK = 128


class Split(NamedTuple):
    """JSON with holes for its columns of numbers, which are all as long."""

    text: bytes
    columns: list[Floats]

    @classmethod
    def of(cls, values: Any) -> "Split":
        columns: list[Floats] = []

        def set_aside(column: Floats) -> orjson.Fragment:
            columns.append(column)
            return orjson.Fragment(_HOLE)

        return cls(orjson.dumps(values, default=set_aside), columns)

    def json(self) -> bytes:
        return _filled(self.text, self.columns)

    def binary(self) -> bytes:
        count = sum(map(len, self.columns))
        numbers = (column.astype("<f8", copy=False).data for column in self.columns)
        return b"".join([_HEAD.pack(_SPLIT, count), *numbers, self.text])


def compressed(body: bytes) -> bytes:
    packed: bytes = lz4.frame.compress(body)
    return packed


def narrowed(body: bytes) -> bytes:
    """The body is taken as blocks of doubles, whatever it holds. Those of short decimals take half
    the room, and the rest is compressed."""
    count = len(body) // (8 * _BLOCK)
    blocks = np.frombuffer(body, "<f8", count * _BLOCK).reshape(count, _BLOCK)
    decimals, whole = narrow(blocks)
    fits = decimals != TOO_LONG
    rest = blocks[~fits].tobytes() + body[blocks.nbytes :]
    head = _HEAD.pack(_NARROWED, count) + decimals.astype("i1").tobytes()
    return b"".join([head, whole[fits].astype("<i4", copy=False).tobytes(), compressed(rest)])


def unpacked(body: bytes, *, is_request: bool = False) -> bytes:
    """JSON or Arrow. A request's column of whole numbers is written as such, with no `.0`."""
    if body.startswith(_LZ4):
        body = lz4.frame.decompress(body)
    elif body.startswith(_NARROWED):
        body = _widened(body)
    if not body.startswith(_SPLIT):
        return body
    numbers = np.frombuffer(body, "<f8", _HEAD.unpack_from(body)[1], _HEAD.size).astype(np.float64)
    text = body[_HEAD.size + numbers.nbytes :]
    columns = np.split(numbers, holes) if (holes := text.count(_HOLE)) else []
    return _filled(text, map(_whole_if_exact, columns) if is_request else columns)


def _whole_if_exact(column: Floats) -> Floats | Ints:
    # Bits are compared, since -0.0 equals 0.
    whole = column.astype(np.int64)
    return whole if whole.astype(np.float64).tobytes() == column.tobytes() else column


def _widened(body: bytes) -> bytes:
    count = _HEAD.unpack_from(body)[1]
    decimals = np.frombuffer(body, "i1", count, _HEAD.size)
    fits = decimals != TOO_LONG
    whole = np.frombuffer(body, "<i4", _BLOCK * np.count_nonzero(fits), _HEAD.size + count)
    rest: bytes = lz4.frame.decompress(body[_HEAD.size + count + whole.nbytes :])
    others = np.frombuffer(rest, "<i8", _BLOCK * count - len(whole))
    blocks = np.empty((count, _BLOCK), "<f8")
    blocks[fits] = widen(decimals[fits], whole.reshape(-1, _BLOCK))
    blocks.view("<i8")[~fits] = others.reshape(-1, _BLOCK)
    return blocks.tobytes() + rest[others.nbytes :]


def _filled(text: bytes, columns: Iterable[Any]) -> bytes:
    first, *others = text.split(_HOLE)
    lists = (orjson.dumps(column, option=orjson.OPT_SERIALIZE_NUMPY) for column in columns)
    return b"".join([first, *chain.from_iterable(zip(lists, others, strict=True))])
