"""Measuring a model on new labelled rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from wscore.errors import Fault, Invalid, listing
from wscore.model.applicant_tables import applicant_table
from wscore.model.credit.measures import measure_lending
from wscore.model.credit_document import Credit
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.model.frame_inputs import feature_columns, raw_matrix
from wscore.model.scorer import Scorer
from wscore.model.validation import Evaluation
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.metrics import confusion
from wscore.stats.rule import UNDECIDED
from wscore.tabular.rows import Rows
from wscore.tabular.table import Table
from wscore.training.columns import weight_column
from wscore.training.holdout import Split
from wscore.training.performance import PerformanceCounter, error_counts
from wscore.training.scanning import SLICE_CELLS

_MOST_FAULTS = 20


def evaluate(
    document: ModelDocument,
    data: Rows | Table,
    target: str | None,
    weights: str | None,
    split: Split | None = None,
) -> Evaluation:
    """Rows with no label are skipped, and so are those that cannot be scored, unless all are.

    With a `split`, only the rows after it count.
    """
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
    names |= dict.fromkeys([split.column] if split else [])

    scorer = Scorer(document)
    positive = classes.index(document.credit.bad_class) if document.credit else 0
    keeper = PerformanceCounter(scorer.rule, classes, positive)
    lent: list[tuple[Floats, Ints, Bools, Floats]] = []
    refused_rows, refusals = 0, list[Fault]()
    width = max(len(features), len(document.terms), len(classes))
    for first_row, frame in _slices(table, list(names), SLICE_CELLS // width):
        codes, faults = raw_matrix(frame, [truth], first_row)
        if faults:
            raise _refusal(faults)
        labels = np.nan_to_num(codes[:, 0], nan=-1).astype(np.int64)
        cases = frame[weight.name].to_numpy() if weight else np.ones(frame.height)
        wanted = split.after(frame[split.column]).to_numpy() if split else np.full(len(cases), True)
        counted = wanted & (labels >= 0) & (cases > 0)

        raw, bad_cells = raw_matrix(frame, features, first_row, strict=scorer.inputs.strict)
        scored = scorer.score(raw, bad_cells, distances=False, first_row=first_row)
        good = np.full(len(cases), True) if scored.good is None else scored.good
        refused_rows += int(np.count_nonzero(counted & ~good))
        refusals += [fault for fault in scored.faults if counted[(fault.row or 0) - first_row]]
        del refusals[_MOST_FAULTS:]
        scores = np.full((frame.height, len(classes)), np.nan)
        scores[good] = scored.scores
        keeper.add(scores[wanted], labels[wanted], cases[wanted])
        if found := scored.credit:
            kept, rows = counted[good], counted & good
            is_bad = labels[rows] == positive
            lent.append((found.probability[kept], found.outcome[kept], is_bad, cases[rows]))
    if (performance := keeper.result()) is None:
        if refusals:
            raise _refusal(refusals)
        raise Invalid.at("target", f"No row has a label in {listing([label])}. Add labelled rows.")
    figures = dict(performance) | {"refused_rows": refused_rows, "refusals": refusals}
    if document.credit:
        del figures["balanced_accuracy"]  # Replaced by that of the lending outcomes.
        figures |= _by_outcome(
            document.credit, positive, *map(np.concatenate, zip(*lent, strict=True))
        )
    return Evaluation(**figures)


def _by_outcome(
    credit: Credit, bad: int, probability: Floats, outcome: Ints, is_bad: Bools, cases: Floats
) -> dict[str, object]:
    measures = measure_lending(credit, probability, outcome, is_bad, cases)
    decided = np.array([1 - bad, UNDECIDED, bad])[outcome]
    cells = confusion(np.where(is_bad, bad, 1 - bad), decided, 2, cases)
    brier = None if measures.auc is None else measures.brier
    figures = {"credit": measures, "brier": brier, "mean_cost": measures.cost}
    return figures | error_counts(cells, wrong=cells[[0, 1], [1, 0]])


def _slices(table: Table, names: Sequence[str], size: int) -> Iterator[tuple[int, pl.DataFrame]]:
    first_row = 1
    for chunk in table.chunks(names):
        for frame in chunk.iter_slices(size):
            yield first_row, frame
            first_row += frame.height


def _refusal(faults: list[Fault]) -> Invalid:
    shown = sorted(faults, key=lambda fault: fault.row or 0)[:_MOST_FAULTS]
    return Invalid(f"Row {shown[0].row}: {shown[0].message}", code="bad_value", errors=shown)
