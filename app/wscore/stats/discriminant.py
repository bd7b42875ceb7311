"""From moments to a classification rule, by each of the four methods."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from wscore.stats.arrays import Bools, Floats
from wscore.stats.canonical import Canonical, canonical_functions
from wscore.stats.covariance import deviations, log_determinant, shrink, whitener
from wscore.stats.moments import Moments
from wscore.stats.rule import SEPARATE, Rule


@dataclass(frozen=True)
class Discriminant:
    method: str
    rule: Rule
    moments: Moments
    priors: Floats  # (k,)
    shrinkage: float
    pooled: Floats  # (p, p), after shrinkage
    canonical: Canonical  # Every function, even where the rule keeps fewer.


def fit_discriminant(
    moments: Moments,
    method: str,
    priors: Floats,
    *,
    shrinkage: float = 0.0,
    dimensions: int | None = None,
    costs: Floats | None = None,
    axis: Floats | None = None,
) -> Discriminant:
    """The covariances that `method` uses must have full rank once shrunk: see `screening`.

    For two classes and one covariance, an `axis` fixes the direction of W.
    """
    pooled = shrink(moments.pooled, moments.pooled, shrinkage)
    if axis is not None:
        pooled = _covariance_along(axis, pooled, moments.means[0] - moments.means[1])
    whiteners = whitener(pooled)[None]
    canonical = canonical_functions(moments, whiteners[0])
    axes = canonical.coefficients[:dimensions]
    weights = None
    if method in SEPARATE:
        shrunk = shrink(moments.covariances, moments.pooled, shrinkage)
        whiteners = np.array([whitener(covariance) for covariance in shrunk])
        constants = np.zeros(len(priors))
        if method == "quadratic":
            constants = np.log(priors) - log_determinant(whiteners) / 2
    else:
        # The class means differ along the canonical axes only, so all of them give `linear`.
        centroids = canonical.centroids[:, :dimensions]
        weights = centroids @ axes
        constants = np.log(priors) - np.vecdot(centroids, centroids) / 2
    rule = Rule(moments.center, constants, weights, moments.centroids, whiteners, axes, costs)
    return Discriminant(method, rule, moments, priors, shrinkage, pooled, canonical)


def _covariance_along(axis: Floats, pooled: Floats, gap: Floats) -> Floats:
    """The covariance nearest `pooled` that puts the discriminant of means `gap` apart along `axis`.

    This is the BFGS update. It keeps the variance along the axis, so W is the discriminant of the
    one number `axis . x`, and distances and canonical scores still agree with W.
    """
    pull = pooled @ axis
    variance = axis @ pull
    added = np.outer(gap, gap) * variance / (gap @ axis) ** 2
    updated: Floats = pooled - np.outer(pull, pull) / variance + added
    return updated


def with_axis(fit: Discriminant, axis: Floats) -> Discriminant:
    return fit_discriminant(
        fit.moments,
        fit.method,
        fit.priors,
        shrinkage=fit.shrinkage,
        costs=fit.rule.costs,
        axis=axis,
    )


def with_priors(fit: Discriminant, priors: Floats) -> Discriminant:
    constants = fit.rule.constants + np.log(priors / fit.priors)
    return replace(fit, priors=priors, rule=replace(fit.rule, constants=constants))


def agreeing_terms(fit: Discriminant, favoured: int) -> Bools:
    """The terms of the best two-class discriminant in which all count for class `favoured`."""
    scale = deviations(fit.pooled)
    root = np.linalg.cholesky(fit.pooled / scale / scale[:, None])
    gap = (fit.moments.means[favoured] - fit.moments.means[1 - favoured]) / scale
    kept: Bools = nnls(root.T, np.linalg.solve(root, gap), maxiter=30 * len(gap))[0] > 1e-9
    return kept


def squared_gaps(points: Floats) -> Floats:
    """Squared distances (k, k) between the rows of `points`."""
    gaps = points[:, None] - points
    squared: Floats = np.vecdot(gaps, gaps)
    return squared
