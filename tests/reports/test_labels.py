import pytest

from wscore.reports.text import shortened_apart

FRAME = "Average monthly spending on {} over the last twelve months"


@pytest.mark.parametrize(
    "middles",
    [["food", "fuel", "travel"], ["a " * 30 + end + " b" * 30 for end in "xyz"] + ["food"]],
)
def test_long_names_stay_different(middles):
    labels = shortened_apart([FRAME.format(middle) for middle in middles] + ["age", "age"])
    assert len(set(labels)) == len(middles) + 1 and labels[-2:] == ["age", "age"]
    assert max(map(len, labels)) <= 36 and any("food" in label for label in labels)
