"""A model compiled for scoring. Everything that scores a finished model comes through here."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from wscore.errors import Fault, Invalid, listing
from wscore.model.credit.assessment import Assessment, Assessor
from wscore.model.design import Design
from wscore.model.document import ModelDocument
from wscore.model.inputs import Inputs
from wscore.stats import rule as rules
from wscore.stats.arrays import Bools, Floats, Ints


@dataclass(slots=True)
class Scored:
    """The results for the good rows alone, in their order."""

    good: Bools | None  # (all rows,), or None when every row is good
    faults: list[Fault]
    decided: Ints  # (n,), a position in the classes, or UNDECIDED
    scores: Floats  # (n, k)
    w: Floats  # (n, pairs)
    posteriors: Floats  # (n, k)
    distances: Floats | None  # (n, k)
    canonical: Floats | None  # (n, d)
    credit: Assessment | None


class Scorer:
    def __init__(self, document: ModelDocument) -> None:
        self.document = document
        self.inputs = Inputs(document)
        self.rule = document.rule.load()
        self.design = Design(document.features, document.terms)
        self.assessor = Assessor(document, self.rule, self.design) if document.credit else None
        self.classes = document.classes
        # UNDECIDED, as an index, finds the None at the end.
        self.labels = np.array([*self.classes, None], dtype=object)
        first, second = self.rule.pairs
        self.pairs = list(zip(self.labels[first], self.labels[second], strict=True))
        features = document.features
        # The training range of each number that counts; NaN, which no value passes, for the rest.
        ranges = [(f.low, f.high) if f.used and not f.levels else (None, None) for f in features]
        self.low, self.high = np.array(ranges, dtype=np.float64).T.copy()

    @cached_property
    def legacy(self) -> Self:
        """The same model, for reading the decisions that version 0.1.0 recorded."""
        twin = copy(self)
        twin.inputs = Inputs(self.document, is_legacy=True)
        return twin

    @property
    def numbers_for_each_row(self) -> int:
        """What scoring holds in memory for one row."""
        document = self.document
        fields = len(document.features) * (2 if self.assessor else 1)
        return max(fields, len(document.terms)) + len(self.pairs) + 2 * len(self.classes)

    def require_canonical(self) -> None:
        if self.rule.canonical is None:
            raise Invalid.at("canonical", "This model has no `canonical` functions. Leave it out.")

    def score(
        self,
        raw: Floats,
        faults: Sequence[Fault] = (),
        *,
        canonical: bool = False,
        distances: bool = True,
        first_row: int = 1,
    ) -> Scored:
        """Score the rows of a raw matrix, except those in `faults`, counted from `first_row`."""
        good, kept = None, raw
        if faults:
            good = np.ones(len(raw), dtype=np.bool_)
            good[[(fault.row or 0) - first_row for fault in faults]] = False
            kept = raw[good]
        design = self.design.matrix(kept)
        if self.assessor:
            design = self.assessor.without_unseen(kept, design)
        with np.errstate(over="ignore", invalid="ignore"):
            scores, squared = rules.measure(self.rule, design, distances=distances)
        largest = np.abs(scores) if squared is None else np.abs(scores) + squared
        if not largest.max(initial=0) < 1e290:
            rows = np.arange(len(raw)) if good is None else np.flatnonzero(good)
            overflowed = rows[~(largest < 1e290).all(axis=1)].tolist()
            more = [self._overflow(raw[row], row + first_row) for row in overflowed]
            faults = sorted([*faults, *more], key=lambda fault: fault.row or 0)
            return self.score(
                raw, faults, canonical=canonical, distances=distances, first_row=first_row
            )
        decided = rules.decide(self.rule, scores)
        return Scored(
            good,
            list(faults),
            decided,
            scores,
            rules.w_values(self.rule, scores),
            rules.posteriors(scores),
            squared,
            rules.canonical_coordinates(self.rule, design) if canonical else None,
            self.assessor.assess(kept, design, scores, decided) if self.assessor else None,
        )

    def _overflow(self, row: Floats, number: int) -> Fault:
        name = self.document.features[int(np.nanargmax(np.abs(row)))].name
        return Fault(f"{listing([name])} is too large to score. Check its units.", name, number)
