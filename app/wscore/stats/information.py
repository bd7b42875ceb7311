"""How much a field's bins say about the outcome, from their counts of good and bad cases."""

import numpy as np

from wscore.stats.arrays import Floats


def weights_of_evidence(good: Floats, bad: Floats) -> Floats:
    """ln(share of good / share of bad). A bin of one class only has half a case added to both."""
    added = 0.5 * ((good == 0) | (bad == 0))
    woe: Floats = np.log(good + added) - np.log(bad + added) - np.log(good.sum() / bad.sum())
    return woe


def information_value(good: Floats, bad: Floats) -> float:
    parts = (good / good.sum() - bad / bad.sum()) * weights_of_evidence(good, bad)
    # The added half case can turn the sign of a tiny bin, whose part is never below 0.
    return float(parts.clip(0).sum())
