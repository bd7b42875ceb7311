"""A finished clustering's labels and tree, as JSON, a file or a dataset. In a child process."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from app.clusterings import service
from app.clusterings.schemas import LabelledDatasetCreate
from app.clusterings.service import Finished
from app.datasets.tables import open_table
from app.datasets.tasks import file_reply, store
from app.db.database import Database
from app.errors import Invalid, listing
from app.jobs.work import Reply, Work
from app.tabular.labels import label_of, match_key
from app.tabular.options import ExportFormat
from app.tabular.summary import Tally
from app.tabular.table import Table
from app.tabular.writing import check_fits


def row_names(db: Database, done: Finished) -> list[str | None] | None:
    """The `label` column as text, or None if there is none."""
    if (label := done.document.label) is None:
        return None
    cells = pl.concat(open_table(db, done.document.table).chunks([label])).to_series()
    if cells.dtype == pl.Float64:
        return [None if cell is None else label_of(cell) for cell in cells.to_list()]
    return cells.cast(pl.String).to_list()


def labels(
    work: Work, clustering_id: str, k: int | None, height: float | None, format: ExportFormat | None
) -> Reply | dict[str, Any]:
    done = service.load(work.db, clustering_id)
    clusters = service.load_labels(work.db, done, k, height)
    memberships = service.load_part(work.db, done, "memberships").get("memberships")
    if format is None:
        sizes = np.bincount(clusters)[1:]
        answer = {"k": len(sizes), "sizes": sizes, "labels": clusters}
        return answer | {"names": row_names(work.db, done), "memberships": memberships}
    table = open_table(work.db, done.document.table)
    names = [column.name for column in table.columns]
    added = {"cluster": pl.Series(clusters)}
    for number, shares in enumerate([] if memberships is None else memberships.T, 1):
        added[f"membership_{number}"] = pl.Series(shares)
    check_fits(format, table.row_count, len(names) + len(added))
    added = {_unused(name, names): cells for name, cells in added.items()}
    return file_reply(work, _beside(table, names, added), format, "clusters")


def tree(work: Work, clustering_id: str, last: int) -> dict[str, Any]:
    done = service.load(work.db, clustering_id)
    matrix, names = service.load_tree(work.db, done), row_names(work.db, done)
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


def dataset(work: Work, clustering_id: str, options: dict[str, Any]) -> Reply:
    asked, done = LabelledDatasetCreate(**options), service.load(work.db, clustering_id)
    table = open_table(work.db, done.document.table)
    wanted = {feature.name for feature in done.document.features}
    wanted |= {table.column(name, "keep").name for name in asked.keep}
    columns = [column for column in table.columns if column.name in wanted]
    target = _unused(asked.column or "cluster", list(wanted))
    if asked.column not in (None, target):
        message = f"There is a column {listing([asked.column])} already. Choose another `column`."
        raise Invalid.at("column", message)
    clusters = service.load_labels(work.db, done, asked.k, asked.height)
    # Noise is no class: as a gap, it is left out of training.
    cells = pl.Series(clusters, dtype=pl.Float64).replace(0, None)
    tally = Tally(target, "number")
    tally.add(cells)

    def chunks(names: Sequence[str]) -> Iterator[pl.DataFrame]:
        source = [column.name for column in columns]
        return (chunk[list(names)] for chunk in _beside(table, source, {target: cells}))

    origin = repr([table.sha256, sorted(wanted), target]).encode() + clusters.tobytes()
    notes = [f"{listing([target])} holds the clusters of clustering {done.id}."]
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
    keys = set(map(match_key, taken))
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(keys) + 2)))
    return next(candidate for candidate in candidates if match_key(candidate) not in keys)
