"""Files and frames whose columns have types: SPSS, SAS, Stata, Parquet, Arrow and pandas."""

import subprocess
import sys
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest

import wscore
from tests.tabular.forms import CLEAN, cells, frame_of, written
from wscore.errors import Invalid
from wscore.tabular.single_precision import as_decimals

LOANS = pd.DataFrame({"age": np.arange(40) % 17 + 20, "y": ["bad", "good", "good", "good"] * 10})


@pytest.fixture
def saved(tmp_path):
    def saved(format, frame, **details):
        write = getattr(pyreadstat, f"write_{format.replace('xpt', 'xport')}")
        write(frame, tmp_path / "saved", **details)
        return (tmp_path / "saved").read_bytes()

    return saved


@pytest.mark.parametrize("format", ["sav", "dta", "sas7bdat", "xpt"])
def test_statistics_programs(read, saved, format):
    clean = CLEAN.with_columns(applied=pl.lit(date(2024, 3, 1)))
    table = read(saved(format, clean))
    assert table.layout.format == format
    assert frame_of(table).equals(clean.cast({"loans": pl.Float64, "applied": pl.Datetime}))


def test_spss_labels_and_missing_values(read, saved):
    content = saved(
        "sav",
        pl.DataFrame({"risk": [1.0, 2.0, 9.0], "age": [0.0, 999.0, 41.0], "id": ["01", "02", ""]}),
        variable_value_labels={"risk": {1: "dobry", 2: "zły"}, "age": {0: "newborn"}},
        missing_ranges={"risk": [9], "age": [{"lo": 990, "hi": 1000}]},
    )
    assert frame_of(read(content)).rows() == [
        ("dobry", 0, "01"),
        ("zły", None, "02"),
        (None, 41, None),
    ]
    assert "999" in read(content).columns[1].gaps
    assert cells(read(content, types={"risk": "number"}), "risk") == [1, 2, None]


def test_codes_that_share_a_label_stay_apart(read, saved):
    labels = {"job": {1: "Other", 2: "other", 3: "Clerk"}}
    content = saved("sav", pl.DataFrame({"job": [1.0, 2.0, 3.0]}), variable_value_labels=labels)
    assert cells(read(content), "job") == ["Other (1)", "other (2)", "Clerk"]


APRIL = (date(2024, 4, 1) - date(1582, 10, 14)).total_seconds()


@pytest.mark.parametrize(
    ("format", "shown", "value"),
    [
        *(("sav", shown, APRIL) for shown in ("MOYR8", "QYR6", "WKYR10")),
        *(("xpt", shown, 23467.0) for shown in ("MONYY7.", "YYQ6.", "DDMMYY8.")),
        ("dta", "%tdCCYY-NN-DD", 23467.0),
        ("dta", "%tm", 771.0),
        ("dta", "%tq", 257.0),
    ],
)
def test_months_quarters_and_weeks_are_dates(read, saved, format, shown, value):
    content = saved(format, pl.DataFrame({"x": [value]}), variable_format={"x": shown})
    assert cells(read(content), "x") == [datetime(2024, 4, 1)]


def test_a_saved_weight_weights_the_rows_and_is_no_feature(read, saved):
    frame = LOANS.assign(remark=["a" * 600, "b"] * 20, w=[3.0, 1.0] * 20)[["remark", "w", *LOANS]]
    content = bytearray(saved("sav", frame))
    content[76] = 77  # The long text takes 76 slots.
    table = read(bytes(content))
    document = wscore.train(table, "y", ignore=["remark"]).document
    by_hand = wscore.train(frame, "y", ignore=["remark"], weights="w").document
    assert (document.features, document.rule) == (by_hand.features, by_hand.rule)
    assert wscore.cluster(table, "kmeans", k=2, ignore=["remark", "y"]).result.features == ["age"]


def test_an_encoding_overrules_what_the_file_declares(read, saved):
    content = saved("sav", pl.DataFrame({"zzz": ["z_y!"]}), column_labels=["z_y!"])
    content = content.replace(b"z_y!", "zły!".encode("cp1250"))
    with pytest.raises(Invalid, match=r"read\.encoding"):
        read(content)
    assert cells(read(content, encoding="windows-1250"), "zzz") == ["zły!"]


def test_single_precision_is_read_as_it_is_printed():
    random = np.random.default_rng(0)
    singles = (random.normal(size=4000) * 10.0 ** random.integers(-8, 12, 4000)).astype("f4")
    singles = np.concatenate([singles, np.float32(np.arange(4000) / 10), np.float32([np.inf])])
    assert as_decimals(singles).tolist() == [float(str(single)) for single in singles]


KEY = uuid.UUID(int=2**100 + 7)
ARROW = {
    "offset": (
        pa.array([datetime(2024, 1, 1, 12, tzinfo=UTC)], pa.timestamp("s", "+05:30")),
        datetime(2024, 1, 1, 12),
    ),
    "decimal256": (pa.array([Decimal("12.50")], pa.decimal256(50, 2)), 12.5),
    "decimal32": (pa.array([Decimal("12.50")], pa.decimal32(5, 2)), 12.5),
    "uuid": (pa.array([KEY.bytes], pa.uuid()), str(KEY)),
    "half": (pa.array(np.float16([31.8])), 31.8),
    "single": (pa.array(np.float32([31.8])), 31.8),
    "json": (pa.array(["{}"], pa.json_()), "{}"),
}


@pytest.mark.parametrize("case", ARROW)
def test_rare_arrow_types(read, case):
    array, expected = ARROW[case]
    table = pa.table({"x": array})
    assert cells(read(written(lambda file: pa.parquet.write_table(table, file))), "x") == [expected]
    assert cells(wscore.read_table(table), "x") == [expected]


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h"])
def test_a_period_is_the_date_of_its_start(frequency):
    periods = pd.PeriodIndex(["2024-05-15", None], freq=frequency)
    table = wscore.read_table(pd.DataFrame({"n": [1, 2], "x": periods}))
    assert cells(table, "x") == [periods[0].start_time, None]


def test_pandas_types_in_parquet_need_no_pandas(tmp_path):
    periods = pd.period_range("2024-01", periods=1, freq="M")
    pd.DataFrame({"month": periods, "band": pd.interval_range(0, 1)}).to_parquet(tmp_path / "p")
    program = (
        "import sys, wscore; "
        "print(*next(wscore.read_table(sys.argv[1]).chunks(['month', 'band'])).row(0))"
    )
    (tmp_path / "pandas.py").write_text("raise ImportError")
    printed = subprocess.check_output([sys.executable, "-c", program, "p"], text=True, cwd=tmp_path)
    assert printed == "2024-01-01 00:00:00 (0, 1]\n"


def test_an_index_of_bands_comes_back_as_text():
    frame = LOANS.set_axis(pd.cut(LOANS["age"].rename("band"), [0, 30, 99]))
    assert wscore.train(frame, "y").score(frame)["band"][0] == "(0, 30]"


def test_pandas_categories_and_mixed_columns():
    frame = pd.DataFrame(
        {
            "band": pd.cut([1, 9, 1] * 3, [0, 5, 10]),
            "kids": [1, 2, "3+"] * 3,
            "grade": pd.Categorical([1, None, 3] * 3),
            "count": pd.array([1, None, 3] * 3, "Int64"),
            "flag": pd.arrays.SparseArray([0, 0, 1] * 3),
        }
    )
    assert frame_of(wscore.read_table(frame)).rows()[1:3] == [
        ("(5, 10]", "2", None, None, 0),
        ("(0, 5]", "3+", "3", 3, 1),
    ]


@pytest.mark.parametrize(
    ("index", "names"),
    [
        (pd.Index([f"A-{n}" for n in range(40)]), ["index"]),
        (pd.Index(np.arange(40) ** 2), ["index"]),
        (pd.RangeIndex(5000, 5040, name="applicant"), ["applicant"]),
        (pd.MultiIndex.from_product([["a", "b"], range(20)]), ["index", "index_"]),
        (pd.MultiIndex.from_product([["a", "b"], range(20)], names=["p", "q"]), ["p", "q"]),
    ],
)
def test_an_index_is_no_feature_and_comes_back_with_the_scores(index, names):
    frame = LOANS.set_axis(index)
    model = wscore.train(frame, "y")
    assert [feature.name for feature in model.document.features if feature.used] == ["age"]
    scored = model.score(frame)
    assert scored[names].rows() == list(index.to_frame().itertuples(index=False, name=None))


@pytest.mark.parametrize("save", ["to_csv", "to_excel"])
def test_an_index_with_no_names_is_no_feature_in_a_file_either(read, save):
    frame = LOANS.set_axis(pd.MultiIndex.from_product([["a", "b"], range(20)]))
    columns = read(written(getattr(frame, save))).columns
    assert [column.name for column in columns if not column.identifier] == ["age", "y"]
