"""Working a bank's policy into a model, at training or later."""

from collections.abc import Sequence

import numpy as np

from wscore.errors import Invalid, listing
from wscore.model.credit_document import Calibration, Credit, LendingCosts
from wscore.model.features import Feature
from wscore.model.policy import Policy
from wscore.stats.calibration import logistic, logit
from wscore.tabular.labels import match_key


def with_policy(credit: Credit, policy: Policy, features: Sequence[Feature]) -> Credit:
    """`credit` under another policy, with its cut-offs worked out again."""
    # By Bayes' rule, another bad rate moves everyone's log odds by the same amount.
    shift = logit(policy.population_bad_rate or credit.training_bad_rate) - logit(credit.bad_rate)
    calibration = Calibration(
        w=credit.calibration.w, log_odds=[value + shift for value in credit.calibration.log_odds]
    )
    if policy.cutoffs is not None:
        source, cutoffs = "cutoffs", np.array([policy.cutoffs.approve, policy.cutoffs.decline])
        if policy.cutoffs.unit == "points":
            cutoffs = logistic(policy.points.log_odds(cutoffs))
    elif credit.costs is not None:
        source, cutoffs = "costs", np.full(2, break_even(credit.costs))
    else:
        source, cutoffs = "class", logistic(calibration.line()(np.zeros(2)))
    wording = {
        option: _by_feature(getattr(policy, option), features, option)
        for option in ("reason_wording", "gap_wording")
    }
    return credit.model_copy(
        update={
            "policy": policy.model_copy(update=wording),
            "calibration": calibration,
            "approve_below": float(cutoffs[0]),
            "decline_above": float(cutoffs[1]),
            "cutoffs_from": source,
        }
    )


def break_even(costs: LendingCosts) -> float:
    """The probability of default at which approving and refusing cost the same."""
    refusing_good = costs.refuse_good - costs.approve_good
    approving_bad = costs.approve_bad - costs.refuse_bad
    if min(refusing_good, approving_bad) <= 0:
        raise Invalid.at(
            "costs",
            "`costs` gives no cut-off unless each mistake costs more than the right decision. "
            "Give both mistakes a cost, or set `cutoffs`.",
        )
    return refusing_good / (refusing_good + approving_bad)


def _by_feature(texts: dict[str, str], features: Sequence[Feature], option: str) -> dict[str, str]:
    """The same texts, under each feature's own spelling."""
    names = {match_key(feature.name): feature.name for feature in features}
    if unknown := [name for name in texts if match_key(name) not in names]:
        raise Invalid.at(
            option,
            f"`{option}` names {listing(unknown)}, which the model does not have. "
            f"Choose from {listing(names.values())}.",
            code="unknown_column",
        )
    return {names[match_key(name)]: text for name, text in texts.items()}
