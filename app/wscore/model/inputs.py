"""From the values in a request to the raw matrix, with every wrong value named."""

import struct
from collections.abc import Callable, Collection, Iterable, Sequence
from math import isfinite, nan
from operator import attrgetter
from typing import Any

import numpy as np

from wscore.errors import Fault, Invalid, listing
from wscore.limits import MAX_MAGNITUDE
from wscore.model.features import Feature, complaint
from wscore.stats.arrays import Floats
from wscore.tabular.labels import match_key

CellReader = Callable[[Any], float]
_NUMBERS = frozenset({float, int})
_MOST_FAULTS = 20


class Inputs:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._names = [feature.name for feature in features]
        self._used = [feature.name for feature in features if feature.used]
        self._known = frozenset(self._names)
        # The names, if every feature is a number that the model uses.
        plain = all(feature.used and feature.type == "number" for feature in features)
        self.only_numbers = tuple(self._names) if plain else None
        self._readers = [_reader(feature) for feature in features]

    def row(self, given: object) -> list[float]:
        """One applicant, by name or as a vector."""
        cells = self._cells(given)
        try:
            return [read(cell) for read, cell in zip(self._readers, cells, strict=False)]
        except ValueError:
            faults: list[Fault] = []
            for index, cell in enumerate(cells):
                self._read_or_note(index, cell, None, faults)
            raise _invalid(faults) from None

    def rows(self, rows: object) -> tuple[Floats, list[Fault]]:
        if not isinstance(rows, list):
            raise Invalid.at("rows", "`rows` must be a list of objects, one for each applicant.")
        whole: dict[int, Sequence[Any]] = {}
        faults: list[Fault] = []
        for row, given in enumerate(rows, 1):
            try:
                whole[row] = self._cells(given)
            except Invalid as problem:
                faults += [Fault(f.message, f.field, row) for f in problem.errors[:_MOST_FAULTS]]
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
        ordered = [columns.get(name) or [None] * count for name in self._names]
        faults: list[Fault] = []
        raw = self._read_columns(ordered, range(1, count + 1), faults)
        return raw, sorted(faults, key=attrgetter("row"))

    def _read_columns(
        self, columns: Sequence[Sequence[Any]], rows: Collection[int], faults: list[Fault]
    ) -> Floats:
        raw = np.empty((len(columns), len(rows)))
        for index, (feature, cells) in enumerate(zip(self._features, columns, strict=True)):
            if feature.used and feature.type == "number" and _copy_numbers(cells, raw[index]):
                continue
            try:
                raw[index] = list(map(self._readers[index], cells))
            except ValueError:
                numbered = zip(cells, rows, strict=True)
                raw[index] = [self._read_or_note(index, *cell, faults) for cell in numbered]
        return raw.T

    def check_names(self, given: Iterable[str]) -> None:
        names = set(given)
        faults = [
            Fault(f"{listing([name])} is absent. Give a value for it.", name)
            for name in self._used
            if name not in names
        ]
        if unknown := sorted(names - self._known):
            remedy = f"is not a field of this model, whose fields are {listing(self._names)}."
            faults += [
                Fault(f"{listing([name])} {remedy}", name[:200]) for name in unknown[:_MOST_FAULTS]
            ]
        if faults:
            raise _invalid(faults)

    def _cells(self, given: object) -> Sequence[Any]:
        if isinstance(given, dict):
            if given.keys() != self._known:
                self.check_names(given)
            return list(map(given.get, self._names))
        if isinstance(given, list):
            if len(given) == len(self._names):
                return given
            if len(given) == len(self._used):
                return self._cells(dict(zip(self._used, given, strict=True)))
        raise Invalid.at(
            "features",
            f"`features` must be an object, or a list of {len(self._names)} values in the order "
            f"{listing(self._names)}.",
        )

    def _read_or_note(self, index: int, cell: Any, row: int | None, faults: list[Fault]) -> float:
        try:
            return self._readers[index](cell)
        except ValueError:
            feature = self._features[index]
            message = complaint(feature, cell)
            if feature.type == "number" and isinstance(cell, str):
                message += " That is text: send a number without quotes."
            faults.append(Fault(message, feature.name, row))
            return nan


def _reader(feature: Feature) -> CellReader:
    """A function from a cell to its raw value, which raises ValueError for a wrong one."""
    nullable = feature.nullable
    spelled = {level: float(code) for code, level in enumerate(feature.levels or [])}
    matched = {match_key(level): code for level, code in spelled.items()}

    def number(cell: Any) -> float:
        if type(cell) in _NUMBERS and -MAX_MAGNITUDE <= cell <= MAX_MAGNITUDE:
            return cell  # type: ignore[no-any-return]
        if cell is None and nullable:
            return nan
        raise ValueError

    def category(cell: Any) -> float:
        if type(cell) is str and cell in spelled:
            return spelled[cell]
        key = match_key(cell) if isinstance(cell, str | int | float) else None
        if key in matched:
            return matched[key]
        # A form sends an empty text for a choice not made.
        if nullable and (cell is None or key == ""):
            return nan
        raise ValueError

    def unused(cell: Any) -> float:
        if isinstance(cell, list | dict) or (isinstance(cell, float) and not isfinite(cell)):
            raise ValueError
        # An absurd number still refers the applicant, even where it adds nothing to the score.
        if feature.low is not None and type(cell) in _NUMBERS and abs(cell) <= MAX_MAGNITUDE:
            return float(cell)
        return nan

    return unused if not feature.used else number if feature.type == "number" else category


def _copy_numbers(cells: Sequence[Any], values: Floats) -> bool:
    """The quick way for a column of plain numbers. False if it needs a look at each cell."""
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
        if not isinstance(cells, list) or len(cells) != len(first):
            raise Invalid.at(
                name, f"{listing([name])} must be a list as long as the other columns."
            )
    return len(first)


def _invalid(faults: list[Fault]) -> Invalid:
    return Invalid(" ".join(fault.message for fault in faults[:3]), errors=faults)
