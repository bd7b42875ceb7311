"""How clear the gap between two clusters is, roughly in standard errors.

The rows of both are laid on a line through their centres. Two things count: a stretch between
them that holds fewer rows than either side, and two humps fitting better than one.
"""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import pdist, squareform

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.compiled import kernel
from wscore.stats.clustering.hartigan import summarise

LEAST_ROWS = 3
REDRAWS = 2
# The log likelihood ratio of two humps to one that moves a gap by 1, the most that it can.
FULL_SHAPE_EVIDENCE = 5.0
PLATEAU_EDGES = 17


def neighbour_gaps(
    points: Floats, labels: Ints, k: int, tilted: bool, nearest: int = 0
) -> list[float]:
    """The gaps along the shortest tree through the centres. With `nearest`, each cluster is also
    compared with that many others, and the tree follows the narrowest gaps.

    `tilted` clusters may be stretched in any direction, as a mixture's are, and others only along
    the columns.
    """
    members = [rows for j in range(k) if len(rows := points[labels == j]) >= LEAST_ROWS]
    if len(members) < 2:
        return []
    apart = pdist([rows.mean(axis=0) for rows in members])
    every_pair = np.transpose(np.triu_indices(len(members), 1))[np.argsort(apart)].tolist()
    pairs = set(_tree(every_pair, len(members)))
    if nearest:
        closest = np.argsort(squareform(apart))[:, : nearest + 1].tolist()
        pairs |= {(min(a, b), max(a, b)) for a, row in enumerate(closest) for b in row if a != b}
    gaps = {(a, b): _gap(*_on_a_line(members[a], members[b], tilted)) for a, b in sorted(pairs)}
    return [gaps[pair] for pair in _tree(sorted(gaps, key=gaps.__getitem__), len(members))]


def _tree(pairs: Sequence[Sequence[int]], nodes: int) -> list[tuple[int, int]]:
    """The first of the pairs that join all nodes."""
    joined = DisjointSet(range(nodes))
    return [(a, b) for a, b in pairs if joined.n_subsets > 1 and joined.merge(a, b)]


def _on_a_line(left: Floats, right: Floats, tilted: bool) -> tuple[Floats, Floats]:
    """Each row's place on the line that parts two clusters best, with their means at 0 and 1."""
    both, sides = np.concatenate([left, right]), np.repeat([0, 1], [len(left), len(right)])
    if tilted:
        offsets = np.concatenate([left - left.mean(axis=0), right - right.mean(axis=0)])
        variances, axes = np.linalg.eigh(offsets.T @ offsets)
        both = both @ (axes / np.sqrt(abs(variances) + (1e-6 * variances[-1] or 1.0)))
    places = _along_columns(both, np.ones(len(both)), sides)
    return places[sides == 0], places[sides == 1]


@kernel
def _along_columns(points: Floats, weights: Floats, sides: Ints) -> Floats:
    """Columns weigh more the narrower the clusters are in them. Rows change `sides` and the line is
    drawn again, because standardising shrinks the very column that parts two groups."""
    n, terms = points.shape
    places = np.empty(n)
    for redrawn in range(REDRAWS + 1):
        centers, line = summarise(points, weights, sides, 2)[0], np.zeros(terms)
        for i in range(n):
            for t in range(terms):
                line[t] += (points[i, t] - centers[sides[i], t]) ** 2
        floor, length = line.sum() / terms / 50 or 1.0, 0.0
        for t in range(terms):
            line[t] = (centers[1, t] - centers[0, t]) / (line[t] + floor)
            length += line[t] * (centers[1, t] - centers[0, t])
        beyond = 0
        for i in range(n):
            place = 0.0
            for t in range(terms):
                place += (points[i, t] - centers[0, t]) * line[t]
            places[i] = place / (length or 1.0)
            beyond += places[i] > 0.5
        if redrawn == REDRAWS or min(beyond, n - beyond) < LEAST_ROWS:
            break
        for i in range(n):
            sides[i] = places[i] > 0.5
    return places


def _gap(left: Floats, right: Floats) -> float:
    """From the places of two clusters' rows on a line, with their means at 0 and 1."""
    both = np.sort(np.concatenate([left, right]))
    scatter = float(left @ left + (right - 1) @ (right - 1))
    humps = _two_humps(both, len(right) / len(both), scatter)
    shape = (humps - _one_hump(both)) / FULL_SHAPE_EVIDENCE
    return _thinnest_stretch(np.sort(left), np.sort(right), both) + min(max(shape, -1.0), 1.0)


@kernel
def thinner_by(dense: float, dense_width: float, thin: float, thin_width: float) -> float:
    """By how many standard errors one stretch holds fewer rows for its width than another: the
    root of the likelihood ratio statistic for two Poisson counts."""
    if dense * thin_width <= thin * dense_width:
        return 0.0
    rate = (dense + thin) / (dense_width + thin_width)
    ratio = dense * np.log(dense / (dense_width * rate))
    ratio += thin * np.log(max(thin, 1e-300) / (thin_width * rate))
    return float(np.sqrt(2 * max(ratio, 0.0)))


@kernel
def _core(cluster: Floats, both: Floats) -> tuple[float, float]:
    """The rows within the middle two thirds of a cluster, and the width of that stretch."""
    low, high = cluster[len(cluster) // 6], cluster[-1 - len(cluster) // 6]
    rows = -1.0
    for place in both:
        rows += low <= place <= high
    return rows, high - low + 1e-12


@kernel
def _thinnest_stretch(left: Floats, right: Floats, both: Floats) -> float:
    """The clearest thin stretch between the two medians, against the thinner of the cores."""
    cores = _core(left, both), _core(right, both)
    first, last = 0, 0
    for place in both:
        first += place < left[len(left) // 2]
        last += place < right[len(right) // 2]
    best, rows = 0.0, 1
    while rows <= last - first:
        width = 0.0
        for start in range(first, last - rows + 1):
            width = max(width, both[start + rows] - both[start])
        least = np.inf
        for dense, dense_width in cores:
            least = min(least, thinner_by(dense, dense_width, float(rows), width))
        best, rows = max(best, least), max(rows + 1, rows * 3 // 2)
    return best


@kernel
def _two_humps(places: Floats, share: float, scatter: float) -> float:
    """The log likelihood of two normal curves of one width, after a few steps of EM."""
    n, total, squares = len(places), places.sum(), (places * places).sum()
    low, high, variance, likelihood = 0.0, 1.0, max(scatter / n, 1e-12), 0.0
    for _ in range(6):
        slope, middle = (high - low) / variance, (high + low) / 2
        odds, weight, moment = np.log(share / (1 - share)), 0.0, 0.0
        likelihood = n * (np.log(1 - share) - np.log(2 * np.pi * variance) / 2)
        for x in places:
            logit = odds + slope * (x - middle)
            small = np.exp(-abs(logit))
            likelihood += max(logit, 0.0) + np.log(1 + small) - (x - low) ** 2 / (2 * variance)
            upper = (1.0 if logit > 0 else small) / (1 + small)
            weight, moment = weight + upper, moment + upper * x
        weight = min(max(weight, 1.0), n - 1.0)
        share, high, low = weight / n, moment / weight, (total - moment) / (n - weight)
        variance = max((squares - weight * high**2 - (n - weight) * low**2) / n, 1e-12)
    return likelihood


@kernel
def _one_hump(places: Floats) -> float:
    """The best log likelihood of a plateau with a normal or an exponential tail on each side.
    That covers flat, bell-shaped and skewed data. `places` are sorted."""
    n, spread = len(places), places[-1] - places[0] + 1e-12
    step, best = spread / (PLATEAU_EDGES - 1), -np.inf
    # The area under a tail of scale 1, for each power of the distance in its exponent.
    for power, area in ((1, 1.0), (2, np.sqrt(np.pi / 2))):
        root, below, above = 1 / (power + 1), np.empty(PLATEAU_EDGES), np.empty(PLATEAU_EDGES)
        for edge in range(PLATEAU_EDGES):
            under, over = 0.0, 0.0
            for x in places:
                distance = x - places[0] - edge * step
                distance *= abs(distance) if power == 2 else 1.0
                under, over = under - min(distance, 0.0), over + max(distance, 0.0)
            below[edge], above[edge] = under**root, over**root
        for start in range(PLATEAU_EDGES):
            for end in range(start, PLATEAU_EDGES):
                # The best scale of each tail is its root times one factor, found by iteration.
                tails, total, factor = below[start] + above[end], spread, 1.0
                for _ in range(4):
                    ratio = total / (n * area)
                    factor = np.sqrt(ratio) if power == 1 else np.cbrt(ratio)
                    total = (end - start) * step + area * tails * factor
                best = max(best, -n * np.log(total + 1e-300) - tails / (power * factor**power))
    return best
