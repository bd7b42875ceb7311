"""The canonical scatter, with centroids and decision regions: SPSS's territorial map."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wscore.model.functions import polynomials
from wscore.reports.drawing import LEGEND_ENTRIES, centre, colour, dots, legend, look
from wscore.reports.subjects import ReportedModel
from wscore.stats.arrays import Floats
from wscore.stats.rule import posteriors

_GRID = (110, 70)


def draw(figure: Figure, model: ReportedModel) -> str:
    analysis, axes = model.analysis, figure.subplots()
    assert analysis is not None
    canonical, scatter, classes = analysis.canonical, analysis.scatter, analysis.classes
    flat = len(canonical.shares) == 1
    # With a single term no row is off the axis, so each class gets a lane of its own.
    lone = scatter is not None and len(analysis.terms) == 1
    centroids = np.pad(canonical.centroids, ((0, 0), (0, 1)))[:, :2]
    entries = []
    for index, (label, mark) in enumerate(zip(classes, model.marks, strict=True)):
        series = model.series(label)
        if scatter:
            points = np.column_stack([scatter.x, scatter.y])[np.equal(scatter.classes, index)]
            if lone:
                points[:, 1] = index
            handle = dots(axes, points, len(scatter.x), **look(series))
            if flat and len(points):
                centroids[index, 1] = np.median(points[:, 1])
        else:
            handle = axes.plot(*_normal_outline(centroids[index], flat), color=colour(series))[0]
        centre(axes, centroids[index], mark, series)
        entries.append((handle, label if label == mark else f"{mark}: {label}"))
    if len(classes) <= LEGEND_ENTRIES:
        legend(figure, entries)

    names = [
        f"Canonical function {number} ({share:.1%} of the separation)"
        for number, share in enumerate(canonical.shares[:2], 1)
    ]
    if flat:
        names = ["The canonical function", scatter.y_label if scatter else "Density"]
    axes.set(xlabel=names[0], ylabel=names[1])
    if lone:
        axes.set(ylabel="", yticks=[], ylim=(len(classes) - 0.5, -0.5))
    _shade_regions(axes, model)
    return _caption(model, flat)


def _normal_outline(centroid: Floats, flat: bool) -> tuple[Floats, Floats]:
    """Within a class, canonical functions have unit variance and no correlation."""
    if flat:
        x = np.linspace(-3.5, 3.5, 71)
        return centroid[0] + x, np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
    angles, radius = np.linspace(0, 2 * np.pi, 61), np.sqrt(-2 * np.log(0.05))
    return centroid[0] + radius * np.cos(angles), centroid[1] + radius * np.sin(angles)


def _shade_regions(axes: Axes, model: ReportedModel) -> None:
    across, up = axes.get_xlim(), axes.get_ylim()
    x, y = np.meshgrid(np.linspace(*across, _GRID[0]), np.linspace(*up, _GRID[1]))
    merit = merits(model, np.column_stack([x.ravel(), y.ravel()]))
    runner_up, best = np.sort(merit, axis=1)[:, -2:].T
    for index, label in enumerate(model.document.classes):
        # A class's lead over its best rival crosses zero smoothly, so borders come out clean.
        own = merit[:, index]
        lead = (own - np.where(own == best, runner_up, best)).reshape(x.shape)
        if lead.max() > 0:
            shade = [colour(model.series(label))]
            axes.contourf(x, y, lead, [0, 2 * lead.max()], colors=shade, alpha=0.11, zorder=0)
            if lead.min() < 0:
                axes.contour(x, y, lead, [0], colors="white", linewidths=1.2, zorder=1)
    axes.set(xlim=across, ylim=up)


def merits(model: ReportedModel, points: Floats) -> Floats:
    """(n, k) for points (n, 2) of the chart. The model decides for the class of highest merit."""
    analysis, rule = model.analysis, model.document.rule.load()
    assert analysis is not None and rule.means is not None
    # The class means lie in the canonical space, so they give its axes (d, p) in the terms' units.
    basis = np.linalg.lstsq(np.array(analysis.canonical.centroids), rule.means)[0][:2]
    z = points[:, : len(basis)]
    centred = polynomials(replace(rule, center=np.zeros_like(rule.center)))
    scores: Floats = centred.constants + z @ (centred.linear @ basis.T).T
    if centred.quadratic is not None:
        curvature = basis @ centred.quadratic @ basis.T
        scores += np.einsum("na,kab,nb->nk", z, curvature, z)
        others = len(rule.center) - 1
        if len(basis) == 1 and others and analysis.scatter and analysis.pooled_covariance:
            # Here y is a distance from the axis, so take the mean over its directions.
            whole = np.einsum("kab,ab->k", centred.quadratic, analysis.pooled_covariance)
            scores += points[:, 1:] ** 2 * (whole - curvature[:, 0, 0]) / others
    if rule.costs is None:
        return scores
    return -np.log(np.maximum(posteriors(scores) @ rule.costs, np.finfo(np.float64).tiny))


def _caption(model: ReportedModel, flat: bool) -> str:
    analysis, rule = model.analysis, model.document.rule
    assert analysis is not None and rule.canonical is not None
    if analysis.scatter:
        marks, training = len(analysis.scatter.x), model.document.training
        sampled = ", sampled evenly from the classes" if training and training.rows > marks else ""
        shown = f"The marks are {marks:,} training rows{sampled}."
    elif flat:
        shown = "Each curve is a normal class with the pooled variance."
    else:
        shown = "Each outline holds 95% of a normal class with the pooled covariance."
    caveat = ""
    if rule.weights is None:
        caveat = " for a case that is typical in the directions not shown"
    elif len(rule.canonical) > 2:
        caveat = " where the other functions are 0, so a row may lie in another's region"
    return f"{shown} Rings are the centroids. Shading is the class decided{caveat}."
