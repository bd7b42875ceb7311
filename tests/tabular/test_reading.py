"""Every way of saving one synthetic portfolio must read as the clean file does."""

import csv
import gzip
import hashlib
import io
import json
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import polars as pl
import pyreadstat
import pytest

from app.errors import Invalid, TooLarge
from app.tabular import delimited
from app.tabular.options import ReadOptions
from app.tabular.reading import read_table

HEADER = ["id", "income", "ratio", "loans", "region", "risk"]
RANDOM = np.random.default_rng(5)
ROWS = [
    [
        f"{row + 1:05}",
        round(float(RANDOM.uniform(-2_000, 2_000_000)), 2),
        None if row % 9 == 4 else round(float(RANDOM.uniform(0, 60)), 11),
        int(RANDOM.integers(0, 1_500)) * 10,
        None if row % 11 == 3 else str(RANDOM.choice(["north", "south", "east coast"])),
        str(RANDOM.choice(["good", "bad"])),
    ]
    for row in range(120)
]
CLEAN = pl.DataFrame(ROWS, schema=HEADER, orient="row")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "upload [1]"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, "clients", ReadOptions(**options), tmp_path)

    return read


def frame_of(table):
    return pl.concat(table.chunks([column.name for column in table.columns]))


def cells(table, name):
    return frame_of(table)[name].to_list()


def as_text(number=str, gap="", header=HEADER, rows=ROWS, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    writer.writerow(header)
    for row in rows:
        writer.writerow(gap if c is None else c if isinstance(c, str) else number(c) for c in row)
    return text.getvalue()


def grouped(thousands, decimal):
    return lambda number: f"{number:,}".translate(str.maketrans({",": thousands, ".": decimal}))


def as_workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


TEXT = as_text()
FORMS = {
    "clean": TEXT,
    "tabs": as_text(delimiter="\t"),
    "bars": as_text(delimiter="|"),
    "semicolons": as_text(delimiter=";"),
    "decimal commas": as_text(grouped("", ","), delimiter=";"),
    "quoted decimal commas": as_text(grouped("", ",")),
    "thousands commas": as_text(grouped(",", ".")),
    "thousands points": as_text(grouped(".", ","), delimiter=";"),
    "thousands spaces": as_text(grouped("\xa0", ","), delimiter=";").encode("cp1250"),
    "thousands apostrophes": as_text(grouped("'", ".")),
    "dollars": as_text(lambda number: f"${number:,}" if number >= 0 else f"(${-number:,})"),
    "złoty": as_text(lambda n: grouped(" ", ",")(n) + " zł", delimiter=";").encode("cp1250"),
    "percent": as_text(lambda number: f"{number}%"),
    "exponents": as_text(lambda number: f"{number:.17E}"),
    "all quoted": as_text(quoting=csv.QUOTE_ALL),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": as_text(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "windows line ends": as_text(lineterminator="\r\n"),
    "mac line ends": as_text(lineterminator="\r"),
    "no last line end": TEXT.rstrip(),
    "title": "Loan book, March\n\n" + TEXT,
    "padded title": "Loan book,,,,,\nExported:,2024-03-01,,,,\n,,,,,\n" + TEXT,
    "group names": "Client,Money,,Debt,Place,\n" + TEXT,
    "separator line": "sep=;\n" + as_text(delimiter=";"),
    "empty rows": TEXT.replace("\n00007", "\n\n  \n,,,,,\n00007") + ",,,,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in TEXT.splitlines()),
    "row numbers": "".join(f"{row or ''},{line}\n" for row, line in enumerate(TEXT.splitlines())),
    "totals": TEXT + "Total,123456,,99,,\n",
    "stray spaces": TEXT.replace(",", " , "),
    "spaces before quotes": as_text(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "NA": as_text(gap="NA"),
    "question marks": as_text(gap="?"),
    "gzip": gzip.compress(as_text(delimiter="\t").encode()),
    "parquet": written(CLEAN.write_parquet),
    "categories": written(CLEAN.cast({"risk": pl.Categorical}).write_parquet),
    "NaN": written(CLEAN.with_columns(pl.col("ratio").fill_null(np.nan)).write_parquet),
    "arrow": written(CLEAN.write_ipc),
    "arrow stream": written(CLEAN.write_ipc_stream),
    "json lines": CLEAN.write_ndjson(),
    "sparse json lines": "\ufeff"
    + "\r\n\r\n".join(
        json.dumps({key: value for key, value in row.items() if value is not None})
        for row in CLEAN.to_dicts()
    ),
    "workbook": as_workbook({"Data": [HEADER, *ROWS]}),
    "untidy workbook": as_workbook(
        {
            "Cover": [["Prepared for the board"]],
            "Data": [["Loan book"], [], [None, *HEADER], []]
            + [[None, *("?" if cell is None else cell for cell in row)] for row in ROWS],
        }
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_reads_as_the_clean_file(read, form):
    table = read(FORMS[form])
    assert [column.name for column in table.columns] == HEADER
    assert [list(row) for row in frame_of(table).rows()] == ROWS
    assert table.columns == read(TEXT).columns


@pytest.mark.parametrize("form", ["clean", "empty rows", "thousands points", "totals"])
def test_block_boundaries_change_nothing(read, monkeypatch, form):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 700)
    assert [list(row) for row in frame_of(read(FORMS[form])).rows()] == ROWS


def test_quoted_line_breaks_and_stray_quotes_survive_any_block_boundary(read, monkeypatch):
    remarks = ['two\nlines, "quoted"', "plain", "a\n\nb"] * 4
    text = as_text(header=["n", "remark"], rows=list(enumerate(remarks))) + '12,5" disk\n'
    for size in range(5, 60, 4):
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
        assert cells(read(text), "remark") == [*remarks, '5" disk']


def test_summary_hash_and_layout(read):
    table = read(FORMS["złoty"])
    ratio, present = table.column("RATIO", "target"), CLEAN["ratio"].drop_nulls()
    assert (table.row_count, ratio.missing) == (120, 120 - len(present))
    assert (ratio.low, ratio.high) == (min(present), max(present))
    assert ratio.mean == pytest.approx(np.mean(present.to_list()))
    assert table.sha256 == hashlib.sha256(FORMS["złoty"]).hexdigest()
    assert table.notes[0] == (
        "Read as csv, encoding 'windows-1250', separator ';', decimal ',', header row 1."
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "legacy"])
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
    table = read(text.encode(legacy if encoding == "legacy" else encoding))
    assert [column.name for column in table.columns] == header
    assert table.columns[1].levels == dict.fromkeys(labels, 100)


def test_encoding_that_shows_only_late(read):
    text = "n,city\n" + "1,Opole\n" * 60_000 + "2,Łódź\n"
    assert cells(read(text.encode("cp1250")), "city")[-1] == "Łódź"


def test_levels_merge_in_their_commonest_spelling_whatever_the_order(read):
    labels = ["Good", "good ", "GOOD", "good", "Bad", "bad"]
    for order in (labels, labels[::-1]):
        table = read(as_text(header=["risk", "code"], rows=[[label, 1.0] for label in order]))
        assert [column.levels for column in table.columns] == [{"Bad": 2, "good": 4}, {"1": 6}]


@pytest.mark.parametrize("typo", ["12o5", "1.2.3", "1e999", "inf", "true", "5%", "1 2"])
@pytest.mark.parametrize("row", [1, 120])
def test_a_typo_names_its_row_and_value(read, monkeypatch, typo, row):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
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
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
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
        ("x,n\ntotal,1\npartial,2\ntotal,3\n", {}, ["total", "partial", "total"]),
        ("x,n\nx^2,1\n", {}, ["x^2"]),
        ("Loans, March\n\nn,x\n1,2\n", {}, [2]),
        ("n,x\n1,zły\n".encode("utf-16-le"), {}, ["zły"]),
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


def test_spss_labels_and_missing_values(read, tmp_path):
    pyreadstat.write_sav(
        pl.DataFrame({"risk": [1.0, 2.0, 9.0], "age": [0.0, 999.0, 41.0], "id": ["01", "02", ""]}),
        tmp_path / "clients.sav",
        variable_value_labels={"risk": {1: "dobry", 2: "zły"}, "age": {0: "newborn"}},
        missing_ranges={"risk": [9], "age": [999]},
    )
    content = (tmp_path / "clients.sav").read_bytes()
    assert frame_of(read(content)).rows() == [
        ("dobry", 0, "01"),
        ("zły", None, "02"),
        (None, 41, None),
    ]
    assert cells(read(content, types={"risk": "number"}), "risk") == [1, 2, None]


def zipped(parts):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
            for name, content in parts.items():
                archive.writestr(name, content)

    return written(write)


REFUSED = {
    "empty": ("", {}, "empty"),
    "header only": ("a,b\n", {}, "no rows"),
    "no header": ("A11,6,good\nA12,48,bad\n", {}, "read.header_row"),
    "repeated name": ("a,A\n1,2\n", {}, "More than one column"),
    "short row": ("a,b,c\n1,2,3\n4,5\n", {}, "Row 2 .* this row has 2"),
    "long row": ("a,b\n1,2\n3,4\n5,6,7\n", {}, "Row 3 .* this row has 3"),
    "open quote": ('a,b\n1,2\n3,"x\n5,6\n', {}, "line 3 opens a quote"),
    "open quote, long file": ('a,b\n1,"x\n' + f"2,{'y' * 200}\n" * 900, {}, "opens a quote"),
    "comma": ('a,b\n1,"1,234"\n2,"5,678"\n', {}, "read.decimal"),
    "point": ("a;b\n1;1.234\n2;5.678\n", {}, "read.decimal"),
    "two currencies": ("a,b\n1,$5\n2,$6\n3,€7\n", {}, "Row 3 .*€7"),
    "lone zero": ("a,b\n1,50\n2,50\n3,0120\n", {}, "Row 3 .*0120"),
    "bad date": ("a,b\n1,2024-01-31\n2,2024-02-31\n3,2024-03-31\n", {}, "Row 2 .*2024-02-31"),
    "unknown type": (TEXT, {"types": {"wage": "text"}}, "'wage'"),
    "unknown sheet": (FORMS["workbook"], {"sheet": "Nope"}, "Choose from 'Data'"),
    "wrong encoding": ("a,b\n1,zły\n".encode("cp1250"), {"encoding": "utf8"}, "read.encoding"),
    "json array": ('[{"a": 1}]', {}, "JSON array"),
    "json line": ('{"a": 1}\n{"a": \n', {}, "Line 2"),
    "old workbook": (b"\xd0\xcf\x11\xe0" + bytes(100), {}, "old .xls"),
    "zip": (zipped({"a.csv": TEXT}), {}, "zip archive"),
    "spss": (b"$FL2" + bytes(100), {}, "damaged"),
    **{
        f"cut {form}": (FORMS[form][:-200], {}, "damaged")
        for form in ("gzip", "parquet", "arrow", "workbook")
    },
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_the_cause(read, case):
    content, options, message = REFUSED[case]
    with pytest.raises(Invalid, match=message):
        read(content, **options)


def test_no_header_when_told(read):
    assert cells(read("A11,6\nA12,48\n", header_row=0), "column_2") == [6, 48]


def test_over_compressed_and_over_size_files_are_refused(read):
    zeros = bytes(70 << 20)
    far_corner = '<worksheet><dimension ref="A1:XFD1048576"/></worksheet>'
    for content in (
        gzip.compress(zeros, 4),
        zipped({"xl/workbook.xml": zeros}),
        zipped({"xl/workbook.xml": "", "xl/worksheets/sheet1.xml": far_corner}),
        ",".join(f"c{column}" for column in range(2001)) + "\n" + "1," * 2000 + "1",
    ):
        with pytest.raises(TooLarge):
            read(content)


def test_a_damaged_length_in_arrow_is_refused(read):
    whole = written(pl.DataFrame({"a": [1.5]}).write_ipc_stream)
    outcomes = set()
    for position in range(7, len(whole), 4):
        try:
            outcomes.add(read(whole[:position] + b"\x7f" + whole[position + 1 :]).row_count)
        except Invalid:
            outcomes.add("refused")
    assert outcomes == {1, "refused"}


def test_mangled_files_are_read_or_refused_but_never_crash(read):
    random = np.random.default_rng(1)
    outcomes = set()
    for form in ["clean", "utf-16", "złoty", "gzip", "json lines", "workbook", "parquet"] * 3:
        content = bytearray(FORMS[form].encode() if isinstance(FORMS[form], str) else FORMS[form])
        for position in random.integers(0, len(content), 2):
            content[position] = random.integers(0, 256)
        try:
            outcomes.add(read(bytes(content)).row_count > 100)
        except Invalid:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
