"""The one reader: a file to a `Table`."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from wscore.errors import Fault, Invalid, listing
from wscore.tabular.column_types import Misfits, TypeConverter
from wscore.tabular.dates import READ_DAY_FIRST, Dates
from wscore.tabular.footers import MOST_NOTES
from wscore.tabular.formats import open_source
from wscore.tabular.identifiers import with_identifiers
from wscore.tabular.inference import Spelling, Text
from wscore.tabular.labels import match_key, numbers_among
from wscore.tabular.numbers import Numbers
from wscore.tabular.options import ColumnType, Layout, ReadOptions
from wscore.tabular.parquet_chunks import ParquetChunks, pack
from wscore.tabular.prefetch import read_ahead
from wscore.tabular.source import FLAW, LINE, Declared, Source, fits_in_a_cell, positions
from wscore.tabular.summary import ColumnSummarizer
from wscore.tabular.table import Column, Table

_MOST_FAULTS = 20


# Keeps packed chunks, and gives back a way to load the one at an index.
Keeper = Callable[[Iterator[bytes]], Callable[[int], bytes]]


def read_table(
    path: Path, filename: str, options: ReadOptions, scratch: Path, keep: Keeper | None = None
) -> Table:
    """Check and summarise the whole file.

    Its rows go to `keep` as they are read, or wait in `scratch`, which the caller removes.
    """
    keep = keep or partial(_keep_in, scratch)
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(sha256_of, path, options)
        source = open_source(path, filename, options, scratch)
        rest = source.chunks()
        first = next(rest)
        converter = TypeConverter(first[0], _kinds(source, first[0], options), options, source)
        done = _Pass(source, converter)
        load = keep(read_ahead(done.packed_chunks(chain([first], rest))))
        while not done.is_complete:
            done = _Pass(source, converter)
            load = keep(read_ahead(done.packed_chunks(source.chunks())))
    columns, rows = done.columns(), done.rows
    columns = [
        _completed(column, source.about(at), options)
        for at, column in zip(converter.spellings, columns, strict=True)
    ]
    names = [column.name for column in columns]
    packed = ParquetChunks(names, done.chunks, load, rows)
    layout, notes = describe(source, converter)
    if left_out := [name for name in source.names if name not in names]:
        notes.append(f"Left out {listing(left_out)}: row numbers, lists and the like are no data.")
    if any(column.percent == "points" for column in columns) and not options.percent:
        in_points = listing(column.name for column in columns if column.percent == "points")
        notes.append(
            f"{in_points}: 12.5% is read as 12.5. Set `read.percent` to 'fraction' for 0.125."
        )
    table = Table(
        columns, rows, packed, digest.result(), notes, layout, packed, sheets=source.sheets
    )
    return with_identifiers(table)


def _completed(column: Column, declared: Declared, options: ReadOptions) -> Column:
    """With what the file and the options say of the column."""
    # A code that the column did not hold is a gap there too, unless it could be a real value.
    low, high = column.low or 0, column.high or 0
    codes = (
        code
        for code in options.missing or []
        if not any(low <= number <= high for number in numbers_among([code]))
    )
    return column.model_copy(
        update={
            "gaps": sorted({*column.gaps, *declared.gaps, *codes}),
            "identifier": "it is an index, as pandas and R write one"
            if declared.is_index
            else None,
            "is_weight": declared.is_weight,
        }
    )


def sha256_of(path: Path, options: ReadOptions) -> str:
    """The file's hash. Overrides change what is read, so they are hashed after it."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    if options != ReadOptions():
        digest.update(options.model_dump_json(exclude_defaults=True).encode())
    return digest.hexdigest()


def _kinds(
    source: Source, first: pl.DataFrame, options: ReadOptions
) -> dict[str, ColumnType | None]:
    keys = [match_key(name) for name in source.names]
    if unknown := [name for name in options.types if match_key(name) not in keys]:
        raise Invalid.at(
            "read.types",
            f"`read.types` names {listing(unknown)}. Choose from {listing(source.names)}.",
            code="unknown_column",
        )
    imposed = {match_key(name): kind for name, kind in options.types.items()}
    kinds: dict[str, ColumnType | None] = {
        at: imposed.get(key, "text" if source.about(at).is_category else None)
        for at, key in zip(positions(len(keys)), keys, strict=True)
        if fits_in_a_cell(first[at].dtype)
    }
    # Mere row numbers are left out.
    is_unnamed = re.fullmatch(r"column_1|unnamed: 0|index", keys[0]) and keys[0] not in imposed
    if is_unnamed and source.about("0").is_index and len(kinds) > 1 and "0" in kinds:
        numbers = first["0"].cast(pl.String).str.extract(r"^ *([0-9]+)(\.0)? *$")
        if numbers.drop_nulls().n_unique() == first.height:
            del kinds["0"]
    if not kinds:
        raise Invalid("No column holds numbers, text or dates. Flatten the data.", code="no_rows")
    return kinds


def _keep_in(scratch: Path, packed: Iterator[bytes]) -> Callable[[int], bytes]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for index, chunk in enumerate(packed):
        (folder / str(index)).write_bytes(chunk)
    return lambda index: (folder / str(index)).read_bytes()


class _Pass:
    """One pass over the file. It stops short if a late row changes how a column is read."""

    def __init__(self, source: Source, converter: TypeConverter) -> None:
        self._source, self._converter = source, converter
        self._summarizers = {
            at: ColumnSummarizer(source.names[int(at)], way.kind)
            for at, way in converter.spellings.items()
        }
        self._gaps: dict[str, set[str]] = {at: set() for at in self._summarizers}
        self.rows = self.chunks = 0
        self.is_complete = False

    def packed_chunks(self, chunks: Iterator[tuple[pl.DataFrame, float]]) -> Iterator[bytes]:
        converter = self._converter
        for chunk, share in chunks:
            refusal = partial(_refusal, chunk, self.rows + 1, share == 1)
            if FLAW in chunk.columns and chunk[FLAW].count():
                rows = chunk[FLAW].is_not_null().arg_true().head(_MOST_FAULTS)
                raise refusal([(row, None, chunk[FLAW][row]) for row in rows])
            typed, misfits = converter.convert(chunk)
            if misfits:
                if converter.learn(chunk, misfits):
                    return
                raise refusal(_complaints(chunk, misfits, self._source, converter))
            for cells in typed:
                self._summarizers[cells.name].add(cells)
                if cells.null_count():
                    self._gaps[cells.name] |= converter.gaps_met(chunk[cells.name], cells)
            self.rows += chunk.height
            self.chunks += 1
            yield pack(typed)
        self.is_complete = True

    def columns(self) -> list[Column]:
        return [
            each.column().model_copy(
                update={"gaps": list(self._gaps[at]), "percent": self._converter.percent(at)}
            )
            for at, each in self._summarizers.items()
        ]


def _complaints(
    chunk: pl.DataFrame, misfits: Misfits, source: Source, converter: TypeConverter
) -> list[tuple[int, str | None, str]]:
    cells = sorted((row, int(at)) for at, rows in misfits.items() for row in rows[:_MOST_FAULTS])
    return [
        (row, source.names[at], converter.complaint(str(at), source.names[at], chunk[str(at)][row]))
        for row, at in cells[:_MOST_FAULTS]
    ]


def _refusal(
    chunk: pl.DataFrame, first: int, is_last: bool, found: list[tuple[int, str | None, str]]
) -> Invalid:
    """`first` is the chunk's first row. `found` holds a position in it, a field and a complaint."""
    faults = []
    for row, field, complaint in found:
        line = f" (line {chunk[LINE][row]} of the file)" if LINE in chunk.columns else ""
        faults.append(Fault(f"Row {first + row}{line}: {complaint}", field, first + row))
    detail = faults[0].message
    if faults[0].row == 1 and LINE in chunk.columns:
        detail += " If that line is the header, set `read.header_row`."
    elif is_last and LINE in chunk.columns and chunk.height - found[0][0] <= MOST_NOTES:
        detail += " If the data ends above that line, set `read.footer_rows`."
    return Invalid(detail, code="bad_value" if found[0][1] else "bad_row", errors=faults)


def describe(source: Source, converter: TypeConverter) -> tuple[Layout, list[str]]:
    """How the file was read: as fields, and in words wherever the reader made a choice."""
    spellings = {source.names[int(at)]: way for at, way in converter.spellings.items()}
    by_remark: dict[str, list[str]] = {}
    for name, spelling in spellings.items():
        if remark := _remark(spelling):
            by_remark.setdefault(remark, []).append(name)
    marks = [way.decimal for way in spellings.values() if isinstance(way, Numbers)]
    layout = source.layout
    if marks and layout.format == "csv":
        layout = layout.model_copy(update={"decimal": max(marks, key=marks.count)})
    details = layout.model_dump(exclude_none=True, exclude={"format"})
    said = "".join(f", {key.replace('_', ' ')} {value!r}" for key, value in details.items())
    remarks = [f"{listing(names)}: {remark}" for remark, names in by_remark.items()]
    return layout, [f"Read as {layout.format}{said}.", *source.notes, *remarks]


def _remark(spelling: Spelling) -> str | None:
    match spelling:
        case Text(reason=str(reason)):
            return f"read as text, because {reason}. `read.types` changes that."
        case Dates(ambiguous=True):
            return f"{READ_DAY_FIRST} Set `read.day_first` to false for 2 January."
    return None
