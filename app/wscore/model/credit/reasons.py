"""What an applicant is told about each field and rule that counts against them."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from wscore.limits import MAX_MAGNITUDE
from wscore.model.credit.contributions import Contributions
from wscore.model.credit_document import Credit
from wscore.model.design import FEW_ROWS, Design
from wscore.model.document import ModelDocument
from wscore.model.features import Feature, Term, ValueTerm, bin_edges, one_in_each_bin
from wscore.model.policy import LendingRule
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.binning_edges import bin_codes
from wscore.tabular.labels import label_of

MAX_REASONS = 4
NO_REASON = -1
# A field that costs fewer points than this costs only rounding error.
LEAST_COST = 1e-9
# So that the working arrays stay in the processor's cache.
_ROWS_AT_ONCE = 2_000

# The end of a reason's code, and the end of its text. That has no verb, so that it suits any name.
Wording = tuple[str, str]


@dataclass(frozen=True)
class FieldReasons:
    """Positions in the `ReasonBook`: for a gap, and for each range between `edges`."""

    feature: Feature
    gap: int
    edges: list[float]
    ranges: list[int]
    least_risk: float  # How far the field's best value moves W from the average applicant's.


class ReasonBook:
    """Every reason that a model can give. The rules' come first, in the order in which they act."""

    def __init__(self, document: ModelDocument, design: Design, parts: Contributions) -> None:
        self._credit = credit = document.require_credit()
        rules = credit.policy.ordered_rules
        self.reasons = list(map(_rule_reason, rules))
        # For each reason, its field's place among the contributions.
        places = [0] * len(rules)
        own_terms: dict[int, list[int]] = {}
        for index, reads in enumerate(design.reads):
            if len(reads) == 1:
                own_terms.setdefault(reads[0], []).append(index)
        self.fields: list[FieldReasons] = []
        for place, field in enumerate(parts.fields.tolist()):
            own = own_terms.get(field, [])
            terms = [document.terms[index] for index in own]
            profile = _Profile(document.features[field], terms, own, parts, credit)
            self.fields.append(self._add(document.features[field], profile))
            places += [place] * (len(self.reasons) - len(places))
        self._rule_count, self._places = len(rules), places
        self.width = min(MAX_REASONS, len(rules) + len(self.fields))

        # A field's cell is its first one, plus its level or the edges that its value has passed.
        # The first edge is -inf, which only a gap does not pass, and nothing passes NaN.
        cells = [[field.gap, *field.ranges] for field in self.fields]
        edges = [[-np.inf, *([] if f.feature.levels else f.edges)] for f in self.fields]
        self._cells, self._columns = np.concatenate(cells), parts.fields
        self._first_cells = np.cumsum([0, *map(len, cells[:-1])])[:, None]
        self._edges = np.array(list(zip_longest(*edges, fillvalue=np.nan)))[:, :, None]
        levels = np.array([len(field.feature.levels or []) for field in self.fields], np.float64)
        self._categories = np.flatnonzero(levels)
        self._level_counts = levels[self._categories, None]

    def choose(self, raw: Floats, contributions: Floats, rules: Bools | None) -> Ints:
        """(n, `width`) positions in the book. `rules` says which rules apply to each row."""
        if len(raw) > _ROWS_AT_ONCE:
            parts = (slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(raw), _ROWS_AT_ONCE))
            return np.vstack(
                [
                    self.choose(raw[p], contributions[p], None if rules is None else rules[p])
                    for p in parts
                ]
            )
        values = raw.take(self._columns, axis=1).T.copy()
        cells = np.add.reduce(values >= self._edges, dtype=np.int16) + self._first_cells
        if len(self._categories):
            levels = np.fmax(values.take(self._categories, axis=0), 0)
            cells[self._categories] += np.minimum(levels, self._level_counts).astype(np.int64)
        reasons = self._cells.take(cells.T)
        costs = contributions * (reasons != NO_REASON)
        if rules is not None and self._rule_count:
            reasons = np.hstack(
                [np.broadcast_to(np.arange(self._rule_count), rules.shape), reasons]
            )
            costs = np.hstack([np.where(rules, -np.inf, 0.0), costs])
        costliest = _least_first(costs, self.width)
        chosen: Ints = reasons.take(costliest)
        chosen[costs.take(costliest) > -LEAST_COST] = NO_REASON
        return chosen

    def listed(self, chosen: list[int], contributions: list[float]) -> list[dict[str, Any]]:
        """One row's `Reason`s."""
        listed = []
        for at in chosen:
            if at != NO_REASON:
                reason: dict[str, Any] = self.reasons[at].copy()
                reason["points"] = (
                    None if at < self._rule_count else contributions[self._places[at]]
                )
                listed.append(reason)
        return listed

    def points(self, chosen: Ints, contributions: Floats) -> Floats:
        """What each chosen reason costs, and NaN for a rule's."""
        costs = np.take_along_axis(contributions, np.array([*self._places, 0])[chosen], axis=1)
        return np.where(chosen < self._rule_count, np.nan, costs)

    def file_columns(self) -> list[tuple[str, int, list[str]]]:
        """For each column of a scored file: its name, its rank, and its text for each reason."""
        prefixes = {"text": "reason"} | ({"code": "reason_code"} if self._credit.coded else {})
        return [
            (f"{prefix}_{rank + 1}", rank, [reason[part] for reason in self.reasons])
            for part, prefix in prefixes.items()
            for rank in range(self.width)
        ]

    def _add(self, feature: Feature, profile: "_Profile") -> FieldReasons:
        name, policy, coded = feature.name, self._credit.policy, self._credit.coded
        chosen, label = policy.reason_wording.get(name), f"{feature.title}:" if coded else name
        known: dict[Wording, int] = {}

        def position(wording: Wording | None, text: str | None = chosen) -> int:
            if wording is None:
                return NO_REASON
            if wording not in known:
                known[wording] = len(self.reasons)
                reason = {"feature": name, "text": text or f"{label} {wording[1]}"}
                self.reasons.append(reason | ({"code": f"{name}:{wording[0]}"} if coded else {}))
            return known[wording]

        missing = ("missing", "not given" if coded else "was not given")
        gap = position(missing, policy.gap_wording.get(name) or chosen)
        edges, wordings = profile.wordings() if coded else profile.wordings_of_0_1()
        ranges, least_risk = list(map(position, wordings)), profile.least_risk()
        if feature.levels:
            # A level that training never saw comes after the last, and costs nothing.
            edges = [*edges, len(feature.levels)]
            return FieldReasons(feature, gap, edges, [*ranges, NO_REASON], least_risk)
        changes = np.flatnonzero(np.diff(ranges)).tolist()
        kept = [ranges[0], *(ranges[at + 1] for at in changes)]
        return FieldReasons(feature, gap, [edges[at] for at in changes], kept, least_risk)


@dataclass(frozen=True)
class _Profile:
    """How risk runs along one field, with the others held at their averages."""

    feature: Feature
    terms: list[Term]
    positions: list[int]  # Of `terms`, among the model's.
    parts: Contributions
    credit: Credit

    def wordings(self) -> tuple[list[float], list[Wording | None]]:
        """Edges, and the wording for each range between them; None where the value is the best."""
        feature = self.feature
        if self._average_amount is not None:
            return self._unbinned(self._average_amount)
        edges = bin_edges(feature, self.terms)
        risks = self._risks(one_in_each_bin(edges))
        if feature.levels:
            best = _is_least(risks) & (len(risks) > 1)
            levels = zip(feature.levels, best, strict=True)
            return edges, [None if top else ("level", level) for level, top in levels]
        bins = bin_codes(np.array(feature.special, np.float64), np.array(edges)).tolist()
        codes = dict(zip(bins, feature.special, strict=True))
        risks[list(codes)] = np.inf
        best = _is_least(risks)
        if np.count_nonzero(best) + len(codes) == len(risks):
            # All amounts score alike, so what counts is that there is one.
            wordings: list[Wording | None] = [("present", "reported")] * len(risks)
        else:
            first, (low, high) = best.argmax(), self._sides
            wordings = [None if b else low if at < first else high for at, b in enumerate(best)]
        for at, code in codes.items():
            wordings[at] = ("special", f"code {label_of(code)}")
        return edges, wordings

    def wordings_of_0_1(self) -> tuple[list[float], list[Wording | None]]:
        """A model of 0.1.0 keeps its wording, so that its decisions replay."""
        edges = bin_edges(self.feature, [])
        return edges, [("", "scores below the average applicant's")] * (len(edges) + 1)

    def least_risk(self) -> float:
        feature, values = self.feature, one_in_each_bin(bin_edges(self.feature, self.terms))
        if self._average_amount is not None:
            values = [x for x in (feature.low, feature.high, self._average_amount) if x is not None]
        return float(self._risks([*values, *[np.nan] * feature.nullable]).min())

    @property
    def _sides(self) -> tuple[Wording, Wording]:
        """For a value below the best ones, and above them."""
        low, high = ("no", "yes") if self.feature.flag else ("low", "high")
        return ("low", low), ("high", high)

    @property
    def _average_amount(self) -> float | None:
        """None unless the field is a number that is not binned."""
        terms = zip(self.positions, self.terms, strict=True)
        return next((self.credit.average[at] for at, t in terms if isinstance(t, ValueTerm)), None)

    def _unbinned(self, average: float) -> tuple[list[float], list[Wording | None]]:
        """The best value is an end of the range or, under a quadratic rule, near the average."""
        low, high = self.feature.low, self.feature.high
        if low is None or high is None:
            low, high = -MAX_MAGNITUDE, MAX_MAGNITUDE
        values = [low, high, average]
        best = values[self._risks(values).argmin()]
        edges = [best, float(np.nextafter(best, np.inf))]
        below, above = self._sides
        return edges, [below if best > low else None, None, above if best < high else None]

    def _risks(self, values: list[float]) -> Floats:
        if not self.terms:
            return np.zeros(len(values))
        design = Design([self.feature], self.terms).matrix(np.array(values, np.float64)[:, None])
        return self.parts.alone(self.positions, design)


def _is_least(risks: Floats) -> Bools:
    least: Bools = risks <= risks.min() + 1e-12
    return least


def _rule_reason(rule: LendingRule) -> dict[str, str]:
    code = rule.code or f"{rule.feature}:rule_{rule.test}"
    return {"feature": rule.feature, "text": rule.text, "code": code}


def _least_first(costs: Floats, count: int) -> Ints:
    """The flat positions of each row's `count` least costs. Of equal ones the earlier is first."""
    starts = np.arange(0, costs.size, costs.shape[1])[:, None]
    if len(costs) <= FEW_ROWS:
        return costs.argsort(kind="stable")[:, :count] + starts
    left, found = costs.copy(), []
    for _ in range(count):
        found.append(left.argmin(axis=1, keepdims=True) + starts)
        left.put(found[-1], np.inf)
    return np.hstack(found)
