"""Fitting the credit part of a model to its out-of-fold scores."""

import math

import numpy as np

from wscore.errors import Invalid
from wscore.model.credit_document import Calibration, Credit, LendingCosts
from wscore.model.design import Design
from wscore.model.document import ModelDocument
from wscore.model.policy import Policy
from wscore.stats.arrays import Bools, Floats
from wscore.stats.calibration import BrokenLine
from wscore.training.evidence import field_evidence


def build_credit(
    document: ModelDocument,
    bad: int,
    *,
    raw: Floats,
    is_bad: Bools,
    weights: Floats,
    scored: Bools,
    line: BrokenLine,
    protected: list[str],
) -> Credit:
    """The credit part, without limits or policy. `scored` marks rows with an out-of-fold score."""
    design = Design(document.features, document.terms)
    filled = np.count_nonzero(~np.isnan(raw)[:, np.unique(design.sources)], axis=1)
    if not filled[scored].any():
        raise too_few_rows()
    return Credit(
        bad_class=document.classes[bad],
        policy=Policy(),
        calibration=Calibration(w=line.x.tolist(), log_odds=line.y.tolist()),
        training_bad_rate=np.average(is_bad, weights=weights),
        costs=LendingCosts.of(document.rule.costs, bad) if document.rule.costs else None,
        approve_below=0,
        decline_above=1,
        cutoffs_from="class",
        average=(weights @ design.matrix(raw) / weights.sum()).tolist(),
        limits={},
        least_filled=max(1, math.ceil(np.median(filled[scored]) / 2)),
        protected=protected,
        evidence=field_evidence(document, raw, is_bad, weights),
        coded=True,
    )


def too_few_rows() -> Invalid:
    return Invalid.at(
        "bad_class",
        "With `bad_class`, the model is cross-validated, and there are too few rows for that. "
        "Add filled-in rows of each class, use fewer features, or relax any `stepwise`.",
        code="too_few_rows",
    )
