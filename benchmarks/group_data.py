"""Synthetic tables with no groups and with known groups. Each is a function of a generator."""

import numpy as np


def correlated(rng, shape, correlation=0.6):
    shared = rng.normal(size=(shape[0], 1))
    return correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.normal(size=shape)


def mixed(rng, shape):
    """Like a table of clients: ages, amounts that are often 0, counts, flags and ratings."""
    rows = shape[0]
    columns = [
        18 + rng.gamma(4, 6, rows).round(),
        rng.lognormal(7, 0.5, rows) * (rng.random(rows) < 0.6),
        rng.poisson(1, rows),
        rng.random(rows) < 0.2,
        rng.choice(5, rows, p=[0.3, 0.1, 0.1, 0.1, 0.4]),
    ]
    return np.column_stack(columns)[:, : shape[1]]


def curved(rng, shape):
    """Every other column follows the square of the first."""
    matrix = rng.normal(size=shape)
    matrix[:, 1::2] = matrix[:, :1] ** 2 + 0.3 * matrix[:, 1::2]
    return matrix


LAWS = {
    "uniform": lambda rng, shape: rng.random(shape),
    "normal": lambda rng, shape: rng.normal(size=shape),
    "correlated normal": correlated,
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "correlated lognormal": lambda rng, shape: np.exp(correlated(rng, shape)),
    "heavy tails": lambda rng, shape: (
        correlated(rng, shape) / rng.chisquare(3, (shape[0], 1)) ** 0.5
    ),
    "along a line": lambda rng, shape: rng.random((shape[0], 1)) + 0.1 * rng.normal(size=shape),
    "curved": curved,
    "coin flips": lambda rng, shape: rng.integers(2, size=shape),
    "counts": lambda rng, shape: rng.poisson(2, shape),
    "correlated ratings": lambda rng, shape: correlated(rng, shape, 0.4).round().clip(-2, 2),
    "mixed": mixed,
}
SHAPES = [(20, 2), (50, 4), (100, 1), (100, 2), (100, 20), (300, 3), (1000, 5), (2000, 2)]


def around(rng, centers, sizes):
    centers = np.repeat(np.array(centers, float), sizes, axis=0)
    return centers + rng.normal(size=centers.shape)


def grid(side, spacing):
    return spacing * np.indices((side, side)).reshape(2, -1).T


def with_counts(rng, matrix):
    return np.column_stack([matrix, rng.poisson(1, len(matrix))])


def with_typo(matrix):
    matrix[0, 0] = 100 * np.ptp(matrix[:, 0])
    return matrix


TRIANGLE = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
# Each with its number of groups. Distances are in standard deviations.
GROUPS = {
    "Two, 4 apart, 100 x 1": (2, lambda rng: around(rng, [[0], [4]], 50)),
    "Two, 4 apart along a column, 100 x 2": (2, lambda rng: around(rng, [[0, 0], [4, 0]], 50)),
    "Two, 4 apart along a diagonal, 100 x 2": (
        2,
        lambda rng: around(rng, [[0, 0], [8**0.5] * 2], 50),
    ),
    "Two, 4 apart along a diagonal, 100 x 5": (
        2,
        lambda rng: around(rng, [[0] * 5, [3.2**0.5] * 5], 50),
    ),
    "Two, 4 apart along a column, 100 x 5": (
        2,
        lambda rng: around(rng, [[0] * 5, [4, 0, 0, 0, 0]], 50),
    ),
    "Two, 4 apart along a column, 500 x 5": (
        2,
        lambda rng: around(rng, [[0] * 5, [4, 0, 0, 0, 0]], 250),
    ),
    "Two of 270 and 30, 6 apart": (2, lambda rng: around(rng, [[0, 0], [6, 0]], [270, 30])),
    "Two of 10, 8 apart": (2, lambda rng: around(rng, [[0, 0], [6, 6]], 10)),
    "Two of 100, 6 apart, and a typo": (
        2,
        lambda rng: with_typo(around(rng, [[0, 0], [4, 4]], 100)),
    ),
    "Two of 100 in whole numbers": (2, lambda rng: around(rng, [[0, 0], [6, 5]], 100).round()),
    "Three of 50, 4 apart": (3, lambda rng: around(rng, 4 * TRIANGLE, 50)),
    "Three of 100, 8 apart, and a count": (
        3,
        lambda rng: with_counts(rng, around(rng, 8 * TRIANGLE, 100)),
    ),
    "Three of 50, one far away": (3, lambda rng: around(rng, [[0, 0], [7, 0], [30, 30]], 50)),
    "25 of 20 on a grid, 8 apart": (25, lambda rng: around(rng, grid(5, 8), 20)),
    "50 of 20 in 10 columns": (50, lambda rng: around(rng, 6 * rng.normal(size=(50, 10)), 20)),
}
