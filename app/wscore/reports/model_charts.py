"""The charts of a model, drawn from its stored analysis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wscore.errors import Invalid, listing
from wscore.model.credit.scorecard import scorecard
from wscore.model.credit_document import Credit
from wscore.reports import canonical_chart, field_evidence
from wscore.reports.drawing import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    PAGE_WIDTH,
    RED,
    Chart,
    as_percent,
    colour,
    look,
    name_rows,
)
from wscore.reports.subjects import ReportedModel
from wscore.reports.text import percent, shortened_apart
from wscore.stats.calibration import logit
from wscore.tabular.labels import match_key

IMPORTANT_FEATURES = 20


def _w(figure: Figure, model: ReportedModel) -> str:
    assert model.analysis is not None
    histograms, k = model.analysis.w_histograms, len(model.document.classes)
    columns = 1 if k <= 3 else 2
    classes = model.document.classes
    short = dict(zip(classes, shortened_apart(classes, 36 // columns), strict=True))
    rows = -(-len(histograms) // columns)
    figure.set_figheight(2.9 if k == 2 else 0.5 + 1.45 * rows)
    for place, histogram in enumerate(histograms, 1):
        axes = figure.add_subplot(rows, columns, place)
        labels, handles = (histogram.i, histogram.j), []
        for side, counts in enumerate((histogram.counts_i, histogram.counts_j)):
            # Among many classes, the two of a pair could share a colour.
            shade = colour(model.series(labels[side]) if k <= len(COLOURS) else side)
            shares = np.divide(counts, sum(counts) or 1)
            steps = axes.stairs(shares, histogram.edges, fill=True, fc=(shade, 0.35), ec=shade)
            steps.set_linewidth(0.9)
            handles.append(steps)
        names = [short[label] for label in labels]
        axes.legend(handles, names, loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2)
        axes.axvline(0, color=INK, linewidth=0.8)
        if (threshold := _cost_threshold(model)) is not None:
            axes.axvline(threshold, color=INK, linewidth=0.8, linestyle="--")
        axes.set_xlabel(f"W({names[0]}, {names[1]})")
        axes.yaxis.set_major_formatter(as_percent)
    caption = "The share of each class's training rows at each W. Right of the solid line, W > 0 "
    caption += "favours the first class of the pair; the less overlap, the better."
    if _cost_threshold(model) is not None:
        caption += " The costs move the decision to the dashed line."
    if (pairs := k * (k - 1) // 2) > len(histograms):
        caption += f" These are the first {len(histograms)} of {pairs:,} pairs."
    return caption


def _cost_threshold(model: ReportedModel) -> float | None:
    """The W at which the two decisions of a two-class model cost the same."""
    costs = model.document.rule.costs
    if costs is None or len(costs) != 2:
        return None
    missing_first, missing_second = costs[0][1] - costs[0][0], costs[1][0] - costs[1][1]
    if min(missing_first, missing_second) <= 0:
        return None
    return float(np.log(missing_second) - np.log(missing_first))


def _importance(figure: Figure, model: ReportedModel) -> str:
    assert model.analysis is not None
    ranked, axes = model.analysis.importance, figure.subplots()
    shares = [entry.share for entry in ranked[:IMPORTANT_FEATURES]]
    bars = axes.barh(range(len(shares)), shares, height=0.66, color=BLUE)
    axes.bar_label(bars, [percent(share) for share in shares], padding=3)
    name_rows(axes, [entry.feature for entry in ranked[:IMPORTANT_FEATURES]])
    cut = f" (the first {len(shares)} of {len(ranked):,})" if len(ranked) > len(shares) else ""
    axes.set(xlabel=f"Share of what the features add{cut}", xlim=(0, 1.1 * max(shares) or 1))
    axes.xaxis.set_major_formatter(as_percent)
    return (
        "What each feature adds to all the others: 1 − its partial Wilks' lambda, scaled to add "
        "up to 100%. Features that repeat one another each add little."
    )


def _square(figure: Figure, top: float, xlabel: str, ylabel: str) -> Axes:
    """Half a page wide, with rates on both axes and the diagonal drawn."""
    figure.set_size_inches(PAGE_WIDTH / 2, 3.5)
    axes, limits = figure.subplots(), (-0.015 * top, 1.015 * top)
    axes.plot([0, top], [0, top], color=GREY, linewidth=0.8, linestyle=":")
    axes.set(xlim=limits, ylim=limits, xlabel=xlabel, ylabel=ylabel)
    axes.grid()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(as_percent)
    return axes


def _roc(figure: Figure, model: ReportedModel) -> str:
    curves = [(name, found) for name, found in model.performances.items() if found.roc]
    positive = curves[0][1].positive_class or ""
    (negative,) = set(model.document.classes) - {positive}
    sought, other = shortened_apart([positive, negative], 18)
    axes = _square(figure, 1, f"False positives, among “{other}”", f"Found, among “{sought}”")
    for (name, found), shade, dashes in zip(
        curves, (BLUE, RED, GREY, INK), ("-", "--", "-.", ":"), strict=False
    ):
        assert found.roc is not None
        rates = found.roc.false_positive_rates, found.roc.true_positive_rates
        width, label = 1.8 if dashes == "-" else 0.9, f"{name}: AUC {found.auc:.3f}"
        axes.plot(*rates, color=shade, linestyle=dashes, linewidth=width, label=label)
    axes.legend(loc="lower right", fontsize=7.5)
    return "Each point of a curve is a cut-off. The dotted diagonal is chance."


def _calibration(figure: Figure, model: ReportedModel) -> str:
    assert model.analysis is not None and model.analysis.credit is not None
    later = model.analysis.validation and model.analysis.validation.holdout
    measured = {"Out of fold": model.analysis.credit, "Holdout": later and later.credit}
    curves = {
        name: np.array([(band.predicted, band.observed) for band in each.calibration]).T
        for name, each in measured.items()
        if each
    }
    top = min(1, 1.15 * max(curve.max() for curve in curves.values()))
    axes = _square(figure, top, "Predicted probability of default", "Observed default rate")
    for series, (name, curve) in enumerate(reversed(curves.items())):
        axes.plot(*curve, markersize=5, markeredgecolor="white", label=name, **look(series))
    axes.legend(loc="lower right", fontsize=7.5)
    return "Applicants in tenths by risk. On the diagonal, predictions come true."


def cutoff_points(credit: Credit) -> list[float | None]:
    """The points above which to approve and below which to decline; None if infinite."""
    scale = credit.policy.points
    return [
        scale.points(logit(probability)) if 0 < probability < 1 else None
        for probability in (credit.approve_below, credit.decline_above)
    ]


def _cutoffs(figure: Figure, model: ReportedModel) -> str:
    assert model.analysis and model.analysis.credit and model.document.credit
    steps = model.analysis.credit.trade_off
    curves = {"approval_rate": "Applicants approved", "bad_rate": "Bad rate among the approved"}
    if steps[0].cost is not None:
        curves["cost"] = "Cost for each applicant"
    figure.set_figheight(2.7)
    panels = figure.subplots(1, len(curves), sharex=True)
    for axes, (field, title), shade in zip(panels, curves.items(), (BLUE, RED, INK), strict=False):
        values = np.array([getattr(step, field) for step in steps], float)
        marker = "o" if len(steps) < 10 else ""
        axes.plot([step.points for step in steps], values, color=shade, marker=marker)
        for points in set(cutoff_points(model.document.credit)) - {None}:
            axes.axvline(points, color=INK, linewidth=0.8, linestyle="--")
        axes.set(title=title, xlabel="Cut-off, in points", ylim=(0, None))
        axes.grid()
        if field != "cost":
            axes.yaxis.set_major_formatter(as_percent)
    return (
        "What a single cut-off would do, measured out of fold: applicants with more points are "
        "approved. A dashed line is a cut-off in force."
    )


def _field(figure: Figure, model: ReportedModel) -> str:
    fields = field_evidence.fields_of(scorecard(model.document))
    for field in fields:
        if model.feature is None or match_key(model.feature) == match_key(field.about.feature):
            return field_evidence.draw(figure, field)
    known = listing(field.about.feature for field in fields)
    raise Invalid.at("feature", f"`feature` must be a field of the scorecard: {known}.")


_FITTED = "a model that was fitted to rows or to statistics"
_CREDIT = "a model that was trained with `bad_class`"
CHARTS: dict[str, Chart[ReportedModel]] = {
    "canonical": Chart(
        "Classes and decision regions", canonical_chart.draw, lambda m: m.analysis, _FITTED
    ),
    "w": Chart(
        "W by class",
        _w,
        lambda m: m.analysis and m.analysis.w_histograms,
        "a model that was trained on rows",
    ),
    "importance": Chart(
        "Feature importance", _importance, lambda m: m.analysis and m.analysis.importance, _FITTED
    ),
    "roc": Chart(
        "ROC curve",
        _roc,
        lambda m: any(found.roc for found in m.performances.values()),
        "a model of two classes that was trained on rows",
    ),
    "calibration": Chart(
        "Calibration", _calibration, lambda m: m.analysis and m.analysis.credit, _CREDIT
    ),
    "cutoffs": Chart(
        "The cut-off trade-off",
        _cutoffs,
        lambda m: m.analysis and m.analysis.credit and m.analysis.credit.trade_off,
        f"{_CREDIT}, and whose scores differ",
    ),
    "field": Chart(
        "A field's evidence", _field, lambda m: m.has_scorecard, "a model that has a scorecard"
    ),
}
