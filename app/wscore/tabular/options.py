"""What a caller may say about a file, and what the reader says back."""

import codecs
from typing import Annotated, Literal

from pydantic import Field, field_validator

from wscore.limits import MAX_COLUMNS
from wscore.schema import Name, Schema
from wscore.tabular.labels import label_of

ColumnType = Literal["number", "text", "date"]
Decimal = Literal[".", ","]
Percent = Literal["points", "fraction"]
ExportFormat = Literal["csv", "xlsx", "parquet", "arrow"]

MAX_FOOTER_ROWS = 1_000
MEDIA_TYPES: dict[ExportFormat, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.file",
}


class ReadOptions(Schema):
    """Overrides for reading a file. Whatever is left out is worked out from the file."""

    sheet: Name | Annotated[int, Field(ge=1)] | None = None
    """A workbook's sheet, by name or by position from 1."""
    encoding: Name | None = None
    """For text that is not UTF-8 and has no byte-order mark: `windows-1250`, `gb18030`..."""
    separator: Literal[",", ";", "\t", "|", " "] | None = None
    decimal: Decimal | None = None
    """The decimal mark. The other mark then separates thousands."""
    percent: Percent | None = None
    """Whether 12.5% is 12.5, the default for text, or 0.125, the default for a workbook's cell."""
    header_row: Annotated[int, Field(ge=0, le=1000)] | None = None
    """The row that names the columns, from 1. With 0 they are named `column_1` and so on."""
    footer_rows: Annotated[int, Field(ge=0, le=MAX_FOOTER_ROWS)] | None = Field(
        # Left out when unset, so that a retry still matches a request that 0.1.0 recorded.
        default=None,
        exclude_if=lambda rows: rows is None,
    )
    """How many rows at the end are totals or notes, not counting empty ones. With 0 none is."""
    day_first: bool | None = None
    """Whether 01/02/2024 is the first of February."""
    missing: Annotated[list[Name], Field(max_length=50)] | None = None
    """The texts that mean a gap, in place of the usual ones. An empty cell is always a gap."""
    types: dict[Name, ColumnType] = Field(default_factory=dict, max_length=MAX_COLUMNS)
    """The type of each named column."""

    @field_validator("missing", mode="before")
    @classmethod
    def _codes_as_text(cls, codes: object) -> object:
        if not isinstance(codes, list):
            return codes
        return [label_of(code) if type(code) in (int, float) else code for code in codes]

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "a".encode(encoding)
        except (LookupError, UnicodeError):
            raise ValueError("Name a text encoding, such as utf-8 or windows-1250") from None
        return codecs.lookup(encoding).name


class Layout(Schema):
    """How a file was read."""

    format: Literal[
        "csv",
        "xlsx",
        "xlsb",
        "xls",
        "ods",
        "parquet",
        "arrow",
        "json",
        "jsonl",
        "sav",
        "dta",
        "sas7bdat",
        "xpt",
    ]
    compression: Literal["gzip"] | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Decimal | None = None
    header_row: int | None = None
