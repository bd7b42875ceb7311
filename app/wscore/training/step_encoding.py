"""Encodings that replace each field by one step function learnt from the outcome."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np

from wscore.errors import Invalid, listing
from wscore.limits import MAX_MAGNITUDE
from wscore.model.features import Feature, PairTerm, Steps, StepsTerm, Term
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.narrow_bins import NarrowBins, level_bins, number_bins
from wscore.stats.pairs import PairTable
from wscore.stats.scorecard import fit_scorecard
from wscore.stats.weight_of_evidence import weight_of_evidence
from wscore.tabular.labels import label_of
from wscore.training.options import FieldOptions, positions

NamePairs = Sequence[tuple[str, ...]] | Literal["auto"]


class Encoder:
    """Rows cut once into narrow bins, from which every fold learns.

    Those cuts ignore the outcome, so they tell a fold nothing about the rows held out of it. Each
    method learns terms from some `rows` alone, and gives the design matrix of all rows. The term of
    a feature that says nothing is constant.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        chosen: Mapping[str, FieldOptions],
        raw: Floats,
        is_bad: Bools,
        weights: Floats,
    ) -> None:
        self._is_bad, self._weights = is_bad.astype(np.float64), weights
        self.fields = {
            feature.name: _narrow_bins(feature, chosen.get(feature.name, FieldOptions()), column)
            for feature, column in zip(features, map(np.ascontiguousarray, raw.T), strict=True)
        }

    def woe(self, rows: Ints) -> tuple[list[Term], Floats]:
        outcomes = self._outcomes(rows)
        values = {
            name: weight_of_evidence(field.of_rows(rows), *outcomes)
            for name, field in self.fields.items()
        }
        return self._encoded(values, [])

    def scorecard(
        self, rows: Ints, left_out: Collection[str], pairs: NamePairs
    ) -> tuple[list[Term], Floats]:
        names = [name for name in self.fields if name not in left_out]
        fitted = fit_scorecard(
            [self.fields[name].of_rows(rows) for name in names],
            *self._outcomes(rows),
            "auto"
            if pairs == "auto"
            else [(names.index(a), names.index(b)) for a, b in pairs if {a, b} <= set(names)],
        )
        return self._encoded(dict(zip(names, fitted.fields, strict=True)), fitted.pairs)

    def _outcomes(self, rows: Ints) -> tuple[Floats, Floats]:
        return self._is_bad[rows], self._weights[rows] / self._weights[rows].mean()

    def _encoded(
        self, values: dict[str, Floats], pairs: list[PairTable]
    ) -> tuple[list[Term], Floats]:
        names, terms = list(values), list[Term]()
        design = np.empty((len(self._is_bad), len(values) + len(pairs)), order="F")
        for column, (name, own) in zip(design.T, values.items(), strict=False):
            field = self.fields[name]
            own.take(field.codes, out=column, mode="clip")
            steps = _steps(field, own, every_edge=field.fixed)
            terms.append(StepsTerm(name=name, feature=name, **dict(steps)))
        for column, pair in zip(design.T[len(values) :], pairs, strict=True):
            first, second = (names[index] for index in pair.fields)
            axes = list(zip((self.fields[first], self.fields[second]), pair.positions, strict=True))
            column[:] = pair.values[tuple(at[field.codes] for field, at in axes)]
            rows, columns = (_steps(field, at, every_edge=False) for field, at in axes)
            terms.append(
                PairTerm(
                    name=f"{first} \N{MULTIPLICATION SIGN} {second}",
                    feature=first,
                    other=second,
                    rows=rows,
                    columns=columns,
                    values=pair.values.tolist(),
                )
            )
        return terms, design


def _steps(field: NarrowBins, values: Floats | Ints, *, every_edge: bool) -> Steps:
    """From a value for each narrow bin. Equal neighbours are one step, but a code stays apart."""
    bins, edges = field.bin_of[:-1], None
    if field.edges is not None:
        is_code = bins >= field.ordinary
        kept = (np.diff(values[bins]) != 0) | is_code[1:] | is_code[:-1] | every_edge
        bins, edges = bins[np.append(True, kept)], field.edges[kept].tolist()
    return Steps(edges=edges, values=values[bins].tolist(), missing=float(values[-1]))


def _narrow_bins(feature: Feature, own: FieldOptions, column: Floats) -> NarrowBins:
    option = f"fields.{feature.name}"
    if feature.levels is None:
        if own.groups:
            message = f"{listing([feature.name])} is a number, so it has no levels to group."
            raise Invalid.at(
                f"{option}.groups", f"{message} Give `edges`, or list it in `categorical`."
            )
        return number_bins(column, own.edges, special_codes(feature.name, own), own.direction)
    if own.edges or own.direction in ("rising", "falling"):
        message = f"{listing([feature.name])} is a category, and its levels have no order."
        wrong = "edges" if own.edges else "direction"
        raise Invalid.at(f"{option}.{wrong}", f"{message} Leave `{wrong}` out, or give `groups`.")
    named = own.groups or []
    found = iter(
        positions((x for group in named for x in group), feature.levels, f"{option}.groups")
    )
    groups = [[next(found) for _ in group] for group in named if group]
    return level_bins(column, len(feature.levels), groups, own.direction)


def special_codes(name: str, own: FieldOptions) -> list[float] | None:
    """A number's `special` option, as numbers."""
    if own.special is None:
        return None
    try:
        codes = sorted({float(label_of(code)) for code in own.special})
        if all(abs(code) <= MAX_MAGNITUDE for code in codes):
            return codes
    except ValueError:
        pass
    message = f"{listing([name])} is a number, so its `special` codes must be numbers."
    raise Invalid.at(f"fields.{name}.special", f"{message} Put other texts in `read.missing`.")
