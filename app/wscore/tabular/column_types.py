"""Giving the cells of each chunk their column's type."""

import dataclasses
import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from wscore.errors import listing
from wscore.limits import MAX_MAGNITUDE
from wscore.tabular.dates import Dates
from wscore.tabular.inference import Spelling, Text, cleaned, gap_texts, infer
from wscore.tabular.labels import numbers_among
from wscore.tabular.numbers import AMBIGUOUS, IDENTIFIER, Numbers, rescaled
from wscore.tabular.options import ColumnType, Percent, ReadOptions
from wscore.tabular.single_precision import as_decimals
from wscore.tabular.source import FLAW, Source

_SAMPLE_ROWS = 2_000

# For each column that has any, the positions of the cells that are not of its type.
Misfits = dict[str, pl.Series]


class TypeConverter:
    """Types columns as a sample of the first chunk suggests, and learns from later misfits."""

    def __init__(
        self,
        first: pl.DataFrame,
        kinds: Mapping[str, ColumnType | None],
        options: ReadOptions,
        source: Source,
    ) -> None:
        """`kinds` names the columns of a chunk to type, with None where the cells decide."""
        self._options, self._separator = options, source.layout.separator
        self._source = source
        self._imposed = {name: kind for name, kind in kinds.items() if kind}
        self._gaps = gap_texts(options)
        self._gap_codes = numbers_among(options.missing or [])
        self._samples: dict[str, pl.Series] = {}
        self.spellings: dict[str, Spelling] = dict.fromkeys(kinds, Text())
        sample = first.gather_every(max(first.height // _SAMPLE_ROWS, 1))
        if FLAW in sample.columns:
            sample = sample.filter(pl.col(FLAW).is_null())
        for name, kind in kinds.items():
            cells = sample[name]
            if cells.dtype.is_numeric() and kind in (None, "number"):
                self.spellings[name] = Numbers()
            elif cells.dtype in (pl.Date, pl.Datetime) and kind in (None, "date"):
                self.spellings[name] = Dates()
            else:
                self._samples[name] = cleaned(cells, self._gaps).drop_nulls()
        self.spellings |= infer(self._samples, self._imposed, options, self._separator)
        source.plain_numbers.update(
            {name: dtype for name in self._samples if (dtype := self._plain_type(name))}
        )

    def _plain_type(self, name: str) -> pl.DataType | None:
        """The type as which chunks that are read ahead may bring a column of text."""
        spelling, is_imposed = self.spellings[name], name in self._imposed
        if spelling == Numbers(".", certain=True):
            # Whole numbers need their text, which shows a code's leading zero.
            has_point = self._samples[name].str.contains(".", literal=True).any()
            return pl.Float64() if is_imposed or has_point else None
        # A later row may yet show that 1.234 is 1234.
        return pl.Int64() if is_imposed and spelling == Numbers(".") else None

    def convert(self, chunk: pl.DataFrame) -> tuple[pl.DataFrame, Misfits]:
        """The typed columns, and the cells that do not fit them."""
        # One query for the usual case, which polars spreads over the cores.
        plain = chunk.select(
            spelling.parse_plain(pl.col(name), chunk[name].dtype).alias(name)
            for name, spelling in self.spellings.items()
            if isinstance(spelling, Numbers) and chunk[name].dtype != pl.Float64
        )
        columns, misfits = [], {}
        for name, spelling in self.spellings.items():
            cells, wrong = chunk[name], None
            if isinstance(spelling, Numbers):
                cells, wrong = self._numbers(cells, plain.get_column(name, default=cells), spelling)
                if self._gap_codes:
                    cells = cells.set(cells.is_in(self._gap_codes).fill_null(False), None)
                cells = rescaled(cells, self._percent_in_file(name), self.percent(name))
            elif isinstance(spelling, Text):
                cells = cleaned(cells, self._gaps)
            elif name in self._samples:
                text = cleaned(cells, self._gaps)
                cells = spelling.parse(text)
                wrong = (cells.is_null() & text.is_not_null()).arg_true()
            else:
                cells = cells.cast(pl.Datetime("us"))
            columns.append(cells.alias(name))
            if wrong is not None and len(wrong):
                misfits[name] = wrong
        return pl.DataFrame(columns), misfits

    def gaps_met(self, cells: pl.Series, typed: pl.Series) -> set[str]:
        """How the cells that `convert` made gaps of were written, with "" for an empty one."""
        if typed.null_count() == cells.null_count():
            return {""}
        written = cleaned(cells.filter(typed.is_null()).unique(), set()).fill_null("")
        if isinstance(spelling := self.spellings[cells.name], Numbers):
            # A code such as -9,5 comes as -9.5 from anywhere but a file.
            written = cleaned(spelling.parse(written), set()).fill_null(written)
        return set(written.replace("NaN", "") if cells.dtype.is_float() else written)

    def percent(self, name: str) -> Percent | None:
        """The units in which `convert` gives a column of percentages."""
        in_file = self._percent_in_file(name)
        return in_file and (self._options.percent or in_file)

    def _percent_in_file(self, name: str) -> Percent | None:
        if not isinstance(spelling := self.spellings[name], Numbers):
            return None
        if self._source.about(name).is_percent:
            return "fraction"
        return "points" if spelling.unit == "%" else None

    def _numbers(
        self, cells: pl.Series, values: pl.Series, spelling: Numbers
    ) -> tuple[pl.Series, pl.Series | None]:
        if cells.dtype == pl.Float32:
            values = pl.Series(as_decimals(cells.to_numpy()), nan_to_null=True)
            cells = values.alias(cells.name)
        array = values.to_numpy()
        fractions = cells.dtype.is_float() or (array[:200] > np.floor(array[:200])).any()
        may_be_codes = not fractions and cells.name not in self._imposed
        # Only the cells that the quick reading cannot vouch for take the slow one.
        doubtful = ~(abs(array) <= (1e15 if may_be_codes else MAX_MAGNITUDE))
        if may_be_codes and cells.dtype == pl.String:
            # Such text starts with a zero or a plus.
            doubtful |= (array >= 1) & (cells < "1").fill_null(False).to_numpy()
        if cells.null_count():
            doubtful &= cells.is_not_null().to_numpy()
        if not doubtful.any():
            return values, None
        rows = pl.Series(doubtful).arg_true()
        text = cleaned(cells.gather(rows), self._gaps)
        if cells.dtype.is_float():
            text = text.replace("NaN", None)
        if text.null_count() == len(text):
            return values.clone().scatter(rows, None), None
        parsed = spelling.parse(text)
        fits = (parsed.abs() <= MAX_MAGNITUDE).fill_null(False)
        if may_be_codes:
            fits &= ~text.str.contains(IDENTIFIER).fill_null(False)
        return values.clone().scatter(rows, parsed.set(~fits, None)), rows.filter(
            text.is_not_null() & ~fits
        )

    def learn(self, chunk: pl.DataFrame, misfits: Misfits) -> bool:
        """Add misfits to the samples, and say whether a column is now to be read another way."""
        self._source.plain_numbers.clear()
        grown = False
        for name, rows in misfits.items():
            known = self._samples.get(name, pl.Series(name, dtype=pl.String))
            text = cleaned(chunk[name].gather(rows.head(_SAMPLE_ROWS // 2)), self._gaps)
            new = text.filter(~text.is_in(known.implode()))
            if len(new) and len(known) < 5 * _SAMPLE_ROWS:
                self._samples[name], grown = pl.concat([known, new]), True
        if not grown:
            return False
        before = dict(self.spellings)
        for name, now in infer(
            self._samples, self._imposed, self._options, self._separator
        ).items():
            was = before[name]
            # Rows may already have been read with a decimal mark that was certain.
            if isinstance(was, Numbers) and was.certain and isinstance(now, Numbers):
                now = dataclasses.replace(now, decimal=was.decimal, certain=True)
            self.spellings[name] = now
        return any(self.spellings[name] != before[name] for name in misfits)

    def complaint(self, column: str, name: str, cell: object) -> str:
        """Why `cell` does not fit the chunk's `column`, whose header is `name`."""
        spelling, text = self.spellings[column], str(cell).strip()
        found = f"{listing([name])} is {listing([text])}"
        if not isinstance(spelling, Numbers):
            return (
                f"{found}, which is not a date like the others. Correct it{self._escape(column)}."
            )
        if not spelling.certain and re.match(AMBIGUOUS, text):
            return (
                f"{found}, where the mark may be decimal or may separate thousands. "
                "Set `read.decimal` to '.' or ','."
            )
        size = (
            f", or is beyond {MAX_MAGNITUDE:g}" if re.search(r"(?i)inf|\de\+?\d{3}", text) else ""
        )
        return (
            f"{found}, which is not a number like the others{size}. "
            f"Correct it, or list it in `read.missing`{self._escape(column)}."
        )

    def _escape(self, column: str) -> str:
        return "" if column in self._imposed else ", or make the column text in `read.types`"
