"""Opening a file by what it holds, whatever its name says."""

import csv
import dataclasses
import gzip
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import islice
from pathlib import Path

import orjson
import polars as pl

from wscore.errors import Invalid, TooLarge, listing
from wscore.limits import MAX_COLUMNS, MAX_ROWS
from wscore.tabular.compression import check_expansion, gunzip
from wscore.tabular.labels import match_key
from wscore.tabular.options import Layout, ReadOptions
from wscore.tabular.prefetch import one_ahead
from wscore.tabular.source import (
    LINE,
    Source,
    chunk_rows,
    column_names,
    damaged,
    open_quote,
    positions,
)

_FORMATS = "CSV, TSV, .xlsx, Parquet, Arrow, JSON Lines or SPSS .sav"
_BOM = rb"(\xef\xbb\xbf)?\s*"
_NOT_READ = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    rb"%PDF": "a PDF document",
    _BOM + rb"\[\s*[\[{]": "a JSON array",
    _BOM + rb"<(\?xml|!DOCTYPE|html|table)": "HTML or XML",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|\x1f\x8b": "an archive",
}
_TOTALS = ("total", "totals", "grand total", "sum", "razem", "suma", "ogółem", "合计", "总计")


def open_source(path: Path, filename: str, options: ReadOptions, scratch: Path) -> Source:
    """`scratch` is a folder that must outlive the source."""
    packed = path.stat().st_size
    with _damage_explained(filename):
        gzipped = _start(path).startswith(b"\x1f\x8b")
        if gzipped:
            unpacked = Path(tempfile.mkdtemp(dir=scratch)) / "unpacked"
            gunzip(path, unpacked)
            path = unpacked
        source = _open(path, options)
    has_lines = source.layout.header_row is not None

    def chunks() -> Iterator[tuple[pl.DataFrame, float]]:
        rows = size = 0
        with _damage_explained(filename):
            for frame, share in one_ahead(source.chunks()):
                if has_lines:
                    frame = _data_rows(frame, len(source.names), share == 1, source.notes)
                else:
                    size += int(frame.estimated_size())
                    check_expansion(packed, size // 4)  # Small integers widen as they are read.
                rows += frame.height
                if rows > MAX_ROWS:
                    raise TooLarge(f"The file has more than {MAX_ROWS:,} rows. Split it.")
                if frame.height:
                    yield frame, share
        if not rows:
            raise Invalid("The file has no rows of data. Send at least one.", code="no_rows")

    layout = source.layout.model_copy(update={"compression": "gzip" if gzipped else None})
    return dataclasses.replace(source, chunks=chunks, layout=layout)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)


def _open(path: Path, options: ReadOptions) -> Source:
    start = _start(path)
    for pattern, what in _NOT_READ.items():
        if re.match(pattern, start):
            raise Invalid(f"The file is {what}. Save it as {_FORMATS}.", code="unreadable_file")
    if re.match(_BOM + rb'\{\s*"', start):
        return _open_json_lines(path)
    # Imported here, so that no file waits for another format's libraries.
    if start.startswith(b"PAR1\x15"):
        from wscore.tabular.columnar import open_parquet

        return open_parquet(path)
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        from wscore.tabular.columnar import open_arrow

        return open_arrow(path, is_stream=not start.startswith(b"ARROW1"))
    if start.startswith(b"PK\x03\x04"):
        from wscore.tabular.workbook import open_workbook

        return open_workbook(path, options)
    if start.startswith((b"$FL2", b"$FL3")):
        from wscore.tabular.spss import open_spss

        return open_spss(path, options)
    from wscore.tabular.delimited import open_delimited

    return open_delimited(path, options)


@contextmanager
def _damage_explained(filename: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise Invalid(
            f"{listing([filename])} is not {getattr(error, 'encoding', 'Unicode')} text "
            f"throughout. Set `read.encoding`, or save it again as {_FORMATS}.",
            code="unreadable_file",
        ) from None
    except csv.Error:
        raise open_quote("near the top") from None
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        zipfile.BadZipFile,
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
    ):
        raise damaged() from None


def _data_rows(frame: pl.DataFrame, width: int, is_last: bool, notes: list[str]) -> pl.DataFrame:
    """Without empty rows, or a row of totals at the very end."""
    empty = pl.repeat(True, frame.height, eager=True)
    for cells in frame[positions(width)]:
        is_text = cells.dtype == pl.String
        empty &= (cells.str.strip_chars() == "").fill_null(True) if is_text else cells.is_null()
        if not empty.any():
            break
    else:
        frame = frame.filter(~empty)
    if is_last and frame.height > 1:
        cells = next(cells for cells in frame if cells.name != LINE and cells[-1] is not None)
        word = cells[-1]
        is_total = isinstance(word, str) and match_key(word).rstrip(":") in _TOTALS
        if is_total and (cells == word).sum() == 1:
            note = f"Line {frame[LINE][-1]:,} was left out as a row of totals."
            if note not in notes:
                notes.append(note)
            return frame.head(-1)
    return frame


def _open_json_lines(path: Path) -> Source:
    """Values are read as text and typed as in CSV, so that a stray one is caught the same way."""
    fields: dict[str, None] = {}
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            try:
                fields.update(dict.fromkeys(orjson.loads(line.strip() or "{}").keys()))
            except (orjson.JSONDecodeError, AttributeError):
                raise Invalid(
                    f"Line {number:,} is not a JSON object. Put one on each line.",
                    code="unreadable_file",
                ) from None
            if len(fields) > MAX_COLUMNS:
                break

    def chunks() -> Iterator[tuple[pl.DataFrame, float]]:
        with path.open("rb") as file, TextIOWrapper(file, "utf-8-sig") as text:
            while lines := list(islice(filter(str.strip, text), chunk_rows(len(fields)))):
                schema = dict.fromkeys(fields, pl.String)
                frame = pl.read_ndjson("".join(lines).encode(), schema=schema)
                frame.columns = positions(len(fields))
                yield frame, file.tell() / path.stat().st_size

    return Source(column_names(list(fields)), chunks, Layout(format="jsonl", encoding="utf-8"))
