"""The one reader: a file, or JSON rows, to a `Table`."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import polars as pl

from wscore.errors import Fault, Invalid, listing
from wscore.tabular.column_types import Misfits, TypeConverter
from wscore.tabular.dates import Dates
from wscore.tabular.formats import open_source
from wscore.tabular.inference import Spelling, Text
from wscore.tabular.labels import match_key
from wscore.tabular.numbers import Numbers
from wscore.tabular.options import ColumnType, Layout, ReadOptions
from wscore.tabular.parquet_chunks import ParquetChunks, pack
from wscore.tabular.rows import table_from_rows
from wscore.tabular.source import FLAW, LINE, Source, fits_in_a_cell
from wscore.tabular.summary import ColumnSummarizer
from wscore.tabular.table import Table

__all__ = ["read_table", "table_from_rows"]

_MOST_FAULTS = 20


def read_table(
    path: Path,
    filename: str,
    options: ReadOptions,
    scratch: Path,
    progress: Callable[[float], None] = lambda share: None,
) -> Table:
    """Check and summarise the whole file. Its rows wait in `scratch`, which the caller removes."""
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(sha256_of, path, options)
        source = open_source(path, filename, options, scratch)
        rest = source.chunks()
        first = next(rest)
        converter = TypeConverter(
            first[0], _kinds(source, first[0], options), options, source.layout
        )
        spool = Path(tempfile.mkdtemp(dir=scratch))
        tallies = _spool(chain([first], rest), source, converter, spool, progress)
        while tallies is None:
            tallies = _spool(source.chunks(), source, converter, spool, progress)
    columns = [tally.column() for tally in tallies]
    names = [column.name for column in columns]
    files, rows = sorted(spool.iterdir()), tallies[0].rows
    pieces = ParquetChunks(names, len(files), lambda index: files[index].read_bytes(), rows)
    spellings = dict(zip(names, converter.spellings.values(), strict=True))
    layout, notes = describe(source, spellings)
    if left_out := [name for name in source.names if name not in spellings]:
        notes.append(f"Left out {listing(left_out)}: row numbers, lists and the like are no data.")
    return Table(columns, rows, pieces.chunks, digest.result(), notes, layout, pieces)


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
    kinds = {
        str(position): imposed.get(key)
        for position, key in enumerate(keys)
        if fits_in_a_cell(first[str(position)].dtype)
    }
    # pandas and R write their row numbers as a first column with no name.
    unnamed = keys[0] in ("column_1", "unnamed: 0") and keys[0] not in imposed
    if unnamed and source.layout.header_row and len(kinds) > 1:
        numbers = first["0"].cast(pl.String).str.extract(r"^ *([0-9]+)(\.0)? *$")
        if numbers.drop_nulls().n_unique() == first.height:
            del kinds["0"]
    if not kinds:
        raise Invalid("No column holds numbers, text or dates. Flatten the data.", code="no_rows")
    return kinds


def _spool(
    chunks: Iterator[tuple[pl.DataFrame, float]],
    source: Source,
    converter: TypeConverter,
    spool: Path,
    progress: Callable[[float], None],
) -> list[ColumnSummarizer] | None:
    """One pass over the file. None if a late row changed how a column is read: go again."""
    tallies = [
        ColumnSummarizer(source.names[int(name)], way.kind)
        for name, way in converter.spellings.items()
    ]
    for index, (chunk, share) in enumerate(chunks):
        first_row = tallies[0].rows + 1
        if FLAW in chunk.columns and chunk[FLAW].count():
            rows = chunk[FLAW].is_not_null().arg_true().head(_MOST_FAULTS)
            raise _refusal([(row, None, chunk[FLAW][row]) for row in rows], chunk, first_row)
        typed, misfits = converter.convert(chunk)
        if misfits:
            if converter.learn(chunk, misfits):
                return None
            raise _refusal(_complaints(chunk, misfits, source, converter), chunk, first_row)
        for tally, cells in zip(tallies, typed, strict=True):
            tally.add(cells)
        (spool / f"{index:09}").write_bytes(pack(typed))
        progress(share)
    return tallies


def _complaints(
    chunk: pl.DataFrame, misfits: Misfits, source: Source, converter: TypeConverter
) -> list[tuple[int, str | None, str]]:
    cells = sorted((row, int(at)) for at, rows in misfits.items() for row in rows[:_MOST_FAULTS])
    return [
        (row, source.names[at], converter.complaint(str(at), source.names[at], chunk[str(at)][row]))
        for row, at in cells[:_MOST_FAULTS]
    ]


def _refusal(found: list[tuple[int, str | None, str]], chunk: pl.DataFrame, first: int) -> Invalid:
    """`found` holds the position in the chunk, the field and the complaint."""
    faults = []
    for row, field, complaint in found:
        line = f" (line {chunk[LINE][row]} of the file)" if LINE in chunk.columns else ""
        faults.append(Fault(f"Row {first + row}{line}: {complaint}", field, first + row))
    detail = faults[0].message
    if faults[0].row == 1 and LINE in chunk.columns:
        detail += " If that line is the header, set `read.header_row`."
    return Invalid(detail, code="bad_value" if found[0][1] else "bad_row", errors=faults)


def describe(source: Source, spellings: dict[str, Spelling]) -> tuple[Layout, list[str]]:
    """How the file was read: as fields, and in words wherever the reader made a choice."""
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
        case Numbers(unit="%", divisor=1):
            return "12.5% is read as 12.5. Set `read.percent` to 'fraction' for 0.125."
        case Dates(ambiguous=True):
            return "01/02/2024 is read as 1 February. Set `read.day_first` to false for 2 January."
    return None
