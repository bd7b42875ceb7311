"""The `credit` block: from class scores to a probability, points, an outcome and reasons.

Every step works row by row, so that a decision replays bit for bit, alone or in a batch.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wscore.model.credit.contributions import Contributions
from wscore.model.credit.overrides import Overrides
from wscore.model.credit.reason_json import ReasonWriter
from wscore.model.credit.reasons import NO_REASON, ReasonBook
from wscore.model.credit.schemas import OUTCOMES, REFER
from wscore.model.design import Design
from wscore.model.document import ModelDocument
from wscore.model.texts import Texts
from wscore.stats.arrays import Floats, Ints
from wscore.stats.calibration import logistic
from wscore.stats.rule import UNDECIDED, Rule

Note = dict[str, str] | None
# Positions in an assessor's notes.
NO_NOTE, APPROVED_BAD, DECLINED_GOOD, BETWEEN, TIE = range(5)


@dataclass(slots=True)
class Assessment:
    probability: Floats  # (n,)
    points: Floats  # (n,)
    outcome: Ints  # (n,), a position in OUTCOMES
    note: Ints  # (n,), a position in `notes`
    notes: list[Note]
    contributions: Floats  # (n, fields), in points
    reasons: Ints  # (n, up to 4): positions in the reason book, or NO_REASON
    costs: Floats  # (n, fields): the points by which the reasons were chosen


class Assessor:
    """A model's credit rules, compiled to be applied to many rows."""

    def __init__(self, document: ModelDocument, rule: Rule, design: Design) -> None:
        self._credit = credit = document.require_credit()
        self._bad = document.classes.index(credit.bad_class)
        self._approve_below, self._decline_above = credit.thresholds
        self._line = credit.calibration.line()
        self._factor = credit.policy.points.factor
        self._scale = credit.policy.points
        self._average = np.array(credit.average)
        self.parts = Contributions(rule, design, self._bad, self._average)
        self._average_log_odds = self._line.at(self.parts.average_w)
        self._average_slope = self._line.slope_at(self.parts.average_w)
        self.average_points = self._scale.points(self._average_log_odds)
        self.points_for_each_w = float(-self._factor * self._average_slope)

        self._names = [document.features[index].name for index in self.parts.fields]
        self.book = ReasonBook(document, design, self.parts)
        self.overrides = Overrides(document)
        # Where even the average applicant is not approved, one who beats the average in every
        # field may not be either. Their reasons are measured from each field's best value.
        self.least_risks: Floats | None = None
        if credit.coded and logistic(np.array(self._average_log_odds)) >= self._approve_below:
            self.least_risks = np.array([field.least_risk for field in self.book.fields])
        # Each term's first and last feature.
        self._reads = np.array([(reads[0], reads[-1]) for reads in design.reads]).T
        self.notes = self._write_notes(document)
        # By outcome, then by class: good, bad or undecided.
        self.usual_note = np.array(
            [[NO_NOTE, APPROVED_BAD, TIE], [BETWEEN, BETWEEN, TIE], [DECLINED_GOOD, NO_NOTE, TIE]]
        )[:, [1 - self._bad, self._bad, UNDECIDED]]

    def without_unseen(self, raw: Floats, design: Floats) -> Floats:
        """The design matrix, with the average applicant's terms for what training never saw."""
        widened = self.overrides.widened
        if not len(widened) or not np.count_nonzero(found := self.overrides.unseen(raw)):
            return design
        unseen = np.zeros(raw.shape, np.bool_)
        unseen[:, widened] = found
        first, last = (unseen.take(fields, axis=1) for fields in self._reads)
        return np.where(first | last, self._average, design)

    def assess(self, raw: Floats, design: Floats, scores: Floats, decided: Ints) -> Assessment:
        """`raw` is (n, features), `design` (n, terms), `scores` (n, 2), `decided` (n,)."""
        w = scores[:, self._bad] - scores[:, 1 - self._bad]
        log_odds = self._line(w)
        probability = logistic(log_odds)
        outcome = (probability >= self._approve_below).astype(np.int64)
        outcome += probability > self._decline_above
        note, notes, rules = self.usual_note[outcome, decided], self.notes, None
        outcome[note == TIE] = REFER

        if (applying := self.overrides.applying(raw)) is not None:
            rows = np.flatnonzero(applying.any(axis=1))
            overridden = applying[rows]
            outcome[rows] = self.overrides.outcomes[overridden.argmax(axis=1)]
            more, which = self.overrides.notes(overridden)
            note[rows], notes = len(notes) + which, [*notes, *more]
            rules = applying[:, : self.overrides.rule_count]

        contributions = self.parts.of(design)
        contributions *= (for_each_w := self._points_for_each_w(w, log_odds))
        costs, reasons = contributions, self.book.choose(raw, contributions, rules)
        if self.least_risks is not None:
            untold = (reasons[:, 0] == NO_REASON) & (probability >= self._approve_below)
            if np.count_nonzero(untold):
                costs = contributions - untold[:, None] * for_each_w * self.least_risks
                reasons[untold] = self.book.choose(raw[untold], costs[untold], None)
        points = self._scale.points(log_odds)
        return Assessment(probability, points, outcome, note, notes, contributions, reasons, costs)

    def _points_for_each_w(self, w: Floats, log_odds: Floats) -> Floats | float:
        """The mean slope between the average applicant and each row, so that the parts add up."""
        if len(self._line.slopes) == 1:
            return self.points_for_each_w
        run = w - self.parts.average_w
        slope = np.full(len(w), self._average_slope)
        np.divide(log_odds - self._average_log_odds, run, out=slope, where=np.abs(run) > 1e-7)
        slope *= -self._factor
        return slope[:, None]

    def blocks(self, assessment: Assessment) -> list[dict[str, Any]]:
        """A `CreditAnswer` for each row."""
        all_costs = all_parts = assessment.contributions.tolist()
        if assessment.costs is not assessment.contributions:
            all_costs = assessment.costs.tolist()
        return [
            {
                "probability_of_default": probability,
                "points": points,
                "outcome": OUTCOMES[outcome],
                "reasons": self.book.listed(reasons, costs),
                "note": assessment.notes[note],
                "average_points": self.average_points,
                "contributions": dict(zip(self._names, parts, strict=False)),
            }
            for probability, points, outcome, note, reasons, costs, parts in zip(
                assessment.probability.tolist(),
                assessment.points.tolist(),
                assessment.outcome.tolist(),
                assessment.note.tolist(),
                assessment.reasons.tolist(),
                all_costs,
                all_parts,
                strict=True,
            )
        ]

    def columns(self, assessment: Assessment) -> dict[str, Any]:
        """`CreditColumns` but for the reasons, with numbers as contiguous arrays."""
        parts = assessment.contributions
        return {
            "probability_of_default": assessment.probability,
            "points": assessment.points,
            "outcome": Texts(OUTCOMES, assessment.outcome).objects().tolist(),
            "note": np.array(assessment.notes, dtype=object)[assessment.note].tolist(),
            "average_points": np.full(len(parts), self.average_points),
            "contributions": dict(zip(self._names, parts.T.copy(), strict=True)),
        }

    @cached_property
    def reason_writer(self) -> ReasonWriter:
        return ReasonWriter(self.book)

    def flat_columns(self, assessment: Assessment) -> dict[str, Floats | Texts]:
        """Columns for a file."""
        return {
            "probability_of_default": assessment.probability,
            "points": assessment.points,
            "outcome": Texts(OUTCOMES, assessment.outcome),
            **{
                name: Texts(texts, assessment.reasons[:, rank])
                for name, rank, texts in self.book.file_columns()
            },
            "note": Texts([n["message"] if n else None for n in assessment.notes], assessment.note),
        }

    def _write_notes(self, document: ModelDocument) -> list[Note]:
        credit, good_class = self._credit, document.classes[1 - self._bad]
        approve, decline = f"{credit.approve_below:.4g}", f"{credit.decline_above:.4g}"
        differs = (
            "`class` is '{}' by the model's priors and costs, but the outcome follows the "
            "calibrated probability of default, which is {} the cut-off of {}."
        )
        notes = [
            ("class_differs", differs.format(credit.bad_class, "below", approve)),
            ("class_differs", differs.format(good_class, "above", decline)),
            ("between_cutoffs", f"The probability of default is from {approve} to {decline}."),
            ("tie", "The two classes tie."),
        ]
        return [None, *({"code": code, "message": message} for code, message in notes)]
