"""What a model's cut-offs do, worked out from its score bands alone."""

import numpy as np

from wscore.model.credit.schemas import (
    APPROVE,
    DECLINE,
    REFER,
    CalibrationBand,
    CalibrationTest,
    CreditAnalysis,
    GroupRates,
    Rates,
    RuleEffect,
    ScoreBands,
    Tally,
    TradeOff,
)
from wscore.model.credit_document import Credit, LendingCosts
from wscore.model.policy import LendingRule
from wscore.stats.arrays import Floats
from wscore.stats.calibration import logistic

TRADE_OFF_STEPS = 50
CALIBRATION_BANDS = 10


def analyse(credit: Credit, bands: ScoreBands, test: CalibrationTest | None) -> CreditAnalysis:
    line, scale = credit.calibration.line(), credit.policy.points
    probability = logistic(line(np.array(bands.w)))
    costs, effects = credit.costs, _rule_effects(credit, bands)
    tallies = (effects and bands.under_rules) or bands

    def at_cutoffs(tally: Tally) -> Rates:
        approved = int(probability.searchsorted(credit.approve_below))
        undeclined = int(probability.searchsorted(credit.decline_above, "right"))
        return _rates(_population(tally.counts(), credit), approved, undeclined, costs)

    everyone = _population(tallies.everyone.counts(), credit)
    scored = _population(bands.everyone.counts(), credit)[:, :-2]
    rows = scored.sum(axis=0)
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
        for column, groups in tallies.groups.items()
    }
    return CreditAnalysis(
        at_cutoffs=at_cutoffs(tallies.everyone),
        calibration=calibration_table(probability, *scored),
        calibration_test=test,
        trade_off=trade_off,
        protected=protected,
        rules=effects,
        bands=bands,
    )


def analysed_again(credit: Credit, earlier: CreditAnalysis) -> CreditAnalysis:
    return analyse(credit, earlier.bands, earlier.calibration_test)


def _rule_effects(credit: Credit, bands: ScoreBands) -> list[RuleEffect] | None:
    """None unless the rules are those that were counted, however they are now worded."""
    rules = credit.policy.ordered_rules
    if not rules:
        return []
    counted = bands.under_rules.rules if bands.under_rules else []

    def tests(some: list[LendingRule]) -> list[object]:
        return [rule.model_dump(exclude={"text", "code"}) for rule in some]

    if tests(rules) != tests([count.rule for count in counted]):
        return None
    everyone = _population(bands.everyone.counts(), credit).sum()
    met = _population(np.array([(count.good, count.bad) for count in counted]).T, credit)
    return [
        RuleEffect(
            text=rule.text,
            outcome=rule.outcome,
            share=(good + bad) / everyone,
            bad_rate=bad / (good + bad) if good + bad else None,
        )
        for rule, (good, bad) in zip(rules, met.T, strict=True)
    ]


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


def _population(counts: Floats, credit: Credit) -> Floats:
    """A row of goods and a row of bads, weighted to the population's bad rate."""
    rate, trained = credit.bad_rate, credit.training_bad_rate
    weighted: Floats = counts * np.array([[(1 - rate) / (1 - trained)], [rate / trained]])
    return weighted


def _rates(counts: Floats, approved: int, undeclined: int, costs: LendingCosts | None) -> Rates:
    """Approve the first `approved` bands, and decline those after the first `undeclined`."""
    parts = counts[:, :approved], counts[:, approved:undeclined], counts[:, undeclined:-2]
    by_outcome = np.column_stack([part.sum(axis=1) for part in parts])
    by_outcome[:, [REFER, DECLINE]] += counts[:, -2:]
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
            rows=round(tally.counts().sum()),
            approval_ratio=rate.approval_rate / best if best else None,
            **dict(rate),
        )
        for (group, tally), rate in zip(groups.items(), rates, strict=True)
    ]
