"""How often live applicants are approved, in all and by protected group."""

from collections.abc import Sequence
from math import nan

import numpy as np

from wscore.limits import MAX_NAME_LENGTH
from wscore.model.credit.groups import OTHER, Groups, groups_of
from wscore.model.credit.schemas import APPROVE, OUTCOMES
from wscore.model.monitoring.schemas import GroupApproval
from wscore.model.monitoring.traffic import Sent
from wscore.stats.arrays import Floats, Ints
from wscore.stats.binning_edges import GAP
from wscore.tabular.labels import label_of, match_key

# A smaller group's rate is mostly chance, so it neither has a ratio nor sets the standard.
LEAST_IN_A_GROUP = 30


def outcome_rates(outcome: Ints | None) -> dict[str, float]:
    """The fields of `OutcomeRates`."""
    if outcome is None or not len(outcome):
        return {}
    shares = np.bincount(outcome, minlength=len(OUTCOMES)) / len(outcome)
    return dict(zip(("approval_rate", "referral_rate", "decline_rate"), shares, strict=True))


def group_cells(cells: Sequence[Sent]) -> Groups:
    """The groups of a protected column as clients sent it."""
    labels: dict[Sent, str] = {
        cell: label
        for cell in dict.fromkeys(cells)
        if cell is not None and cell is not ... and (label := label_of(cell)[:MAX_NAME_LENGTH])
    }
    numbers = {cell: _number(label) for cell, label in labels.items()}
    # A few words among numbers, such as "unknown", are gaps.
    if 2 * np.isfinite(list(numbers.values())).sum() > len(numbers):
        return groups_of(_column(cells, numbers), None)
    spelt = {match_key(label): label for label in reversed(labels.values())}
    position = {key: float(code) for code, key in enumerate(sorted(spelt))}
    codes = {cell: position[match_key(label)] for cell, label in labels.items()}
    return groups_of(_column(cells, codes), [spelt[key] for key in position])


def approval_by_group(names: Sequence[str], groups: Ints, outcome: Ints) -> list[GroupApproval]:
    # A client may send the very name of the gaps' group.
    members = {name: outcome[np.array([each == name for each in names])[groups]] for name in names}
    judged = {
        name: np.mean(own == APPROVE)
        for name, own in members.items()
        if len(own) >= LEAST_IN_A_GROUP and name not in (GAP, OTHER)
    }
    best = max(judged.values(), default=0)
    return [
        GroupApproval(
            group=name,
            applicants=len(own),
            approval_ratio=judged[name] / best if best and name in judged else None,
            **outcome_rates(own),
        )
        for name, own in members.items()
        if len(own)
    ]


def _number(label: str) -> float:
    try:
        return number if np.isfinite(number := float(label)) else nan
    except ValueError:
        return nan


def _column(cells: Sequence[Sent], values: dict[Sent, float]) -> Floats:
    return np.array([values.get(cell, nan) for cell in cells], np.float64)
