import numpy as np
import pytest
from scipy.stats import ks_2samp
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
