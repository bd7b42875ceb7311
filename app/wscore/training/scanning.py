"""The passes over a table: one for the moments of all rows, one to fetch a sample of them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import polars as pl

from wscore.errors import TooLarge
from wscore.model.design import Design
from wscore.model.features import Feature, Term
from wscore.model.frame_inputs import raw_matrix
from wscore.stats.arrays import Floats, Ints
from wscore.stats.moments import Moments, class_moments, merge
from wscore.tabular.dask_map import map_chunks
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


@dataclass(frozen=True)
class Scan:
    moments: Moments
    labels: Ints  # (n,)
    keys: Floats  # (n,), which order the rows by their content


@dataclass(frozen=True)
class Sample:
    """Rows in an order that does not depend on the table's."""

    rows: Ints  # Positions in the table.
    raw: Floats  # (m, inputs)
    labels: Ints
    weights: Floats  # Case weights.
    protected: Floats  # (m, protected)
    folds: Ints


def scan(table: Table, roles: Roles, terms: Sequence[Term], scheduler: str | None) -> Scan:
    step = partial(scan_chunk, roles, Design(roles.inputs, terms), _direction(roles.inputs))
    moments, labels, keys = None, [], []
    chunks = table.chunks(roles.columns)
    for part in map_chunks(step, chunks, scheduler) if scheduler else map_ahead(step, chunks, 2):
        moments = part.moments if moments is None else merge(moments, part.moments)
        labels.append(part.labels)
        keys.append(part.keys)
    assert moments is not None
    return Scan(moments, np.concatenate(labels), np.concatenate(keys))


def scan_chunk(roles: Roles, design: Design, direction: Floats, frame: pl.DataFrame) -> Scan:
    """Goes through the chunk in slices, since a design matrix can be far wider than its table."""
    inputs, width = roles.inputs, max(len(design.sources), len(direction))
    labels, weights = _labels_and_weights(roles, frame)
    keys = np.zeros(frame.height) if weights is None else np.log(weights)
    gap_values = np.array([(feature.low or 0) - 0.5 * _span(feature) for feature in inputs])
    has_gaps = any(feature.nullable for feature in inputs)

    def slice_moments(rows: slice) -> Moments:
        raw, _ = raw_matrix(frame[rows], inputs)
        keys[rows] += (np.where(np.isnan(raw), gap_values, raw) if has_gaps else raw) @ direction
        weight = None if weights is None else weights[rows]
        return class_moments(design.matrix(raw), labels[rows], len(roles.classes), weight)

    size = max(SLICE_CELLS // width, 2 * len(roles.classes) * width)
    slices = (slice(start, start + size) for start in range(0, frame.height, size))
    return Scan(reduce(merge, map(slice_moments, slices)), labels.astype(np.int8), keys)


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

    def in_key_order(label: int) -> Ints:
        members = np.flatnonzero(scanned.labels == label)
        return members[scanned.keys[members].argsort()]

    picks = []
    for members in map_ahead(in_key_order, range(len(roles.classes)), 2):
        count = max(round(len(members) * size / table.row_count), min(len(members), folds))
        places = (np.arange(count) * len(members) + random.integers(len(members))) // count
        picks.append(members[random.permutation(places)])
    rows = np.concatenate(picks)
    names = list(dict.fromkeys([*roles.columns, *(group.name for group in roles.protected)]))
    frame = _fetch(table, names, rows)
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
        return _cases(sample, min(WHOLE_ROWS, SAMPLE_CELLS // len(scanned.moments.origin)), random)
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


def _fetch(table: Table, names: Sequence[str], rows: Ints) -> pl.DataFrame:
    ascending, start, parts = np.sort(rows), 0, []
    for frame in table.chunks(names):
        first, last = ascending.searchsorted([start, start + frame.height])
        parts.append(frame[ascending[first:last] - start])
        start += frame.height
    return pl.concat(parts, rechunk=True)[rows.argsort().argsort()]
