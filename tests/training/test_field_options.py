"""An analyst's own bins, directions, codes and pairs."""

import numpy as np
import polars as pl
import pytest

import wscore
from tests.training.scorecards import applicants, rows_of, train, with_rows
from wscore.errors import Invalid
from wscore.model.file import ModelFile
from wscore.model.frame_inputs import raw_matrix
from wscore.model.scorer import Scorer

LOANS = applicants()
binned = pytest.mark.parametrize("encoding", ["auto", "woe"])


def points_of(model, feature):
    return [row.points for row in rows_of(model, feature).values()]


@binned
def test_edges_and_groups_are_kept_as_given(encoding):
    fields = {"DEBT": {"edges": [-5, 25, 30, 40]}, "home": {"groups": [["Family", "rent"]]}}
    model = train(LOANS, encoding=encoding, fields=fields)
    assert [row.low for row in rows_of(model, "debt").values()] == [None, -5, 25, 30, 40]
    empty, *others = points_of(model, "debt")
    assert empty == others[0] > others[1] > others[2] > others[3]
    family, own, rent = points_of(model, "home")
    assert family == rent < own


@binned
def test_a_direction_overrules_the_bad_rates(encoding):
    fields = {"age": {"direction": "rising"}, "debt": {"direction": "falling"}}
    model = train(LOANS, encoding=encoding, fields=fields)
    assert (np.diff(points_of(model, "age")) < 0).all()
    assert len(points_of(model, "age")) > 1
    assert np.diff(points_of(model, "debt")).min(initial=1) > 0


def test_any_direction_frees_a_field_from_its_own_bad_rates():
    points = points_of(train(LOANS, fields={"inquiries": {"direction": "any"}}), "inquiries")
    assert points[0] < points[-1]


@binned
def test_each_special_code_has_its_own_points(encoding):
    frame = with_rows(with_rows(LOANS, 60, "bad", age=45), 60, "good", age=0)
    frame = with_rows(frame, 200, "bad", age=45)
    model = train(frame, encoding=encoding, fields={"age": {"special": [45, "0", 777]}})
    rows = rows_of(model, "age")
    assert rows["0 (code)"].points > 10 > -10 > rows["45 (code)"].points
    assert rows["777 (code)"].points == pytest.approx(0, abs=1e-9)
    scored = model.score(pl.concat([LOANS.head(1).with_columns(age=age) for age in (44, 45, 46)]))
    assert scored["points"][0] == scored["points"][2] > scored["points"][1]


def test_codes_are_found_unasked_unless_the_analyst_says_there_are_none():
    frame = with_rows(LOANS, 30, "good", debt=999)
    assert "Took 999 in 'debt' for a special code" in " ".join(train(frame).document.notes)
    assert "999 (code)" not in rows_of(train(frame, fields={"debt": {"special": []}}), "debt")


@pytest.mark.parametrize("options", [{"encoding": "plain"}, {"bad_class": None}], ids=str)
def test_under_the_plain_encoding_a_code_is_a_gap(options):
    coded, empty = (with_rows(LOANS, 30, "bad", debt=cell) for cell in (999, None))
    model = train(coded, fields={"debt": {"special": [999]}}, **options)
    expected = train(empty, **options).score(empty)["w_bad_vs_good"]
    assert model.score(coded)["w_bad_vs_good"].to_numpy() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"fields": {"dept": {}}}, "fields"),
        ({"fields": {"debt": {"edges": [2, 2]}}}, "fields.debt"),
        ({"fields": {"debt": {"groups": [[1, 2]]}}}, "fields.debt.groups"),
        ({"fields": {"debt": {"special": ["nan"]}}}, "fields.debt.special"),
        ({"fields": {"home": {"edges": [1]}}}, "fields.home.edges"),
        ({"fields": {"home": {"direction": "rising"}}}, "fields.home.direction"),
        ({"fields": {"home": {"groups": [["own", "boat"]]}}}, "fields.home.groups"),
        ({"fields": {"home": {"groups": [["own"], ["own", "rent"]]}}}, "fields.home.groups"),
        ({"fields": {"debt": {"edges": [1]}}, "encoding": "plain"}, "fields.debt.edges"),
        ({"interactions": "auto", "encoding": "woe"}, "interactions"),
        ({"interactions": [["debt", "debt"]]}, "interactions"),
        ({"interactions": [["debt", "age"]], "protected": ["age"]}, "interactions"),
    ],
    ids=str,
)
def test_an_option_that_cannot_be_followed_is_refused_by_name(options, field):
    with pytest.raises(Invalid) as refusal:
        train(LOANS.head(200), **options)
    assert refusal.value.errors[0].field == field


def test_the_stored_options_repeat_the_fit(tmp_path):
    frame = LOANS.head(300).with_columns(y=pl.when(y="bad").then(-1).otherwise(1))
    train(frame, bad_class=-1, fields={"age": {"special": [-1]}}).save(tmp_path / "model.json")
    document = wscore.load(tmp_path / "model.json").document
    assert wscore.train(frame, **document.training.options).document == document


@pytest.fixture(scope="module")
def paired():
    return train(with_rows(LOANS, 2, "good", home=None, debt=None), interactions="auto")


def test_auto_finds_the_pair_that_is_there_and_gains_by_it(paired):
    assert [pair.features for pair in paired.scorecard().pairs] == [("debt", "home")]
    unseen = applicants(5000, seed=1)

    def log_loss(model):
        chance = model.score(unseen)["probability_of_default"].to_numpy()
        return -np.log(np.where(unseen["y"] == "bad", chance, 1 - chance)).mean()

    assert log_loss(paired) < log_loss(train(LOANS)) - 0.005


def test_auto_finds_no_pair_where_effects_only_add():
    model = train(LOANS.filter(pl.col("home") != "rent"), interactions="auto")
    assert not model.scorecard().pairs
    assert "No pair" in " ".join(model.document.notes)


def test_rows_and_pairs_add_up_to_the_points_and_so_do_contributions(paired):
    frame = with_rows(LOANS.head(30), 2, "good", debt=None).drop("y")
    card, points = paired.scorecard(), paired.score(frame)["points"].to_numpy()

    def holds(place, cell):
        if cell is None or place.kind != "range":
            return place.bin == (cell or "(missing)")
        return (place.low or -np.inf) <= cell < (place.high or np.inf)

    totals = []
    for applicant in frame.to_dicts():
        total = sum(row.points for row in card.rows if holds(row, applicant[row.feature]))
        for pair in card.pairs:
            down, across = (
                [holds(place, applicant[name]) for place in places].index(True)
                for name, places in zip(pair.features, (pair.rows, pair.columns), strict=True)
            )
            total += pair.points[down][across]
        totals.append(card.average_points + total)
    if card.conversion:
        totals = np.interp(totals, *np.transpose([(c.total, c.points) for c in card.conversion]))
    assert totals == pytest.approx(points)

    scored = Scorer(paired.document).score(raw_matrix(frame, paired.document.features)[0])
    assert scored.credit.contributions.sum(axis=1) + card.average_points == pytest.approx(points)


@pytest.mark.parametrize(
    "change",
    [{"values": [[0.0]]}, {"values": []}, {"other": "debt"}, {"other": "nothing"}],
    ids=str,
)
def test_a_damaged_pair_is_not_imported(paired, change):
    *others, pair = paired.document.terms
    terms = [*others, pair.model_copy(update=change)]
    file = ModelFile(document=paired.document.model_copy(update={"terms": terms}))
    with pytest.raises(Invalid, match=r"document\.terms"):
        file.checked()
