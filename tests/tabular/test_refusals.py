"""A file that cannot be read safely is refused with its cause."""

import gzip
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest

from tests.tabular.forms import (
    FORMS,
    TEXT,
    written,
)
from wscore.errors import Invalid, TooLarge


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
    "json array": ('[{"a": 1}, [2]]', {}, "Row 2 is not a JSON object"),
    "json below a comment": ('# loans\n{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', {}, "Line 1 .*JSON"),
    "json infinity": ('{"a": 1}\n{"a": Infinity}\n{"a": 2}\n', {}, "Row 2.*Infinity"),
    "pound sign": ("a,b\n1,£5\n".encode("cp1252"), {}, "read.encoding"),
    "utf-16 with no mark": ("a,b\n1,2\n".encode("utf-16-le"), {}, "read.encoding"),
    "cut last row": ("a,b,c\nx,2,3\ny,5,6\nz\n", {}, "Row 3 .* this row has 1"),
    "decimal commas in each row": ("id,x\n1,2,5\n2,3,5\n", {}, "this row has 3"),
    "json line": ('{"a": 1}\n{"a": \n', {}, "Line 2"),
    "old workbook": (b"\xd0\xcf\x11\xe0" + bytes(100), {}, "password, is damaged"),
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


def test_over_compressed_and_over_size_files_are_refused(read):
    zeros = bytes(70 << 20)
    (far_corner := openpyxl.Workbook()).active["XFD1048576"] = 1
    for content in (
        gzip.compress(zeros, 4),
        zipped({"xl/workbook.xml": zeros}),
        written(far_corner.save),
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
