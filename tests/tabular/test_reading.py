"""Every way of saving one synthetic portfolio must read as the clean file does."""

import hashlib
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from tests.tabular.forms import (
    CLEAN,
    FORMS,
    HEADER,
    ROWS,
    TEXT,
    as_text,
    as_workbook,
    cells,
    frame_of,
)
from wscore.errors import Invalid
from wscore.tabular import delimited


@pytest.mark.parametrize("form", FORMS)
def test_reads_as_the_clean_file(read, form):
    table = read(FORMS[form])
    assert [column.name for column in table.columns] == HEADER
    assert [list(row) for row in frame_of(table).rows()] == ROWS
    for column, clean in zip(table.columns, read(TEXT).columns, strict=True):
        assert column.model_copy(update={"gaps": clean.gaps, "percent": None}) == clean


@pytest.mark.parametrize(
    "form", ["clean", "empty rows", "thousands points", "totals", "notes below"]
)
def test_block_boundaries_change_nothing(read, monkeypatch, form):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 700)
    assert [list(row) for row in frame_of(read(FORMS[form])).rows()] == ROWS


def test_quoted_line_breaks_and_stray_quotes_survive_any_block_boundary(read, monkeypatch):
    remarks = ['two\nlines, "quoted"', "plain", "a\n\nb"] * 4
    text = as_text(header=["n", "remark"], rows=list(enumerate(remarks))) + '12,5" disk\n'
    for size in range(5, 60, 4):
        monkeypatch.setattr(delimited, "BLOCK_BYTES", size)
        assert cells(read(text), "remark") == [*remarks, '5" disk']


def test_summary_hash_and_layout(read):
    table = read(FORMS["złoty"])
    ratio, present = table.column("RATIO", "target"), CLEAN["ratio"].drop_nulls()
    assert (table.row_count, ratio.missing) == (120, 120 - len(present))
    assert (ratio.low, ratio.high) == (min(present), max(present))
    assert ratio.mean == pytest.approx(np.mean(present.to_list()))
    assert table.sha256 == hashlib.sha256(FORMS["złoty"].encode()).hexdigest()
    assert table.notes[0] == (
        "Read as csv, encoding 'utf-8', separator ';', decimal ',', header row 1."
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "legacy"])
@pytest.mark.parametrize(
    ("legacy", "header", "labels"),
    [
        ("cp1250", ["dochód", "spłata"], ["zły", "dobry"]),
        ("cp1250", ["income", "city"], ["Łódź", "Gdańsk"]),
        ("gb18030", ["收入", "风险"], ["好", "坏"]),
        ("gb18030", ["income", "risk"], ["好", "坏"]),
    ],
)
def test_polish_and_chinese(read, encoding, legacy, header, labels):
    text = as_text(header=header, rows=[[row, labels[row % 2]] for row in range(200)])
    if encoding == "legacy":
        with pytest.raises(Invalid, match=r"read\.encoding.*windows-1250.*gb18030") as refusal:
            read(text.encode(legacy))
        assert refusal.value.errors[0].field == "read.encoding"
    # A byte-order mark overrules the option.
    table = read(text.encode(legacy if encoding == "legacy" else encoding), encoding=legacy)
    assert [column.name for column in table.columns] == header
    assert table.columns[1].levels == dict.fromkeys(labels, 100)


def test_encoding_that_shows_only_late(read):
    text = "n,city\n" + "1,Opole\n" * 60_000 + "2,Łódź\n"
    with pytest.raises(Invalid, match=r"read\.encoding"):
        read(text.encode("cp1250"))


def test_levels_merge_in_their_commonest_spelling_whatever_the_order(read):
    labels = ["Good", "good ", "GOOD", "good", "Bad", "bad"]
    for order in (labels, labels[::-1]):
        table = read(as_text(header=["risk", "code"], rows=[[label, 1.0] for label in order]))
        assert [column.levels for column in table.columns] == [{"Bad": 2, "good": 4}, {"1": 6}]


@pytest.mark.parametrize("typo", ["12o5", "1.2.3", "1e999", "inf", "true", "5%", "1 2"])
@pytest.mark.parametrize("row", [1, 120])
def test_a_typo_names_its_row_and_value(read, monkeypatch, typo, row):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    rows = [list(cells) for cells in ROWS]
    rows[row - 1][1] = typo
    with pytest.raises(Invalid) as refusal:
        read("Title\n" + as_text(rows=rows))
    assert f"Row {row} (line {row + 2} of the file): 'income' is '{typo}'" in refusal.value.detail
    assert [(fault.field, fault.row) for fault in refusal.value.errors] == [("income", row)]


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("12345", "00123", "00123"),
        ("", "north", "north"),
        ("7", "7,5", 7.5),
        ("7", "1234567890123456789", "1234567890123456789"),
    ],
)
def test_a_late_row_can_change_how_a_column_is_read(read, monkeypatch, early, late, expected):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
    values = [early and str(int(early) + row) for row in range(90)] + [late]
    table = read(as_text(header=["n", "x"], rows=list(enumerate(values))))
    assert (table.row_count, cells(table, "x")[-1]) == (91, expected)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('n,x\n1,"1,200"\n2,750\n', {}, [1200, 750]),
        ("n;x\n1;1.200\n2;750\n", {}, [1200, 750]),
        ("n,x\n1,1.200\n2,750\n", {}, [1.2, 750]),
        ("n;x\n1;1,234\n2;5,678\n", {}, [1.234, 5.678]),
        ("n;x\n1;1.234\n2;5.678\n", {"decimal": ","}, [1234, 5678]),
        ("n,x\n1,12.5%\n2,0\n", {"percent": "fraction"}, [0.125, 0]),
        ("n,x\n1,−5\n2,5-\n3,１２\n", {}, [-5, -5, 12]),
        ("n,x\n1,-999\n2,brak\n3,4\n", {"missing": ["-999", "brak"]}, [None, None, 4]),
        ("n,x\n1,NA\n2,EU\n", {"missing": []}, ["NA", "EU"]),
        ("n,x\n1,007\n2,010\n", {"types": {"X": "number"}}, [7, 10]),
        ("n,x\n1,1\n2,2\n3,2a\n", {"types": {"x": "text"}}, ["1", "2", "2a"]),
        ("n,x\n" + "1,0\n2,1\n3,3+\n" * 3, {}, ["0", "1", "3+"] * 3),
        ("n,x\n" + "1,0\n2,1\n3,3+\n" * 3 + "4,none\n", {}, ["0", "1", "3+"] * 3 + ["none"]),
        ("x,n\ntotal,1\npartial,2\ntotal,3\n", {}, ["total", "partial", "total"]),
        ("x,n\nx^2,1\n", {}, ["x^2"]),
        ("Loans, March\n\nn,x\n1,2\n", {}, [2]),
        ("n,x\n1,zły\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, ["zły"]),
        ("n;x\n1;3.030,-\n2;45,–\n3;-7,-\n4;€ 12,--\n", {}, [3030, 45, -7, 12]),
        ("n;x\n1;3'030.-\n2;12.50\n", {}, [3030, 12.5]),
        ("n|x\n1|1.413\n2|432\n3|987\n4|651\n", {}, [1413, 432, 987, 651]),
        ("n\tx\n1\t1.410\n2\t999\n3\t2.375\n", {}, [1.41, 999, 2.375]),
        ("n,x\n1,+48631248272\n2,+48 502 118 990\n", {}, ["+48631248272", "+48 502 118 990"]),
        ("n,x\n" + "1,1.410\n" * 10 + "2,430\n", {}, [1410] * 10 + [430]),
        ("n,x\n" + "1,1.410\n" * 10 + "2,999\n", {}, [1.41] * 10 + [999]),
        ("n,x\n1, $ 5.10 \n2, $ -   \n", {}, [5.1, 0]),
        ("n,x\n1,-999\n2,Not Known\n3,4\n", {"missing": [-999, "not known"]}, [None, None, 4]),
        ("n,x\n1,+5\n2,-7\n", {}, [5, -7]),
        ("n,x\n1,20220413\n", {"types": {"x": "date"}}, [datetime(2022, 4, 13)]),
        ("n,x\n1,5\n2,6\nlast,page\n\n", {"footer_rows": 1}, [5, 6]),
        ("n,x\na,5\nb,6\nTotal,11\n", {"footer_rows": 0}, [5, 6, 11]),
        ('"n","x"\n"Mazda",1,5\n"Fiat",2,6\n', {}, [5, 6]),
        ("n,x\n1,20-45-77\n2,40-47-84\n", {}, ["20-45-77", "40-47-84"]),
        ("^n$,*,x\n1,a,2\n", {}, [2]),
        ("2023,2024,x\n5,9,2\n", {}, [2]),
    ],
)
def test_spellings_and_overrides(read, text, options, expected):
    assert cells(read(text, **options), "x") == expected


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d",
        "%d.%m.%Y",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d-%b-%Y",
        "%Y年%m月%d日",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_dates_are_dates(read, pattern):
    days = [datetime(2024, 1 + day % 12, day) for day in range(1, 29)]
    table = read(as_text(header=["n", "x"], rows=[[1, day.strftime(pattern)] for day in days]))
    assert (table.columns[1].type, table.columns[1].levels) == ("date", None)
    assert cells(table, "x") == days


def test_a_date_that_reads_both_ways_names_the_override(read):
    text = "n,x\n1,01/02/2024\n"
    assert "read.day_first" in read(text).notes[-1]
    assert cells(read(text, day_first=False), "x") == [datetime(2024, 1, 2)]


def test_sheet_by_name_or_position(read):
    day = datetime(2024, 3, 1)
    book = as_workbook({"Old": [["a", "x"], [1, 1]], "New": [["a", "x"], [2, day]]})
    assert cells(read(book), "x") == [1]
    assert "'New'" in read(book).notes[1]
    assert cells(read(book, sheet="new"), "x") == cells(read(book, sheet=2), "x") == [day]


def test_a_workbook_tells_the_number_1_234_from_the_text(read):
    book = as_workbook({"Data": [["n", "x"], [1.234, "10.400"], [5.678, 750]]})
    with pytest.raises(Invalid, match=r"Line 2 .*10\.400.*read\.decimal"):
        read(book)
    assert frame_of(read(book, decimal=",")).rows() == [(1.234, 10400), (5.678, 750)]


def test_no_header_when_told(read):
    assert cells(read("A11,6\nA12,48\n", header_row=0), "column_2") == [6, 48]


@pytest.mark.parametrize(
    ("case", "rows", "name", "first"),
    [
        ("comma_dash", 120, "income", [3030, 1220, 2370]),
        ("dot_thousands", 120, "income", [1410, 1830, 430]),
        ("footer_lines", 60, "rate", [13, 22.96, 21.55]),
        ("total_unlabelled", 90, "balance", [2000, 2149, 1862]),
        ("r_write_table", 40, "age", [24, 59, 21]),
    ],
)
def test_files_as_reports_and_other_programs_write_them(read, case, rows, name, first):
    table = read((Path(__file__).parents[1] / "data" / f"{case}.csv").read_bytes())
    assert (table.row_count, cells(table, name)[:3]) == (rows, first)
    assert not table.columns[0].name.startswith("column")


@pytest.mark.parametrize(
    "last",
    ["Anna Maria Nowak,,", "c7,9999999,9999999", "c7,21,5", ",40,41", "c7,0,0", "average,3,"],
)
def test_a_last_row_that_is_only_odd_stays(read, last):
    rows = "".join(f"c{n},{n},{n * n}\n" for n in range(1, 7))
    assert read(f"client,a,b\n{rows}{last}\n").row_count == 7
    assert read(f"client,a,b\n{rows}{last}\n".replace("\n", "\n\n")).row_count == 7


def test_sums_below_a_long_file_are_left_out(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 30_000)
    amounts = np.random.default_rng(0).integers(1, 900, (12_000, 2))
    table = read(as_text(header="ab", rows=[*amounts.tolist(), amounts.sum(axis=0).tolist()]))
    assert table.row_count == 12_000
    assert "Line 12,002 was left out" in table.notes[1]


@pytest.mark.parametrize(
    "late", ["NA", "nan", " 7.5 ", "1e999", '"1,234.5"', "1 2", "0x1F", "1e", "-"]
)
def test_a_cell_reads_the_same_in_the_first_block_and_a_later_one(read, monkeypatch, late):
    def outcome():
        try:
            return cells(read("n,x\n" + "1,2.5\n" * 12_000 + f"2,{late}\n3,4\n"), "x")[-2]
        except Invalid as refusal:
            return refusal.detail

    at_once = outcome()
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 13_000)
    assert outcome() == at_once
