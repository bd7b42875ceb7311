"""What charts need of the rows, in a size that does not grow with them."""

import numpy as np

from wscore.model.analysis import Scatter, WHistogram
from wscore.model.validation import Count, as_count
from wscore.stats.arrays import Floats, Ints
from wscore.stats.covariance import whitener
from wscore.stats.discriminant import Discriminant
from wscore.stats.rule import Rule
from wscore.training.scanning import Sample

SCATTER_POINTS = 1_500
HISTOGRAM_BINS = 40
HISTOGRAM_PAIRS = 10


def scatter(fit: Discriminant, design: Floats, labels: Ints) -> Scatter:
    """The sample is shuffled within classes, so each class's first rows are a fair choice."""
    k = len(fit.priors)
    rows = np.arange(len(labels))
    if len(rows) > SCATTER_POINTS:
        rows = np.concatenate([rows[labels == label][: SCATTER_POINTS // k] for label in range(k)])
    centred = design[rows] - fit.moments.center
    x, *others = fit.canonical.coefficients[:2] @ centred.T
    if others:
        y, y_label = others[0], "Canonical function 2"
    else:
        whitened = centred @ whitener(fit.pooled).T
        y = np.sqrt(np.maximum(np.vecdot(whitened, whitened) - x**2, 0))
        y_label = "Distance from the function's axis"
    return Scatter(
        x_label="Canonical function 1",
        y_label=y_label,
        x=x.round(4).tolist(),
        y=y.round(4).tolist(),
        classes=labels[rows].tolist(),
    )


def w_histograms(
    rule: Rule, scores: Floats, sample: Sample, classes: list[str]
) -> list[WHistogram]:
    pairs = list(zip(*rule.pairs, strict=True))[:HISTOGRAM_PAIRS]
    return [_histogram(scores[:, i] - scores[:, j], sample, classes, i, j) for i, j in pairs]


def _histogram(w: Floats, sample: Sample, classes: list[str], i: int, j: int) -> WHistogram:
    # A few extreme rows would otherwise squeeze the rest into one bin.
    low, high = np.quantile(w[(sample.labels == i) | (sample.labels == j)], [0.002, 0.998])
    edges = np.linspace(low, max(high, low + 1e-6), HISTOGRAM_BINS + 1)

    def counts(label: int) -> list[Count]:
        rows = sample.labels == label
        bins = edges[1:-1].searchsorted(w[rows], "right")
        return [as_count(n) for n in np.bincount(bins, sample.weights[rows], HISTOGRAM_BINS)]

    return WHistogram(
        i=classes[i], j=classes[j], edges=edges.tolist(), counts_i=counts(i), counts_j=counts(j)
    )
