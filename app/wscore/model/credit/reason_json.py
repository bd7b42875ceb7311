"""The reasons of many applicants as JSON, written without an object for each."""

from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from wscore.model.credit.reasons import NO_REASON, ReasonBook
from wscore.stats.arrays import Bools, Floats, Ints


class ReasonWriter:
    def __init__(self, book: ReasonBook) -> None:
        self._book = book
        # Each reason up to its points, as a row's first and as a later one. NO_REASON is last.
        starts = [orjson.dumps(reason)[:-1] + b',"points":' for reason in book.reasons]
        self._first = _objects([*(b"[" + start for start in starts), b""])
        self._later = _objects([*(b"}," + start for start in starts), b""])

    def json(self, chosen: Ints, contributions: Floats, good: Bools | None) -> orjson.Fragment:
        """What `ReasonBook.listed` gives for each row, and null for one that is not `good`."""
        given = chosen != NO_REASON
        # A row's pieces are each reason's start and its points, and then the row's end.
        pieces = np.full((len(chosen), 2 * chosen.shape[1] + 1), b"", dtype=object)
        pieces[:, 0] = self._first[chosen[:, 0]]
        pieces[:, 2:-1:2] = self._later[chosen[:, 1:]]
        if len(points := self._book.points(chosen, contributions)[given]):
            numbers = orjson.dumps(points, option=orjson.OPT_SERIALIZE_NUMPY)
            pieces[:, 1::2][given] = _objects(numbers[1:-1].split(b","))
        pieces[:, -1] = _objects([b"[],", b"}],"])[given[:, 0].astype(np.int64)]
        if good is not None:
            scored, pieces = pieces, np.full((len(good), pieces.shape[1]), b"", dtype=object)
            pieces[good], pieces[~good, 0] = scored, b"null,"
        return orjson.Fragment(b"[%b]" % b"".join(pieces.ravel().tolist())[:-1])


def _objects(pieces: list[bytes]) -> NDArray[Any]:
    return np.fromiter(pieces, dtype=object, count=len(pieces))
