"""Fitting a policy's rules to a model's features."""

from collections.abc import Sequence

from wscore.errors import Invalid, listing
from wscore.model.analysis import Finding
from wscore.model.features import Feature, FeaturePolicy
from wscore.model.policy import LendingRule, Policy
from wscore.tabular.labels import label_of, match_key


def checked_rules(rules: Sequence[LendingRule], features: Sequence[Feature]) -> list[LendingRule]:
    """The same rules, under each feature's own spelling."""
    by_key = {match_key(feature.name): feature for feature in features}
    checked = []
    for index, rule in enumerate(rules):
        field, name = f"rules.{index}", listing([rule.feature])
        if (feature := by_key.get(match_key(rule.feature))) is None:
            known = listing(feature.name for feature in features)
            message = f"`{field}` names {name}, which the model does not have. Choose from {known}."
            raise Invalid.at(field, message, code="unknown_column")
        if feature.type == "category" and rule.test in ("below", "above"):
            message = f"`{field}` has `{rule.test}`, but {name} is no number. List levels in `in`."
            raise Invalid.at(field, message)
        if feature.type == "number" and any(isinstance(v, str | bool) for v in rule.in_ or []):
            raise Invalid.at(field, f"{name} is a number, so `{field}.in` must list numbers.")
        checked.append(rule.model_copy(update={"feature": feature.name}))
    return checked


def under_policy(features: Sequence[Feature], policy: Policy) -> list[Feature]:
    """The features, each taking what the policy has an answer for. Its rules are `checked`."""
    refers = policy.unseen == "refer"

    def needs(feature: Feature) -> FeaturePolicy | None:
        rules = [rule for rule in policy.rules if rule.feature == feature.name]
        is_category, seen = feature.type == "category", set(map(match_key, feature.levels or []))
        named = {match_key(v): label_of(v) for rule in rules for v in rule.in_ or [] if is_category}
        own = FeaturePolicy(
            gap=any(rule.missing for rule in rules) or (refers and feature.used),
            levels=[level for key, level in named.items() if key not in seen],
            other_levels=is_category and (refers or not feature.used),
        )
        widens = own.levels or own.other_levels or (own.gap and not feature.nullable)
        return own if (widens if feature.used else rules) else None

    return [feature.model_copy(update={"policy": needs(feature)}) for feature in features]


def with_rule_findings(findings: Sequence[Finding], features: Sequence[Feature]) -> list[Finding]:
    """`findings`, with those about the rules written afresh."""
    code = "rule_names_new_level"
    return [finding for finding in findings if finding.code != code] + [
        Finding(
            code=code,
            message=f"A rule names {listing(feature.policy.levels)}, which training never saw in "
            f"{listing([feature.name])}. It will apply as written, so check the spelling.",
        )
        for feature in features
        if feature.levels and feature.policy and feature.policy.levels
    ]
