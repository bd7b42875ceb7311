"""A Gaussian mixture: overlapping groups, to each of which a row belongs in part."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import ThreadpoolController

from wscore.stats.arrays import Floats
from wscore.stats.clustering.hartigan import summarise
from wscore.stats.clustering.kmeans import kmeans
from wscore.stats.clustering.memberships import Mixture

# Added to each variance, as a share of the column's own, so that no component collapses.
RIDGE = 1e-6
_LIBRARIES = ThreadpoolController()


def fit_mixture(points: Floats, k: int, seed: int, final: bool = False) -> tuple[Mixture, float]:
    """EM from the best k-means partition, with full covariances. Also returns the BIC."""
    labels = kmeans(points, k, seed)
    means, sizes, _ = summarise(points, np.ones(len(points)), labels, k)
    units = points.std(axis=0)
    units[units == 0] = 1.0
    scores, means = points / units, means / units
    ridge = RIDGE * np.eye(len(units))
    gaps = (scores[labels == j] - means[j] for j in range(k))
    precisions = np.array([np.linalg.inv(gap.T @ gap / len(gap) + ridge) for gap in gaps])
    small = points.size < 1_000_000
    model = GaussianMixture(
        k,
        tol=1e-5 if final and small else 1e-3,
        reg_covar=RIDGE,
        max_iter=300,
        init_params="random_from_data",  # the cheapest; the three values below override it
        weights_init=sizes / sizes.sum(),
        means_init=means,
        precisions_init=(precisions + precisions.mT) / 2,
        random_state=0,
    )
    # On small matrices BLAS threads mostly wait for each other.
    threads = _LIBRARIES.limit(limits=1 if small else None)
    with threads, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        bic = model.fit(scores).bic(scores) + 2 * len(points) * np.log(units).sum()
    factors = model.precisions_cholesky_
    constants = np.log(model.weights_) + np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
    return Mixture(constants, model.means_ * units, factors.mT / units), float(bic)
