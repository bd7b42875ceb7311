"""From the bins of one field in a table of points to a lookup."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wscore.errors import Invalid, listing
from wscore.limits import MAX_LEVELS, MAX_MAGNITUDE
from wscore.model.features import Feature, Steps
from wscore.tabular.labels import label_of, match_key
from wscore.training.points_table_inputs import TableBin


@dataclass(frozen=True)
class Bins:
    feature: Feature
    steps: Steps  # Its values are positions among the bins.
    low: float | None  # The outer ends of the ranges.
    high: float | None


def read_bins(name: str, bins: Sequence[TableBin], option: str) -> Bins:
    """Raises unless each value falls in exactly one bin."""

    def refuse(fault: str) -> Invalid:
        return Invalid.at(option, f"In `{option}`, {listing([name])} {fault}")

    of_kind = {
        kind: [at for at, own in enumerate(bins) if own.is_a == kind]
        for kind in ("level", "range", "special", "missing")
    }
    gaps, levels = of_kind["missing"], of_kind["level"]
    if len(gaps) > 1 or len(bins) > MAX_LEVELS + 1:
        raise refuse(f"may have one bin for gaps, and {MAX_LEVELS} others.")
    missing = gaps[0] if gaps else 0
    if levels:
        names = [label_of(own.bin) for own in bins if own.is_a == "level" and own.bin is not None]
        if len(levels) + len(gaps) < len(bins):
            raise refuse(
                f"has ranges, and also the levels {listing(names)}. Give each range its `low` and "
                '`high`, and mark a code with "kind": "special".'
            )
        if len(set(map(match_key, names))) < len(names) or len(names) > MAX_LEVELS:
            raise refuse("lists a level twice; letter case does not count.")
        feature = Feature(name=name, type="category", nullable=bool(gaps), levels=names)
        return Bins(feature, Steps(values=levels, missing=missing), None, None)

    # A code that comes with ends has its place among the ranges. One without is cut out of them.
    loose = [at for at in of_kind["special"] if bins[at].low is None and bins[at].high is None]
    ranges = sorted(
        {*of_kind["range"], *of_kind["special"]} - set(loose),
        key=lambda at: -np.inf if bins[at].low is None else bins[at].low or 0,
    )
    if not ranges:
        raise refuse("needs a level or a range.")
    edges = []
    for lower, upper in pairwise(bins[at] for at in ranges):
        if lower.high is None or lower.high != upper.low:
            raise refuse(
                f"has a range with `high` {lower.high} and next one with `low` {upper.low}. Each "
                "must start where the last ends, since a range stops just short of its `high`."
            )
        edges.append(lower.high)
    try:
        codes = {at: _code(bins[at]) for at in of_kind["special"]}
    except ValueError:
        raise refuse("has a `special` whose `bin` is no number.") from None
    if len(set(codes.values())) < len(codes):
        raise refuse("lists a code twice.")
    ends = (end for at in loose for end in (codes[at], float(np.nextafter(codes[at], np.inf))))
    cuts = sorted({*edges, *ends})
    starts, own = [-np.inf, *cuts], {codes[at]: at for at in loose}
    around = np.searchsorted(edges, starts, "right")
    values = [own.get(start, ranges[at]) for start, at in zip(starts, around, strict=True)]
    feature = Feature(name=name, type="number", nullable=bool(gaps), special=sorted(codes.values()))
    steps = Steps(edges=cuts, values=values, missing=missing)
    return Bins(feature, steps, bins[ranges[0]].low, bins[ranges[-1]].high)


def _code(special: TableBin) -> float:
    code = float(str(special.bin).removesuffix(" (code)"))
    if not abs(code) < MAX_MAGNITUDE:
        raise ValueError
    return code
