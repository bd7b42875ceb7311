"""Putting a fitted credit model under the bank's labels, limits and policy."""

from collections.abc import Sequence

import numpy as np

from wscore.errors import Invalid, listing
from wscore.model.credit.analysis import analyse
from wscore.model.credit.cutoffs import with_policy
from wscore.model.credit.groups import groups_of
from wscore.model.credit.measures import calibration_of_rows, calibration_test
from wscore.model.credit.rules import checked_rules
from wscore.model.credit.schemas import CreditAnalysis
from wscore.model.credit_document import Credit
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.model.frame_inputs import raw_matrix
from wscore.stats.arrays import Floats
from wscore.stats.calibration import logistic
from wscore.tabular.labels import label_of
from wscore.tabular.table import Table
from wscore.training.columns import Roles, feature_of
from wscore.training.field_options import chosen_encoding, chosen_fields
from wscore.training.options import FieldOptions, TrainingOptions
from wscore.training.ranges import accepted_range
from wscore.training.scanning import Sample, fetch
from wscore.training.score_bands import score_bands
from wscore.training.step_encoding import special_codes


def with_lending(
    document: ModelDocument,
    fitted: Credit,
    options: TrainingOptions,
    *,
    data: Table,
    roles: Roles,
    sample: Sample,
    weights: Floats,
    w: Floats,
) -> tuple[ModelDocument, CreditAnalysis]:
    """`w` is each sampled row's out-of-fold score for the bad class less the good's, or NaN."""
    fields = chosen_fields(data, options)
    features = _for_policy(document.features, data, roles, options)
    policy = options.policy_alone()
    document = with_policy(document.model_copy(update={"features": features}), fitted, policy)

    raw, limits = _raw(document.features, data, roles, sample), {}
    for feature, column in zip(document.features, raw.T, strict=True):
        own = fields.get(feature.name, FieldOptions())
        # A dropped number has limits too: an age of 999 discredits the whole application.
        if feature.low is not None and (found := accepted_range(feature, column, own.min, own.max)):
            limits[feature.name] = found
    credit = document.require_credit().model_copy(update={"limits": limits})
    document = document.model_copy(update={"credit": credit})

    scored = np.isfinite(w)
    w, cases = w[scored], sample.weights[scored]
    is_bad = sample.labels[scored] == document.classes.index(credit.bad_class)
    groups = {
        feature.name: groups_of(column[scored], feature.levels)
        for feature, column in zip(roles.protected, sample.protected.T, strict=True)
    }
    bands = score_bands(document, raw[scored], w, is_bad, weights[scored], groups)
    # At the sample's own bad rate, and with its own size, whatever it stands for.
    tenths = calibration_of_rows(logistic(fitted.calibration.line()(w)), is_bad, cases)
    return document, analyse(credit, bands, calibration_test(tenths, cases.sum(), fitted=2))


def check_policy(data: Table, roles: Roles, options: TrainingOptions) -> None:
    """Refuse a wrong rule or limit now, not after the fit."""
    checked_rules(options.rules, _for_policy(roles.features, data, roles, options))


def _for_policy(
    features: Sequence[Feature], data: Table, roles: Roles, options: TrainingOptions
) -> list[Feature]:
    """With their labels. A column that only a rule or a limit names is added, and not scored."""
    by_name = {feature.name: feature for feature in features}
    inputs = {feature.name for feature in roles.inputs}
    binned = chosen_encoding(options, roles.classes) != "plain"

    def add(name: str, option: str) -> Feature:
        seen = feature_of(data.column(name, option), coded=False)
        if seen.name in (roles.target, roles.weights):
            message = f"`{option}` names {listing([seen.name])}, which applicants do not have."
            raise Invalid.at(option, f"{message} Choose an input.")
        bare = {"used": False, "levels": None, "low": None, "high": None}
        by_name.setdefault(seen.name, seen.model_copy(update=bare))
        return seen

    for index, rule in enumerate(options.rules):
        add(rule.feature, f"rules.{index}")
    for name, own in chosen_fields(data, options).items():
        option, changes = f"fields.{name}", dict[str, object](label=own.label)
        if own.min is not None or own.max is not None:
            seen = add(name, option)
            if options.bad_class is None or by_name[name].type != "number" or seen.low is None:
                message = f"`min` and `max` need `bad_class`, and numbers in {listing([name])}."
                raise Invalid.at(option, f"{message} Leave them out.")
            changes |= {"low": seen.low, "high": seen.high}
        # The fit has set the codes of the features that it read; without bins, they are gaps.
        if binned and name in by_name and name not in inputs and by_name[name].type == "number":
            changes["special"] = special_codes(name, own) or []
        if name in by_name:
            by_name[name] = by_name[name].model_copy(update=changes)
    return [_with_flag(feature, data) for feature in by_name.values()]


def _with_flag(feature: Feature, data: Table) -> Feature:
    values = set(data.column(feature.name, "features").levels or [])
    amounts = values - set(map(label_of, feature.special))
    is_flag = feature.type == "number" and amounts == {"0", "1"}
    return feature.model_copy(update={"flag": True}) if is_flag else feature


def _raw(features: Sequence[Feature], data: Table, roles: Roles, sample: Sample) -> Floats:
    """The sample as scoring would read it."""
    columns = dict(zip((feature.name for feature in roles.inputs), sample.raw.T, strict=True))
    if others := [f for f in features if f.is_read and f.name not in columns]:
        names = [feature.name for feature in others]
        read, _ = raw_matrix(fetch(data, names, sample.rows), others)
        columns |= dict(zip(names, read.T, strict=True))
    unread = np.full(len(sample.rows), np.nan)
    return np.array([columns.get(feature.name, unread) for feature in features]).T
