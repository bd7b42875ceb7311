"""The one check of an applicant's cell. Every route that takes applicants ends here."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from math import isfinite, nan
from typing import Any

import numpy as np

from wscore.errors import Cause, CellFault, Fault, listing
from wscore.limits import MAX_MAGNITUDE
from wscore.model.features import Feature
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.tabular.labels import match_key, numbers_among

NUMBERS = frozenset({float, int})


class CellReader:
    """Reads one feature's cells into the raw matrix.

    A dropped feature takes any single value, unless the reader is `strict`. A credit model's is,
    because it still holds a dropped number to its limits, and a bad value would slip past them.
    """

    def __init__(self, feature: Feature, *, strict: bool) -> None:
        self.feature = feature
        self.is_checked = feature.used or (strict and feature.is_read)
        self._takes_gaps = feature.accepts_gap
        self._gaps = frozenset(map(match_key, feature.gaps))
        self.gap_codes = numbers_among(feature.gaps) if feature.type == "number" else []
        # Each level's raw value, for a cell that spells it as the model does.
        levels = feature.known_levels if feature.is_read else []
        self.codes = {level: float(code) for code, level in enumerate(levels)}
        # Gives a cell's raw value, or raises ValueError. A closure, because it runs for each cell.
        self.read = self._category() if feature.type == "category" else self._number()
        if not self.is_checked:
            self.read = _forgiving(self.read if feature.is_read else lambda cell: nan)

    def _number(self) -> Callable[[Any], float]:
        takes_gaps, codes = self._takes_gaps, frozenset(self.gap_codes)

        def read(cell: Any) -> float:
            if type(cell) in NUMBERS and abs(cell) <= MAX_MAGNITUDE and cell not in codes:
                return cell  # type: ignore[no-any-return]
            if takes_gaps and (cell is None or self._is_gap(cell)):
                return nan
            raise ValueError

        return read

    def _category(self) -> Callable[[Any], float]:
        spelled, other = self.codes, self.feature.other_level
        matched = {match_key(level): code for level, code in spelled.items()}

        def read(cell: Any) -> float:
            if type(cell) is str and cell in spelled:
                return spelled[cell]
            if isinstance(cell, str | int | float) and (key := match_key(cell)) in matched:
                return matched[key]
            if self._takes_gaps and self._is_gap(cell):
                return nan
            is_label = isinstance(cell, str | int) or (isinstance(cell, float) and isfinite(cell))
            if other is not None and is_label and not self._is_gap(cell):
                return other
            raise ValueError

        return read

    def _is_gap(self, cell: Any) -> bool:
        if isinstance(cell, str):
            # A form sends an empty text for a choice not made, or a field that is not needed.
            may_be_blank = self.feature.type == "category" or not self.feature.used
            return (key := match_key(cell)) in self._gaps or (may_be_blank and not key)
        if type(cell) not in NUMBERS:
            return cell is None
        return cell in self.gap_codes or (abs(cell) < 1e16 and match_key(cell) in self._gaps)

    def read_all(
        self, cells: Sequence[Any], rows: Iterable[int], faults: list[Fault]
    ) -> list[float]:
        """`read_or_note` of each cell, whose rows are `rows`. The quickest way is tried first."""
        for read in (self.codes.__getitem__, self.read):
            with suppress(KeyError, TypeError, ValueError):
                return list(map(read, cells))
        return [self.read_or_note(*cell, faults) for cell in zip(cells, rows, strict=False)]

    def read_or_nan(self, cell: Any) -> float:
        try:
            return self.read(cell)
        except ValueError:
            return nan

    def read_or_note(self, cell: Any, row: int | None, faults: list[Fault]) -> float:
        try:
            return self.read(cell)
        except ValueError:
            message, cause = self._complaint(cell)
            faults.append(CellFault(message, self.feature.name, row, cause))
            return nan

    def finish(
        self,
        values: Floats,
        is_empty: Callable[[], Bools],
        cells_at: Callable[[Ints], Sequence[Any]],
        first_row: int = 1,
    ) -> list[Fault]:
        """Complete a quick reading of a column, in place, and return its faults.

        `values` is NaN wherever the quick reading failed. Only such cells are looked at singly.
        """
        coded = np.isin(values, self.gap_codes) if self.gap_codes else None
        if coded is not None:
            values[coded] = nan
        # NaN fails both comparisons, so a clean column costs two quick passes.
        if values.min(initial=0) >= -MAX_MAGNITUDE and values.max(initial=0) <= MAX_MAGNITUDE:
            return []
        doubtful = ~(np.abs(values) <= MAX_MAGNITUDE)
        if self._takes_gaps:
            doubtful &= ~is_empty() if coded is None else ~(is_empty() | coded)
        faults: list[Fault] = []
        if len(rows := np.flatnonzero(doubtful)):
            numbered = zip(cells_at(rows), (rows + first_row).tolist(), strict=True)
            values[rows] = [self.read_or_note(cell, row, faults) for cell, row in numbered]
        return faults

    def _complaint(self, cell: Any) -> tuple[str, Cause]:
        """Recorded batches hold these messages, so a change of wording would fail their replay."""
        feature, name, shown = self.feature, listing([self.feature.name]), listing([cell])
        is_code = (
            bool(feature.gaps) and cell is not None and self._is_gap(cell) and not self._takes_gaps
        )
        if cell is None or is_code:
            what = f"{shown}, which means a gap" if is_code else "empty"
            remedy = "and the model was trained without gaps in it. Give a value."
            return f"{name} is {what}, {remedy}", "gap"
        if feature.type == "category":
            message = f"{name} is {shown}. Choose from {listing(feature.levels or [], 50)}."
            return message, "gap" if self._is_gap(cell) else "unknown_level"
        message = f"{name} must be a number within ±{MAX_MAGNITUDE:g}, not {shown}."
        if isinstance(cell, str):
            message += " That is text: send a number without quotes."
        is_large = type(cell) in NUMBERS and abs(cell) > MAX_MAGNITUDE
        return message, "too_large" if is_large else "not_a_number"


def _forgiving(read: Callable[[Any], float]) -> Callable[[Any], float]:
    def forgiving(cell: Any) -> float:
        # Refused, since the record could not show such values as they were sent.
        if isinstance(cell, list | dict) or (isinstance(cell, float) and not isfinite(cell)):
            raise ValueError
        try:
            return read(cell)
        except ValueError:
            return nan

    return forgiving
