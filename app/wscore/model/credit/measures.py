"""How lending decisions and their probabilities of default turned out."""

import numpy as np

from wscore.model.credit.analysis import calibration_table, outcome_rates
from wscore.model.credit.schemas import (
    APPROVE,
    DECLINE,
    CalibrationBand,
    CalibrationTest,
    LendingMeasures,
)
from wscore.model.credit_document import Credit
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.binning_edges import bin_sums
from wscore.stats.metrics import brier, ranking


def measure_lending(
    credit: Credit, probability: Floats, outcome: Ints, is_bad: Bools, weights: Floats | None = None
) -> LendingMeasures:
    """`outcome` holds positions in OUTCOMES. It takes at least one row, and no weight of 0."""
    weights = np.ones(len(is_bad)) if weights is None else weights
    counts = bin_sums(3 * is_bad + outcome, weights, 6).reshape(2, 3)
    bands = calibration_of_rows(probability, is_bad, weights)
    ranked = ranking(probability, is_bad, weights) if counts.any(axis=1).all() else None
    return LendingMeasures(
        **dict(outcome_rates(counts, credit.costs)),
        error_rate=min((counts[1, APPROVE] + counts[0, DECLINE]) / counts.sum(), 1),
        predicted_bad_rate=np.average(probability, weights=weights),
        observed_bad_rate=np.average(is_bad, weights=weights),
        auc=ranked and ranked.auc,
        auc_interval=ranked and ranked.auc_interval(),
        ks=ranked and ranked.ks,
        brier=brier(probability, is_bad, weights),
        calibration=bands,
        calibration_test=calibration_test(bands, weights.sum()),
    )


def calibration_of_rows(
    probability: Floats, is_bad: Bools, weights: Floats
) -> list[CalibrationBand]:
    distinct, place = np.unique(probability, return_inverse=True)
    good, bad = (bin_sums(place, weights * rows) for rows in (~is_bad, is_bad))
    return calibration_table(distinct, good, bad)


def calibration_test(
    bands: list[CalibrationBand], cases: float, fitted: int = 0
) -> CalibrationTest | None:
    """`fitted` counts the calibration's parameters, if it was fitted to these same cases."""
    from scipy.special import chdtrc

    if (df := len(bands) - fitted) < 1:
        return None
    share, predicted, observed = np.array([(b.share, b.predicted, b.observed) for b in bands]).T
    variance = np.maximum(predicted * (1 - predicted), 1e-12)
    chi_square = cases * (share * (observed - predicted) ** 2 / variance).sum()
    return CalibrationTest(chi_square=chi_square, df=df, p_value=chdtrc(df, chi_square))
