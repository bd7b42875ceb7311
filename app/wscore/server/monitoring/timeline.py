"""The record, read a calendar month at a time."""

from datetime import UTC, datetime
from itertools import accumulate, pairwise

import numpy as np
from sqlalchemy import func, select

from wscore.model.baseline import Baseline
from wscore.model.features import Feature
from wscore.model.monitoring.approval import approval_by_group, group_cells
from wscore.model.monitoring.months import measure_month
from wscore.model.monitoring.performance import measure_performance
from wscore.model.monitoring.schemas import Month, Timeline
from wscore.model.monitoring.traffic import ABSENT, Sent
from wscore.server.db.tables import decisions, refusals, reviews
from wscore.server.ids import time_of
from wscore.server.monitoring import traffic
from wscore.server.monitoring.history import History
from wscore.server.monitoring.schemas import MAX_APPLICANTS, MAX_MONTHS, Period
from wscore.server.record.records import APPLICANT_COUNT
from wscore.stats.arrays import Ints


def by_month(history: History, baseline: Baseline | None, period: Period) -> Timeline:
    document = history.current.document
    starts = _month_starts(history, period)
    all_months, starts = len(starts) <= MAX_MONTHS + 1, starts[-MAX_MONTHS - 1 :]
    limit = min(period.limit, MAX_APPLICANTS // max(len(starts) - 1, 1))
    # A file may hold a protected column that is none of the model's fields.
    names = document.credit.protected if document.credit else []
    protected = [Feature(name=name, type="category", used=False) for name in names]
    months: list[Month] = []
    sent: dict[str, list[Sent]] = {feature.name: [] for feature in protected}
    outcomes: list[Ints] = []
    for start, end in pairwise(starts):
        month = period.within(start, end).model_copy(update={"limit": limit})
        read = traffic.recent(history, month, also=protected)
        realised = measure_performance(document, *traffic.with_outcomes(history, month))
        final, volume = _final_outcomes(history, month), _volume(history, month)
        name = f"{start:%Y-%m}"
        months += [measure_month(document, baseline, read, realised, final, name, volume)]
        if read.outcome is not None:
            outcomes.append(read.outcome)
        for column, cells in read.sent.items():
            sent[column] += cells

    # The groups are formed once, so that they mean the same in every month.
    groups = {
        name: group_cells(cells) for name, cells in sent.items() if set(cells) - {None, ABSENT}
    }
    bounds = pairwise(accumulate(map(len, outcomes), initial=0))
    for place, (outcome, (low, high)) in enumerate(zip(outcomes, bounds, strict=True)):
        found = {
            column: approval_by_group(names, codes[low:high], outcome)
            for column, (names, codes) in groups.items()
        }
        months[place] = months[place].model_copy(update={"protected": found})
    return Timeline(
        model_id=history.current.id,
        model_ids=[stint.scorer.id for stint in history.stints],
        complete=all_months and all(month.complete for month in months),
        months=months,
        protected={
            column: approval_by_group(names, codes, np.concatenate(outcomes))
            for column, (names, codes) in groups.items()
        },
    )


def _month_starts(history: History, period: Period) -> list[datetime]:
    """From the month of the period's first applicant to the one after that of its last."""
    span = history.span(period)
    if not span:
        return []
    first, last = (12 * time.year + time.month - 1 for time in map(time_of, span))
    return [datetime(at // 12, at % 12 + 1, 1, tzinfo=UTC) for at in range(first, last + 2)]


def _volume(history: History, period: Period) -> int:
    sums = [
        (decisions, func.sum(APPLICANT_COUNT)),
        (refusals, func.sum(refusals.c.applicants)),
    ]
    return sum(
        int(history.db.all(select(total).select_from(table).where(*conditions))[0][0] or 0)
        for table, total in sums
        for conditions in history.during(period, table)
    )


def _final_outcomes(history: History, period: Period) -> dict[tuple[str, int], str]:
    return {
        (id_, row): outcome
        for id_, row, outcome in traffic.noted(history, period, reviews.c.outcome)
    }
