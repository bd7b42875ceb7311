"""What all charts share: their look, and the way from a drawing function to SVG."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wscore.reports import svg
from wscore.reports.text import printable, shortened_apart
from wscore.stats.arrays import Floats

Subject = TypeVar("Subject")

# Six of Okabe and Ito's colours and two of Paul Tol's, all made for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255")
BLUE, RED = COLOURS[:2]
INK, GREY = "#1c2733", "#7b8794"
# Seven shapes against eight colours make 56 different pairs.
_MARKERS = "o^sDvPX"
# In inches: the text of an A4 page.
PAGE_WIDTH = 7.1
LEGEND_ENTRIES = 12

_LOOK: dict[Any, Any] = {
    "svg.fonttype": "none",  # the reader's fonts draw the text, in whatever script
    "svg.hashsalt": "wscore",
    "text.parse_math": False,
    "font.size": 8,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.06,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "grid.color": "#e6eaee",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.columnspacing": 0.8,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
}


@dataclass(frozen=True)
class Chart(Generic[Subject]):
    title: str
    # Fills the figure, and returns a caption that says how to read it.
    draw: Callable[[Figure, Subject], str]
    # A chart applies where this gives something true; `needs` says so in words.
    applies: Callable[[Subject], object]
    needs: str


@dataclass(frozen=True)
class Drawn:
    svg: str
    caption: str


def render(name: str, chart: Chart[Subject], subject: Subject) -> Drawn:
    with matplotlib.rc_context(_LOOK), warnings.catch_warnings():
        # Such a letter is only measured here, and the warning would put users' text in the log.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(PAGE_WIDTH, 4.2))
        figure.suptitle(chart.title, x=0.004, ha="left", size=10, weight="bold")
        caption = printable(chart.draw(figure, subject))
        drawn = io.StringIO()
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(drawn, format="svg", metadata=unsigned)
    return Drawn(svg.tidy(drawn.getvalue(), name, chart.title, caption), caption)


def as_percent(share: float, _position: float = 0) -> str:
    """For the ticks of an axis."""
    return f"{100 * share:.4g}%"


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def look(series: int) -> dict[str, Any]:
    """A colour and a shape, so that series stay apart in black and white too."""
    return {"color": colour(series), "marker": _MARKERS[series % len(_MARKERS)]}


def dots(axes: Axes, points: Floats, among: int, **style: Any) -> Artist:
    """Plot `points` (n, 2), the smaller the more there are in the whole chart."""
    size, alpha = np.interp(among, (50, 1000), (5.5, 3.3)), 0.8 if among <= 300 else 0.6
    return axes.plot(*points.T, linestyle="", ms=size, alpha=alpha, mew=0, **style)[0]


def centre(axes: Axes, point: Floats, mark: str, series: int) -> None:
    """A marked ring at the middle of a class or a cluster."""
    axes.plot(*point, "o", ms=12, mfc="white", mec=colour(series), mew=1.5, zorder=3)
    axes.text(point[0], point[1], mark, ha="center", va="center_baseline", size=6.5)


def legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Below the chart, in as many columns as the names allow."""
    handles = [handle for handle, _ in entries]
    names = shortened_apart([name for _, name in entries], 40)
    stacked = figure.legend(handles, names)
    columns = max(1, int(figure.bbox.width // stacked.get_window_extent().width))
    stacked.remove()
    key = figure.legend(handles, names, loc="outside lower center", ncols=columns, markerscale=1.3)
    for handle in filter(None, key.legend_handles):
        handle.set_alpha(1)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Put names down the side, where they have room, and make the figure tall enough for them."""
    axes.set_yticks(range(len(names)), shortened_apart(names))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    assert isinstance(axes.figure, Figure)
    axes.figure.set_figheight(1.3 + len(names) * (0.26 if len(names) <= 10 else 0.17))
