"""Encodings that replace each field by one step function learnt from the outcome."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from app.stats.arrays import Bools, Floats
from app.stats.binning import NarrowBins, boosted_steps, narrow_bins, weight_of_evidence
from app.tabular.features import Feature, StepsTerm, Term

Learner = Callable[[Sequence[Feature], Floats, Bools, Floats], list[Term]]


def _learn(
    fit: Callable[[Sequence[NarrowBins], Floats, Floats], list[Floats]],
    features: Sequence[Feature],
    raw: Floats,
    is_bad: Bools,
    weights: Floats,
) -> list[Term]:
    """One term for each used feature; that of a field which says nothing is constant."""
    used = {index: feature for index, feature in enumerate(features) if feature.used}
    fields = [
        narrow_bins(np.ascontiguousarray(raw[:, index]), len(f.levels) if f.levels else None)
        for index, f in used.items()
    ]
    values = fit(fields, is_bad.astype(np.float64), weights / weights.mean())
    return [_term(*parts) for parts in zip(used.values(), fields, values, strict=True)]


def _term(feature: Feature, field: NarrowBins, values: Floats) -> StepsTerm:
    steps, edges = values[:-1], None
    if field.edges is not None:
        changes = steps[1:] != steps[:-1]
        steps, edges = steps[np.append(True, changes)], field.edges[changes].tolist()
    return StepsTerm(
        name=feature.name,
        feature=feature.name,
        edges=edges,
        values=steps.tolist(),
        missing=float(values[-1]),
    )


ENCODINGS: dict[str, Learner] = {
    "woe": partial(_learn, weight_of_evidence),
    "boosted": partial(_learn, boosted_steps),
}
