"""Training from start to finish: a table and options in, a model and its analysis out."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from app.credit.encoding import ENCODINGS
from app.credit.training import build_credit
from app.errors import Invalid, listing
from app.models.document import ModelDocument
from app.monitoring.baseline import build_baseline
from app.stats.arrays import Floats
from app.stats.rule import class_scores
from app.tabular.design import Design
from app.tabular.table import Table
from app.training import plots
from app.training.analysis import Analysis
from app.training.columns import Roles, assign_roles, labelled
from app.training.findings import with_findings
from app.training.fitting import (
    Fitted,
    build_document,
    check_width,
    fit_terms,
    most_terms,
    usable_terms,
)
from app.training.options import TrainingOptions, cost_matrix, prior_vector
from app.training.plain import plain_notes, terms_from_table
from app.training.scanning import Sample, draw_sample, sample_size, scan
from app.training.tables import describe
from app.training.validation import (
    headline,
    learn_terms,
    out_of_fold_scores,
    positive_class,
    rank_encodings,
    validate,
)


@dataclass(frozen=True)
class Trained:
    document: ModelDocument
    analysis: Analysis


@dataclass(frozen=True)
class _Choice:
    """The fit under the chosen encoding, and the evidence for it."""

    encoding: str
    fitted: Fitted
    sample: Sample
    out_of_fold: Floats  # (m, k)
    aucs: dict[str, float]


def train(
    table: Table,
    options: TrainingOptions,
    *,
    dataset_id: str | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Trained:
    """With a Dask `scheduler`, the moments of each chunk are computed on its cluster."""
    data = labelled(table, options)
    roles = assign_roles(data, options)
    choice = _fit_best(data, roles, options, scheduler, progress)
    fitted, sample, fit = choice.fitted, choice.sample, choice.fitted.discriminant

    design = Design(roles.inputs, fitted.terms).matrix(sample.raw)
    scores = class_scores(fit.rule, design)
    validation = validate(
        fitted,
        sample,
        roles,
        options,
        design=design,
        scores=scores,
        out_of_fold=choice.out_of_fold,
        encoding_aucs=choice.aucs,
    )
    document = build_document(
        fitted,
        roles.features,
        roles.classes,
        notes=_notes(table, data, roles, choice),
        validation=headline(validation),
        target=roles.target,
        unlabelled_rows=table.column(options.target, "target").missing,
        data_sha256=table.sha256,
        dataset_id=dataset_id,
        encoding=choice.encoding,
    )

    # From here on, the raw matrix needs a column for every feature of the document.
    raw = np.full((len(design), len(roles.features)), np.nan, order="F")
    raw[:, [feature.used for feature in roles.features]] = sample.raw
    represented = sample.weights * (fit.moments.total / sample.weights.sum())
    from_rows = {
        "validation": validation,
        "scatter": plots.scatter(fit, design, sample.labels),
        "w_histograms": plots.w_histograms(fit.rule, scores, sample, roles.classes),
        "baseline": build_baseline(document, raw, represented),
    }
    if options.bad_class is not None:
        bad = positive_class(roles, options)
        credit, from_rows["credit"] = build_credit(
            document,
            options,
            raw=raw,
            is_bad=sample.labels == bad,
            weights=represented,
            w=choice.out_of_fold[:, bad] - choice.out_of_fold[:, 1 - bad],
            protected=roles.protected,
            protected_raw=sample.protected,
        )
        document = document.model_copy(update={"credit": credit})
    analysis = describe(fitted, roles.classes).model_copy(update=from_rows)
    return Trained(document, with_findings(analysis, options.method))


def _encodings(roles: Roles, options: TrainingOptions) -> list[str]:
    """The encodings to try. Options that name classes are checked here, before any long work."""
    classes = roles.classes
    prior_vector(options, classes, np.ones(len(classes)))
    cost_matrix(options.costs or {}, classes)
    positive_class(roles, options)
    encoding = options.encoding or ("plain" if options.bad_class is None else "auto")
    if len(classes) > 2 and (options.bad_class is not None or encoding in ENCODINGS):
        option = "encoding" if options.bad_class is None else "bad_class"
        message = f"`{option}` needs a target with two classes, not {listing(classes)}."
        raise Invalid.at(option, f"{message} Merge classes, or leave it out.")
    if encoding == "auto":
        return ["plain", *ENCODINGS] if len(classes) == 2 else ["plain"]
    return [encoding]


def _fit_best(
    data: Table,
    roles: Roles,
    options: TrainingOptions,
    scheduler: str | None,
    progress: Callable[[float], None],
) -> _Choice:
    """Fit to all rows under the encoding with the best k-fold AUC, or the best that can be."""
    encodings = _encodings(roles, options)
    classes, plain = roles.classes, terms_from_table(roles.inputs, data)
    if encodings != ["plain"] and len(plain) > most_terms(len(classes)):
        encodings, plain = [name for name in encodings if name != "plain"], plain[:1]
    check_width(plain, len(classes))
    scanned = scan(data, roles, plain, scheduler)
    progress(0.4)
    if encodings == ["plain"]:
        fitted = fit_terms(plain, scanned.moments, classes, options)
    elif len(plain) >= len(roles.inputs) and scanned.moments.freedom > 0:
        usable_terms(plain, scanned.moments)  # Bins could hide a perfect separator.

    size = sample_size(
        scanned.moments.rows,
        max(len(plain), len(roles.inputs), len(classes)),
        options.validation_rows,
        shapes_model=encodings != ["plain"] or options.bad_class is not None,
    )
    sample = draw_sample(data, roles, scanned, size=size, folds=options.folds, seed=options.seed)
    progress(0.6)
    scores = {name: out_of_fold_scores(name, sample, roles, options) for name in encodings}
    progress(0.8)
    if encodings == ["plain"]:
        return _Choice("plain", fitted, sample, scores["plain"], {})

    aucs = rank_encodings(scores, sample)

    def fit_with(name: str) -> _Choice:
        terms = plain if name == "plain" else learn_terms(name, sample, roles, options)
        moments = (scanned if name == "plain" else scan(data, roles, terms, scheduler)).moments
        return _Choice(
            name, fit_terms(terms, moments, classes, options), sample, scores[name], aucs
        )

    *better, worst = aucs
    for name in better:
        with suppress(Invalid):
            return fit_with(name)
    return fit_with(worst)


def _notes(table: Table, data: Table, roles: Roles, choice: _Choice) -> list[str]:
    notes = [*table.notes]
    if left_out := table.row_count - data.row_count:
        reason = "no label" if roles.weights is None else "no label or a weight of 0"
        notes.append(f"Left out {left_out} of {table.row_count} rows, which have {reason}.")
    notes += roles.notes
    if len(choice.aucs) > 1:
        tried = ", ".join(f"{name} {auc:.3f}" for name, auc in choice.aucs.items())
        notes.append(f"Chose the {choice.encoding} encoding by k-fold AUC: {tried}.")
    if choice.encoding == "plain":
        used = {term.feature for term in choice.fitted.terms}
        notes += plain_notes([feature for feature in roles.inputs if feature.name in used], data)
    if (rows := len(choice.sample.labels)) < data.row_count:
        notes.append(
            f"Fitted to all {data.row_count} rows. Validation, and any bins or calibration, use a "
            f"stratified sample of {rows}; `validation_rows` enlarges it."
        )
    return notes
