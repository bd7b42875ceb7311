"""Scored rows laid out for the caller: one object for each row, columns, or a flat table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wscore.model.scorer import Scored, Scorer
from wscore.model.texts import Texts
from wscore.stats.arrays import Bools, Floats
from wscore.tabular.labels import unique_names

Answer = dict[str, Any]
# What stands for null, by the kind of array: objects, floats, or the codes of texts.
_NULLS = {"O": None, "f": np.nan, "i": -1}


def by_row(scorer: Scorer, raw: Floats, scored: Scored, model_id: str) -> list[Answer]:
    """A `ScoreAnswer` for each good row, with `decision_id` still to be filled in."""
    classes, pairs, count = scorer.classes, scorer.pairs, len(scored.w)
    distances = [None] * count if scored.distances is None else scored.distances.tolist()
    answers: list[Answer] = [
        {
            "decision_id": None,
            "model_id": model_id,
            "class": label,
            "w": [
                {"i": i, "j": j, "value": value} for (i, j), value in zip(pairs, w, strict=False)
            ],
            "posteriors": dict(zip(classes, posteriors, strict=False)),
            "distances": squared and dict(zip(classes, squared, strict=False)),
            "warnings": [] if label else ["The leading classes tie, so `class` is null."],
        }
        for label, w, posteriors, squared in zip(
            scorer.labels[scored.decided].tolist(),
            scored.w.tolist(),
            scored.posteriors.tolist(),
            distances,
            strict=True,
        )
    ]
    kept = raw if scored.good is None else raw[scored.good]
    rows, features = np.nonzero((kept < scorer.low) | (kept > scorer.high))
    for row, feature in zip(rows.tolist(), features.tolist(), strict=True):
        name = scorer.document.features[feature].name
        answers[row]["warnings"].append(f"'{name}' is outside the range seen in training.")
    if scored.canonical is not None:
        for answer, coordinates in zip(answers, scored.canonical.tolist(), strict=True):
            answer["canonical"] = coordinates
    if scorer.assessor and scored.credit:
        for answer, block in zip(answers, scorer.assessor.blocks(scored.credit), strict=True):
            answer["credit"] = block
    return answers


def by_column(scorer: Scorer, scored: Scored) -> Answer:
    """A `BatchAnswer` for orjson, without its ids. Numbers are arrays, with NaN for null."""

    def columns(matrix: Floats) -> list[Floats]:
        return [_spread(column, scored.good) for column in matrix.T.copy()]

    def by_class(matrix: Floats) -> dict[str, Floats]:
        return dict(zip(scorer.classes, columns(matrix), strict=True))

    w = zip(scorer.pairs, columns(scored.w), strict=True)
    answer: Answer = {
        "class": _spread(scorer.labels[scored.decided], scored.good).tolist(),
        "w": [{"i": i, "j": j, "values": values} for (i, j), values in w],
        "posteriors": by_class(scored.posteriors),
        "distances": None if scored.distances is None else by_class(scored.distances),
        "errors": scored.faults,
    }
    if scored.canonical is not None:
        answer["canonical"] = columns(scored.canonical)
    if (assessor := scorer.assessor) and (credit := scored.credit):
        reasons = assessor.reason_writer.json(credit.reasons, credit.costs, scored.good)
        answer["credit"] = _spread_all(assessor.columns(credit), scored.good) | {"reasons": reasons}
    return answer


def flat(scorer: Scorer, scored: Scored) -> dict[str, Floats | Texts]:
    """Columns for a file or Arrow. NaN stands for null among numbers."""
    named: dict[str, Floats | Texts] = {"class": Texts(scorer.classes, scored.decided)}
    for prefix, names, matrix in (
        # The pairs (a, b_vs_c) and (a_vs_b, c) read alike.
        ("w", unique_names(f"{i}_vs_{j}" for i, j in scorer.pairs), scored.w),
        ("posterior", scorer.classes, scored.posteriors),
        ("distance", scorer.classes, scored.distances),
        ("canonical", range(1, len(scorer.classes)), scored.canonical),
    ):
        if matrix is not None:
            named |= {f"{prefix}_{n}": column for n, column in zip(names, matrix.T, strict=False)}
    if scorer.assessor and scored.credit:
        named |= scorer.assessor.flat_columns(scored.credit)
    errors: dict[int, list[str]] = {}
    for fault in scored.faults:
        errors.setdefault((fault.row or 0) - 1, []).append(fault.message)
    codes = np.full(len(scored.decided if scored.good is None else scored.good), -1)
    codes[list(errors)] = np.arange(len(errors))
    whole: dict[str, Floats | Texts] = _spread_all(named, scored.good)
    return whole | {"error": Texts(list(map(" ".join, errors.values())), codes)}


def _spread(column: NDArray[Any], good: Bools | None) -> NDArray[Any]:
    """Put the good rows' values back among all the rows."""
    if good is None:
        return column
    whole = np.full(len(good), _NULLS[column.dtype.kind], dtype=column.dtype)
    whole[good] = column
    return whole


def _spread_all(value: Any, good: Bools | None) -> Any:
    if isinstance(value, dict):
        return {name: _spread_all(item, good) for name, item in value.items()}
    if isinstance(value, Texts):
        return Texts(value.values, _spread(value.codes, good))
    if isinstance(value, list) and good is not None:
        return _spread(np.fromiter(value, dtype=object), good).tolist()
    return _spread(value, good)
