import numpy as np
import polars as pl
import pytest

from wscore.errors import Invalid
from wscore.model.features import Feature
from wscore.model.frame_inputs import raw_matrix
from wscore.tabular.rows import table_from_rows


def test_rows_become_typed_columns():
    table = table_from_rows(
        [
            {"age": 30, "owner": True, "id": "007", "since": "2024-01-31"},
            {"Age": 40.5, "owner": False, "id": " "},
        ]
    )
    assert [(column.name, column.type, column.missing) for column in table.columns] == [
        ("age", "number", 0),
        ("owner", "text", 0),
        ("id", "text", 1),
        ("since", "date", 1),
    ]
    assert next(table.chunks(["owner", "age"])).rows() == [("true", 30), ("false", 40.5)]


@pytest.mark.parametrize("stray", [True, "12", "n/a", float("nan"), 1e101, 10**400, [1]])
def test_a_stray_among_numbers_names_its_field_and_row(stray):
    with pytest.raises(Invalid) as refusal:
        table_from_rows([{"age": 1}, {"age": stray}, {"age": 3}])
    assert [(fault.field, fault.row) for fault in refusal.value.errors] == [("age", 2)]


FEATURES = [
    Feature(name="age", type="number"),
    Feature(name="^region$", type="category", levels=["east", "North"], nullable=True),
    Feature(name="grade", type="category", levels=["1", "2.5"]),
    Feature(name="dropped", type="number", used=False),
]


def test_raw_matrix_codes_levels_and_reports_bad_cells_by_row():
    frame = pl.DataFrame(
        {
            "grade": [2.5, 1.0, 3.0, 1.0],
            "AGE": [30.0, None, 50.0, np.inf],
            "^region$": ["north ", None, "east", "south"],
        }
    )
    raw, faults = raw_matrix(frame, FEATURES, first_row=11)
    gap = np.nan
    expected = [[30, 1, 1, gap], [gap, gap, 0, gap], [50, 0, gap, gap], [gap, gap, 0, gap]]
    np.testing.assert_array_equal(raw, expected)
    places = [(fault.row, fault.field) for fault in faults]
    assert places == [(12, "age"), (13, "grade"), (14, "age"), (14, "^region$")]
    assert "Choose from 'east', 'North'" in faults[-1].message


def test_raw_matrix_takes_a_category_with_no_values_and_names_absent_columns():
    frame = pl.DataFrame({"age": [1], "^region$": [None], "grade": ["1.0"]})
    assert raw_matrix(frame, FEATURES)[1] == []
    with pytest.raises(Invalid, match="no column for 'grade'"):
        raw_matrix(frame.drop("grade"), FEATURES)
