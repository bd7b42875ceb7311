"""A scorecard's fields one by one: each one's bins, and its chart."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform
from numpy.typing import ArrayLike

from wscore.model.credit.scorecard import Scorecard, ScorecardField, ScorecardRow
from wscore.reports.drawing import BLUE, GREY, INK, PAGE_WIDTH, RED, as_percent
from wscore.reports.text import measure, shortened, shortened_apart
from wscore.stats.arrays import Floats

CHARTED_BINS = 25
_Z_95 = 1.96
# In inches: a bin's height, the room below and above the bins, and between panels.
_ROW, _BELOW, _ABOVE, _BETWEEN = 0.16, 0.27, 0.52, 0.3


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


class _Panel:
    """Marks along a scale, in a row for each bin.

    A report has dozens of these, and matplotlib's own axes and layout take eight times as long.
    """

    def __init__(
        self, figure: Figure, box: Bbox, title: str, values: ArrayLike, as_text: Callable[..., str]
    ) -> None:
        low, high = min(np.min(values), 0), max(np.max(values), 0)
        margin = 0.05 * (high - low) or 1
        low, high, rows = low - margin * (low < 0), high + margin, round(box.height / _ROW)
        scale = BboxTransform(Bbox.from_extents(low, rows - 0.5, high, -0.5), box)
        self._figure, self._rows, self._to = figure, rows, scale + figure.dpi_scale_trans
        figure.text(low, -0.9, title, transform=self._to)
        ticks = MaxNLocator(round(2.5 * box.width), steps=[1, 2, 5, 10]).tick_values(low, high)
        for tick in (tick for tick in np.round(ticks, 12) if low <= tick <= high):
            self.rule(tick, color=matplotlib.rcParams["grid.color"], linewidth=0.6, zorder=0)
            figure.text(tick, rows + 0.5, as_text(tick), ha="center", transform=self._to)
        self._line([low, high], [rows - 0.5] * 2, color=GREY, linewidth=0.6)

    def _line(self, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
        self._figure.add_artist(Line2D(x, y, transform=self._to, **style))

    def rule(self, value: float, **style: Any) -> None:
        self._line([value] * 2, [-0.5, self._rows - 0.5], **{"linewidth": 0.8} | style)

    def dots(self, values: Floats) -> None:
        self._line(values, range(self._rows), linestyle="", marker="o", color=RED, zorder=3)

    def bars(
        self, ends: ArrayLike, starts: ArrayLike = 0, width: float = 7.6, **style: Any
    ) -> None:
        spans = np.column_stack(np.broadcast_arrays(starts, ends))
        lines = [[(start, row), (end, row)] for row, (start, end) in enumerate(spans)]
        self._figure.add_artist(
            LineCollection(lines, linewidths=width, capstyle="butt", transform=self._to, **style)
        )


def draw(figure: Figure, field: Field) -> str:
    counted = [row for row in field.rows if row.count or not field.cases]
    largest = sorted(range(len(counted)), key=lambda at: -(counted[at].count or 0))
    rows = [counted[at] for at in sorted(largest[:CHARTED_BINS])]
    boxes = _laid_out(figure, field, shortened_apart([row.bin for row in rows]))
    points = [row.points for row in rows]
    panel = _Panel(figure, boxes[-1], "Points", points, measure)
    panel.bars(points, color=[BLUE if p >= 0 else RED for p in points])
    panel.rule(0, color=INK)
    caption = "The points of each bin."
    if field.cases:
        counts, rates = np.array([(row.count, row.bad_rate) for row in rows], float).T
        shares, (lows, highs) = counts / field.cases, _wilson(rates, counts)
        overall = sum((row.count or 0) * (row.bad_rate or 0) for row in counted) / field.cases
        _Panel(figure, boxes[0], "Share of applicants", shares, as_percent).bars(shares, color=GREY)
        panel = _Panel(figure, boxes[1], "Bad rate", [*highs, overall], as_percent)
        panel.bars(highs, lows, 0.8, color=INK)
        panel.dots(rates)
        panel.rule(overall, color=GREY, linestyle="--")
        caption = "Each bin's share of the training rows, its bad rate with 95% limits, and its "
        caption += "points. The dashed line is the bad rate of all."
    cut = f" These are the {len(rows)} largest of {len(counted):,} bins."
    return caption + cut * (len(counted) > len(rows))


def _laid_out(figure: Figure, field: Field, names: list[str]) -> list[Bbox]:
    """Writes the title and the bins' names, and gives each panel's place in inches."""
    with matplotlib.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
    height = _ROW * len(names)
    figure.set_size_inches(PAGE_WIDTH, total := _BELOW + height + _ABOVE)
    title = shortened(field.title, 70)
    figure.suptitle(title, x=0.004, y=1 - 0.06 / total, ha="left", size=10, weight="bold")
    sizes = (text_to_path.get_text_width_height_descent(n, FontProperties(), False) for n in names)
    left = min(0.15 + max(size[0] for size in sizes) / 72, PAGE_WIDTH / 2)
    for row, name in enumerate(names):
        x, y = left - 0.08, _BELOW + height - _ROW * (row + 0.75)
        figure.text(x, y, name, ha="right", transform=figure.dpi_scale_trans)
    lefts, step = np.linspace(left, PAGE_WIDTH + 0.15, 3 if field.cases else 1, False, retstep=True)
    return [Bbox.from_bounds(x, _BELOW, step - _BETWEEN, height) for x in lefts]


def _wilson(rates: Floats, counts: Floats) -> tuple[Floats, Floats]:
    pull = _Z_95**2 / counts
    middle = (rates + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * rates * (1 - rates) + pull**2 / 4) / (1 + pull)
    return middle - margin, middle + margin
