import csv
import uuid
from datetime import datetime

import openpyxl
import polars as pl
import pytest

from wscore.errors import Conflict, TooLarge
from wscore.tabular.options import MEDIA_TYPES, ReadOptions
from wscore.tabular.reading import read_table
from wscore.tabular.writing import check_fits, write_table

TABLE = pl.DataFrame(
    {
        "id": ["00123", "00124", "00125"],
        "miasto": ["Łódź", None, 'a "b",\nc'],
        "amount": [20000.0, -0.1234567890123, None],
        "day": [datetime(2024, 1, 31), None, datetime(2024, 2, 1, 12, 30)],
    }
)
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "{=1+1}", "http://example.com"]


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_what_is_written_reads_back(tmp_path, format):
    write_table([TABLE[:2], TABLE[2:]], format, tmp_path / "out")
    table = read_table(tmp_path / "out", "out", ReadOptions(), tmp_path)
    assert table.layout.format == format
    assert pl.concat(table.chunks(TABLE.columns)).equals(TABLE)


def test_text_in_csv_is_never_a_formula(tmp_path):
    write_table([pl.DataFrame({"=name": [*FORMULAS, "-5.5"]})], "csv", tmp_path / "out")
    with (tmp_path / "out").open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells == ["'=name", *(f"'{text}" for text in FORMULAS[:6]), *FORMULAS[6:], "-5.5"]


def test_text_in_a_workbook_is_never_a_formula_or_a_link(tmp_path):
    write_table([pl.DataFrame({"=name": FORMULAS})], "xlsx", tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [cell.value for cell in cells] == ["=name", *FORMULAS]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_a_failure_among_the_chunks_reaches_the_caller(tmp_path, format):
    def chunks():
        yield TABLE
        raise Conflict("The dataset was deleted.")

    with pytest.raises(Conflict):
        write_table(chunks(), format, tmp_path / "out")


def test_text_too_long_for_a_cell_does_not_end_its_row(tmp_path):
    write_table(
        [pl.DataFrame({"essay": "a" * 40_000, "class": "bad"})], "xlsx", tmp_path / "o.xlsx"
    )
    assert openpyxl.load_workbook(tmp_path / "o.xlsx").active["B2"].value == "bad"


def test_more_rows_than_a_sheet_holds_are_refused():
    check_fits("xlsx", 1_048_575, 2)
    with pytest.raises(TooLarge, match="csv, parquet or arrow"):
        check_fits("xlsx", 1_048_576, 2)


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_codes_and_uuids_are_written_as_they_are(tmp_path, format):
    key = uuid.UUID(int=2**100 + 7)
    codes = {"trade": ["62.10", "62.1"], "phone": ["+48631248272", "5"], "key": [key.bytes, b"jk"]}
    write_table([pl.DataFrame(codes)], format, path := tmp_path / f"out.{format}")
    if format == "csv":
        rows = list(map(tuple, csv.reader(path.read_text().splitlines())))
    else:
        rows = list(openpyxl.load_workbook(path).active.values)
    assert rows[1:] == [("62.10", "+48631248272", str(key)), ("62.1", "5", "6a6b")]
