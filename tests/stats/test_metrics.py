import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import ks_2samp, norm
from sklearn.metrics import roc_auc_score

from wscore.stats.metrics import confusion, ranking
from wscore.stats.rule import UNDECIDED


def test_ranking_with_ties_and_weights_matches_scikit_learn_and_scipy():
    random = np.random.default_rng(0)
    positive = random.random(500) < 0.3
    scores, weights = (random.normal(size=500) + positive).round(1), random.uniform(0.1, 2, 500)
    expected = roc_auc_score(positive, scores, sample_weight=weights)
    assert ranking(scores, positive, weights).auc == pytest.approx(expected)
    ks = ks_2samp(scores[positive], scores[~positive]).statistic
    assert ranking(scores, positive).ks == pytest.approx(ks)


def test_confusion_keeps_ties_apart():
    cells = confusion(np.array([0, 0, 1, 1]), np.array([0, 1, 1, UNDECIDED]), 2)
    assert cells.tolist() == [[1, 1, 0], [0, 1, 1]]


def test_the_auc_interval_is_delongs():
    random = np.random.default_rng(1)
    positive = random.random(300) < 0.3
    scores = (random.normal(size=300) + positive).round(1)
    wins = (np.sign(scores[positive][:, None] - scores[~positive]) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    auc = wins.mean()
    expected = norm.interval(0.95, logit(auc), variance**0.5 / (auc * (1 - auc)))
    assert ranking(scores, positive).auc_interval() == pytest.approx(expit(expected))
    twice = ranking(np.tile(scores, 2), np.tile(positive, 2)).auc_interval()
    assert ranking(scores, positive, np.full(300, 2.0)).auc_interval() == pytest.approx(twice)
    assert ranking(1.0 * positive, positive).auc_interval() is None
