"""The matrix of distances between the rows of a small clustering."""

from scipy.spatial.distance import pdist, squareform

from wscore.clustering.columns import matrix_of
from wscore.clustering.finished import Finished
from wscore.errors import TooLarge
from wscore.stats.arrays import Floats

MOST_ROWS = 1_000
# The points of the Mahalanobis metric are whitened already.
_SCIPY_NAMES = {"manhattan": "cityblock", "mahalanobis": "euclidean"}


def row_distances(done: Finished) -> Floats:
    """(n, n), by the clustering's `metric`, in the space that was clustered."""
    if done.table.row_count > MOST_ROWS:
        raise TooLarge(
            f"The clustering has {done.table.row_count:,} rows, and distances are given for at "
            f"most {MOST_ROWS:,}. Cluster a sample of the rows."
        )
    matrix = matrix_of(done.table, done.features, [feature.name for feature in done.features])
    points, metric = done.space.place(done.recoding.apply(matrix)), done.options.metric
    distances: Floats = squareform(pdist(points, _SCIPY_NAMES.get(metric, metric)))
    return distances
