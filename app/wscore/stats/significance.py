"""Tests of equal means and of equal covariances."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from wscore.stats.arrays import Floats
from wscore.stats.covariance import independent_terms, log_determinant, whitener
from wscore.stats.moments import Moments
from wscore.stats.results import BoxM, FTest


@dataclass(frozen=True)
class ChiSquareTest:
    chi_square: float
    df: int
    p_value: float


def _f_test(f: float, df1: float, df2: float) -> FTest:
    f = max(float(f), 0.0)
    return FTest.model_construct(
        f=f, df1=float(df1), df2=float(df2), p_value=float(fdtrc(df1, df2, f))
    )


def _chi_square_test(value: float, df: int) -> ChiSquareTest:
    value = max(float(value), 0.0)
    return ChiSquareTest(value, df, float(chdtrc(df, value)))


def wilks_test(log_lambda: float, terms: int, k: int, freedom: float) -> FTest:
    """Rao's F for Wilks' lambda; exact for up to two terms or up to three classes."""
    df1 = terms * (k - 1)
    root = np.sqrt((df1**2 - 4) / (terms**2 + (k - 1) ** 2 - 5)) if df1 > 2 else 1.0
    df2 = (freedom - (terms - k + 2) / 2) * root - (df1 - 2) / 2
    if df2 <= 0:
        return FTest(f=0.0, df1=df1, df2=0.0, p_value=1.0)
    return _f_test(np.expm1(-log_lambda / root) * df2 / df1, df1, df2)


def log_wilks(eigenvalues: Floats) -> Floats:
    """ln of Wilks' lambda for the canonical functions from each one onwards."""
    return -np.cumsum(np.log1p(eigenvalues[::-1]))[::-1]


def bartlett_tests(moments: Moments, eigenvalues: Floats) -> list[ChiSquareTest]:
    """Whether the functions from each one onwards separate the classes at all."""
    k, p = moments.means.shape
    scale = moments.total - 1 - (p + k) / 2
    return [
        _chi_square_test(-scale * log_lambda, (p - skipped) * (k - 1 - skipped))
        for skipped, log_lambda in enumerate(log_wilks(eigenvalues))
    ]


def centroid_test(moments: Moments, i: int, j: int, squared_distance: float) -> FTest:
    """Hotelling's test that two classes have the same mean."""
    size = 1 / (1 / moments.counts[i] + 1 / moments.counts[j])
    log_lambda = -np.log1p(size * squared_distance / moments.freedom)
    return wilks_test(log_lambda, len(moments.origin), 2, moments.freedom)


def box_m(moments: Moments) -> BoxM | None:
    """Box's test of equal covariances, or None where a class's covariance is singular."""
    k, p = moments.means.shape
    covariances, freedoms = moments.covariances, moments.counts - 1
    if freedoms.min() < p or not all(independent_terms(each).all() for each in covariances):
        return None
    logs = np.array([log_determinant(whitener(each)) for each in covariances])
    pooled = float(log_determinant(whitener(moments.pooled)))
    statistic = max(float(freedoms @ (pooled - logs)), 0.0)

    df1 = (k - 1) * p * (p + 1) // 2
    first = (np.sum(1 / freedoms) - 1 / moments.freedom) * (2 * p * p + 3 * p - 1)
    first /= 6 * (p + 1) * (k - 1)
    second = (np.sum(freedoms**-2) - moments.freedom**-2) * (p - 1) * (p + 2) / (6 * (k - 1))
    df2 = (df1 + 2) / max(abs(second - first**2), 1e-30)
    if second > first**2:
        f = statistic * (1 - first - df1 / df2) / df1
    else:
        bound = df2 / (1 - first + 2 / df2)
        f = df2 * statistic / (df1 * max(bound - statistic, 1e-9))
    chi_square = _chi_square_test(statistic * (1 - first), df1)
    return BoxM(
        statistic=statistic,
        chi_square=chi_square.chi_square,
        chi_square_p_value=chi_square.p_value,
        log_determinants=logs.tolist(),
        pooled_log_determinant=pooled,
        **vars(_f_test(f, df1, df2)),
    )
