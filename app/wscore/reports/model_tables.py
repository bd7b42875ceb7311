"""The parts of a model's report that must be worked out, and not only looked up."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, islice

import numpy as np

from wscore.model.credit.scorecard import bins_of
from wscore.model.document import ModelDocument
from wscore.model.features import StepsTerm
from wscore.model.functions import polynomials

# With more classes, the first one's functions stand for all: W(i, j) = W(1, j) - W(1, i).
CLASSES_WITH_ALL_PAIRS = 4
# Every product of 20 terms.
MOST_PRODUCTS = 210


@dataclass(frozen=True)
class Formula:
    """W for some pairs of classes, in the original units."""

    pairs: list[str]
    # The constant, each term, and then any products of terms.
    parts: list[str]
    coefficients: list[list[float]]  # (parts, pairs)
    omitted_products: int


def formula(document: ModelDocument) -> Formula:
    scores, classes = polynomials(document.rule.load()), document.classes
    names = [f"bin({t.name})" if isinstance(t, StepsTerm) else t.name for t in document.terms]
    pairs = list(combinations(range(len(classes)), 2))
    if len(classes) > CLASSES_WITH_ALL_PAIRS:
        pairs = pairs[: len(classes) - 1]
    parts, columns, omitted = ["(constant)", *names], [scores.constants, *scores.linear.T], 0
    if scores.quadratic is not None:
        products = list(islice(combinations_with_replacement(range(len(names)), 2), MOST_PRODUCTS))
        omitted = len(names) * (len(names) + 1) // 2 - len(products)
        for a, b in products:
            parts.append(f"{names[a]}²" if a == b else f"{names[a]} × {names[b]}")
            # The matrix is symmetric, so it holds a product of two terms twice.
            columns.append(scores.quadratic[:, a, b] * (1 if a == b else 2))
    by_class, (first, second) = np.array(columns), np.transpose(pairs)
    labels = [f"W({classes[i]}, {classes[j]})" for i, j in pairs]
    return Formula(labels, parts, (by_class[:, first] - by_class[:, second]).tolist(), omitted)


def lookups(document: ModelDocument) -> Iterator[tuple[str, str, float]]:
    """The term, the bin and the value that stands for it, for each term that is a lookup."""
    features = {feature.name: feature for feature in document.features}
    for term in document.terms:
        if isinstance(term, StepsTerm):
            bins = bins_of(features[term.feature], term.edges)
            for place, value in zip(bins, [*term.values, term.missing], strict=False):
                yield term.name, place.bin, value
