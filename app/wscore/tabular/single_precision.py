"""Single-precision numbers as the decimals that were typed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wscore.stats.arrays import Floats

_POWERS_OF_TEN = np.array([float(10**power) for power in range(60)])


def as_decimals(singles: NDArray[Any]) -> Floats:
    """The shortest decimal that each float32 stands for: 31.8, where a cast gives 31.799999."""
    result = singles.astype(np.float64)
    pending = np.flatnonzero(np.isfinite(singles) & (singles != np.rint(singles.clip(-1e7, 1e7))))
    exact = result[pending]
    first_digit = np.floor(np.log10(np.abs(exact))).astype(np.int64)
    # Six digits always survive single precision, and nine always tell two values apart.
    for digits in range(6, 10):
        places = digits - 1 - first_digit
        up, down = _POWERS_OF_TEN[np.maximum(places, 0)], _POWERS_OF_TEN[np.maximum(-places, 0)]
        rounded = np.rint(exact * up / down) * down / up
        with np.errstate(over="ignore"):
            fits = rounded.astype(np.float32) == exact
        result[pending[fits]] = rounded[fits]
        pending, exact, first_digit = pending[~fits], exact[~fits], first_digit[~fits]
        if not len(pending):
            break
    return result
