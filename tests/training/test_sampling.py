import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp

from tests.training.support import table_of
from wscore.training import scanning
from wscore.training.columns import assign_roles
from wscore.training.options import TrainingOptions
from wscore.training.plain_encoding import terms_from_table


@pytest.mark.parametrize("size", [1000, 9000], ids=["from the candidates", "needing more of them"])
def test_a_large_sorted_table_is_sampled_evenly_from_few_candidates(monkeypatch, size):
    monkeypatch.setattr(scanning, "CLASS_CANDIDATES", 100)
    x = np.sort(np.random.default_rng(0).lognormal(size=40_000))
    labels = np.where(np.arange(len(x)) % 1000 == 7, "rare", "usual")
    table = table_of(pl.DataFrame({"x": x, "y": labels}), chunk_rows=3000)
    roles = assign_roles(table, TrainingOptions(target="y"))
    scanned = scanning.scan(table, roles, terms_from_table(roles.inputs, table), 4000)
    assert scanned.moments.rows.tolist() == [40, 39_960]
    assert np.bincount(scanned.labels).tolist() == [40, pytest.approx(3996, abs=14)]

    sample = scanning.draw_sample(table, roles, scanned, size=size, folds=5, seed=0)
    assert len(set(sample.rows)) == len(sample.rows) == pytest.approx(size, abs=5)
    assert sample.raw[:, 0].tolist() == x[sample.rows].tolist()
    assert ks_2samp(sample.raw[:, 0], x).statistic < 0.01
