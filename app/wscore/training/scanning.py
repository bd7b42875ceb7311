"""The passes over a table: one for the moments of all rows, one to fetch a sample of them."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import count, repeat
from operator import itemgetter

import numpy as np
import polars as pl

from wscore.errors import TooLarge
from wscore.model.design import Design
from wscore.model.features import Feature, Term
from wscore.model.frame_inputs import raw_matrix
from wscore.stats.arrays import Floats, Ints
from wscore.stats.moments import Moments, class_moments, merge
from wscore.tabular.dask_map import map_table, reduce_table
from wscore.tabular.prefetch import map_ahead
from wscore.tabular.table import Table
from wscore.training.columns import Roles

# Data of up to this many rows is validated whole, and larger data on SAMPLE_ROWS of them.
WHOLE_ROWS = 50_000
SAMPLE_ROWS = 10_000
# Bins and calibration are part of the model, so they get more.
MODEL_SAMPLE_ROWS = 100_000
# The sample grows until the smallest class has this many rows in it.
CLASS_ROWS = 200
# Rows times terms in a sample, by default and at most.
SAMPLE_CELLS = 20_000_000
MAX_SAMPLE_CELLS = 100_000_000
SLICE_CELLS = 1_000_000
# The sample is drawn from about this many candidates, so memory does not grow with the table.
MOST_CANDIDATES = 1_000_000
# A class is thinned only while this many of its rows stay candidates.
CLASS_CANDIDATES = 10_000


# The moments of some chunks, and for each its height and the `rows`, `labels` and `keys` of `Scan`.
Part = tuple[Moments, list[tuple[int, Ints, Ints, Floats]]]


@dataclass(frozen=True)
class Scan:
    """The moments of all the rows of a table, and its candidates for the sample."""

    moments: Moments
    rows: Ints  # (c,), positions
    labels: Ints  # (c,)
    keys: Floats  # (c,), which order the rows by their content
    heights: list[int]  # Of each chunk.
    terms: Sequence[Term]


@dataclass(frozen=True)
class Sample:
    """The rows to validate on.

    Up to `MOST_CANDIDATES` rows, the table's order affects neither which they are nor their order.
    """

    rows: Ints  # Positions in the table.
    raw: Floats  # (m, inputs)
    labels: Ints
    weights: Floats  # Case weights.
    protected: Floats  # (m, protected)
    folds: Ints


def scan(
    table: Table, roles: Roles, terms: Sequence[Term], most_candidates: int = MOST_CANDIDATES
) -> Scan:
    class_rows = table.column(roles.target, "target").levels or {}
    most_strides = np.array([class_rows[label] for label in roles.classes]) // CLASS_CANDIDATES
    strides = np.clip(most_strides, 1, math.ceil(table.row_count / most_candidates))
    step = partial(scan_chunk, roles, Design(roles.inputs, terms), strides)
    steps = (partial(step, number) for number in count())
    moments, chunks = reduce_table(_merged, steps, table, roles.columns)
    heights, rows, labels, keys = map(list, zip(*chunks, strict=True))
    rows = list(map(np.add, rows, np.cumsum([0, *heights])))
    return Scan(
        moments, np.concatenate(rows), np.concatenate(labels), np.concatenate(keys), heights, terms
    )


def _merged(first: Part, second: Part) -> Part:
    return merge(first[0], second[0]), first[1] + second[1]


def scan_chunk(
    roles: Roles, design: Design, strides: Ints, number: int, frame: pl.DataFrame
) -> Part:
    """Goes through the chunk in slices, since a design matrix can be far wider than its table."""
    inputs, direction = roles.inputs, _direction(roles.inputs)
    width = max(len(design.sources), len(inputs))
    labels, weights = _labels_and_weights(roles, frame)
    keys = np.zeros(frame.height) if weights is None else np.log(weights)
    gap_values = np.array([(feature.low or 0) - 0.5 * _span(feature) for feature in inputs])
    has_gaps = any(feature.nullable for feature in inputs)
    raw, _ = raw_matrix(frame, inputs)
    keys += (np.where(np.isnan(raw), gap_values, raw) if has_gaps else raw) @ direction

    def slice_moments(rows: slice) -> Moments:
        weight = None if weights is None else weights[rows]
        return class_moments(design.matrix(raw[rows]), labels[rows], len(roles.classes), weight)

    size = max(SLICE_CELLS // width, 2 * len(roles.classes) * width)
    slices = (slice(start, start + size) for start in range(0, frame.height or 1, size))
    moments = reduce(merge, map(slice_moments, slices))
    rows = np.arange(frame.height)
    if strides.max() > 1:
        rows = rows[keys.argsort()]
        by_class = [rows[labels[rows] == label] for label in range(len(strides))]
        # Each chunk starts elsewhere, or the lowest key of every chunk would be taken.
        rows = np.concatenate(
            [own[number % n :: n] for own, n in zip(by_class, strides, strict=True)]
        )
    return moments, [(frame.height, rows, labels[rows].astype(np.int8), keys[rows])]


def _labels_and_weights(roles: Roles, frame: pl.DataFrame) -> tuple[Ints, Floats | None]:
    target = Feature.model_construct(name=roles.target, type="category", levels=roles.classes)
    labels = raw_matrix(frame, [target])[0][:, 0].astype(np.int64)
    return labels, None if roles.weights is None else frame[roles.weights].to_numpy()


def _span(feature: Feature) -> float:
    low, high = feature.low or 0, feature.high or 0
    return len(feature.levels or []) or high - low or max(abs(low), 1)


def _direction(features: Sequence[Feature]) -> Floats:
    """A row's key is its position along this line, whatever the units and the column order."""
    return np.array([(1 + zlib.crc32(f.name.encode()) / 2**32) / _span(f) for f in features])


def sample_size(class_rows: Ints, width: int, asked: int | None, *, shapes_model: bool) -> int:
    rows = int(class_rows.sum())
    if asked is not None:
        if min(asked, rows) * width > MAX_SAMPLE_CELLS:
            most = MAX_SAMPLE_CELLS // width
            raise TooLarge(f"With {width} terms, `validation_rows` can be at most {most}.")
        return min(asked, rows)
    usual = MODEL_SAMPLE_ROWS if shapes_model else rows if rows <= WHOLE_ROWS else SAMPLE_ROWS
    return min(rows, max(usual, CLASS_ROWS * rows // int(class_rows.min())), SAMPLE_CELLS // width)


def draw_sample(
    table: Table, roles: Roles, scanned: Scan, *, size: int, folds: int, seed: int
) -> Sample:
    """Evenly spaced rows of each class in the order of their keys, dealt at random into folds."""
    random = np.random.default_rng(seed)

    if len(scanned.rows) < min(2 * size, table.row_count):
        scanned = scan(table, roles, scanned.terms, 4 * size)

    def in_key_order(label: int) -> Ints:
        members = np.flatnonzero(scanned.labels == label)
        return scanned.rows[members[scanned.keys[members].argsort()]]

    picks = []
    ordered = map_ahead(in_key_order, range(len(roles.classes)), 2)
    for members, class_rows in zip(ordered, scanned.moments.rows.tolist(), strict=True):
        wanted = min(max(round(class_rows * size / table.row_count), folds), len(members))
        places = (np.arange(wanted) * len(members) + random.integers(len(members))) // wanted
        picks.append(members[random.permutation(places)])
    rows = np.concatenate(picks)
    names = list(dict.fromkeys([*roles.columns, *(group.name for group in roles.protected)]))
    frame = fetch(table, names, rows, scanned)
    labels, weights = _labels_and_weights(roles, frame)
    sample = Sample(
        rows=rows,
        raw=np.ascontiguousarray(raw_matrix(frame, roles.inputs)[0]),
        labels=labels,
        weights=np.ones(len(rows)) if weights is None else weights,
        protected=raw_matrix(frame, roles.protected)[0],
        folds=np.arange(len(rows)) % folds,
    )
    if weights is not None and len(rows) == table.row_count and _is_table_of_counts(sample):
        width = max(len(scanned.terms), len(roles.inputs))
        return _cases(sample, min(WHOLE_ROWS, SAMPLE_CELLS // width), random)
    return sample


def _is_table_of_counts(sample: Sample) -> bool:
    """Whether most cases have the same inputs as a row of another class, as after a GROUP BY."""
    _, cell = np.unique(np.nan_to_num(sample.raw, nan=np.inf), axis=0, return_inverse=True)
    classes_in_cell = np.bincount(np.unique(np.column_stack([cell, sample.labels]), axis=0)[:, 0])
    return bool(np.average(classes_in_cell[cell] > 1, weights=sample.weights) > 0.5)


def _cases(counts: Sample, most: int, random: np.random.Generator) -> Sample:
    """A row for each case, or about `most` rows that share the weights.

    A fold that held out a cell's bad cases whole would be scored by a model that saw only its good
    ones, so validation and calibration would be far off.
    """
    copies = np.ceil(counts.weights * min(1, most / counts.weights.sum())).astype(np.int64)
    rows = random.permutation(np.repeat(np.arange(len(copies)), copies))
    rows = rows[counts.labels[rows].argsort(kind="stable")]
    return Sample(
        rows=counts.rows[rows],
        raw=counts.raw[rows],
        labels=counts.labels[rows],
        weights=(counts.weights / copies)[rows],
        protected=counts.protected[rows],
        folds=np.arange(len(rows)) % (counts.folds.max() + 1),
    )


def fetch(
    table: Table, names: Sequence[str], rows: Ints, scanned: Scan | None = None
) -> pl.DataFrame:
    """The rows at these positions, in this order."""
    heights = scanned.heights if scanned else list(map_table(repeat(len), table, names[:1]))
    ascending, starts = np.sort(rows), np.cumsum([0, *heights[:-1]])
    by_chunk = np.split(ascending, ascending.searchsorted(starts[1:]))
    steps = (itemgetter(own - start) for own, start in zip(by_chunk, starts, strict=True))
    parts: list[pl.DataFrame] = list(map_table(steps, table, names))
    return pl.concat(parts)[rows.argsort().argsort()]
