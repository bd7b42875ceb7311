"""The notes that say what a clustering's figures mean, and what to try next."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from wscore.clustering.columns import filled_gaps
from wscore.clustering.options import ClusteringOptions
from wscore.clustering.result import Result
from wscore.errors import listing
from wscore.stats.clustering.plan import ADJOINING_GAP, MOST_K_FOUND, STABLE, Plan
from wscore.stats.clustering.recoding import skewed_columns
from wscore.stats.clustering.space import sample_rows

if TYPE_CHECKING:
    from wscore.stats.clustering.fit import ClusterFit

NAMED = 10
SKEW_ROWS = 2_000


def notes(found: "ClusterFit", result: Result, options: ClusteringOptions, plan: Plan) -> list[str]:
    """They quote no cell, since a key that may not read the rows may read these."""
    return [
        *_on_gaps(found, result.features),
        *_on_groups(found, result, options),
        *_on_stability(result),
        *_on_outliers(found, result.features, plan),
        *_on_skew(found, result.features, plan.seed),
    ]


def _on_gaps(found: "ClusterFit", terms: Sequence[str]) -> list[str]:
    profiles, recoding = found.profiles, found.rows.recoding
    transformed = recoding.kept[recoding.transformed]
    return [
        filled_gaps(terms[term], gaps)
        + (", after the `transform`." if term in transformed else f", {profiles.mean[term]:.6g}.")
        for term, gaps in enumerate(profiles.gaps.tolist())
        if gaps
    ]


def _on_groups(found: "ClusterFit", result: Result, options: ClusteringOptions) -> list[str]:
    k = result.k
    if options.k not in ("auto", k):
        return [
            f"`k` is {k}, not {options.k}: the other components are the likeliest for no row. "
            "`kmeans` gives as many clusters as you ask for."
        ]
    if result.real_groups is None:
        return []
    if not result.real_groups:
        return [_no_groups(result, options)]
    notes = []
    gaps = [gap for entry in found.partition.evidence if entry.k == k for gap in entry.gaps]
    if adjoining := sum(gap < ADJOINING_GAP for gap in gaps):
        notes.append(
            f"Not all {k} clusters are separate groups: in {adjoining} of {k - 1} places, "
            "neighbours adjoin with no clear gap."
        )
    if gaps and k == (options.max_k or MOST_K_FOUND):
        remedy = "Raise `max_k`, or leave it out," if options.max_k else "Give `k`"
        notes.append(f"The best k is the largest tried. {remedy} to try more.")
    return notes


def _no_groups(result: Result, options: ClusteringOptions) -> str:
    if options.method == "density":
        if result.k > 1:
            return "The data shows no real groups by density: no clear gap parts these clusters."
        return (
            "The data shows no real groups by density. Try `kmeans`, which finds groups that "
            "touch, and suggests a split where there are none."
        )
    if result.k > 1:
        return "The data shows no real groups: the components overlap, with no gap between them."
    note = "The data shows no real groups, so all rows are in one cluster."
    if split := result.suggestion:
        note += f" To split it all the same, give `k`: {split.k} is the most useful."
        if split.stability:
            least = min(split.stability)
            verdict = "can" if least >= STABLE else "cannot"
            note += f" Its lowest stability is {least:.2f}, so it {verdict} be relied on."
    if options.max_k is not None:
        note += " There may be more groups than `max_k`: leave it out to look for them."
    return note


def _on_stability(result: Result) -> list[str]:
    weak = [str(n) for n, value in enumerate(result.stability or [], 1) if value < STABLE]
    if not weak:
        return []
    which = (
        f"Cluster {weak[0]} has" if len(weak) == 1 else f"Clusters {_some(weak, len(weak))} have"
    )
    return [f"{which} a stability under {STABLE}: other such rows may be split another way."]


def _on_outliers(found: "ClusterFit", terms: Sequence[str], plan: Plan) -> list[str]:
    if not len(wild := found.rows.wild):
        return []
    treatment = "Each is clustered as the nearest ordinary value, and skews no mean or median."
    if plan.keeps_wild_values:
        treatment = "They count as they are."
    elif plan.method == "density":
        treatment = "They do not set the scale."
    cells = [f"row {row + 1:,} in {listing([terms[term]])}" for row, term in wild[:NAMED].tolist()]
    return [f"Check the wild values, far from all others: {_some(cells, len(wild))}. {treatment}"]


def _on_skew(found: "ClusterFit", terms: Sequence[str], seed: int) -> list[str]:
    rows = found.rows
    some = rows.values[sample_rows(len(rows.values), SKEW_ROWS, seed)]
    plain = np.setdiff1d(np.flatnonzero(rows.category < 0), rows.recoding.transformed)
    names = [terms[term] for term in rows.recoding.kept[plain[skewed_columns(some[:, plain])]]]
    if not names:
        return []
    return [
        f"{listing(names)} {'is' if len(names) == 1 else 'are'} skewed, so a few large values "
        'weigh most. `"transform": "log"` would compare rows by ratios instead.'
    ]


def _some(items: Sequence[str], total: int) -> str:
    return ", ".join(items[:NAMED]) + f" and {total - NAMED:,} more" * (total > NAMED)
