"""A report's totals, subtotals and averages are left out, and rows of data are not."""

import numpy as np
import pytest

from tests.tabular.forms import as_text, cells
from wscore.errors import Invalid
from wscore.tabular import delimited

HEADER = ["branch", "income", "age"]
RANDOM = np.random.default_rng(1)
ROWS = [[f"b{n // 10}", *RANDOM.integers([900, 20], [9000, 70]).tolist()] for n in range(30)]
INCOMES = [row[1] for row in ROWS]
MEANS = np.mean([row[1:] for row in ROWS], axis=0).round(1).tolist()


def in_groups(heads):
    rows = []
    for start in (0, 10, 20):
        group = ROWS[start : start + 10]
        total = [f"b{start // 10} Total", sum(row[1] for row in group), ""]
        rows += [total, *group] if heads else [*group, total]
    return rows


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, ["All branches", sum(INCOMES), 44]],
        [*ROWS, ["Average", *MEANS]],
        [*ROWS, ["*** End of report ***"]],
        [["Total", sum(INCOMES), ""], *ROWS],
        [*in_groups(heads=False), ["Grand Total", sum(INCOMES), ""]],
        in_groups(heads=True),
    ],
)
def test_what_sums_up_the_rows_is_left_out(read, rows):
    table = read(as_text(header=HEADER, rows=rows))
    assert cells(table, "income") == INCOMES
    assert "left out as totals" in table.notes[1]


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, ["b3", sum(INCOMES) * 2, 44]],
        [*ROWS, ["average", 1200, 25]],
        [ROWS[0], ["Total Oil", *ROWS[0][1:]], *ROWS],
        [*ROWS[:9], ["Total Oil", 5000, 40], *ROWS[9:]],
    ],
)
def test_rows_that_only_resemble_totals_stay(read, rows):
    assert read(as_text(header=HEADER, rows=rows)).row_count == len(rows)


@pytest.mark.parametrize(("times", "kept"), [(1, 9_000), (2, 9_001)])
def test_a_long_file_is_summed_from_its_start(read, monkeypatch, times, kept):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 30_000)
    rows = [*ROWS * 300, ["All", times * 300 * sum(INCOMES), ""]]
    assert read(as_text(header=HEADER, rows=rows)).row_count == kept


def test_a_footer_that_is_not_recognised_names_the_option(read):
    with pytest.raises(Invalid, match=r"Row 31 .*read\.footer_rows"):
        read(as_text(header=HEADER, rows=[*ROWS, ["TRAILER", 30]]))
