"""One synthetic portfolio, saved in every way that people save one."""

import csv
import gzip
import io
import json

import numpy as np
import openpyxl
import polars as pl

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
SUMS = [None, round(CLEAN["income"].sum(), 2), None, CLEAN["loans"].sum(), None, None]
FORMS = {
    "clean": TEXT,
    "tabs": as_text(delimiter="\t"),
    "bars": as_text(delimiter="|"),
    "semicolons": as_text(delimiter=";"),
    "decimal commas": as_text(grouped("", ","), delimiter=";"),
    "quoted decimal commas": as_text(grouped("", ",")),
    "thousands commas": as_text(grouped(",", ".")),
    "thousands points": as_text(grouped(".", ","), delimiter=";"),
    "thousands spaces": as_text(grouped("\xa0", ","), delimiter=";"),
    "thousands apostrophes": as_text(grouped("'", ".")),
    "dollars": as_text(lambda number: f"${number:,}" if number >= 0 else f"(${-number:,})"),
    "złoty": as_text(lambda n: grouped(" ", ",")(n) + " zł", delimiter=";"),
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
    "notes below": TEXT + "\n\nLent in March: 734,000\nSource,the loan book\n",
    "a note below": TEXT + "Printed on 1 April 2024,,,,,\n",
    "total and average": TEXT + "Total,123456,,99,,\nAverage,1028,,1,,\n",
    "sums below": TEXT + as_text(header=SUMS, rows=[]),
    "sums in another language": as_text(
        grouped(".", ","), rows=[*ROWS, ["Yhteensä", *SUMS[1:]]], delimiter=";"
    ),
    "R's table": as_text(
        rows=[[str(number), *row] for number, row in enumerate(ROWS, 1)],
        gap="NA",
        delimiter=" ",
        quoting=csv.QUOTE_ALL,
    ),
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
    "json array": json.dumps(CLEAN.to_dicts(), indent=2),
    "json lines with NaN": "\n".join(map(json.dumps, CLEAN.to_pandas().to_dict("records"))),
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
