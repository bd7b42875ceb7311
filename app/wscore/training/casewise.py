"""The casewise table: the training rows that the model puts in the wrong class."""

from collections.abc import Callable

import numpy as np

from wscore.model.analysis import MisclassifiedCase
from wscore.stats.arrays import Floats, Ints
from wscore.stats.rule import Rule, decide, distances, posteriors
from wscore.training.scanning import Sample

MOST_CASES = 100


def misclassified(
    rule: Rule,
    classes: list[str],
    sample: Sample,
    design: Floats,
    scores: Floats,
    row_numbers: Callable[[Ints], Ints],
) -> list[MisclassifiedCase]:
    """`row_numbers` turns positions among the labelled rows into the table's own row numbers."""
    decided = decide(rule, scores)
    wrong = np.flatnonzero(decided != sample.labels)
    # A table of counts has a copy of a row for each of its cases.
    wrong = wrong[np.unique(sample.rows[wrong], return_index=True)[1]]
    own_posterior = posteriors(scores[wrong])[np.arange(len(wrong)), sample.labels[wrong]]
    shown = wrong[np.sort(own_posterior.argsort(kind="stable")[:MOST_CASES])]
    squared = distances(rule, design[shown])
    assert squared is not None
    # UNDECIDED, as an index, finds the None at the end.
    labels = [*classes, None]
    return [
        MisclassifiedCase(
            row=row,
            actual=classes[sample.labels[at]],
            decided=labels[decided[at]],
            posteriors=shares,
            distances=apart,
        )
        for at, row, shares, apart in zip(
            shown,
            row_numbers(sample.rows[shown]).tolist(),
            posteriors(scores[shown]).tolist(),
            squared.tolist(),
            strict=True,
        )
    ]
