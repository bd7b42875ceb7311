"""JSON Lines, and a JSON array of rows.

Values are read as text and typed as in CSV, so that a stray one is caught the same way.
"""

import json
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from wscore.errors import Invalid, TooLarge
from wscore.limits import MAX_COLUMNS, MIB
from wscore.tabular.options import Layout
from wscore.tabular.source import Source, chunk_rows, column_names, positions

_MOST_ARRAY_MIB = 256


def open_json_array(path: Path, encoding: str, lines: Path) -> Source:
    """An array is parsed whole, and written to `lines` as JSON Lines."""
    if path.stat().st_size > _MOST_ARRAY_MIB * MIB:
        raise TooLarge(f"A JSON array may take {_MOST_ARRAY_MIB} MiB. Send JSON Lines or CSV.")
    try:
        rows = _loads(path.read_text(encoding))
    except (json.JSONDecodeError, RecursionError) as error:
        raise Invalid(f"The file is not JSON: {error}.", code="unreadable_file") from None
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            message = f'Row {number:,} is not a JSON object. Give each row as {{"age": 35}}.'
            raise Invalid(message, code="unreadable_file")
    with lines.open("w") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)
    return open_json_lines(lines, "utf-8", Layout(format="json", encoding=encoding))


def open_json_lines(path: Path, encoding: str, layout: Layout) -> Source:
    fields: dict[str, None] = {}
    not_standard = False
    with path.open(encoding=encoding) as file:
        for number, line in enumerate(file, 1):
            try:
                try:
                    row = orjson.loads(line.strip() or "{}")
                except orjson.JSONDecodeError:
                    row, not_standard = _loads(line), True
                fields.update(dict.fromkeys(row.keys()))
            except (json.JSONDecodeError, RecursionError, AttributeError):
                raise Invalid(
                    f"Line {number:,} is not a JSON object. Put one on each line.",
                    code="unreadable_file",
                ) from None
            if len(fields) > MAX_COLUMNS:
                break

    def chunks() -> Iterator[tuple[pl.DataFrame, float]]:
        with path.open("rb") as file, TextIOWrapper(file, encoding) as text:
            while lines := list(islice(filter(str.strip, text), chunk_rows(len(fields)))):
                if not_standard:
                    lines = [f"{json.dumps(_loads(line))}\n" for line in lines]
                schema = dict.fromkeys(fields, pl.String)
                frame = pl.read_ndjson("".join(lines).encode(), schema=schema)
                frame.columns = positions(len(fields))
                yield frame, file.tell() / path.stat().st_size

    return Source(column_names(list(fields)), chunks, layout)


def _loads(text: str) -> Any:
    """Python writes NaN for a gap. Numbers stay as they were written."""
    return json.loads(
        text,
        parse_float=str,
        parse_int=str,
        parse_constant=lambda name: None if name == "NaN" else name,
    )
