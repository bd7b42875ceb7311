"""The `credit` block: from class scores to a probability, points, an outcome and reasons.

Every step works row by row, so that a decision replays bit for bit, alone or in a batch.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wscore.model.credit.contributions import Contributions
from wscore.model.credit.schemas import APPROVE, DECLINE, OUTCOMES, REFER
from wscore.model.design import Design
from wscore.model.document import ModelDocument
from wscore.stats.arrays import Floats, Ints
from wscore.stats.calibration import logistic
from wscore.stats.rule import UNDECIDED, Rule

__all__ = ["APPROVE", "DECLINE", "OUTCOMES", "REFER", "Assessment", "Assessor"]
MAX_REASONS = 4
NO_REASON = -1
# Positions in an assessor's notes. From OUTSIDE on there is one for each feature.
NO_NOTE, APPROVED_BAD, DECLINED_GOOD, BETWEEN, TIE, MOSTLY_MISSING, OUTSIDE = range(7)


@dataclass(slots=True)
class Assessment:
    probability: Floats  # (n,)
    points: Floats  # (n,)
    outcome: Ints  # (n,), a position in OUTCOMES
    note: Ints  # (n,)
    contributions: Floats  # (n, fields), in points
    reasons: Ints  # (n, up to 4): twice the field's position, plus 1 for a gap; or NO_REASON


class Assessor:
    """A model's credit rules, compiled to be applied to many rows."""

    def __init__(self, document: ModelDocument, rule: Rule, design: Design) -> None:
        assert document.credit is not None
        self._credit = credit = document.credit
        self._bad = document.classes.index(credit.bad_class)
        self._line = credit.calibration.line()
        self._factor = credit.policy.points.factor
        self._scale = credit.policy.points
        self._parts = Contributions(rule, design, self._bad, np.array(credit.average))
        self._average_log_odds = self._line.at(self._parts.average_w)
        self._average_slope = self._line.slope_at(self._parts.average_w)
        self.average_points = self._scale.points(self._average_log_odds)

        features = [document.features[index] for index in self._parts.fields]
        self._names = [feature.name for feature in features]
        self._has_gaps = any(feature.nullable for feature in features)
        limits = [credit.limits.get(f.name, (-np.inf, np.inf)) for f in document.features]
        self._lowest, self._highest = np.array(limits).T.copy()
        self._reasons = [(name, text) for name in self._names for text in self._wording(name)]
        self._notes = self._write_notes(document)
        # By outcome, then by class: good, bad or undecided.
        self._usual_note = np.array(
            [[NO_NOTE, APPROVED_BAD, TIE], [BETWEEN, BETWEEN, TIE], [DECLINED_GOOD, NO_NOTE, TIE]]
        )[:, [1 - self._bad, self._bad, UNDECIDED]]

    def assess(self, raw: Floats, design: Floats, scores: Floats, decided: Ints) -> Assessment:
        """`raw` is (n, features), `design` (n, terms), `scores` (n, 2), `decided` (n,)."""
        w = scores[:, self._bad] - scores[:, 1 - self._bad]
        log_odds = self._line(w)
        probability = logistic(log_odds)
        outcome = (probability >= self._credit.approve_below).astype(np.int64)
        outcome += probability > self._credit.decline_above

        note = self._usual_note[outcome, decided]
        outside = (raw < self._lowest) | (raw > self._highest)
        if np.count_nonzero(outside):
            note = np.where(outside.any(axis=1), OUTSIDE + outside.argmax(axis=1), note)

        contributions = self._parts.of(design)
        contributions *= self._points_for_each_w(w, log_odds)
        costliest = contributions.argsort(axis=1, kind="stable")[:, :MAX_REASONS]
        rows = np.arange(len(w))[:, None]
        reasons = 2 * costliest
        if self._has_gaps:
            gaps = np.isnan(raw).take(self._parts.fields, axis=1)
            reasons += gaps[rows, costliest]
            note[gaps.sum(axis=1) > len(self._names) - self._credit.least_filled] = MOSTLY_MISSING
        reasons[contributions[rows, costliest] > -1e-9] = NO_REASON
        outcome[note >= BETWEEN] = REFER
        points = self._scale.points(log_odds)
        return Assessment(probability, points, outcome, note, contributions, reasons)

    def _points_for_each_w(self, w: Floats, log_odds: Floats) -> Floats | float:
        """The mean slope between the average applicant and each row, so that the parts add up."""
        if len(self._line.slopes) == 1:
            return float(-self._factor * self._average_slope)
        run = w - self._parts.average_w
        slope = np.full(len(w), self._average_slope)
        np.divide(log_odds - self._average_log_odds, run, out=slope, where=np.abs(run) > 1e-7)
        slope *= -self._factor
        return slope[:, None]

    def blocks(self, assessment: Assessment) -> list[dict[str, Any]]:
        """A `CreditAnswer` for each row."""
        return [
            {
                "probability_of_default": probability,
                "points": points,
                "outcome": OUTCOMES[outcome],
                "reasons": self._listed(reasons, parts),
                "note": self._notes[note],
                "average_points": self.average_points,
                "contributions": dict(zip(self._names, parts, strict=False)),
            }
            for probability, points, outcome, note, reasons, parts in zip(
                assessment.probability.tolist(),
                assessment.points.tolist(),
                assessment.outcome.tolist(),
                assessment.note.tolist(),
                assessment.reasons.tolist(),
                assessment.contributions.tolist(),
                strict=True,
            )
        ]

    def columns(self, assessment: Assessment) -> dict[str, Any]:
        """`CreditColumns`, with numbers as contiguous arrays."""
        parts = assessment.contributions
        return {
            "probability_of_default": assessment.probability,
            "points": assessment.points,
            "outcome": [OUTCOMES[outcome] for outcome in assessment.outcome.tolist()],
            "reasons": list(map(self._listed, assessment.reasons.tolist(), parts.tolist())),
            "note": [self._notes[note] for note in assessment.note.tolist()],
            "average_points": np.full(len(parts), self.average_points),
            "contributions": dict(zip(self._names, parts.T.copy(), strict=True)),
        }

    def flat_columns(self, assessment: Assessment) -> dict[str, NDArray[Any]]:
        """Columns for a file. Text comes as object arrays, with None where there is none."""
        texts = np.array([*(text for _, text in self._reasons), None], dtype=object)
        notes = np.array([note and note["message"] for note in self._notes], dtype=object)
        return {
            "probability_of_default": assessment.probability,
            "points": assessment.points,
            "outcome": np.array(OUTCOMES, dtype=object)[assessment.outcome],
            **{f"reason_{rank}": texts[row] for rank, row in enumerate(assessment.reasons.T, 1)},
            "note": notes[assessment.note],
        }

    def _listed(self, reasons: list[int], parts: list[float]) -> list[dict[str, Any]]:
        listed = []
        for reason in reasons:
            if reason != NO_REASON:
                name, text = self._reasons[reason]
                listed.append({"feature": name, "text": text, "points": parts[reason >> 1]})
        return listed

    def _wording(self, name: str) -> tuple[str, str]:
        """The reason for a value, and that for a gap."""
        policy = self._credit.policy
        chosen = policy.reason_wording.get(name)
        return (
            chosen or f"{name} scores below the average applicant's",
            policy.gap_wording.get(name) or chosen or f"{name} was not given",
        )

    def _write_notes(self, document: ModelDocument) -> list[dict[str, str] | None]:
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
            ("mostly_missing", f"Too few fields are filled in: it takes {credit.least_filled}."),
            *(
                ("outside_training", f"'{f.name}' is far outside the values seen in training.")
                for f in document.features
            ),
        ]
        return [None, *({"code": code, "message": message} for code, message in notes)]
