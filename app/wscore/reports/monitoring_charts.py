"""The charts of a live model, drawn from its monitoring figures."""

from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wscore.model.monitoring.approval import LEAST_IN_A_GROUP
from wscore.model.monitoring.drift import MAJOR_PSI, MODERATE_PSI
from wscore.model.monitoring.months import recent_months
from wscore.model.monitoring.schemas import Drift, Month, Realised, Stability, Timeline
from wscore.reports.drawing import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    RED,
    Chart,
    as_percent,
    legend,
    look,
    name_rows,
)
from wscore.reports.subjects import ReportedModel
from wscore.reports.text import number, shortened, shortened_apart
from wscore.stats.arrays import Floats

MOST_FIELDS = 20
MOST_GROUPS = 6
_AMBER, _PALE_BLUE = COLOURS[4], "#d1e6f1"
_STATUS_COLOURS = {"stable": BLUE, "moderate": _AMBER, "major": RED, "too_few_applicants": GREY}


@dataclass(frozen=True)
class LiveModel:
    model: ReportedModel
    timeline: Timeline
    # Drift over the `recent_months`. None for a model that was not trained on rows.
    drift: Drift | None
    realised: Realised

    @property
    def months(self) -> list[Month]:
        return self.timeline.months

    @property
    def lately(self) -> str:
        """The time that `drift` covers, as words in a sentence."""
        recent = recent_months(self.months)
        return f"{'since' if len(recent) > 1 else 'in'} {recent[0].month}"

    def monthly(self, figure: str) -> Floats:
        """One figure of each month, with NaN where there is none."""
        return np.array([getattr(month, figure) for month in self.months], float)

    def has(self, figure: str) -> bool:
        return any(getattr(month, figure) is not None for month in self.months)


def _by_month(figure: Figure, live: LiveModel, panels: int = 1) -> list[Axes]:
    figure.set_figheight(1.3 + 1.35 * panels)
    count = len(live.months)
    made = list(figure.subplots(panels, sharex=True, squeeze=False)[:, 0])
    # Counted from the latest, which is the one that a reader looks for.
    named = range(count - 1, -1, -(1 + (count - 1) // 12))
    for axes in made:
        axes.set_xticks(named, [live.months[index].month for index in named])
        margin = max(0.6, (6 - count) / 2)
        axes.set_xlim(-margin, count - 1 + margin)
        axes.grid(axis="y")
    return made


def _as_rates(axes: Axes) -> None:
    axes.set_ylim(0, min(1.02, max(0.01, 1.12 * axes.dataLim.ymax)))
    axes.yaxis.set_major_formatter(as_percent)


def _volume(figure: Figure, live: LiveModel) -> str:
    (axes,), volume = _by_month(figure, live), live.monthly("volume")
    refused = live.monthly("refused")
    refused *= volume / np.maximum(refused + live.monthly("applicants"), 1)
    places = np.arange(len(volume))
    scored = axes.bar(places, volume - refused, 0.7, color=BLUE)
    turned_away = axes.bar(places, refused, 0.7, bottom=volume - refused, color=RED)
    axes.set_ylim(0, 1.08 * volume.max())
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    legend(figure, [(scored[0], "Scored"), (turned_away[0], "Refused for a fault in the data")])
    return "Every applicant that was sent, by the month of the decision."


def _outcomes(figure: Figure, live: LiveModel) -> str:
    decisions, overrides = _by_month(figure, live, 2)
    entries: list[tuple[Artist, str]] = []
    for series, (axes, rate, name) in enumerate(
        [
            (decisions, "approval_rate", "Approved"),
            (overrides, "override_rate", "Overridden"),
            (decisions, "referral_rate", "Referred"),
        ]
    ):
        entries.append((axes.plot(live.monthly(rate), clip_on=False, **look(series))[0], name))
    if (analysis := live.model.analysis) and analysis.credit:
        expected = analysis.credit.at_cutoffs.approval_rate
        line = decisions.axhline(expected, color=INK, linewidth=0.8, linestyle="--")
        entries.append((line, "Approved in training"))
    for axes in (decisions, overrides):
        _as_rates(axes)
    legend(figure, entries)
    return (
        "Shares of the scored applicants, under the policy of the day. An override is a person's "
        "reversal of an approval or a decline."
    )


def _stability(figure: Figure, live: LiveModel) -> str:
    (axes,) = _by_month(figure, live)
    judged = np.array([month.status != "too_few_applicants" for month in live.months])
    entries = [
        (axes.plot(np.where(judged, live.monthly(psi), np.nan), **look(series))[0], name)
        for series, (psi, name) in enumerate(
            [("score_psi", "The score"), ("worst_field_psi", "The worst field")]
        )
    ]
    for limit in (MODERATE_PSI, MAJOR_PSI):
        axes.axhline(limit, color=INK, linewidth=0.8, linestyle="--")
    axes.set(ylabel="PSI", ylim=(0, 1.12 * axes.dataLim.ymax))
    legend(figure, entries)
    return (
        "How far each month's applicants are from the training rows. A shift is moderate from the "
        "lower dashed line, and major from the upper. A month with too few applicants is left out."
    )


def _fields(figure: Figure, live: LiveModel) -> str:
    assert live.drift is not None
    axes, shown = figure.subplots(), list(live.drift.features.items())[:MOST_FIELDS]
    indices = [part.psi or 0 for _, part in shown]
    shades = [_STATUS_COLOURS[part.status] for _, part in shown]
    bars = axes.barh(range(len(shown)), indices, height=0.66, color=shades)
    box = {"facecolor": "white", "linewidth": 0, "pad": 1}
    axes.bar_label(bars, [_verdict(part) for _, part in shown], padding=3, bbox=box)
    name_rows(axes, [name for name, _ in shown])
    for limit in (MODERATE_PSI, MAJOR_PSI):
        axes.axvline(limit, color=INK, linewidth=0.8, linestyle="--")
    axes.set(xlabel="PSI", xlim=(0, 1.4 * max(MAJOR_PSI, *indices)))
    total = len(live.drift.features)
    cut = f" These are the worst {len(shown)} of {total:,}." if total > len(shown) else ""
    return f"Applicants {live.lately}, against the training rows.{cut}"


def _verdict(part: Stability) -> str:
    words = [] if part.status == "stable" else [part.status.replace("_", " ")]
    words += [f"{part.refused:,} refused"] * bool(part.refused)
    return ", ".join([number(part.psi), *words])


def _defaults(figure: Figure, live: LiveModel) -> str:
    (axes,), predicted = _by_month(figure, live), live.monthly("predicted_bad_rate")
    margin = 1.96 * np.sqrt(predicted * (1 - predicted) / np.maximum(live.monthly("outcomes"), 1))
    low, high = np.clip([predicted - margin, predicted + margin], 0, 1)
    chance = axes.bar(np.arange(len(low)), high - low, 0.45, bottom=low, color=_PALE_BLUE)
    entries = [
        (axes.plot(predicted, **look(0))[0], "Predicted"),
        (axes.plot(live.monthly("observed_bad_rate"), clip_on=False, **look(1))[0], "Realised"),
        (chance[0], "What chance allows"),
    ]
    _as_rates(axes)
    legend(figure, entries)
    return (
        "Default rates among the loans whose outcome is known, by the month of the decision. A "
        "true prediction keeps 19 months in 20 inside the band. Young loans have had less time "
        "to default."
    )


def _group_rates(live: LiveModel) -> dict[str, list[dict[str, float | None]]]:
    """By column, month and group, where the group is large enough to judge."""
    rates = {
        column: [
            {
                group.group: group.approval_rate
                for group in month.protected[column]
                if group.applicants >= LEAST_IN_A_GROUP
            }
            for month in live.months
        ]
        for column in live.timeline.protected
    }
    return {column: months for column, months in rates.items() if any(months)}


def _groups(figure: Figure, live: LiveModel) -> str:
    columns = _group_rates(live)
    panels = _by_month(figure, live, len(columns))
    for axes, (column, rates) in zip(panels, columns.items(), strict=True):
        drawn = [g for g in live.timeline.protected[column] if any(g.group in m for m in rates)]
        largest = sorted(drawn, key=lambda group: -group.applicants)[:MOST_GROUPS]
        names = [group.group for group in drawn if group in largest]
        lines = [
            axes.plot(np.array([month.get(name) for month in rates], float), **look(series))[0]
            for series, name in enumerate(names)
        ]
        axes.legend(lines, shortened_apart(names), loc="center left", bbox_to_anchor=(1, 0.5))
        axes.set_title(shortened(column))
        _as_rates(axes)
    return (
        f"The share that the model approved, in up to {MOST_GROUPS} of the largest groups. A month "
        f"in which a group had under {LEAST_IN_A_GROUP} applicants is left out."
    )


_TRAINED = "applicants of a model that was trained on rows"
CHARTS: dict[str, Chart[LiveModel]] = {
    "volume": Chart("Applicants", _volume, lambda live: live.months, "applicants"),
    "outcomes": Chart(
        "Approvals, referrals and overrides",
        _outcomes,
        lambda live: live.has("approval_rate"),
        "applicants of a model with `bad_class`",
    ),
    "stability": Chart(
        "Stability by month", _stability, lambda live: live.has("score_psi"), _TRAINED
    ),
    "fields": Chart(
        "Stability by field", _fields, lambda live: live.drift and live.drift.features, _TRAINED
    ),
    "defaults": Chart(
        "Realised and predicted defaults",
        _defaults,
        lambda live: live.has("observed_bad_rate"),
        "outcomes of a model with `bad_class`",
    ),
    "groups": Chart(
        "Approval by protected group",
        _groups,
        _group_rates,
        f"a month with {LEAST_IN_A_GROUP} applicants of one protected group",
    ),
}
