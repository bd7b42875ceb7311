"""A scorecard's fields one by one: each one's bins, and its chart."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wscore.model.credit.scorecard import Scorecard, ScorecardField, ScorecardRow
from wscore.reports.drawing import BLUE, GREY, INK, PAGE_WIDTH, RED, as_percent, name_rows
from wscore.reports.text import shortened
from wscore.stats.arrays import Floats

CHARTED_BINS = 25
_Z_95 = 1.96


@dataclass(frozen=True)
class Field:
    about: ScorecardField
    rows: list[ScorecardRow]

    @property
    def title(self) -> str:
        name, label = self.about.feature, self.about.label
        return f"{label} ({name})" if label else name

    @property
    def cases(self) -> float:
        return sum(row.count or 0 for row in self.rows)

    @property
    def spread(self) -> float | None:
        """The points between its best bin and its worst; None for a number that is not binned."""
        is_sloped = any(row.per_unit is not None for row in self.rows)
        return None if is_sloped else float(np.ptp([row.points for row in self.rows]))


def fields_of(card: Scorecard) -> list[Field]:
    """The most informative first."""
    fields = {about.feature: Field(about, []) for about in card.fields}
    for row in card.rows:
        fields[row.feature].rows.append(row)
    return sorted(fields.values(), key=lambda field: -(field.about.information_value or 0))


def draw(figure: Figure, field: Field) -> str:
    counted = [row for row in field.rows if row.count or not field.cases]
    largest = sorted(range(len(counted)), key=lambda at: -(counted[at].count or 0))
    rows = [counted[at] for at in sorted(largest[:CHARTED_BINS])]
    figure.suptitle(shortened(field.title, 70), x=0.004, ha="left", size=10, weight="bold")
    panels = figure.subplots(1, 3 if field.cases else 1, sharey=True, squeeze=False)[0]
    places, points = range(len(rows)), [row.points for row in rows]
    panels[-1].barh(places, points, height=0.66, color=[BLUE if p >= 0 else RED for p in points])
    panels[-1].axvline(0, color=INK, linewidth=0.8)
    panels[-1].set_title("Points")
    caption = "The points of each bin."
    if field.cases:
        counts, rates = np.array([(row.count, row.bad_rate) for row in rows], float).T
        overall = sum((row.count or 0) * (row.bad_rate or 0) for row in counted) / field.cases
        panels[0].barh(places, counts / field.cases, height=0.66, color=GREY)
        panels[1].hlines(places, *_wilson(rates, counts), color=INK, linewidth=0.8)
        panels[1].plot(rates, places, "o", color=RED)
        panels[1].axvline(overall, color=GREY, linewidth=0.8, linestyle="--")
        for axes, title in zip(panels, ("Share of applicants", "Bad rate"), strict=False):
            axes.set(title=title, xlim=(0, None))
            axes.xaxis.set_major_formatter(as_percent)
        caption = "Each bin's share of the training rows, its bad rate with 95% limits, and its "
        caption += "points. The dashed line is the bad rate of all."
    name_rows(panels[0], [row.bin for row in rows])
    for axes in panels:
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x", visible=True)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    figure.set_size_inches(PAGE_WIDTH, 0.85 + 0.16 * len(rows))
    cut = f" These are the {len(rows)} largest of {len(counted):,} bins."
    return caption + cut * (len(counted) > len(rows))


def _wilson(rates: Floats, counts: Floats) -> tuple[Floats, Floats]:
    pull = _Z_95**2 / counts
    middle = (rates + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * rates * (1 - rates) + pull**2 / 4) / (1 + pull)
    return middle - margin, middle + margin
