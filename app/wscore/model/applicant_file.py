"""Reading a file for a model: its features are typed, and all else is left as it is."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from wscore.errors import Fault, Invalid, listing
from wscore.model.features import Feature
from wscore.model.frame_inputs import feature_columns
from wscore.tabular.column_types import TypeConverter
from wscore.tabular.formats import open_source
from wscore.tabular.inference import cleaned, gap_texts
from wscore.tabular.labels import match_key
from wscore.tabular.numbers import PLAIN_NUMBER, Numbers
from wscore.tabular.options import ColumnType, Layout, ReadOptions
from wscore.tabular.reading import describe
from wscore.tabular.source import FLAW, fits_in_a_cell, positions


class Chunk(NamedTuple):
    # The file's own columns, named by position.
    cells: pl.DataFrame
    # Rows count from 1 in the chunk. A fault with no field condemns the row's shape.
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
        kinds = {feature.name: _kind(feature) for feature in features}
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
        layout = self._source.layout
        self._converter = TypeConverter(
            first, dict.fromkeys(self.numbers, "number"), options, layout
        )
        self._check_percentages(first)

    def chunks(self, most_rows: int) -> Iterator[tuple[Chunk, float]]:
        """The rows, once, with the share of the file read so far."""
        for whole, share in self._chunks:
            for chunk in whole.iter_slices(most_rows):
                yield self._typed(chunk), share

    def describe(self) -> tuple[Layout, list[str]]:
        spellings = {self.names[int(at)]: way for at, way in self._converter.spellings.items()}
        return describe(self._source, spellings)

    def _typed(self, chunk: pl.DataFrame) -> Chunk:
        typed, misfits = self._converter.convert(chunk)
        if misfits and self._converter.learn(chunk, misfits):
            typed, misfits = self._converter.convert(chunk)
        columns = {cells.name: cells for cells in typed}
        faults = []
        if FLAW in chunk.columns:
            faults = [Fault(flaw, None, row) for row, flaw in enumerate(chunk[FLAW], 1) if flaw]
        for at, rows in misfits.items():
            feature, as_typed = self.inputs[at], chunk[at].gather(rows).cast(pl.String)
            # The caller gets a bad cell back as it was sent.
            columns[at] = cleaned(columns[at], set()).scatter(rows, as_typed)
            if feature.used:
                why = {
                    cell: self._converter.complaint(at, feature.name, cell)
                    for cell in set(as_typed)
                }
                faults += [
                    Fault(why[cell], feature.name, row + 1)
                    for row, cell in zip(rows, as_typed, strict=True)
                ]
        for at, feature in self.inputs.items():
            if _kind(feature) == "text":
                # NA is no gap for a model that knows it as a level.
                levels = set(map(match_key, feature.levels or []))
                gaps = {gap for gap in gap_texts(self._options) if match_key(gap) not in levels}
                columns[at] = cleaned(chunk[at], gaps)
        own = positions(len(self.names))
        return Chunk(pl.DataFrame({at: columns.get(at, chunk[at]) for at in own}), faults)

    def _check_percentages(self, first: pl.DataFrame) -> None:
        """12.5% must not be scored as 12.5 by a model that was trained on 0.125."""
        for at, spelling in self._converter.spellings.items():
            feature = self.inputs[at]
            if not isinstance(spelling, Numbers) or spelling.unit != "%" or self._options.percent:
                continue
            middle = spelling.parse(cleaned(first[at].head(1000), set())).median()
            if isinstance(middle, float) and middle / 100 <= (feature.high or 0) < middle:
                raise Invalid.at(
                    feature.name,
                    f"{listing([feature.name])} is in percent, but the model saw no value above "
                    f"{feature.high:g}. Set `read.percent` to 'fraction' if 12.5% means 0.125, or "
                    "to 'points' if it means 12.5.",
                )


def _kind(feature: Feature) -> ColumnType:
    """Levels such as 1 and 2.5 may be written in any way that a number may."""
    levels = pl.Series(feature.levels or [], dtype=pl.String)
    return "number" if levels.str.contains(PLAIN_NUMBER).all() else "text"
