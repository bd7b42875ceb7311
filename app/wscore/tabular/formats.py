"""Opening a file by what it holds, whatever its name says."""

import codecs
import csv
import dataclasses
import gzip
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import polars as pl

from wscore.errors import Invalid, TooLarge, listing
from wscore.limits import MAX_ROWS
from wscore.tabular.compression import check_expansion, gunzip
from wscore.tabular.delimited import open_delimited
from wscore.tabular.footers import data_rows
from wscore.tabular.json_rows import open_json_array, open_json_lines
from wscore.tabular.options import Layout, ReadOptions
from wscore.tabular.prefetch import read_ahead
from wscore.tabular.source import Source, damaged, open_quote, wrong_encoding

_NOT_READ = {
    rb"%PDF": "a PDF document",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|!DOCTYPE|html|table)": "HTML or XML",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|\x1f\x8b": "an archive",
    rb"\*\*COMPRESSED\*\*": "a SAS library made by PROC CPORT",
}
_STATISTICAL: dict[bytes, Literal["sav", "dta", "sas7bdat", "xpt"]] = {
    rb"\$FL[23]": "sav",
    rb"<stata_dta>|[h-s][\x01\x02]\x01\0": "dta",
    rb"\0{12}\xc2\xea\x81\x60": "sas7bdat",
    rb"HEADER RECORD\*{7}LIB": "xpt",
}
# UTF-32's marks start with those of UTF-16.
_MARKED = {
    (codecs.BOM_UTF8,): "utf-8-sig",
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}


def open_source(path: Path, filename: str, options: ReadOptions, scratch: Path) -> Source:
    """`scratch` is a folder that must outlive the source."""
    packed = path.stat().st_size
    folder = Path(tempfile.mkdtemp(dir=scratch))
    with _damage_explained(filename, options):
        gzipped = _start(path).startswith(b"\x1f\x8b")
        if gzipped:
            gunzip(path, path := folder / "unpacked")
        source = _open(path, options, folder)
    has_lines = source.layout.header_row is not None

    def chunks() -> Iterator[tuple[pl.DataFrame, float]]:
        rows = size = 0
        with _damage_explained(filename, options):
            read = data_rows(source, options.footer_rows) if has_lines else source.chunks()
            for frame, share in read_ahead(read):
                if not has_lines:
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


def _open(path: Path, options: ReadOptions, folder: Path) -> Source:
    start = _start(path)
    for pattern, what in _NOT_READ.items():
        if re.match(pattern, start):
            message = f"The file is {what}. Save it as CSV, .xlsx or Parquet."
            raise Invalid(message, code="unreadable_file")
    # Imported here, so that no file waits for another format's libraries.
    if start.startswith(b"PAR1\x15"):
        from wscore.tabular.columnar import open_parquet

        return open_parquet(path)
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        from wscore.tabular.columnar import open_arrow

        return open_arrow(path, is_stream=not start.startswith(b"ARROW1"))
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from wscore.tabular.workbook import open_workbook

        return open_workbook(path, options)
    for pattern, format in _STATISTICAL.items():
        if re.match(pattern, start):
            from wscore.tabular.statistical import open_statistical

            return open_statistical(path, format, options)
    marked = (encoding for marks, encoding in _MARKED.items() if start.startswith(marks))
    encoding = next(marked, options.encoding or "utf-8")
    text = start.decode(encoding, "replace")
    # UTF-16 without its mark passes for UTF-8, with a zero byte beside each letter.
    if "\0" in text[:20]:
        raise wrong_encoding(encoding)
    # On any line, so that JSON below a comment is refused as JSON and not taken for CSV.
    if found := re.search(r'(?m)^\s*(\[\s*)?\{\s*"[^"]|\A\s*(\[)\s*[\[\]]', text):
        if any(found.groups()):
            return open_json_array(path, encoding, folder / "lines")
        return open_json_lines(path, encoding, Layout(format="jsonl", encoding=encoding))
    return open_delimited(path, encoding, options, folder / "text")


@contextmanager
def _damage_explained(filename: str, options: ReadOptions) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        tried = options.encoding or getattr(error, "encoding", "utf-8")
        raise wrong_encoding(tried, listing([filename])) from None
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
