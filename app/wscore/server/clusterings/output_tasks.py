"""A finished clustering's labels and tree, as JSON, a file or a dataset. In a child process."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from wscore.clustering.row_distances import row_distances
from wscore.errors import Forbidden, Invalid, listing
from wscore.server.clusterings import storage
from wscore.server.clusterings.schemas import LabelledDatasetCreate
from wscore.server.datasets.tasks import file_reply, store
from wscore.server.db import events
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.tabular.labels import unique_names
from wscore.tabular.options import ExportFormat
from wscore.tabular.summary import ColumnSummarizer
from wscore.tabular.table import Table
from wscore.tabular.writing import check_fits


def labels(
    work: TaskContext,
    clustering_id: str,
    k: int | None,
    height: float | None,
    format: ExportFormat | None,
) -> Reply | dict[str, Any]:
    if format and not work.caller.may("train"):
        raise Forbidden("The file holds the data's rows, so `format` needs the scope train.")
    done = storage.load_to_show(work, clustering_id)
    clusters = done.labels_at(k, height)
    memberships = done.part("memberships").get("memberships")
    if format is None:
        sizes = np.bincount(clusters)[1:]
        answer = {"k": len(sizes), "sizes": sizes, "labels": clusters}
        return answer | {"names": done.row_names, "memberships": memberships}
    table = done.table
    names = [column.name for column in table.columns]
    added = {"cluster": pl.Series(clusters)}
    for number, shares in enumerate([] if memberships is None else memberships.T, 1):
        added[f"membership_{number}"] = pl.Series(shares)
    check_fits(format, table.row_count, len(names) + len(added))
    added = {_unused(name, names): cells for name, cells in added.items()}
    reply = file_reply(work, _beside(table, names, added), format, "clusters")
    with work.commit() as connection:
        events.write(connection, work.caller.id, "clustering.export", clustering_id, format=format)
    return reply


def tree(work: TaskContext, clustering_id: str, last: int) -> dict[str, Any]:
    done = storage.load_to_show(work, clustering_id)
    matrix, names = done.tree, done.row_names
    left, right, sizes = matrix[:, [0, 1, 3]].T.astype(np.int64).tolist()
    linkage = list(zip(left, right, matrix[:, 2].tolist(), sizes, strict=True))
    rows, skipped = len(linkage) + 1, max(0, len(linkage) - last)

    def branch(node: int) -> dict[str, Any]:
        if node >= rows:
            return {"row": None, "name": None, "step": node - rows + 1}
        return {"row": node + 1, "name": names and names[node], "step": None}

    schedule = [
        {"step": step, "left": branch(a), "right": branch(b), "height": height, "size": size}
        for step, (a, b, height, size) in enumerate(linkage[skipped:], skipped + 1)
    ]
    return {"linkage": linkage, "names": names, "schedule": schedule}


def distances(work: TaskContext, clustering_id: str) -> dict[str, Any]:
    done = storage.load(work.db, clustering_id)
    matrix = row_distances(done)
    return {"metric": done.options.metric, "names": done.row_names, "distances": matrix}


def dataset(work: TaskContext, clustering_id: str, options: dict[str, Any]) -> Reply:
    asked, done = LabelledDatasetCreate(**options), storage.load(work.db, clustering_id)
    table = done.table
    wanted = {feature.name for feature in done.features}
    wanted |= {table.column(name, "keep").name for name in asked.keep}
    columns = [column for column in table.columns if column.name in wanted]
    target = _unused(asked.column or "cluster", list(wanted))
    if asked.column not in (None, target):
        message = f"There is a column {listing([asked.column])} already. Choose another `column`."
        raise Invalid.at("column", message)
    clusters = done.labels_at(asked.k, asked.height)
    # Noise is no class: as a gap, it is left out of training.
    cells = pl.Series(clusters, dtype=pl.Float64).replace(0, None)
    tally = ColumnSummarizer(target, "number")
    tally.add(cells)

    def chunks(names: Sequence[str]) -> Iterator[pl.DataFrame]:
        source = [column.name for column in columns]
        return (chunk[list(names)] for chunk in _beside(table, source, {target: cells}))

    origin = repr([table.sha256, sorted(wanted), target]).encode() + clusters.tobytes()
    notes = [f"{listing([target])} holds the clusters of clustering {clustering_id}."]
    digest = hashlib.sha256(origin).hexdigest()
    labelled = Table([*columns, tally.column()], table.row_count, chunks, digest, notes)
    return store(work, labelled, asked.name or done.options.name)


def _beside(
    table: Table, names: Sequence[str], added: Mapping[str, pl.Series]
) -> Iterator[pl.DataFrame]:
    done = 0
    for chunk in table.chunks(names):
        yield chunk.hstack([cells.slice(done, len(chunk)).alias(n) for n, cells in added.items()])
        done += len(chunk)


def _unused(name: str, taken: Sequence[str]) -> str:
    return unique_names([name], taken, lambda name, attempt: f"{name}_{attempt + 1}")[0]
