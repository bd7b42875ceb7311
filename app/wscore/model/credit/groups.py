"""The groups of a protected column, across which approval is compared."""

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.binning_edges import GAP, bin_codes, bin_names, quantile_edges
from wscore.tabular.labels import label_of

MAX_GROUPS = 20
NUMBER_GROUPS = 5
OTHER = "(other)"

# The names of the groups, and each row's group.
Groups = tuple[list[str], Ints]


def groups_of(column: Floats, levels: list[str] | None) -> Groups:
    """`column` is as in the raw matrix."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if levels is None and len(values) > MAX_GROUPS:
        edges = quantile_edges(column, NUMBER_GROUPS)
        return bin_names(edges.tolist()), bin_codes(column, edges)
    kept = np.sort(values[np.argsort(-counts, kind="stable")[:MAX_GROUPS]])
    names = [levels[int(value)] if levels else label_of(value) for value in kept.tolist()]
    codes = np.where(np.isin(column, kept), kept.searchsorted(column), len(kept) + np.isnan(column))
    return [*names, OTHER, GAP], codes
