"""Hard cases, with posteriors of `bad` from exact arithmetic."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from tests.training.support import case, fit, notes_of, posteriors_of, scores_of
from wscore.errors import Invalid
from wscore.stats.rule import UNDECIDED, decide

BASE = [0.636878700320, 0.889114409827, 0.721110069752]
BASE_QUADRATIC = [0.544200874342, 0.844959295858, 0.701635090446]
COLLINEAR = [0.630859842612, 0.986572138264, 0.764802088539]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("priors", {}, BASE),
        ("priors", {"method": "quadratic"}, BASE_QUADRATIC),
        (
            "priors",
            {"priors": {"good": 0.95, "bad": 0.05}},
            [0.146345348424, 0.439381446596, 0.201744742384],
        ),
        ("priors", {"priors": "equal"}, [0.765106260120, 0.937071839338, 0.827642973338]),
        ("constant_column", {}, [*BASE, BASE[0]]),
        ("constant_column", {"method": "quadratic"}, [*BASE_QUADRATIC, BASE_QUADRATIC[0]]),
        ("collinear", {}, [*COLLINEAR, COLLINEAR[0]]),
        ("constant_in_one_class", {}, [0.589085884628, 0.969029253519, 0.689750090411]),
        ("tiny_class", {}, [0.0903538290897, 0.423450847308, 0.369011474851]),
        ("unseen_category", {}, [0.565464177850, 0.727628311494, 0.619987513787, 0.727628311494]),
    ],
)
def test_posteriors(name, options, expected):
    rows, probes = case(name)
    trained = fit(rows, **{"priors": "proportional"} | options)
    assert posteriors_of(trained, probes[: len(expected)])[:, 0] == approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "column"), [("constant_column", "fee_rate"), ("collinear", "total_k")]
)
def test_a_dropped_column_is_named_and_stays_as_unused(name, column):
    trained = fit(case(name)[0])
    assert column in notes_of(trained)
    assert [feature.name for feature in trained.document.features if not feature.used] == [column]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("perfect_separator", {}, ["written_off", "`ignore`"]),
        ("perfect_separator", {"shrinkage": 0.5}, ["written_off"]),
        ("perfect_separator", {"bad_class": "bad"}, ["written_off"]),
        ("constant_in_one_class", {"method": "quadratic"}, ["'bad'", "owns_home", "`shrinkage`"]),
        ("tiny_class", {"method": "quadratic"}, ["'bad': 2", "'good': 13"]),
        ("priors", {"priors": {"bad": 0.5, "god": 0.5}}, ["'god'", "'good'"]),
        ("priors", {"priors": {"bad": 1.0}}, ["every class", "'good'"]),
        ("priors", {"priors": {"bad": 0.5, "good": 0.7}}, ["1.2"]),
        ("priors", {"costs": {"bad": {"god": 5}}}, ["`costs`", "'god'"]),
        ("priors", {"classes": ["bad", "BAD"]}, ["twice"]),
        ("priors", {"bad_class": "worse"}, ["`bad_class`", "'worse'"]),
        ("priors", {"features": ["y", "dti_pct"]}, ["is the target"]),
        ("priors", {"method": "fisher", "dimensions": 2}, ["`dimensions`"]),
        ("priors", {"stepwise": {"f_to_enter": 1000}}, ["No feature passes"]),
        ("canonical", {"bad_class": "bad"}, ["two classes"]),
    ],
)
def test_refusals_name_the_cause(name, options, words):
    with pytest.raises(Invalid) as refusal:
        fit(case(name)[0], **options)
    assert [word for word in words if word not in refusal.value.detail] == []


def test_one_class_is_refused_with_its_count():
    with pytest.raises(Invalid, match="'good': 13"):
        fit(case("tiny_class")[0].filter(y="good"))


@pytest.mark.parametrize("name", ["constant_in_one_class", "tiny_class"])
def test_the_shrinkage_that_a_refusal_advises_works(name):
    rows, probes = case(name)
    trained = fit(rows, method="quadratic", shrinkage="auto")
    assert 0 < trained.document.training.shrinkage <= 1
    assert np.isfinite(scores_of(trained, probes)).all()


@pytest.mark.parametrize("method", ["linear", "quadratic", "distance", "fisher"])
def test_near_tie(method):
    rows, probes = case("near_tie")
    trained = fit(rows, method=method)
    assert decide(trained.document.rule.load(), scores_of(trained, probes)).tolist() == [
        UNDECIDED,
        0,
    ]


def test_canonical_signs_and_centring():
    analysis = fit(case("canonical")[0], priors="proportional").analysis
    assert analysis.canonical.eigenvalues == approx([6.23068648933, 0.0351157470662], abs=1e-9)
    assert analysis.wilks_lambda == approx(0.133607719995, abs=1e-9)
    assert analysis.canonical.coefficients[0] == approx([0.113707570395, -0.158332754317], abs=1e-9)
    assert analysis.canonical.constants[0] == approx(-0.676076995136, abs=1e-9)


@pytest.mark.parametrize("scale", [1e98, 1e-90])
def test_extreme_magnitudes_give_the_same_answer(scale):
    rows, probes = (f.with_columns(pl.col("income_k") * scale) for f in case("priors"))
    trained = fit(rows, method="quadratic", priors="proportional")
    assert posteriors_of(trained, probes)[:, 0] == approx(BASE_QUADRATIC, abs=1e-9)


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_magnitudes_whose_squares_do_not_fit_are_refused(scale):
    with pytest.raises(Invalid, match="income_k"):
        fit(case("priors")[0].with_columns(pl.col("income_k") * scale))
