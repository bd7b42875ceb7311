"""A model reads an applicant as it read its training data."""

from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import wscore
from tests.tabular.forms import written
from wscore.errors import Invalid, TooLarge
from wscore.model import arrow_batches
from wscore.model.scorer import Scorer

DATA = Path(__file__).parents[1] / "data"
CSV, WORKBOOK = DATA / "percent_xlsx.csv", DATA / "percent_xlsx.xlsx"
PERCENT = pl.read_csv(CSV).with_columns(pl.col("util").str.strip_suffix("%").cast(pl.Float64))
FRACTIONS = PERCENT.with_columns((pl.col("util") / 100).round(3))
NULLS = pa.Array.from_buffers(pa.null(), 2**31 - 1, [None])


def lending(data, **options):
    return wscore.train(data, "y", bad_class="bad", folds=2, **options)


@pytest.mark.parametrize(("source", "plain"), [(CSV, PERCENT), (WORKBOOK, FRACTIONS)])
def test_percentages_are_scored_as_they_were_learnt(source, plain):
    model = lending(source)
    expected = model.score(plain)
    assert 100 < (expected["outcome"] == "decline").sum() < 300
    for data in (CSV, WORKBOOK, wscore.read_table(CSV), wscore.read_table(WORKBOOK)):
        assert model.score(data)["points"].equals(expected["points"])


@pytest.mark.parametrize(
    ("source", "scored", "percent"),
    [(PERCENT, WORKBOOK, "points"), (FRACTIONS, CSV, "fraction")],
)
def test_a_model_that_saw_no_percent_sign_asks(source, scored, percent):
    model = wscore.train(source, "y")
    for data in (scored, wscore.read_table(scored)):
        with pytest.raises(Invalid, match=r"'util' is in percent.*read\.percent"):
            model.score(data)
    assert model.score(scored, percent=percent)["class"].equals(model.score(source)["class"])


@pytest.mark.parametrize(("source", "scored"), [(CSV, FRACTIONS), (WORKBOOK, PERCENT)])
def test_plain_numbers_that_are_a_hundredfold_off_are_refused(source, scored):
    with pytest.raises(Invalid, match="hundredfold"):
        wscore.train(source, "y").score(scored)


def test_one_applicant_in_points_is_refused_by_a_model_of_fractions():
    with pytest.raises(Invalid, match="hundredfold"):
        wscore.train(WORKBOOK, "y").score(PERCENT.filter(pl.col("util") > 50).head(1))


def test_a_gap_code_stays_a_gap():
    model = lending(DATA / "missing_codes.csv", read={"missing": ["99"]})
    coded = model.score(DATA / "missing_codes.csv").filter(months_on_file=99)
    assert len(coded) == 126
    assert coded["probability_of_default"].mean() == pytest.approx(0.52, abs=0.04)


def test_a_code_in_one_column_may_be_a_price_in_another():
    frame = PERCENT.with_columns(age=pl.col("age").replace(30, 999), price=pl.col("dti") * 50 + 1)
    model = wscore.train(frame, "y", ignore=["dti"], read={"missing": ["999"]})
    assert [(f.name, f.gaps) for f in model.document.features] == [
        ("age", ["999"]),
        ("util", ["999"]),
        ("price", []),
    ]


def test_a_level_that_was_read_as_a_gap_is_accepted():
    model = wscore.train(DATA / "na_level.csv", "y")
    scored = model.score([{"age": 30, "dti": 20, "region": "NA"}])
    assert scored["w_bad_vs_good"][0] == pytest.approx(0.6301, abs=5e-5)


def test_a_level_that_a_table_took_for_a_gap_is_restored(tmp_path):
    rows = pl.read_csv(DATA / "na_level.csv").to_dicts()
    model = wscore.train(rows, "y")
    from_table = model.score(wscore.read_table(DATA / "na_level.csv"))
    assert from_table["w_bad_vs_good"].equals(model.score(rows)["w_bad_vs_good"])
    (path := tmp_path / "both.csv").write_text("age,dti,region\n30,20,NA\n31,21,\n32,22,EU\n")
    with pytest.raises(Invalid, match=r"'NA' as a gap in 'region'.*read\.missing"):
        model.score(wscore.read_table(path))


@pytest.mark.parametrize("separator", "\t,")
def test_the_models_range_shows_that_a_point_may_separate_thousands(tmp_path, separator):
    model = wscore.train(DATA / "dot_thousands.csv", "y")
    (path := tmp_path / "one.tsv").write_text(
        "age dti income\n56 21 1.410\n".replace(" ", separator)
    )
    with pytest.raises(Invalid, match=r"'income' holds '1\.410'.*read\.decimal"):
        model.score(path)
    assert model.score(path, decimal=",")["income"][0] == 1410


@pytest.fixture(scope="module")
def scorer():
    rows = pl.read_csv(DATA / "na_level.csv").to_dicts()
    return Scorer(lending(rows, protected=["age"], encoding="plain").document)


def test_each_fault_has_a_cause(scorer):
    usual = {"age": 30, "dti": 20, "region": "EU"}
    changes = [{"dti": None}, {"region": "?"}, {"age": "x"}, {"dti": 1e200}, {"wage": 1}]
    _, faults = scorer.inputs.rows([*(usual | change for change in changes), {"dti": 1}, []])
    causes = ["gap", "unknown_level", "not_a_number", "too_large", "unknown_field", "absent", None]
    assert [fault.cause for fault in faults] == causes


def as_stream(*tables, **options):
    def write(file):
        settings = pa.ipc.IpcWriteOptions(**options)
        with pa.ipc.new_stream(file, tables[0].schema, options=settings) as writer:
            for table in tables:
                writer.write_table(table)

    return written(write)


def test_decisions_of_the_first_release_are_read_as_they_were(scorer):
    table = pa.table({"age": ["abc"], "dti": np.float32([31.8]), "region": ["EU"]})
    raw, faults = arrow_batches.inputs(scorer, table)
    assert (raw[0, 1], [fault.field for fault in faults]) == (31.8, ["age"])
    raw, faults = arrow_batches.inputs(scorer.legacy, table)
    assert (raw[0, 1], faults) == (float(np.float32(31.8)), [])


def test_only_the_used_entries_of_a_dictionary_are_read(scorer):

    region = pa.DictionaryArray.from_arrays(pa.array([5]), NULLS, safe=False)
    body = as_stream(pa.table({"dti": [20], "region": region}))
    table = arrow_batches.read(body, new=True)
    assert [fault.cause for fault in arrow_batches.inputs(scorer, table)[1]] == ["gap"]
    assert arrow_batches.columns(table) == {"dti": [20], "region": [None]}


def test_small_messages_that_claim_huge_arrays_are_refused():
    text = pa.array(["x" * 300_000])
    shared = pa.table({"a": pa.DictionaryArray.from_arrays(pa.array([0]), text)})
    view = text.cast(pa.string_view())
    views = pa.py_buffer(view.buffers()[1].to_pybytes()[:16] * 5_000)
    repeated = pa.Array.from_buffers(view.type, 5_000, [None, views, view.buffers()[2]])
    zeros = pa.DictionaryArray.from_arrays(pa.array([0]), np.zeros(9_000_000))
    for body in (
        as_stream(*[shared] * 200),
        as_stream(pa.table({"a": repeated})),
        as_stream(pa.table({"a": NULLS[:100_000]})),
        as_stream(pa.table({"a": zeros}), compression="zstd"),
    ):
        assert len(body) < 500_000
        with pytest.raises(TooLarge):
            arrow_batches.read(body, new=True)
    nested = pa.LargeListArray.from_arrays([0, len(NULLS)], NULLS)
    with pytest.raises(Invalid, match="'a' must hold numbers or text"):
        arrow_batches.read(as_stream(pa.table({"a": nested})), new=True)
