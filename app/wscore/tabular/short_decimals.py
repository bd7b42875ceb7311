"""Doubles of up to nine digits, as people write numbers, in 32 bits each and without loss."""

import numpy as np
from numpy.typing import NDArray

from wscore.stats.arrays import Floats, Ints

# In place of a count of decimals.
TOO_LONG = -1
_SCALES = 10.0 ** np.arange(10)
# With d decimals, 32 bits hold any number up to _BOUNDS[9 - d].
_BOUNDS = 2e9 / _SCALES[::-1]


def narrow(runs: Floats) -> tuple[Ints, NDArray[np.int32]]:
    """For each row of `runs`, a count of decimals and its numbers with the point moved that far.

    The count is `TOO_LONG` unless `widen` gives back every bit of the row.
    """
    with np.errstate(all="ignore"):
        work = np.abs(runs)
        decimals = 9 - _BOUNDS[:-1].searchsorted(work.max(axis=1, initial=0))
        scales = _SCALES[decimals, None]
        whole = np.rint(np.multiply(runs, scales, out=work), out=work).astype(np.int32)
        np.divide(whole, scales, out=work)
    decimals[(work.view(np.int64) != runs.view(np.int64)).any(axis=1)] = TOO_LONG
    return decimals, whole


def widen(decimals: Ints | int, whole: NDArray[np.integer]) -> Floats:
    wide: Floats = whole / _SCALES[decimals, None]
    return wide
