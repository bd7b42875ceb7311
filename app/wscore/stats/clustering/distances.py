"""The distances between all pairs of points."""

import numpy as np
from scipy.spatial.distance import pdist

from wscore.stats.arrays import Floats
from wscore.stats.clustering.compiled import kernel
from wscore.stats.clustering.hartigan import squared_gap
from wscore.stats.clustering.plan import MANY_TERMS

BLOCK_ROWS = 256
# A squared distance below this share of the squared lengths has lost digits in their difference.
CANCELLED = 1e-3


def condensed_distances(points: Floats, manhattan: bool, squared: bool = False) -> Floats:
    """Laid out as by SciPy's `pdist`. With many terms, matrix products are several times faster."""
    if manhattan or points.shape[1] < MANY_TERMS:
        metric = "cityblock" if manhattan else "sqeuclidean" if squared else "euclidean"
        measured: Floats = pdist(points, metric)
        return measured
    centred = points - points.mean(axis=0)
    lengths, condensed = np.vecdot(centred, centred), np.empty(len(points) * (len(points) - 1) // 2)
    for start in range(0, len(points), BLOCK_ROWS):
        products = centred[start : start + BLOCK_ROWS] @ centred[start:].T
        _fill(points, lengths, products, start, condensed)
    return condensed if squared else np.sqrt(condensed, out=condensed)


@kernel
def _fill(points: Floats, lengths: Floats, products: Floats, start: int, condensed: Floats) -> None:
    for i in range(start, start + len(products)):
        row = i * len(points) - i * (i + 3) // 2 - 1
        for j in range(i + 1, len(points)):
            both = lengths[i] + lengths[j]
            gap = both - 2 * products[i - start, j - start]
            condensed[row + j] = (
                gap if gap > CANCELLED * both else squared_gap(points, i, points, j)
            )
