"""A credit model from a table of points, such as the one that a bank uses today."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wscore.errors import Invalid, listing
from wscore.limits import MAX_COLUMNS, MAX_MAGNITUDE, MAX_TERMS
from wscore.model.checks import rises
from wscore.model.credit.cutoffs import stated_cutoffs, with_policy
from wscore.model.credit_document import Calibration, Credit, FieldEvidence, LendingCosts
from wscore.model.document import ModelDocument, StoredRule
from wscore.model.features import Feature, PairTerm, Steps, StepsTerm, Term, ValueTerm
from wscore.model.policy import Policy
from wscore.stats.calibration import BrokenLine, logistic, logit
from wscore.stats.information import information_value
from wscore.tabular.labels import label_of, match_key, unique_names
from wscore.training.options import cost_matrix, positions
from wscore.training.points_table_bins import Bins, read_bins
from wscore.training.points_table_inputs import ScorecardCreate, TableBin, TablePair, TableRow


class _Part(NamedTuple):
    """Adds `points` * (the term - `center`) to the total."""

    term: Term
    average: float
    points: float = 1.0
    center: float = 0.0


def from_scorecard(body: ScorecardCreate) -> ModelDocument:
    classes = list(map(label_of, body.classes))
    if len(set(map(match_key, classes)) - {""}) < 2:
        raise Invalid.at("classes", "`classes` must name two different classes.")
    (bad,) = positions([body.bad_class], classes, "bad_class")
    by_field: dict[str, list[TableRow]] = {}
    for row in body.rows:
        by_field.setdefault(match_key(row.feature), []).append(row)
    read = [(rows, read_bins(rows[0].feature, rows, "rows")) for rows in by_field.values()]
    scored = [bins.feature for _, bins in read]
    parts = [part for rows, bins in read for part in _parts(rows, bins)]
    parts += [_pair(pair, scored) for pair in body.pairs]
    if len(parts) > MAX_TERMS or len(scored) + len(body.other_fields) > MAX_COLUMNS:
        raise Invalid.at("rows", f"A table may have {MAX_TERMS} fields and pairs. Use fewer.")
    features, limits = _features(body, [bins for _, bins in read])
    if body.least_filled > len(scored):
        raise Invalid.at("least_filled", f"`least_filled` can be at most {len(scored)}.")

    policy = body.policy_alone()
    costs = body.costs and LendingCosts.of(cost_matrix(body.costs, classes).tolist(), bad)
    stated = stated_cutoffs(policy, costs or None)
    # W is 0 at the cut-off for declining, so that the class agrees with the outcome.
    even = stated[1] if stated and 0 < stated[1] < 1 else 0.5
    line, factor = _log_odds_by_loss(body), policy.points.factor
    origin = line.inverse().at(logit(even))
    average = body.average_points + sum(p.points * (p.average - p.center) for p in parts)
    weights, constants = np.zeros((2, len(parts))), np.zeros(2)
    weights[bad] = [-part.points / factor for part in parts]
    constants[bad] = (-body.average_points - origin) / factor

    evidence = {bins.feature.name: own for rows, bins in read if (own := _evidence(rows, bins))}
    # Each field counts the same loans. Without counts, the average applicant stands for them.
    rate = float(logistic(line(np.array([-average])))[0])
    if counted := next(reversed(evidence.values()), None):
        rate = sum(counted.bad) / sum(counted.bad + counted.good)
    credit = Credit(
        bad_class=classes[bad],
        policy=Policy(),
        calibration=Calibration(w=((line.x - origin) / factor).tolist(), log_odds=line.y.tolist()),
        training_bad_rate=min(max(rate, 1e-6), 1 - 1e-6),
        costs=costs or None,
        approve_below=0,
        decline_above=1,
        cutoffs_from="class",
        average=[part.average for part in parts],
        limits=limits,
        least_filled=body.least_filled,
        evidence=evidence,
        coded=True,
    )
    names = unique_names(part.term.name for part in parts)
    document = ModelDocument(
        method="linear",
        classes=classes,
        features=features,
        terms=[p.term.model_copy(update={"name": n}) for p, n in zip(parts, names, strict=True)],
        rule=StoredRule(
            center=[part.center for part in parts],
            constants=constants.tolist(),
            weights=weights.tolist(),
        ),
        notes=[]
        if stated
        else ["No `cutoffs` or `costs` were given, so the cut-off is even odds."],
    )
    return with_policy(document, credit, policy)


def _parts(rows: Sequence[TableRow], bins: Bins) -> list[_Part]:
    name, steps, points = bins.feature.name, bins.steps, np.array([row.points for row in rows])
    term = StepsTerm(
        name=name,
        feature=name,
        edges=steps.edges,
        values=points[list(map(int, steps.values))].tolist(),
        missing=points[int(steps.missing)],
    )
    sloped = [row for row in rows if row.per_unit is not None]
    if not sloped:
        return [_Part(term, _average(rows))]
    if steps.edges != [] or sloped[0].is_a != "range" or len(sloped) > 1:
        message = f"In `rows`, {listing([name])} has `per_unit`, so it must have just one range."
        raise Invalid.at("rows", message)
    at = sloped[0].at or 0.0
    amount = _Part(ValueTerm(name=name, feature=name, fill=at), at, sloped[0].per_unit or 0.0, at)
    return [amount, _Part(term, _average(rows))] if points.any() else [amount]


def _average(rows: Sequence[TableRow]) -> float:
    """What reasons are measured from. Points on both sides of 0 are counted from it already."""
    points, counts = [row.points for row in rows], [row.count or 0 for row in rows]
    if min(points) < 0 < max(points):
        return 0.0
    return float(np.average(points, weights=counts if any(counts) else None))


def _pair(pair: TablePair, features: Sequence[Feature]) -> _Part:
    def axis(feature: Feature, given: list[TableBin]) -> Steps:
        bins = read_bins(feature.name, given, "pairs")
        own, wanted = bins.feature.levels or [], feature.levels or []
        at = dict(zip(map(match_key, own), bins.steps.values, strict=False))
        if at.keys() != set(map(match_key, wanted)) or bins.feature.nullable != feature.nullable:
            message = f"In `pairs`, {listing([feature.name])} needs the levels and gap of its rows."
            raise Invalid.at("pairs", message)
        values = [at[match_key(level)] for level in wanted] or bins.steps.values
        return bins.steps.model_copy(update={"values": values})

    names = [feature.name for feature in features]
    first, second = (features[at] for at in positions(pair.features, names, "pairs"))
    term = PairTerm(
        name=f"{first.name} × {second.name}",
        feature=first.name,
        other=second.name,
        rows=axis(first, pair.rows),
        columns=axis(second, pair.columns),
        values=pair.points,
    )
    cells = np.array(pair.points)
    return _Part(term, 0.0 if cells.min() < 0 < cells.max() else float(cells.mean()))


def _features(
    body: ScorecardCreate, scored: Sequence[Bins]
) -> tuple[list[Feature], dict[str, tuple[float, float]]]:
    """Every feature with its label, and the limits of the numbers."""
    others = (
        Feature(name=f.feature, type=f.type, used=False, special=f.special * (f.type == "number"))
        for f in body.other_fields
    )
    features = [*(bins.feature for bins in scored), *others]
    names = [feature.name for feature in features]
    if len(set(map(match_key, names)) - {""}) < len(names):
        raise Invalid.at("other_fields", "A field is blank, or is both scored and `other_fields`.")
    ends = {bins.feature.name: (bins.low, bins.high) for bins in scored}
    given = [*body.fields, *body.other_fields]
    for at, own in zip(positions([f.feature for f in given], names, "fields"), given, strict=True):
        low, high = ends.get(names[at], (None, None))
        ends[names[at]] = (
            low if own.min is None else own.min,
            high if own.max is None else own.max,
        )
        features[at] = features[at].model_copy(update={"label": own.label, "gaps": own.gaps})
    limits = {}
    for at, feature in enumerate(features):
        low, high = ends[feature.name]
        if low is None and high is None:
            continue
        low, high = -MAX_MAGNITUDE if low is None else low, MAX_MAGNITUDE if high is None else high
        if feature.type != "number" or low > high:
            message = f"`min` and `max` of {listing([feature.name])} must be a range of a number."
            raise Invalid.at("fields", message)
        limits[feature.name] = low, high
        if not feature.used:
            # A number with a range is read even though it is not scored.
            features[at] = feature.model_copy(update={"low": low, "high": high})
    return features, limits


def _log_odds_by_loss(body: ScorecardCreate) -> BrokenLine:
    """The log odds of default as a function of minus the total, so that it rises."""
    base, step = body.points.base, body.points.to_double
    pairs = [(pair.total, pair.points) for pair in body.conversion or []]
    totals, points = np.array(sorted(pairs or [(base, base), (base + step,) * 2], reverse=True)).T
    if not (rises(-totals.round(9)) and rises(-points.round(9))):
        raise Invalid.at("conversion", "In `conversion`, a higher total must give more points.")
    return BrokenLine(-totals, body.points.log_odds(points))


def _evidence(rows: Sequence[TableRow], bins: Bins) -> FieldEvidence | None:
    """None unless the table counts the good and bad cases of each bin."""
    if any(row.count is None or (row.count and row.bad_rate is None) for row in rows):
        return None
    order = list(map(int, bins.steps.values))
    counts = np.array([[(row.count or 0) * (row.bad_rate or 0), row.count] for row in rows])
    gap = counts[int(bins.steps.missing)] * bins.feature.nullable
    # A range that a code cuts in two is counted once.
    once = np.array([at not in order[:place] for place, at in enumerate(order)])
    bad, cases = np.vstack([counts[order] * once[:, None], gap]).T
    if not 0 < bad.sum() < cases.sum():
        return None
    good = cases - bad
    return FieldEvidence(
        good=good.tolist(), bad=bad.tolist(), information_value=information_value(good, bad)
    )
