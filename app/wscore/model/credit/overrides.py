"""What decides an application before its score does: the lender's rules, then doubts about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wscore.limits import MAX_MAGNITUDE
from wscore.model.credit.schemas import DECLINE, REFER
from wscore.model.credit_document import Credit
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.model.policy import LendingRule
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.tabular.labels import label_of, match_key

Code = Literal["rule", "rule_unchecked", "unseen", "mostly_missing", "outside_training"]


@dataclass(frozen=True)
class ValueTest:
    """Met by a raw value beyond a limit or among `values`, unless it is one of `but_not`."""

    below: float | None = None
    above: float | None = None
    values: Sequence[float] = ()
    but_not: Sequence[float] = ()

    def met_by(self, column: Floats) -> Bools:
        met = np.isin(column, self.values) if self.values else np.zeros(len(column), np.bool_)
        if self.below is not None:
            met |= column < self.below
        if self.above is not None:
            met |= column > self.above
        return met & ~np.isin(column, self.but_not) if self.but_not else met


@dataclass(frozen=True)
class Override:
    code: Code
    message: str
    feature: Feature | None = None
    rule: LendingRule | None = None
    # With none, a rule or `rule_unchecked` applies to a gap.
    test: ValueTest | None = None

    @property
    def outcome(self) -> int:
        return DECLINE if self.rule and self.rule.outcome == "decline" else REFER


class Overrides:
    """`all` lists them by precedence, and `applying` has a column for each."""

    def __init__(self, document: ModelDocument) -> None:
        self._credit = credit = document.require_credit()
        features = document.features
        column = {feature.name: index for index, feature in enumerate(features)}
        rules = [_rule(own, features[column[own.feature]]) for own in credit.policy.ordered_rules]
        by_rules = [*rules, *(own for f in features for own in _unchecked(f, credit))]
        self._by_rules = [(column[own.feature.name], own.test) for own in by_rules if own.feature]
        self.rule_count = len(rules)
        widened = [feature for feature in features if feature.used and feature.policy]
        limited = [feature for feature in features if feature.name in credit.limits]
        self.widened, self._limited, self._used = (
            np.array([column[feature.name] for feature in some], np.int64)
            for some in (widened, limited, [f for f in features if f.used])
        )
        self._no_gaps = np.array([not feature.nullable for feature in widened], np.bool_)
        self._level_counts = np.array([len(f.levels) if f.levels else np.inf for f in widened])
        self._has_gaps = any(feature.used and feature.accepts_gap for feature in features)
        limits = [credit.limits[feature.name] for feature in limited]
        self._lowest, self._highest = np.array(limits).reshape(-1, 2).T.copy()
        self._special = [(at, f.special) for at, f in enumerate(limited) if f.special]

        too_few = f"Too few fields are filled in: it takes {credit.least_filled}."
        self.all = [
            *by_rules,
            *(Override("unseen", _unseen(feature), feature) for feature in widened),
            Override("mostly_missing", too_few),
            *(_outside(feature, credit) for feature in limited),
        ]
        self.outcomes = np.array([override.outcome for override in self.all])

    def unseen(self, raw: Floats) -> Bools:
        """For each of `widened`, whether it holds a level or a gap that training never saw."""
        values = raw.take(self.widened, axis=1)
        unseen: Bools = (values >= self._level_counts) | (np.isnan(values) & self._no_gaps)
        return unseen

    def applying(self, raw: Floats) -> Bools | None:
        """(n, overrides), or None where none applies to any row."""
        blocks = [
            (test.met_by(raw[:, at]) if test else np.isnan(raw[:, at]))[:, None]
            for at, test in self._by_rules
        ]
        if len(self.widened):
            blocks.append(self.unseen(raw))
        if self._has_gaps:
            gaps = np.isnan(raw.T.take(self._used, axis=0)).sum(axis=0)[:, None]
            blocks.append(gaps > len(self._used) - self._credit.least_filled)
        else:
            blocks.append(np.zeros((len(raw), 1), np.bool_))
        numbers = raw.T.take(self._limited, axis=0).T
        outside = (numbers < self._lowest) | (numbers > self._highest)
        if self._special and np.count_nonzero(outside):
            for at, codes in self._special:
                outside[:, at] &= ~np.isin(numbers[:, at], codes)
        blocks.append(outside)
        return np.hstack(blocks) if any(map(np.count_nonzero, blocks)) else None

    def notes(self, applying: Bools) -> tuple[list[dict[str, str]], Ints]:
        """The distinct notes of rows to which an override applies, and each row's among them."""
        packed = np.ascontiguousarray(np.packbits(applying, axis=1))
        patterns = packed.view(f"V{packed.shape[1]}")[:, 0]
        _, examples, which = np.unique(patterns, return_index=True, return_inverse=True)
        notes = []
        for row in applying[examples]:
            first, *more = (self.all[at] for at in np.flatnonzero(row))
            told = [first, *more] if self.tells_all(first) else [first]
            notes.append({"code": first.code, "message": " ".join(o.message for o in told)})
        return notes, which

    def tells_all(self, first: Override) -> bool:
        """Whether a note also lists the other doubts. Further rules appear as reasons instead."""
        return self._credit.coded and first.rule is None


def _rule(rule: LendingRule, feature: Feature) -> Override:
    test = None
    if rule.in_ is not None and feature.type == "number":
        test = ValueTest(values=[float(value) for value in rule.in_])
    elif rule.in_ is not None:
        codes = {match_key(level): float(code) for code, level in enumerate(feature.known_levels)}
        test = ValueTest(values=[codes[match_key(value)] for value in rule.in_])
    elif not rule.missing:
        test = ValueTest(rule.below, rule.above, but_not=feature.special)
    return Override("rule", rule.text, feature, rule, test)


def _unchecked(feature: Feature, credit: Credit) -> Iterator[Override]:
    """An applicant with no value for a rule's field is referred, so a gap cannot bypass it."""
    name, policy = feature.name, feature.policy
    is_expected = name in credit.protected or not feature.nullable
    if policy and is_expected and not (feature.used or policy.gap):
        yield Override("rule_unchecked", f"A rule needs '{name}'.", feature)
    tests = [ValueTest(own.below, own.above) for own in credit.policy.rules if own.feature == name]
    if codes := [x for x in feature.special if any(t.met_by(np.array([x]))[0] for t in tests)]:
        message = f"A rule needs an amount in '{name}', which holds a special code."
        yield Override("rule_unchecked", message, feature, test=ValueTest(values=codes))


def _unseen(feature: Feature) -> str:
    what = "is empty" if feature.type == "number" else "has a level or a gap"
    return f"'{feature.name}' {what}, which training never saw."


def _outside(feature: Feature, credit: Credit) -> Override:
    low, high = credit.limits[feature.name]
    span = f"{label_of(low)} to {label_of(high)}"
    if max(-low, high) >= MAX_MAGNITUDE:
        span = f"{label_of(low)} or more" if high > -low else f"{label_of(high)} or less"
    message = f"'{feature.name}' is outside the range that the model accepts, {span}."
    if not credit.coded:
        message = f"'{feature.name}' is far outside the values seen in training."
    test = ValueTest(low, high, but_not=feature.special)
    return Override("outside_training", message, feature, test=test)
