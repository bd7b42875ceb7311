"""Workbooks as people and programs make them."""

import io
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from tests.tabular.forms import HEADER, ROWS, as_workbook, cells, frame_of, written
from wscore.errors import Invalid

DATA = Path(__file__).parents[1] / "data"
TABLE = [["branch", "income", "ratio"], *(["north", 100 * n, n / 8] for n in range(1, 9))]


def edited(sheets, change):
    book = openpyxl.load_workbook(io.BytesIO(as_workbook(sheets)))
    change(book.worksheets[0])
    return written(book.save)


def with_replaced(content, old, new):
    def write(file):
        with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file, "w") as copy:
            assert any(old in source.read(name) for name in source.namelist())
            for name in source.namelist():
                copy.writestr(name, source.read(name).replace(old, new))

    return written(write)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(read, state):
    sheets = {"Old": [HEADER, *ROWS], "Data": TABLE}
    book = edited(sheets, lambda sheet: setattr(sheet, "sheet_state", state))
    assert (read(book).layout.sheet, read(book).sheets) == ("Data", ["Old", "Data"])
    assert read(book, sheet="Old").row_count == len(ROWS)


@pytest.mark.parametrize(
    ("first", "chosen"),
    [
        ([["Report", "Loan book"], ["Year", 2024], ["Rows", 120]], "Data"),
        ([["column", "type", "meaning"], *([name, "text", "..."] for name in HEADER)], "Data"),
        (TABLE, "First"),
    ],
)
def test_a_cover_gives_way_to_the_data_but_a_small_table_does_not(read, first, chosen):
    book = as_workbook({"First": first, "Data": [HEADER, *ROWS], "Codes": TABLE})
    assert read(book).layout.sheet == chosen


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_with_no_stored_value_are_refused_by_name(read, engine):
    frame = pd.DataFrame({"income": [5, 6], "debt": [1, 2], "dti": ["=B2/A2", "=B3/A3"]})
    book = written(lambda file: frame.to_excel(file, engine=engine, index=False))
    with pytest.raises(Invalid, match="'dti' holds formulas with no stored value, from line 2"):
        read(book)


def test_calculated_formulas_and_a_sum_below_are_no_fault(read):
    book = as_workbook({"Data": [*TABLE, ["south", "=B2*9", 2], ["Total", "=SUM(B2:B10)"]]})
    book = with_replaced(book, b"<f>B2*9</f><v />", b"<f>B2*9</f><v>900</v>")
    assert cells(read(book), "income")[-2:] == [800, 900]


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_that_sum_up_a_column_end_the_data_only_at_the_end(read, engine):
    def book(*rows):
        frame = pd.DataFrame([*TABLE[1:], *rows], columns=TABLE[0])
        return written(lambda file: frame.to_excel(file, engine=engine, index=False))

    summary = [None, "=MAX(B2:B9)", "=SUBTOTAL(101,[ratio])"]
    assert read(book(summary, [None] * 3, ["Source: the book", None, None])).row_count == 8
    with pytest.raises(Invalid, match="'income' holds formulas with no stored value, from line 10"):
        read(book(summary, TABLE[1]))


def test_a_merged_cell_fills_what_it_covers(read):
    def merge(sheet):
        for cells_ in ("B1:D1", "B3:B10", "C4:C5", "C6:D6", "B12:D12"):
            sheet.merge_cells(cells_)

    rows = [["Loan book"], *TABLE, [], ["Source: the loan book"]]
    table = read(edited({"Data": [[None, *row] for row in rows]}, merge))
    assert cells(table, "branch") == ["north"] * 8
    assert frame_of(table).rows()[2:4] == [("north", 200, 0.375), ("north", 400, 400)]


@pytest.mark.parametrize("error", [b"#SPILL!", b"#CALC!", b"#DIV/0!"])
def test_an_error_cell_is_a_gap(read, error):
    book = with_replaced(as_workbook({"Data": TABLE}), b't="n"><v>300<', b't="e"><v>%b<' % error)
    assert cells(read(book), "income")[1:4] == [200, None, 400]


def test_a_coloured_cell_far_away_adds_no_rows(read):
    def colour(sheet):
        sheet["XFD1048576"].fill = openpyxl.styles.PatternFill("solid", fgColor="FFFF00")

    assert read(edited({"Data": TABLE}, colour)).row_count == 8


@pytest.mark.parametrize(
    ("shown", "options", "percent", "expected"),
    [
        ("0.0%", {}, "fraction", [0.125, 0.25]),
        ("0%", {"percent": "points"}, "points", [12.5, 25]),
        ('0.0"%"', {}, None, [0.125, 0.25]),
    ],
)
def test_a_column_knows_that_it_is_shown_in_percent(read, shown, options, percent, expected):
    def show(sheet):
        for cell in sheet["C"][1:]:
            cell.number_format = shown
        sheet["C3"] = "25%" if percent else 0.25

    table = read(edited({"Data": TABLE}, show), **options)
    assert (table.columns[2].percent, cells(table, "ratio")[:2]) == (percent, expected)


@pytest.mark.parametrize("format", ["xls", "xlsb", "ods"])
def test_other_workbook_formats(read, format):
    """Each file has `branch` merged over its first two rows, and `ratio` shown in percent."""
    table = read((DATA / f"branches.{format}").read_bytes())
    assert (table.layout.format, table.sheets) == (format, ["Data"])
    assert frame_of(table).rows() == [("Łódź", 100, 0.125), ("Łódź", 200, 0.25), ("Nysa", 300, 0.5)]
    assert table.columns[2].percent == "fraction"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"\x05\x10\x01\0\0\0", b"\x10\x10\x01\0\0\0", "Save it as .xlsx"),
        ("rId1".encode("utf-16-le"), "rId9".encode("utf-16-le"), "damaged"),
    ],
)
def test_a_binary_workbook_that_would_be_misread_is_refused(read, old, new, cause):
    with pytest.raises(Invalid, match=cause):
        read(with_replaced((DATA / "branches.xlsb").read_bytes(), old, new))
