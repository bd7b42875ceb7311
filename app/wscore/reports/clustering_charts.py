"""The charts of a clustering."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from wscore.clustering.columns import unmirrored_terms
from wscore.clustering.finished import Finished
from wscore.reports.drawing import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    LEGEND_ENTRIES,
    Chart,
    centre,
    colour,
    dots,
    legend,
    look,
    name_rows,
)
from wscore.reports.text import number
from wscore.stats.clustering.plan import TINY_SHARE
from wscore.stats.clustering.views import Projection

LEAVES = 40
PROFILE_FEATURES = 25
NUMBERED_CENTRES = 30


def _named(clustering: Finished, cluster: int) -> str:
    size = clustering.result.sizes[cluster - 1]
    return f"Cluster {cluster} ({size:,} {'row' if size == 1 else 'rows'})"


def _dendrogram(figure: Figure, clustering: Finished) -> str:
    tree, k, axes = clustering.tree, clustering.result.k, figure.subplots()
    rows = len(tree) + 1
    # Nodes are numbered as they are made: the rows, and then each merge.
    first_drawn, first_undone = 2 * rows - min(rows, LEAVES), 2 * rows - k
    leaves: list[str] = []
    seen: set[int] = set()

    def shade(node: int) -> str:
        if node >= first_undone:
            return GREY
        while node >= rows:
            node = int(tree[node - rows, 0])
        seen.add(cluster := int(clustering.labels[node]))
        return colour(cluster - 1)

    def place(node: int) -> tuple[float, float]:
        """Draw all that is below a node, and return its height and its position."""
        if node < first_drawn:
            merged = node >= rows
            leaves.append(
                f"{tree[node - rows, 3]:,.0f} rows" if merged else clustering.row_name(node)
            )
            return 0.0, len(leaves) - 1
        height, children = tree[node - rows, 2], tree[node - rows, :2].astype(int).tolist()
        ends = [place(child) for child in children]
        for child, (start, y) in zip(children, ends, strict=True):
            axes.plot([start, height], [y, y], color=shade(child), linewidth=1.2)
        axes.plot([height, height], [y for _, y in ends], color=shade(node), linewidth=1.2)
        return height, (ends[0][1] + ends[1][1]) / 2

    place(2 * rows - 2)
    name_rows(axes, leaves)
    axes.set(xlabel=f"Height of the merge ({clustering.options.linkage} linkage)")
    axes.margins(x=0.015)
    caption = "Rows join from left to right, the most alike first. Colours are the clusters"
    # Centroid and median linkage can merge lower than before, and then no line shows the cut.
    if 1 < k < rows and (kept := tree[: rows - k, 2].max()) < (undone := tree[rows - k :, 2].min()):
        axes.axvline((kept + undone) / 2, color=INK, linewidth=0.8, linestyle="--")
        caption += " left by the dashed cut"
    if k <= len(COLOURS):
        keys = [(Line2D([], [], color=colour(c - 1)), _named(clustering, c)) for c in sorted(seen)]
        legend(figure, keys)
    if rows > LEAVES:
        caption += f". Only the last {LEAVES - 1} of {rows - 1:,} merges are drawn"
    return f"{caption}. A grey branch holds several clusters." if k > 2 else f"{caption}."


def _profile(figure: Figure, clustering: Finished) -> str:
    result, axes = clustering.result, figure.subplots()
    means = np.array(result.standard_centers[: len(COLOURS)])
    # A tiny cluster does not set the scale.
    large = np.array(result.sizes[: len(means)]) * result.k >= TINY_SHARE * sum(result.sizes)
    limit = max(1.0, 1.5 * abs(means[large]).max())
    drawn, terms = means.clip(-limit, limit), unmirrored_terms(clustering.features)
    spreads = np.ptp(drawn[:, terms], axis=0)
    shown = terms[np.sort(np.argsort(-spreads, kind="stable")[:PROFILE_FEATURES])]
    axes.axvline(0, color=GREY, linewidth=0.8)
    # Differences far below a standard deviation should look small.
    axes.update_datalim([(-1, 0), (1, 0)])
    width = 1.2 if len(means) <= 4 else 0.35
    lines = [
        axes.plot(row[shown], range(len(shown)), linewidth=width, markersize=5, **look(index))[0]
        for index, row in enumerate(drawn)
    ]
    beyond = np.argwhere(abs(means[:, shown]) > limit)
    for index, place in beyond:
        mean = means[index, shown[place]]
        side = np.sign(mean)
        axes.annotate(
            number(mean, 1),
            (side * limit, place),
            (side * 5, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            color=colour(index),
        )
    axes.margins(x=0.09 if len(beyond) else 0.05)
    name_rows(axes, [result.features[index] for index in shown])
    figure.set_figheight(figure.get_figheight() + 0.4)
    axes.set_xlabel("Cluster mean, in standard deviations from the mean of all rows")
    legend(figure, [(line, _named(clustering, cluster)) for cluster, line in enumerate(lines, 1)])
    caption = "The farther a mark is from 0, the more that feature sets its cluster apart."
    if len(beyond):
        caption += " A mark with a number lies beyond the edge."
    if len(means) < result.k:
        caption += f" These are the {len(means)} largest of {result.k:,} clusters."
    if len(shown) < len(terms):
        caption += f" Of {len(terms):,} features, these {len(shown)} differ most."
    return caption


def _scatter(figure: Figure, clustering: Finished) -> str:
    view, axes = Projection(**clustering.part("scatter")), figure.subplots()
    points, labels = view.coordinates, clustering.labels[view.rows - 1]
    result = clustering.result
    entries: list[tuple[Artist, str]] = []
    for cluster in range(1, min(result.k, NUMBERED_CENTRES) + 1):
        members = dots(axes, points[labels == cluster], len(points), **look(cluster - 1))
        entries.append((members, _named(clustering, cluster)))
        # A ring would hide a cluster of one row.
        if result.sizes[cluster - 1] > 1:
            centre(axes, view.centers[cluster - 1], str(cluster), cluster - 1)
    entries = entries if result.k <= LEGEND_ENTRIES else []
    for chosen, marker, name in (
        (labels > NUMBERED_CENTRES, "o", f"Clusters {NUMBERED_CENTRES + 1} to {result.k:,}"),
        (labels == 0, "X", f"Noise ({result.noise:,} rows)"),
    ):
        if chosen.any():
            rest = dots(axes, points[chosen], len(points), color=GREY, marker=marker, zorder=1)
            entries.append((rest, name))
    if entries:
        legend(figure, entries)
    x, y = (f"Principal component {i + 1} ({view.shares[i]:.1%} of the variance)" for i in (0, 1))
    axes.set(xlabel=x, ylabel=y)
    # Where the rows lie on a line, the second axis must not magnify rounding errors.
    axes.update_datalim([(0, side * np.ptp(points[:, 0]) / 20) for side in (-1, 1)])
    axes.grid()
    rows = len(clustering.labels)
    shown = "All" if len(points) == rows else f"A sample of {len(points):,} of the"
    return (
        f"{shown} {rows:,} rows, on the plane in which they spread most. Numbered rings are the "
        "centres. Clusters that overlap here may be apart in other directions."
    )


def _evidence(figure: Figure, clustering: Finished) -> str:
    evidence, chosen = clustering.result.evidence, clustering.result.k
    tried = [entry.k for entry in evidence]
    curves = {"silhouette": "Silhouette (higher is better)"}
    if measured := evidence[0].strength is not None:
        curves["strength"] = "Strength (real groups from 1)"
    if clustering.options.method == "mixture":
        curves["bic"] = "BIC (lower is better)"
    else:
        curves["within_ss"] = "Sum of squares within, D"
    figure.set_figheight(2.8)
    panels = figure.subplots(1, len(curves), sharex=True)
    for axes, (field, title) in zip(panels, curves.items(), strict=True):
        values = np.array([getattr(entry, field) for entry in evidence], float)
        (line,) = axes.plot(tried, values, "o-", color=BLUE)
        mark = axes.axvline(chosen, color=INK, linewidth=0.8, linestyle="--")
        axes.set(title=title, xlabel="Clusters, k")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.grid()
    if measured:
        panels[1].axhline(1, color=GREY, linewidth=0.8)
    bars = [entry.silhouette_without_groups for entry in evidence]
    (bar,) = panels[0].plot(tried, bars, ".:", color=GREY)
    legend(figure, [(line, "This data"), (bar, "Data with no groups"), (mark, f"Chosen: {chosen}")])
    return (
        "Any data can be split. A split counts as real only if its silhouette and the gaps between "
        "its clusters stand out from those of data with the same spread and no groups."
    )


CHARTS: dict[str, Chart[Finished]] = {
    "dendrogram": Chart(
        "Dendrogram",
        _dendrogram,
        lambda c: c.options.method == "hierarchical",
        'a clustering with "method": "hierarchical"',
    ),
    "profile": Chart("Cluster profiles", _profile, lambda c: c.result.k, "at least one cluster"),
    "scatter": Chart("Clusters in two dimensions", _scatter, lambda c: True, "rows"),
    "evidence": Chart(
        "Evidence for the number of clusters",
        _evidence,
        lambda c: c.result.evidence,
        'a clustering that compared values of `k`, as "k": "auto" does in all methods but density',
    ),
}
