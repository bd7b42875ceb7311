"""From what the statistics found to the result that a caller reads."""

from typing import TYPE_CHECKING

import numpy as np

from wscore.clustering.columns import ChosenColumns, matrix_of, terms_of
from wscore.clustering.descriptions import descriptions
from wscore.clustering.result import EvidenceRead, Profile, Result, Suggestion
from wscore.model.features import Feature
from wscore.stats.arrays import Floats
from wscore.tabular.table import Table

if TYPE_CHECKING:
    from wscore.stats.clustering.fit import ClusterFit


def result_of(found: "ClusterFit", inputs: ChosenColumns, table: Table) -> Result:
    """The result without its notes, which are worked out from it."""
    partition, profiles, centers = found.partition, found.profiles, found.centers
    standard = (centers - profiles.mean) / profiles.deviation
    return Result(
        k=partition.k,
        sizes=found.sizes.tolist(),
        noise=len(found.labels) - int(found.sizes.sum()),
        description=descriptions(inputs.features, centers, _effects(found, standard)),
        stability=None if found.stability is None else found.stability.tolist(),
        features=[term.name for term in terms_of(inputs.features)],
        centers=centers.tolist(),
        standard_centers=standard.tolist(),
        medians=_medians(profiles.medians, inputs.features),
        profile=_profile(found, inputs.profile, table) if inputs.profile else None,
        outliers=(np.unique(found.rows.wild[:, 0]) + 1).tolist(),
        within_ss=found.within_ss,
        total_ss=found.total_ss,
        real_groups=partition.real_groups,
        evidence=[EvidenceRead.model_validate(e, from_attributes=True) for e in partition.evidence],
        suggestion=_suggestion(found),
        notes=[],
    )


def _effects(found: "ClusterFit", standard: Floats) -> Floats:
    """A transformed column sets a cluster apart on the scale that it was clustered on."""
    from wscore.stats.clustering.profiles import describe  # loads Numba

    rows, effects = found.rows, standard.copy()
    if len(columns := rows.recoding.transformed):
        values = np.ascontiguousarray(rows.values[:, columns])
        own = describe(values, found.partition.labels + 1, found.partition.k)
        effects[:, rows.recoding.kept[columns]] = (
            np.nan_to_num(own.means - own.mean) / own.deviation
        )
    return effects


def _profile(found: "ClusterFit", features: list[Feature], table: Table) -> Profile:
    from wscore.stats.clustering.profiles import describe  # loads Numba

    matrix = matrix_of(table, features, [feature.name for feature in features])
    profiles = describe(matrix, found.labels, found.partition.k)
    return Profile(
        features=[term.name for term in terms_of(features)],
        means=_with_nulls(profiles.means),
        medians=_medians(profiles.medians, features),
        overall=profiles.mean.tolist(),
    )


def _medians(medians: Floats, features: list[Feature]) -> list[list[float | None]]:
    return _with_nulls(np.where([term.is_number for term in terms_of(features)], medians, np.nan))


def _with_nulls(matrix: Floats) -> list[list[float | None]]:
    return [[None if np.isnan(cell) else cell for cell in row] for row in matrix.tolist()]


def _suggestion(found: "ClusterFit") -> Suggestion | None:
    if (split := found.partition.suggestion) is None or split.k < 2:
        return None
    stability = found.suggested_stability
    return Suggestion(k=split.k, stability=None if stability is None else stability.tolist())
