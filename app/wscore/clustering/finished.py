"""A finished clustering. The parts that grow with the rows are loaded when they are needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from wscore.clustering.options import ClusteringOptions
from wscore.clustering.result import Result
from wscore.errors import Conflict, Invalid
from wscore.model.features import Feature
from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering import cuts
from wscore.stats.clustering.recoding import Recoding
from wscore.stats.clustering.space import Space
from wscore.tabular.labels import label_of
from wscore.tabular.table import Table

# Each is a set of named arrays.
Part = Literal[
    "labels", "memberships", "tree", "recoding", "space", "centers", "anchors", "mixture", "scatter"
]


@dataclass(frozen=True)
class Finished:
    options: ClusteringOptions
    result: Result
    features: list[Feature]
    # The column of `table` that names the rows.
    label: str | None
    table: Table
    parts: list[Part]
    load_part: Callable[[Part], dict[str, Any]]

    def part(self, name: Part) -> dict[str, Any]:
        """Empty if the method has no such part."""
        return self.load_part(name) if name in self.parts else {}

    @cached_property
    def labels(self) -> Ints:
        """Each row's cluster, from 1 with 0 for noise."""
        labels: Ints = self.part("labels")["labels"].astype(np.int64)
        return labels

    @cached_property
    def recoding(self) -> Recoding:
        return Recoding(**self.part("recoding") or {"kept": np.arange(len(self.result.features))})

    @cached_property
    def space(self) -> Space:
        return Space(**self.part("space"))

    def labels_at(self, k: int | None, height: float | None) -> Ints:
        """The labels from cutting the tree again, if `k` or `height` asks for another cut."""
        if height is None and k in (None, self.result.k):
            return self.labels
        if k is not None and height is not None:
            raise Invalid.at("height", "Give `k` or `height`, not both.")
        tree, order = self._stored_tree()
        k = k or cuts.clusters_at(tree, height or 0.0)
        if k > len(order):
            message = f"`k` must not exceed the number of rows, {len(order)}."
            raise Invalid.at("k", message, code="too_many_clusters")
        return cuts.numbered(cuts.by_size(cuts.cut(tree, k), k), order)

    @cached_property
    def tree(self) -> Floats:
        """The linkage matrix, whose leaves are the rows from 0."""
        return cuts.in_row_order(*self._stored_tree())

    @cached_property
    def row_names(self) -> list[str | None] | None:
        """The `label` column as text, or None if there is none."""
        if self.label is None:
            return None
        cells = pl.concat(self.table.chunks([self.label])).to_series()
        if cells.dtype == pl.Float64:
            return [None if cell is None else label_of(cell) for cell in cells.to_list()]
        return cells.cast(pl.String).to_list()

    def row_name(self, row: int) -> str:
        """`row` counts from 0."""
        return (self.row_names and self.row_names[row]) or f"Row {row + 1:,}"

    def _stored_tree(self) -> tuple[Floats, Ints]:
        if not (part := self.part("tree")):
            raise Conflict(
                f'A {self.options.method} clustering has no tree. Use "method": "hierarchical".',
                code="no_tree",
            )
        return part["tree"], part["order"]
