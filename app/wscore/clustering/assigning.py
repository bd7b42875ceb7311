"""Assigning new clients to the clusters of a finished clustering."""

import numpy as np

from wscore.clustering.columns import matrix_of
from wscore.clustering.finished import Finished
from wscore.clustering.result import Assignment
from wscore.errors import Invalid, listing
from wscore.model.applicant_tables import applicant_table
from wscore.model.frame_inputs import feature_columns
from wscore.schema import Cell
from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.memberships import Mixture
from wscore.stats.clustering.views import Anchors
from wscore.tabular.labels import match_key
from wscore.tabular.rows import Rows
from wscore.tabular.table import Table

# Beyond this many standard deviations, rounding drowns the differences between clusters.
_FARTHEST = 1e12


def one(done: Finished, client: dict[str, Cell] | list[Cell]) -> Assignment:
    points = _points(done, applicant_table(done.features, [_named(done, client)]))
    clusters, memberships = _assign(done, points)
    gaps = done.part("centers")["centers"] - points
    return Assignment(
        cluster=clusters[0],
        distances=np.vecdot(gaps, gaps).tolist(),
        memberships=None if memberships is None else memberships[0].tolist(),
    )


def many(done: Finished, clients: Rows | Table) -> tuple[Ints, Floats | None]:
    """Each row's cluster and, for a mixture, its memberships."""
    return _assign(done, _points(done, applicant_table(done.features, clients)))


def _named(done: Finished, values: dict[str, Cell] | list[Cell]) -> dict[str, Cell]:
    """A client may also bring the columns that were not clustered, but no others."""
    names = [feature.name for feature in done.features]
    if isinstance(values, list):
        if len(values) != len(names):
            message = f"`features` must hold {len(names)} values, for {listing(names)}."
            raise Invalid.at("features", message)
        return dict(zip(names, values, strict=True))
    known = {match_key(column.name) for column in done.table.columns}
    if unknown := [name for name in values if match_key(name) not in known]:
        message = f"{listing(unknown)} is no feature. Choose from {listing(names)}."
        raise Invalid.at(unknown[0][:200], message)
    given = set(map(match_key, values))
    return values | {name: None for name in names if match_key(name) not in given}


def _points(done: Finished, table: Table) -> Floats:
    features = done.features
    columns = feature_columns([column.name for column in table.columns], features)
    space, recoding = done.space, done.recoding
    values = recoding.apply(matrix_of(table, features, list(columns.values())))
    extremes = np.array([np.fmin.reduce(values), np.fmax.reduce(values)]) if len(values) else values
    if (abs(space.standard_scores(extremes)) > _FARTHEST).any():
        row, column = np.argwhere(abs(space.standard_scores(values)) > _FARTHEST)[0].tolist()
        name = done.result.features[recoding.kept[column]]
        message = f"Row {row + 1}: {listing([name])} is too far from the clustered rows to place."
        raise Invalid.at(name, f"{message} Check its units.", row=row + 1)
    points = space.place(values)
    space.check_directions(points, np.arange(len(points)))
    return points


def _assign(done: Finished, points: Floats) -> tuple[Ints, Floats | None]:
    if mixture := done.part("mixture"):
        memberships = Mixture(**mixture).memberships(points)
        return memberships.argmax(axis=1) + 1, memberships
    anchors = Anchors(**done.part("anchors"))
    return anchors.assign(points, done.options.metric == "manhattan"), None
