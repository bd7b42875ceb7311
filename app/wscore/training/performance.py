"""Scores and true classes to confusion matrices, error rates and measures of ranking."""

from typing import Any

import numpy as np

from wscore.model.validation import Performance, Roc, as_count
from wscore.stats.arrays import Floats, Ints
from wscore.stats.metrics import brier, confusion, ranking
from wscore.stats.rule import Rule, decide, posteriors

ROC_POINTS = 200


def error_counts(cells: Floats, wrong: Floats) -> dict[str, Any]:
    """Fields of `Performance`, from `confusion` and the errors in each true class."""
    totals = cells.sum(axis=1)
    return {
        "errors": as_count(wrong.sum()),
        "error_rate": float(wrong.sum() / totals.sum()),
        "confusion": [[as_count(cell) for cell in row] for row in cells[:, :-1]],
        "undecided": as_count(cells[:, -1].sum()),
        "class_error_rates": [
            float(errors / rows) if rows else None
            for errors, rows in zip(wrong, totals, strict=True)
        ],
    }


class PerformanceCounter:
    """Takes scored rows in any number of parts. `positive` is the class that a ROC curve seeks."""

    def __init__(self, rule: Rule, classes: list[str], positive: int) -> None:
        self._rule, self._classes, self._positive = rule, classes, positive
        self._cells = np.zeros((len(classes), len(classes) + 1))
        self._rows = self._skipped = 0
        # For two classes: each row's W, whether it is positive, and its weight.
        self._ranked: list[tuple[Floats, Ints, Floats]] = []
        self._squared_error = 0.0

    def add(self, scores: Floats, labels: Ints, weights: Floats) -> None:
        """Rows with NaN scores, a negative label or no weight are skipped."""
        counted = ~np.isnan(scores[:, 0]) & (labels >= 0) & (weights > 0)
        self._skipped += len(labels) - int(counted.sum())
        if not counted.all():
            scores, labels, weights = scores[counted], labels[counted], weights[counted]
        self._rows += len(labels)
        self._cells += confusion(labels, decide(self._rule, scores), len(self._classes), weights)
        if len(self._classes) == 2 and len(labels):
            positive = self._positive
            self._ranked.append((scores[:, positive] - scores[:, 1 - positive], labels, weights))
            error = brier(posteriors(scores)[:, positive], labels == positive, weights)
            self._squared_error += error * weights.sum()

    def result(self) -> Performance | None:
        if not self._rows:
            return None
        totals, costs = self._cells.sum(axis=1), self._rule.costs
        # A tie is charged the worst that its class can cost.
        charges = None if costs is None else np.column_stack([costs, costs.max(axis=1)])
        performance = Performance(
            rows=self._rows,
            skipped_rows=self._skipped,
            **error_counts(self._cells, wrong=totals - self._cells.diagonal()),
            mean_cost=None if charges is None else (self._cells * charges).sum() / totals.sum(),
        )
        if self._ranked and totals.all():
            return performance.model_copy(update=self._two_class_measures())
        return performance

    def _two_class_measures(self) -> dict[str, object]:
        w, labels, weights = (np.concatenate(parts) for parts in zip(*self._ranked, strict=True))
        ranked = ranking(w, labels == self._positive, weights)
        alarms, hits = ranked.false_positive_rates, ranked.true_positive_rates
        # Points evenly spaced along the curve, however unequal the classes are.
        shown = np.unique((alarms + hits).searchsorted(np.linspace(0, 2, ROC_POINTS)))
        return {
            "auc": ranked.auc,
            "auc_interval": ranked.auc_interval(),
            "gini": 2 * ranked.auc - 1,
            "ks": ranked.ks,
            "brier": float(self._squared_error / weights.sum()),
            "positive_class": self._classes[self._positive],
            "roc": Roc(
                false_positive_rates=alarms[shown].tolist(),
                true_positive_rates=hits[shown].tolist(),
            ),
        }
