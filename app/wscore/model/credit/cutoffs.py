"""Working a bank's policy into a model, at training or later."""

from collections.abc import Sequence

import numpy as np

from wscore.errors import Invalid, listing
from wscore.model.credit.rules import checked_rules, under_policy
from wscore.model.credit_document import Calibration, Credit, LendingCosts
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.model.policy import Policy
from wscore.stats.calibration import logistic, logit
from wscore.tabular.labels import match_key


def with_policy(document: ModelDocument, credit: Credit, policy: Policy) -> ModelDocument:
    """The model with `credit` under this policy, its cut-offs worked out again."""
    features = document.features
    # By Bayes' rule, another bad rate moves everyone's log odds by the same amount.
    shift = logit(policy.population_bad_rate or credit.training_bad_rate) - logit(credit.bad_rate)
    calibration = Calibration(
        w=credit.calibration.w, log_odds=[value + shift for value in credit.calibration.log_odds]
    )
    cutoffs = stated_cutoffs(policy, credit.costs) or logistic(calibration.line()(np.zeros(2)))
    source = "cutoffs" if policy.cutoffs else "costs" if credit.costs else "class"
    wording = {
        option: _by_feature(getattr(policy, option), features, option)
        for option in ("reason_wording", "gap_wording")
    }
    policy = policy.model_copy(update=wording | {"rules": checked_rules(policy.rules, features)})
    credit = credit.model_copy(
        update={
            "policy": policy,
            "calibration": calibration,
            "approve_below": float(cutoffs[0]),
            "decline_above": float(cutoffs[1]),
            "cutoffs_from": source,
        }
    )
    return document.model_copy(
        update={"credit": credit, "features": under_policy(features, policy)}
    )


def stated_cutoffs(policy: Policy, costs: LendingCosts | None) -> list[float] | None:
    """The probabilities below which to approve and above which to decline, if the bank set any."""
    if policy.cutoffs is None:
        return [break_even(costs)] * 2 if costs else None
    cutoffs = np.array([policy.cutoffs.approve, policy.cutoffs.decline])
    if policy.cutoffs.unit == "points":
        cutoffs = logistic(policy.points.log_odds(cutoffs))
    return list(cutoffs.tolist())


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
