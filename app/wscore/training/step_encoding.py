"""Encodings that replace each field by one step function learnt from the outcome."""

from collections.abc import Sequence

import numpy as np

from wscore.model.features import Feature, StepsTerm, Term
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.binning import NarrowBins, boosted_steps, narrow_bins, weight_of_evidence

ENCODINGS = {"woe": weight_of_evidence, "boosted": boosted_steps}


class Encoder:
    """Rows cut once into narrow bins, from which every fold and encoding learns.

    Those cuts ignore the outcome, so they tell a fold nothing about the rows held out of it.
    """

    def __init__(self, features: Sequence[Feature], raw: Floats) -> None:
        self._features = features
        self._fields = [
            narrow_bins(np.ascontiguousarray(column), len(f.levels) if f.levels else None)
            for f, column in zip(features, raw.T, strict=True)
        ]

    def learn(
        self, encoding: str, rows: Ints, is_bad: Bools, weights: Floats
    ) -> tuple[list[Term], Floats]:
        """A term for each feature, learnt from `rows` alone, and the design matrix of all rows.

        The term of a feature that says nothing is constant.
        """
        values = ENCODINGS[encoding](
            [field.of_rows(rows) for field in self._fields],
            is_bad[rows].astype(np.float64),
            weights[rows] / weights[rows].mean(),
        )
        design = np.empty((len(is_bad), len(values)), order="F")
        for column, field, steps in zip(design.T, self._fields, values, strict=True):
            steps.take(field.codes, out=column, mode="clip")
        return list(map(_term, self._features, self._fields, values)), design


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
