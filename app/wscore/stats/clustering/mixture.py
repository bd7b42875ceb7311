"""A Gaussian mixture: overlapping groups, to each of which a row belongs in part."""

from collections.abc import Sequence
from functools import cache, partial, reduce

import numpy as np
from scipy.special import logsumexp
from threadpoolctl import ThreadpoolController

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.blur import step_of
from wscore.stats.clustering.compiled import in_parallel
from wscore.stats.clustering.kmeans import kmeans, quick_kmeans
from wscore.stats.clustering.memberships import Mixture
from wscore.stats.clustering.space import distinct, sample_rows
from wscore.stats.covariance import rescale

# Added to each variance, as a share of the column's own, so that no component collapses.
RIDGE = 1e-6
# Starts compete on at most this many rows.
TRIAL_ROWS = 5_000
MOST_STEPS = 300
# Rows times components times terms that are worked on at a time, so that they stay in the cache.
_BLOCK_CELLS = 60_000
_LIBRARIES = ThreadpoolController()

# A mixture, and its BIC.
Fitted = tuple[Mixture, float]


class MixtureFitter:
    """Fits mixtures with full covariances to `points`, or to some of them."""

    def __init__(self, points: Floats, seed: int) -> None:
        self.points, self.seed = points, seed
        self.chosen = sample_rows(len(points), TRIAL_ROWS, seed)
        self.sample, self.trial = points[self.chosen], cache(self._trial)
        # A component narrower than a column's steps would fit one of its values perfectly.
        steps = np.array([step_of(column) for column in self.sample.T])
        self.units = np.hypot(points.std(axis=0), steps / 2 / np.sqrt(RIDGE))
        self.units[self.units == 0] = 1.0

    def gain(self, k: int) -> float:
        """How far k components lower the BIC from that of one, for each row."""
        return (self.trial(1)[1] - self.trial(k)[1]) / len(self.sample)

    def _trial(self, k: int) -> Fitted:
        """The best on the sample."""
        return self._best_from(self.sample, _starts(self.sample, k, self.seed))

    def refit(self, positions: Ints, k: int) -> Ints:
        """Labels for some of the points, from a quicker fit to those alone."""
        some = self.points[positions]
        return self._best_from(some, _starts(some, k, self.seed)[:2])[0].labels(some)

    def final(self, k: int) -> Mixture:
        """On all points."""
        if len(distinct(self.sample)[1]) < k:
            return self._best_from(self.points, [kmeans(self.points, k, self.seed)])[0]
        tolerance = 1e-5 if self.points.size < 1_000_000 else 1e-3
        return self._em(self.points, self.trial(k)[0], tolerance)

    def _best_from(self, points: Floats, starts: Sequence[Ints]) -> Fitted:
        """EM from each partition. A later one wins only with a lower BIC and sound components."""
        fits = [self._em(points, self._of_partition(points, labels), 1e-3) for labels in starts]
        sound = [fits[0], *(each for each in fits[1:] if is_sound(each, points))]
        return min(((each, self._bic(each, points)) for each in sound), key=lambda pair: pair[1])

    def _bic(self, mixture: Mixture, points: Floats) -> float:
        (rows, terms), k = points.shape, len(mixture.means)
        scale = np.log(self.units).sum() + terms * np.log(2 * np.pi) / 2
        likelihood = logsumexp(mixture.scores(points), axis=1).sum() - rows * scale
        parameters = k * (terms + 1) * (terms + 2) // 2 - 1
        return float(parameters * np.log(rows) - 2 * likelihood)

    def _of_partition(self, points: Floats, labels: Ints) -> Mixture:
        members = [points[labels == j] for j in np.unique(labels)]
        gaps = [(rows - rows.mean(axis=0)) / self.units for rows in members]
        covariances = np.array([gap.T @ gap / len(gap) for gap in gaps])
        means = np.array([rows.mean(axis=0) for rows in members])
        return self._mixture(np.array(list(map(len, members))), means, covariances)

    def _mixture(self, sizes: Floats, means: Floats, covariances: Floats) -> Mixture:
        """`covariances` are in `units`."""
        factors = np.linalg.inv(np.linalg.cholesky(covariances + RIDGE * np.eye(len(self.units))))
        logs = np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return Mixture(np.log(sizes / sizes.sum()) + logs, means, factors / self.units)

    def _em(self, points: Floats, mixture: Mixture, tolerance: float) -> Mixture:
        """Steps until the mean log likelihood rises by less than `tolerance`."""
        count = 1 + len(points) // max(_BLOCK_CELLS // mixture.means.size, 256)
        blocks, before = [block.T.copy() for block in np.array_split(points, count)], -np.inf
        # The cores share the blocks, and BLAS's own threads would mostly wait for each other.
        with _LIBRARIES.limit(limits=1):
            for _ in range(MOST_STEPS):
                parts = in_parallel(partial(_expected_sums, mixture), blocks)
                likelihood, *sums = reduce(_added, parts)
                mixture = self._likeliest(mixture.means, *sums)
                if abs(likelihood - before) < tolerance * len(points):
                    break
                before = likelihood.item()
        return mixture

    def _likeliest(self, means: Floats, sizes: Floats, gaps: Floats, products: Floats) -> Mixture:
        """From the `_expected_sums` about these means."""
        sizes = sizes + 1e-15  # A component may have lost all its rows.
        shifts = gaps / sizes[:, None]
        covariances = products / sizes[:, None, None] - shifts[:, :, None] * shifts[:, None]
        return self._mixture(sizes, means + shifts, rescale(covariances, self.units))


def _expected_sums(mixture: Mixture, columns: Floats) -> Sequence[Floats]:
    """For points (p, n): their log likelihood less a constant, and each component's share of
    their number, of their gaps from its mean, and of the products of those gaps."""
    gaps = columns - mixture.means[:, :, None]
    whitened = mixture.whiteners @ gaps
    scores = mixture.constants[:, None] - np.einsum("kpn,kpn->kn", whitened, whitened) / 2
    best = scores.max(axis=0)
    # The floor keeps out subnormal numbers, on which arithmetic is slow.
    shares = np.exp(np.maximum(scores - best, -300))
    shares /= (totals := shares.sum(axis=0))
    weighted = gaps * shares[:, None]
    likelihood = (best + np.log(totals)).sum()
    return likelihood, shares.sum(axis=1), weighted.sum(axis=2), weighted @ gaps.mT


def _added(first: Sequence[Floats], second: Sequence[Floats]) -> Sequence[Floats]:
    return list(map(np.add, first, second))


def _starts(points: Floats, k: int, seed: int) -> list[Ints]:
    """k-means cuts long, thin groups across, but after whitening it cuts between them. The last
    start is left to chance."""
    axes, spreads, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    whitened = np.ascontiguousarray(axes[:, spreads >= 1e-6 * spreads[0]])
    kinds, rng = [(points, 10), (whitened, 1), (whitened, 0)], np.random.default_rng(seed)
    return [quick_kmeans(each, k, rng, effort) for each, effort in kinds[: 1 if k == 1 else None]]


def is_sound(mixture: Mixture, points: Floats) -> bool:
    """A component with no more rows than terms fits them perfectly, and fools the BIC."""
    sizes = np.bincount(mixture.labels(points), minlength=len(mixture.means))
    return bool(sizes.min() > points.shape[1])
