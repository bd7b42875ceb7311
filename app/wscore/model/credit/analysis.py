"""What a model's cut-offs do, worked out from its score bands alone."""

import numpy as np

from wscore.model.credit.schemas import (
    APPROVE,
    DECLINE,
    REFER,
    CalibrationBand,
    CreditAnalysis,
    GroupRates,
    Rates,
    ScoreBands,
    Tally,
    TradeOff,
)
from wscore.model.credit_document import Credit, LendingCosts
from wscore.stats.arrays import Floats
from wscore.stats.calibration import logistic

TRADE_OFF_STEPS = 50
CALIBRATION_BANDS = 10


def analyse(credit: Credit, bands: ScoreBands) -> CreditAnalysis:
    line, scale = credit.calibration.line(), credit.policy.points
    probability = logistic(line(np.array(bands.w)))
    costs = credit.costs

    def at_cutoffs(tally: Tally) -> Rates:
        approved = int(probability.searchsorted(credit.approve_below))
        undeclined = int(probability.searchsorted(credit.decline_above, "right"))
        return _rates(_population(tally, credit), approved, undeclined, costs)

    everyone = _population(bands.everyone, credit)
    rows = everyone[:, :-1].sum(axis=0)
    log_odds = line(np.array(bands.edges))
    firsts_refused = np.flatnonzero(np.diff(_equal_parts(rows, TRADE_OFF_STEPS))) + 1
    trade_off = [
        TradeOff(
            probability_of_default=logistic(log_odds[band - 1]),
            points=scale.points(log_odds[band - 1]),
            **dict(_rates(everyone, band, band, costs)),
        )
        for band in firsts_refused.tolist()
    ]
    protected = {
        column: _compared(groups, [at_cutoffs(tally) for tally in groups.values()])
        for column, groups in bands.groups.items()
    }
    return CreditAnalysis(
        at_cutoffs=at_cutoffs(bands.everyone),
        calibration=calibration_table(probability, *everyone[:, :-1]),
        trade_off=trade_off,
        protected=protected,
        bands=bands,
    )


def calibration_table(probability: Floats, good: Floats, bad: Floats) -> list[CalibrationBand]:
    """Predicted against observed. `good` and `bad` count the rows at each rising probability."""
    rows = good + bad
    _, part = np.unique(_equal_parts(rows, CALIBRATION_BANDS), return_inverse=True)
    sums = (np.bincount(part, values) for values in (rows, rows * probability, bad))
    return [
        CalibrationBand(share=size / rows.sum(), predicted=expected / size, observed=seen / size)
        for size, expected, seen in zip(*sums, strict=True)
    ]


def _equal_parts(rows: Floats, parts: int) -> Floats:
    """The part into which the middle of each band falls."""
    part: Floats = (rows.cumsum() - rows / 2) * parts // rows.sum()
    return part


def _population(tally: Tally, credit: Credit) -> Floats:
    """Goods and bads (2, bands + 1) at the population's bad rate; the last are always referred."""
    rate, trained = credit.bad_rate, credit.training_bad_rate
    counts = np.array([[*tally.good, tally.good_referred], [*tally.bad, tally.bad_referred]])
    counts *= [[(1 - rate) / (1 - trained)], [rate / trained]]
    return counts


def _rates(counts: Floats, approved: int, undeclined: int, costs: LendingCosts | None) -> Rates:
    """Approve the first `approved` bands, and decline those after the first `undeclined`."""
    parts = counts[:, :approved], counts[:, approved:undeclined], counts[:, undeclined:-1]
    by_outcome = np.column_stack([part.sum(axis=1) for part in parts])
    by_outcome[:, REFER] += counts[:, -1]
    return outcome_rates(by_outcome, costs)


def outcome_rates(counts: Floats, costs: LendingCosts | None) -> Rates:
    """`counts` is (2, 3): goods and bads by outcome."""
    shares = counts / counts.sum()
    taken, refused = shares[:, APPROVE], shares[:, REFER] + shares[:, DECLINE]
    cost = costs and (
        taken @ [costs.approve_good, costs.approve_bad]
        + refused @ [costs.refuse_good, costs.refuse_bad]
    )
    approval, referral, decline = np.minimum(shares.sum(axis=0), 1)
    return Rates(
        approval_rate=approval,
        referral_rate=referral,
        decline_rate=decline,
        bad_rate=taken[1] / taken.sum() if taken.any() else None,
        cost=cost,
    )


def _compared(groups: dict[str, Tally], rates: list[Rates]) -> list[GroupRates]:
    best = max(rate.approval_rate for rate in rates)
    return [
        GroupRates(
            group=group,
            rows=round(sum(tally.good) + sum(tally.bad) + tally.good_referred + tally.bad_referred),
            approval_ratio=rate.approval_rate / best if best else None,
            **dict(rate),
        )
        for (group, tally), rate in zip(groups.items(), rates, strict=True)
    ]
