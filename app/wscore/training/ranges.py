"""The range of each number, beyond which an applicant is referred."""

import math

import numpy as np

from wscore.limits import MAX_MAGNITUDE
from wscore.model.features import Feature
from wscore.stats.arrays import Floats

# In standard deviations beyond the values seen in training.
MARGIN = 3
# The same for the logarithm of an amount that is always positive, such as an age or a loan. Such
# amounts bunch near their least value, so the wide margin would always reach 0.
LOG_MARGIN = 0.5
# With fewer rows the least value seen is less sure, so that margin grows.
LOG_MARGIN_ROWS = 400


def accepted_range(
    feature: Feature, column: Floats, least: float | None, most: float | None
) -> tuple[float, float] | None:
    """`least` and `most` are the analyst's own limits. None where there is no limit at all."""
    usual = _usual_range(feature, column)
    if usual is None and least is None and most is None:
        return None
    low, high = usual or (-MAX_MAGNITUDE, MAX_MAGNITUDE)
    low, high = low if least is None else least, high if most is None else most
    return (low, max(low, high)) if most is None else (min(low, high), high)


def _usual_range(feature: Feature, column: Floats) -> tuple[float, float] | None:
    amounts = column[~np.isnan(column) & ~np.isin(column, feature.special)]
    if not len(amounts) or not (spread := float(amounts.std())) or not np.ptp(amounts):
        return None
    # `column` may be a sample. The feature's own ends are those of all rows, but may be codes.
    low, high = (
        float(seen) if end is None or end in feature.special else end
        for end, seen in ((feature.low, amounts.min()), (feature.high, amounts.max()))
    )
    if low > 0:
        margin = LOG_MARGIN * max(1, math.sqrt(LOG_MARGIN_ROWS / len(amounts)))
        least = low * math.exp(-margin * np.log(amounts).std())
        least = _rounded(least, min(least, low - least), up=False)
    else:
        # A negative count or balance is a mistake however near it lies.
        least = _rounded(low - MARGIN * spread, spread, up=False) if low else 0.0
    return least, _rounded(high + MARGIN * spread, spread, up=True)


def _rounded(limit: float, margin: float, *, up: bool) -> float:
    """Outwards, to a figure that reads well in a note, and by under a tenth of `margin`."""
    if margin <= 0:
        return limit
    decimals = 1 - math.floor(math.log10(margin))
    steps = (math.ceil if up else math.floor)(limit * 10.0**decimals)
    return round(steps / 10.0**decimals, decimals)
