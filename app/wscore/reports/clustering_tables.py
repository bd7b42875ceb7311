"""The parts of a clustering's report that must be worked out, and not only looked up."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from wscore.clustering.columns import terms_of, unmirrored_terms
from wscore.clustering.descriptions import descriptions
from wscore.clustering.finished import Finished
from wscore.reports.text import shortened, shortened_apart

DESCRIBED_CLUSTERS = 30
NAMED_MEMBERS = 25
LAST_MERGES = 30
# How many features the findings name, and the least share of their variance between clusters.
PARTING_FEATURES, PARTING_SHARE = 3, 0.1


def portraits(clustering: Finished) -> list[dict[str, Any]]:
    """For each of the largest clusters, what sets it apart and its first members."""
    result = clustering.result
    centers, effects = np.array(result.centers), np.array(result.standard_centers)
    lines = result.description or descriptions(clustering.features, centers, effects)
    found = []
    for index, line in enumerate(lines[:DESCRIBED_CLUSTERS]):
        members = np.flatnonzero(clustering.labels == index + 1)[:NAMED_MEMBERS]
        found.append(
            {
                "size": result.sizes[index],
                "stability": result.stability[index] if result.stability else None,
                "description": line,
                "members": shortened_apart([clustering.row_name(row) for row in members], 60),
            }
        )
    return found


def centre_distances(clustering: Finished) -> list[list[float]]:
    centres = clustering.part("centers")["centers"][:DESCRIBED_CLUSTERS]
    distances: list[list[float]] = cdist(centres, centres).tolist()
    return distances


def anova(clustering: Finished) -> list[tuple[str, float, float | None]]:
    """Each feature, the share of its variance that lies between clusters, and its F.

    Empty where there is noise, since the stored deviations are those of all rows.
    """
    result, table = clustering.result, clustering.table
    if result.noise or not 1 < result.k < table.row_count:
        return []
    # A gap is filled with the mean, so it adds nothing to the total sum of squares.
    gaps = {column.name: column.missing for column in table.columns}
    totals = [max(table.row_count - gaps.get(name, 0) - 1, 1) for name in result.features]
    shares = np.array(result.sizes) @ np.square(result.standard_centers) / totals
    freedom = (table.row_count - result.k) / (result.k - 1)
    rows = [
        (name, share, freedom * share / (1 - share) if share < 1 - 1e-9 else None)
        for name, share in zip(result.features, shares.tolist(), strict=True)
    ]
    return sorted((rows[j] for j in unmirrored_terms(clustering.features)), key=lambda row: -row[1])


def parting_features(clustering: Finished) -> list[str]:
    """The few columns in which the clusters differ most, if there are more to choose from."""
    features = clustering.features
    owners = {term.name: features[term.feature].name for term in terms_of(features)}
    parting = [owners[name] for name, share, _ in anova(clustering) if share >= PARTING_SHARE]
    return list(dict.fromkeys(parting))[:PARTING_FEATURES] * (len(features) > PARTING_FEATURES)


def schedule(clustering: Finished) -> list[tuple[int, str, str, float, int]]:
    """The last merges of a tree: the step, the two things joined, the height and the size."""
    if clustering.options.method != "hierarchical":
        return []
    rows = len(clustering.tree) + 1

    def branch(node: int) -> str:
        return (
            shortened(clustering.row_name(node), 60) if node < rows else f"Step {node - rows + 1:,}"
        )

    last = clustering.tree[-LAST_MERGES:].tolist()
    return [
        (step, branch(int(a)), branch(int(b)), height, int(size))
        for step, (a, b, height, size) in enumerate(last, rows - len(last))
    ]
