import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from wscore.stats.calibration import BrokenLine, fit_calibration, logistic

GRID = np.linspace(-2, 2, 41)


def sample(log_odds_of, rows=20_000):
    rng = np.random.default_rng(0)
    score = rng.normal(size=rows)
    return score, rng.random(rows) < expit(log_odds_of(score)), rng.uniform(0.5, 2, rows)


def test_a_straight_relation_gives_logistic_regression():
    score, event, weights = sample(lambda score: 1.5 * score - 2)
    line = fit_calibration(score, event, weights, may_bend=True, reach=(-4, 4))
    peer = LogisticRegression(C=np.inf, tol=1e-9).fit(score[:, None], event, weights)
    assert len(line.x) == 2
    assert line(GRID) == pytest.approx(peer.decision_function(GRID[:, None]), abs=0.01)


def test_the_line_bends_where_it_must_and_may():
    def truth(score):
        return 2 * np.maximum(score, 0) - 2

    bent = fit_calibration(*sample(truth), may_bend=True)
    assert logistic(bent(GRID)) == pytest.approx(expit(truth(GRID)), abs=0.03)
    assert len(fit_calibration(*sample(truth), may_bend=False).x) == 2


@pytest.mark.parametrize("truth", [np.negative, np.square, lambda score: 1e6 * score])
@pytest.mark.parametrize("scale", [0, 1e-12, 1, 1e9])
def test_the_line_is_finite_and_rises_whatever_the_data(truth, scale):
    score, event, weights = sample(truth, rows=300)
    line = fit_calibration(score * scale, event, weights, may_bend=True)
    assert np.isfinite(line.y).all()
    assert (line.slopes > 0).all()


def test_a_broken_line_runs_on_past_its_ends():
    line = BrokenLine([0.0, 1, 3], [0.0, 2, 3])
    assert line(np.array([-1, 0.5, 1, 2, 5])).tolist() == [-2, 1, 2, 2.5, 4]


def test_logistic_does_not_overflow():
    with np.errstate(over="raise"):
        assert logistic(np.array([-1e300, 0, 1e300])) == pytest.approx([0, 0.5, 1])


@pytest.mark.parametrize("slope", [3, 1e6])
def test_the_odds_level_off_at_one_row_in_all(slope):
    score, event, _ = sample(lambda score: slope * (score - 1), rows=1000)
    line = fit_calibration(score, event, np.ones(1000), may_bend=True)
    lowest, highest = line(np.array([-6.0, 6]))
    assert lowest == pytest.approx(-np.log(np.sum(~event)), abs=1)
    assert highest == pytest.approx(np.log(np.sum(event)), abs=1)
