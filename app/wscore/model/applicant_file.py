"""Reading a file for a model: its features are typed, and all else is left as it is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from wscore.errors import Fault, Invalid, listing
from wscore.model.cells import CellReader
from wscore.model.features import Feature
from wscore.model.frame_inputs import feature_columns
from wscore.model.percentages import check_units, in_model_units
from wscore.tabular.column_types import TypeConverter
from wscore.tabular.formats import open_source
from wscore.tabular.inference import cleaned, gap_texts
from wscore.tabular.labels import match_key
from wscore.tabular.numbers import AMBIGUOUS, PLAIN_NUMBER, Numbers
from wscore.tabular.options import ColumnType, Layout, ReadOptions
from wscore.tabular.reading import describe
from wscore.tabular.source import FLAW, fits_in_a_cell, positions


class Chunk(NamedTuple):
    # The file's own columns, named by position.
    cells: pl.DataFrame
    # Rows count from 1 in the chunk. No field is named if the row is misshapen.
    faults: list[Fault]


class ApplicantFile:
    def __init__(
        self,
        path: Path,
        filename: str,
        options: ReadOptions,
        scratch: Path,
        features: Sequence[Feature],
    ) -> None:
        self._kinds = kinds = {feature.name: _kind(feature) for feature in features}
        self._options = options = options.model_copy(update={"types": kinds})
        self._source = open_source(path, filename, options, scratch)
        self.names = self._source.names
        columns = feature_columns(self.names, features)
        # Each feature, by the position of its column.
        self.inputs = {
            str(self.names.index(columns[feature.name])): feature
            for feature in features
            if feature.name in columns
        }
        self._readers = {
            at: CellReader(feature, strict=True) for at, feature in self.inputs.items()
        }
        rest = self._source.chunks()
        first, share = next(rest)
        self._chunks = chain([(first, share)], rest)
        self.numbers: list[str] = []
        for at, feature in self.inputs.items():
            dtype = first[at].dtype
            if not fits_in_a_cell(dtype):
                message = f"{listing([feature.name])} must hold single numbers or labels."
                raise Invalid.at(feature.name, message)
            if kinds[feature.name] == "number" and (options.missing or not dtype.is_integer()):
                self.numbers.append(at)
        self._converter = TypeConverter(
            first, dict.fromkeys(self.numbers, "number"), options, self._source
        )
        self._check_scales(first.head(1000))

    def _check_scales(self, head: pl.DataFrame) -> None:
        """Refuse numbers that the model's ranges show to be a hundred or a thousand times off."""
        converter, separator = self._converter, self._source.layout.separator
        for values in converter.convert(head)[0]:
            feature, spelling = self.inputs[values.name], converter.spellings[values.name]
            if not feature.used:
                continue
            if not self._options.percent:
                check_units(values, converter.percent(values.name), feature)
            if separator and isinstance(spelling, Numbers) and not spelling.certain:
                _check_marks(head[values.name], values, feature, separator)

    def chunks(self, most_rows: int) -> Iterator[tuple[Chunk, float]]:
        """The rows, once, with the share of the file read so far."""
        for whole, share in self._chunks:
            for chunk in whole.iter_slices(most_rows):
                yield self._typed(chunk), share

    def describe(self) -> tuple[Layout, list[str]]:
        return describe(self._source, self._converter)

    def _typed(self, chunk: pl.DataFrame) -> Chunk:
        typed, misfits = self._converter.convert(chunk)
        if misfits and self._converter.learn(chunk, misfits):
            typed, misfits = self._converter.convert(chunk)
        columns = {
            at: in_model_units(typed[at], self._converter.percent(at), self.inputs[at])
            for at in self.numbers
        }
        faults = []
        if FLAW in chunk.columns:
            faults = [Fault(flaw, None, row) for row, flaw in enumerate(chunk[FLAW], 1) if flaw]
        for at, rows in misfits.items():
            as_typed = chunk[at].gather(rows).cast(pl.String)
            # The caller gets a bad cell back as it was sent.
            columns[at] = cleaned(columns[at], set()).scatter(rows, as_typed)
            found = {cell: self._fault(at, cell) for cell in set(as_typed)}
            faults += [
                replace(fault, row=row + 1)
                for row, cell in zip(rows, as_typed, strict=True)
                if (fault := found[cell])
            ]
        for at, feature in self.inputs.items():
            if self._kinds[feature.name] == "text":
                columns[at] = cleaned_text(chunk[at], feature, self._options)
        own = positions(len(self.names))
        return Chunk(pl.DataFrame({at: columns.get(at, chunk[at]) for at in own}), faults)

    def _fault(self, at: str, cell: str) -> Fault | None:
        """The fault for text in a number column, unless the model takes that text.

        The file's reader words the message, since it knows which option would help.
        """
        faults: list[Fault] = []
        self._readers[at].read_or_note(cell, None, faults)
        message = self._converter.complaint(at, self.inputs[at].name, cell)
        return replace(faults[0], message=message) if faults else None


def _check_marks(cells: pl.Series, values: pl.Series, feature: Feature, separator: str) -> None:
    """A short file may give no sign that 1.410 is 1410, but the model's range does."""
    marked = cells.str.contains("[.,]").fill_null(False)
    if not marked.any() or not cells.filter(marked).str.contains(AMBIGUOUS).all():
        return
    middle = values.filter(marked).abs().median()
    # In a comma-separated file a point is nearly always the decimal mark.
    below = min(feature.low or 0, 1000) if separator == "," else 1000
    if isinstance(middle, float) and middle < below and 1000 * middle <= (feature.high or 0):
        raise Invalid.at(
            feature.name,
            f"{listing([feature.name])} holds {listing(cells.filter(marked).head(1))}, where the "
            "mark may be decimal or may separate thousands. Set `read.decimal` to '.' or ','.",
        )


def cleaned_text(cells: pl.Series, feature: Feature, options: ReadOptions) -> pl.Series:
    """With null for a gap. A text such as NA stays if the model knows it as a level."""
    levels = set(map(match_key, feature.known_levels))
    return cleaned(cells, {gap for gap in gap_texts(options) if match_key(gap) not in levels})


def _kind(feature: Feature) -> ColumnType:
    """Levels such as 1 and 2.5 may be written in any way that a number may."""
    if feature.other_level is not None:
        return "text"
    levels = feature.known_levels
    return "number" if not levels or pl.Series(levels).str.contains(PLAIN_NUMBER).all() else "text"
