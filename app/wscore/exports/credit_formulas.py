"""The lending decision as formulas: the probability, points, outcome, reasons and note."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from wscore.exports.steps import GAP, Formula, Step, exp, first, is_gap, numbered, weighted
from wscore.model.credit.assessment import APPROVED_BAD, BETWEEN, DECLINED_GOOD, TIE, Assessor
from wscore.model.credit.overrides import Override
from wscore.model.credit.reasons import LEAST_COST, NO_REASON, FieldReasons
from wscore.model.credit.schemas import OUTCOMES
from wscore.model.design import Design
from wscore.model.document import ModelDocument
from wscore.model.features import Feature

# Below what any field can cost, so that rules come first among the reasons.
_RULE_COST = -1e300
_NONE = -1


def is_unseen(feature: Feature, raw: Step) -> Formula:
    """Whether the input is a level or a gap that training never saw."""
    new_level = [("lessOrEqual", len(feature.levels), raw)] if feature.levels else []
    return ("or", *new_level, *([] if feature.nullable else [is_gap(feature, raw)]))


class CreditFormulas:
    def __init__(self, document: ModelDocument, raw: dict[str, Step]) -> None:
        self._document, self._raw, self._credit = document, raw, document.require_credit()
        self._design = Design(document.features, document.terms)
        self._assessor = Assessor(document, document.rule.load(), self._design)

    def results(
        self, centred: list[Step], scores: list[Step], decided: Step
    ) -> list[tuple[str, Formula]]:
        credit, overrides = self._credit, self._assessor.overrides
        bad, scale = self._document.classes.index(credit.bad_class), credit.policy.points
        log_odds = self._log_odds(Step("w", ("-", scores[bad], scores[1 - bad])))
        good_odds = exp(("-", 0, ("max", log_odds, -700)))
        probability = Step("probability", ("/", 1, ("sum", 1, good_odds)))
        approved = ("lessThan", probability, credit.thresholds[0])
        declined = ("greaterThan", probability, credit.thresholds[1])
        tie, is_bad = ("isMissing", decided), ("equal", decided, bad)

        applies = list(map(self._applies, overrides.all))
        leading = first("override", applies, _NONE)
        overridden = ("greaterThan", leading, _NONE)
        outcomes = {at: OUTCOMES[outcome] for at, outcome in enumerate(overrides.outcomes)}
        outcome = (
            *("case", overridden, ("lookup", leading, outcomes, None), tie, "refer"),
            *(approved, "approve", declined, "decline", "refer"),
        )
        usual = (
            *("case", tie, TIE, approved, ("case", is_bad, APPROVED_BAD, _NONE)),
            *(declined, ("case", is_bad, _NONE, DECLINED_GOOD), BETWEEN),
        )
        messages = {at: note["message"] for at, note in enumerate(self._assessor.notes) if note}
        usual_note = ("lookup", Step("usual_note", usual), messages, None)
        return [
            ("probability_of_default", probability),
            ("points", ("-", scale.offset, ("*", scale.factor, log_odds))),
            ("outcome", outcome),
            *self._reasons(centred, applies[: overrides.rule_count], approved),
            ("note", ("case", overridden, self._note(leading, applies), usual_note)),
        ]

    def _log_odds(self, w: Step) -> Step:
        line, pieces = self._credit.calibration.line(), list[Formula]()
        for x, end, y, slope in zip(line.x, line.x[1:], line.y, line.slopes, strict=False):
            pieces += [("lessOrEqual", w, end), ("sum", y, ("*", slope, ("-", w, x)))]
        del pieces[-2]  # The last segment has no upper end.
        return Step("log_odds", ("case", *pieces))

    def _applies(self, override: Override) -> Formula:
        feature = override.feature
        if feature is None:
            used = (each for each in self._document.features if each.used)
            filled = (("case", is_gap(each, self._raw[each.name]), 0, 1) for each in used)
            return ("lessThan", Step("filled", ("sum", *filled)), self._credit.least_filled)
        raw = self._raw.get(feature.name)
        if raw is None:
            # A model of 0.1.0 may hold limits for a number that it does not read.
            return ("equal", 0, 1)
        if override.code == "unseen":
            return is_unseen(feature, raw)
        if override.test is None:
            return is_gap(feature, raw)
        test = override.test
        met: list[Formula] = [("equal", raw, value) for value in test.values]
        met += [] if test.below is None else [("lessThan", raw, test.below)]
        met += [] if test.above is None else [("greaterThan", raw, test.above)]
        exempt = [is_gap(feature, raw), *(("equal", raw, code) for code in test.but_not)]
        return ("equal", ("case", *chain(*((each, 0) for each in exempt)), _any(met), 1, 0), 1)

    def _note(self, leading: Step, applies: list[Formula]) -> Formula:
        overrides = self._assessor.overrides
        alone = ("lookup", leading, dict(enumerate(each.message for each in overrides.all)), None)
        # As lookups, since pypmml cuts a constant text at any character that XML escapes.
        together = [
            (condition, ("lookup", leading, {_NONE: "-"}, override.message))
            for override, condition in zip(overrides.all, applies, strict=True)
            if overrides.tells_all(override)
        ]
        if not together:
            return alone
        joined = Step("doubts", ("joined", *chain(*together)), is_text=True)
        return ("case", ("lessThan", leading, overrides.rule_count), alone, joined)

    def _reasons(
        self, centred: list[Step], rules: list[Formula], approved: Formula
    ) -> list[tuple[str, Formula]]:
        book = self._assessor.book
        own = [self._reason_of(field) for field in book.fields]
        steps = self._losses(own, self._contributions(centred), rules, approved)
        reasons = [*range(len(rules)), *own]
        picks: list[Step] = []
        chosen = []
        for rank in range(1, book.width + 1):
            left = [
                ("case", _any(("equal", pick, at) for pick in picks), 0, step) if picks else step
                for at, step in enumerate(steps)
            ]
            least = Step(f"least{rank}", ("min", *left, -LEAST_COST))
            picks.append(first(f"pick{rank}", (("equal", cost, least) for cost in left), _NONE))
            branches = ((("equal", picks[-1], at), reason) for at, reason in enumerate(reasons))
            chosen.append(Step(f"reason{rank}", ("case", *chain(*branches), NO_REASON)))
        return [
            (name, ("lookup", chosen[rank], dict(enumerate(texts)), None))
            for name, rank, texts in book.file_columns()
        ]

    def _losses(
        self, reasons: list[Formula], parts: list[Step], rules: list[Formula], approved: Formula
    ) -> list[Step]:
        """For each rule and then each field, below 0 where it may be given as a reason."""

        def losses(costs: Iterable[Formula]) -> list[Formula]:
            return [("case", applies, _RULE_COST, 0) for applies in rules] + [
                ("case", ("lessThan", reason, 0), 0, ("greaterThan", cost, -LEAST_COST), 0, cost)
                for reason, cost in zip(reasons, costs, strict=True)
            ]

        usual, assessor = losses(parts), self._assessor
        if assessor.least_risks is None:
            return numbered("loss", usual)
        told = _any(("lessThan", loss, 0) for loss in usual)
        untold = Step("untold", ("case", approved, 0, told, 0, 1))
        best = zip(parts, assessor.least_risks * assessor.points_for_each_w, strict=True)
        return numbered("loss", losses(("-", part, ("*", untold, most)) for part, most in best))

    def _reason_of(self, field: FieldReasons) -> Formula:
        raw = self._raw[field.feature.name]
        if field.feature.levels:
            return ("lookup", raw, {GAP: field.gap} | dict(enumerate(field.ranges)), NO_REASON)
        if not field.edges:
            return ("case", ("isMissing", raw), field.gap, field.ranges[0])
        return ("bins", raw, field.edges, field.ranges, field.gap)

    def _contributions(self, centred: list[Step]) -> list[Step]:
        """In points, as at the average applicant. A bent calibration would scale all alike."""
        parts, center = self._assessor.parts, self._document.rule.center
        offsets = np.subtract(self._credit.average, center)
        moved: list[Formula] = [("-", s, by) for s, by in zip(centred, offsets, strict=True)]
        slopes: list[Formula] = list(parts.slopes)
        if parts.half_curvature is not None:
            moved = numbered("moved", moved)
            rows = zip(slopes, parts.half_curvature, strict=True)
            slopes = [weighted(slope, row, moved) for slope, row in rows]
        shares: dict[int, list[Formula]] = {field: [] for field in parts.fields.tolist()}
        for step, slope, reads in zip(moved, slopes, self._design.reads, strict=True):
            for field in reads:
                share = ("*", step, slope)
                shares[field].append(share if len(reads) == 1 else ("*", share, 1 / len(reads)))
        factor = self._assessor.points_for_each_w
        return numbered("part", (("*", ("sum", *own), factor) for own in shares.values()))


def _any(conditions: Iterable[Formula]) -> Formula:
    """In halves, since SQLite allows no long chain of operators."""
    some = list(conditions)
    half = len(some) // 2
    return ("or", *some) if len(some) <= 100 else ("or", _any(some[:half]), _any(some[half:]))
