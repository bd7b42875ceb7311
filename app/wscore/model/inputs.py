"""From the values in a request to the raw matrix, with every wrong value named."""

import struct
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from math import hypot, nan
from operator import attrgetter
from typing import Any

import numpy as np

from wscore.errors import CellFault, Fault, Invalid, listing
from wscore.limits import MAX_MAGNITUDE
from wscore.model.cells import NUMBERS, CellReader
from wscore.model.document import ModelDocument
from wscore.stats.arrays import Floats

_MOST_FAULTS = 20


class Inputs:
    def __init__(self, document: ModelDocument, *, is_legacy: bool = False) -> None:
        """`is_legacy` reads cells as 0.1.0 did, so that its decisions replay.

        That version checked no dropped number, and cast single precision straight to double.
        """
        features, self.is_legacy = document.features, is_legacy
        self.strict = document.credit is not None and not is_legacy
        self.readers = [CellReader(feature, strict=self.strict) for feature in features]
        self._reads = [reader.read for reader in self.readers]
        self._names = [feature.name for feature in features]
        self._used = [feature.name for feature in features if feature.used]
        self._known = frozenset(self._names)
        self._is_plain = [
            reader.feature.type == "number" and reader.feature.is_read and not reader.gap_codes
            for reader in self.readers
        ]
        # The names, if every feature is a number that is taken as it comes.
        self.only_numbers = tuple(self._names) if all(self._is_plain) else None
        # The fields for which `columns` takes, in place of a list, an array of doubles that the
        # caller has found to be within `MAX_MAGNITUDE`.
        self.plain_numbers = frozenset(compress(self._names, self._is_plain))

    def row(self, given: object) -> list[float]:
        """One applicant, by name or as a vector."""
        row, faults = self.read(given)
        if faults:
            raise _invalid(faults)
        return row

    def read(self, given: object) -> tuple[list[float], list[Fault]]:
        """One applicant, with NaN and a fault for each bad cell."""
        cells = self._cells(given)
        if self.only_numbers and _are_plain_numbers(cells):
            return list(cells), []
        try:
            return [read(cell) for read, cell in zip(self._reads, cells, strict=False)], []
        except ValueError:
            faults: list[Fault] = []
            pairs = zip(self.readers, cells, strict=True)
            return [reader.read_or_note(cell, None, faults) for reader, cell in pairs], faults

    def rows(self, rows: object) -> tuple[Floats, list[Fault]]:
        if not isinstance(rows, list):
            raise Invalid.at("rows", "`rows` must be a list of objects, one for each applicant.")
        whole: dict[int, Sequence[Any]] = {}
        faults: list[Fault] = []
        for row, given in enumerate(rows, 1):
            try:
                whole[row] = self._cells(given)
            except Invalid as problem:
                faults += [replace(fault, row=row) for fault in problem.errors[:_MOST_FAULTS]]
        raw = np.full((len(rows), len(self._names)), nan)
        if whole:
            columns = list(zip(*whole.values(), strict=True))
            raw[np.array(list(whole)) - 1] = self._read_columns(columns, whole, faults)
        return raw, sorted(faults, key=attrgetter("row"))

    def columns(self, columns: object) -> tuple[Floats, list[Fault]]:
        if not isinstance(columns, dict):
            raise Invalid.at("columns", "`columns` must be an object with a list for each field.")
        self.check_names(columns)
        count = _common_length(columns)
        ordered = [columns[name] if name in columns else [None] * count for name in self._names]
        faults: list[Fault] = []
        raw = self._read_columns(ordered, range(1, count + 1), faults)
        return raw, sorted(faults, key=attrgetter("row"))

    def _read_columns(
        self, columns: Sequence[Any], rows: Collection[int], faults: list[Fault]
    ) -> Floats:
        raw = np.empty((len(columns), len(rows)))
        for values, reader, is_plain, cells in zip(
            raw, self.readers, self._is_plain, columns, strict=True
        ):
            if not (is_plain and _copy_numbers(cells, values)):
                values[:] = reader.read_all(cells, rows, faults)
        return raw.T

    def check_names(self, given: Iterable[str]) -> None:
        names = set(given)
        faults: list[Fault] = [
            CellFault(f"{listing([name])} is absent. Give a value for it.", name, None, "absent")
            for name in self._used
            if name not in names
        ]
        if unknown := sorted(names - self._known):
            remedy = f"is not a field of this model, whose fields are {listing(self._names)}."
            faults += [
                CellFault(f"{listing([name])} {remedy}", name[:200], None, "unknown_field")
                for name in unknown[:_MOST_FAULTS]
            ]
        if faults:
            raise _invalid(faults)

    def named(self, vector: Sequence[Any]) -> dict[str, Any]:
        """A vector has a cell for every feature, or for the used ones."""
        names = self._names if len(vector) == len(self._names) else self._used
        return dict(zip(names, vector, strict=True))

    def _cells(self, given: object) -> Sequence[Any]:
        if isinstance(given, dict):
            if given.keys() != self._known:
                self.check_names(given)
            return list(map(given.get, self._names))
        if isinstance(given, list):
            if len(given) == len(self._names):
                return given
            if len(given) == len(self._used):
                return self._cells(self.named(given))
        raise Invalid.at(
            "features",
            f"`features` must be an object, or a list of {len(self._names)} values in the order "
            f"{listing(self._names)}.",
        )


def _are_plain_numbers(cells: Sequence[Any]) -> bool:
    """The quick way for a row. False if it needs a look at each cell."""
    try:
        return hypot(*cells) < MAX_MAGNITUDE and NUMBERS.issuperset(map(type, cells))
    except (TypeError, OverflowError):
        return False


def _copy_numbers(cells: Sequence[Any] | Floats, values: Floats) -> bool:
    """The quick way for a column of plain numbers. False if it needs a look at each cell."""
    if isinstance(cells, np.ndarray):
        values[:] = cells
        return True
    try:
        struct.pack_into(f"{len(cells)}d", values.data, 0, *cells)
    except struct.error:
        return False
    if not np.abs(values).max(initial=0) <= MAX_MAGNITUDE:
        return False
    # `true` and `false` have been packed as 1 and 0, the only numbers equal to their squares.
    return not np.count_nonzero(values * values == values) or bool not in set(map(type, cells))


def _common_length(columns: dict[str, Any]) -> int:
    first = next(iter(columns.values()))
    for name, cells in columns.items():
        if not isinstance(cells, list | np.ndarray) or len(cells) != len(first):
            raise Invalid.at(
                name, f"{listing([name])} must be a list as long as the other columns."
            )
    return len(first)


def _invalid(faults: list[Fault]) -> Invalid:
    return Invalid(" ".join(fault.message for fault in faults[:3]), errors=faults)
