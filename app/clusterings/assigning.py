"""New clients to the clusters of a finished clustering, in a child process."""

from typing import Any

import numpy as np

from app.clusterings import service
from app.clusterings.columns import matrix_of
from app.clusterings.schemas import Assignment, Client, Data
from app.clusterings.service import Finished
from app.datasets.tables import get_table
from app.db.database import Database
from app.errors import Invalid, listing
from app.jobs.work import Work
from app.schema import Cell
from app.stats.arrays import Floats, Ints
from app.stats.clustering.memberships import Mixture
from app.stats.clustering.space import Space
from app.stats.clustering.views import Anchors
from app.tabular.labels import match_key
from app.tabular.raw import feature_columns
from app.tabular.table import Table

# Beyond this many standard deviations, rounding drowns the differences between clusters.
_FARTHEST = 1e12


def one(work: Work, clustering_id: str) -> Assignment:
    done = service.load(work.db, clustering_id)
    row = _named(done, work.body.json(Client).features)
    points = _points(work.db, done, get_table(work, [row], None))
    clusters, memberships = _assign(work.db, done, points)
    gaps = service.load_part(work.db, done, "centers")["centers"] - points
    return Assignment(
        cluster=clusters[0],
        distances=np.vecdot(gaps, gaps).tolist(),
        memberships=None if memberships is None else memberships[0].tolist(),
    )


def many(work: Work, clustering_id: str) -> dict[str, Any]:
    done, data = service.load(work.db, clustering_id), work.body.json(Data)
    points = _points(work.db, done, get_table(work, data.rows, data.dataset_id))
    clusters, memberships = _assign(work.db, done, points)
    return {"labels": clusters, "memberships": memberships}


def _named(done: Finished, values: dict[str, Cell] | list[Cell]) -> dict[str, Cell]:
    """A client may also bring the columns that were not clustered, but no others."""
    names = [feature.name for feature in done.document.features]
    if isinstance(values, list):
        if len(values) != len(names):
            message = f"`features` must hold {len(names)} values, for {listing(names)}."
            raise Invalid.at("features", message)
        return dict(zip(names, values, strict=True))
    known = {match_key(column.name) for column in done.document.table.columns}
    if unknown := [name for name in values if match_key(name) not in known]:
        message = f"{listing(unknown)} is no feature. Choose from {listing(names)}."
        raise Invalid.at(unknown[0][:200], message)
    given = set(map(match_key, values))
    return values | {name: None for name in names if match_key(name) not in given}


def _points(db: Database, done: Finished, table: Table) -> Floats:
    features = done.document.features
    columns = feature_columns([column.name for column in table.columns], features)
    space = Space(**service.load_part(db, done, "space"))
    matrix = matrix_of(table, features, list(columns.values()))
    for row, term in np.argwhere(abs(space.standard_scores(matrix)) > _FARTHEST)[:1].tolist():
        name = done.result.features[term]
        message = f"Row {row + 1}: {listing([name])} is too far from the clustered rows to place."
        raise Invalid.at(name, f"{message} Check its units.", row=row + 1)
    points = space.place(matrix)
    space.check_directions(points, np.arange(len(points)))
    return points


def _assign(db: Database, done: Finished, points: Floats) -> tuple[Ints, Floats | None]:
    if mixture := service.load_part(db, done, "mixture"):
        memberships = Mixture(**mixture).memberships(points)
        return memberships.argmax(axis=1) + 1, memberships
    anchors = Anchors(**service.load_part(db, done, "anchors"))
    return anchors.assign(points, done.options.metric == "manhattan"), None
