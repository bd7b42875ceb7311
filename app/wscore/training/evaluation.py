"""Measuring a model on new labelled rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from wscore.errors import Fault, Invalid, listing
from wscore.model.analysis import Performance
from wscore.model.applicant_tables import applicant_table
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.model.frame_inputs import feature_columns, raw_matrix
from wscore.model.scorer import Scorer
from wscore.tabular.rows import Rows
from wscore.tabular.table import Table
from wscore.training.columns import weight_column
from wscore.training.performance import Scorekeeper
from wscore.training.scanning import SLICE_CELLS

_MOST_FAULTS = 20


def evaluate(
    document: ModelDocument, data: Rows | Table, target: str | None, weights: str | None
) -> Performance:
    """Rows with no label are skipped. A labelled row that cannot be scored is an error."""
    target = target or (document.training.target if document.training else None)
    if target is None:
        raise Invalid.at("target", "Give `target`, the column that holds the true classes.")
    classes, features = document.classes, document.features
    table = applicant_table(features, data)
    label = table.column(target, "target").name
    truth = Feature(name=label, type="category", levels=classes, nullable=True)
    weight = weight_column(table, weights)
    inputs = feature_columns([column.name for column in table.columns], features).values()
    names = dict.fromkeys([*inputs, label, *([weight.name] if weight else [])])

    scorer = Scorer(document)
    positive = classes.index(document.credit.bad_class) if document.credit else 0
    keeper = Scorekeeper(scorer.rule, classes, positive)
    width = max(len(features), len(document.terms), len(classes))
    for first_row, frame in _slices(table, list(names), SLICE_CELLS // width):
        codes, faults = raw_matrix(frame, [truth], first_row)
        labels = np.nan_to_num(codes[:, 0], nan=-1).astype(np.int64)
        raw, bad_cells = raw_matrix(frame, features, first_row, strict=scorer.inputs.strict)
        scored = scorer.score(raw, bad_cells, distances=False, first_row=first_row)
        faults += [fault for fault in scored.faults if labels[(fault.row or 0) - first_row] >= 0]
        if faults:
            raise _refusal(faults)
        cases = frame[weight.name].to_numpy() if weight else np.ones(frame.height)
        scores = np.full((frame.height, len(classes)), np.nan)
        scores[slice(None) if scored.good is None else scored.good] = scored.scores
        keeper.add(scores, labels, cases)
    if (performance := keeper.result()) is None:
        raise Invalid.at("target", f"No row has a label in {listing([label])}. Add labelled rows.")
    return performance


def _slices(table: Table, names: Sequence[str], size: int) -> Iterator[tuple[int, pl.DataFrame]]:
    first_row = 1
    for chunk in table.chunks(names):
        for frame in chunk.iter_slices(size):
            yield first_row, frame
            first_row += frame.height


def _refusal(faults: list[Fault]) -> Invalid:
    shown = sorted(faults, key=lambda fault: fault.row or 0)[:_MOST_FAULTS]
    return Invalid(f"Row {shown[0].row}: {shown[0].message}", code="bad_value", errors=shown)
