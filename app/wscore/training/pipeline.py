"""Training from start to finish: a table and options in, a model and its analysis out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from wscore.errors import listing
from wscore.model.analysis import Analysis
from wscore.model.credit.schemas import CreditAnalysis
from wscore.model.design import Design
from wscore.model.document import ModelDocument
from wscore.stats.arrays import Floats
from wscore.stats.calibration import BrokenLine
from wscore.stats.rule import class_scores
from wscore.tabular.table import Table
from wscore.training import plots
from wscore.training.analysis_tables import describe
from wscore.training.baseline import build_baseline
from wscore.training.calibration import calibrate
from wscore.training.casewise import misclassified
from wscore.training.columns import Roles, assign_roles, labelled, row_numbers, with_saved_weight
from wscore.training.credit import build_credit
from wscore.training.credit_findings import with_credit_findings
from wscore.training.encoded_fit import EncodedFit, fit_encoded
from wscore.training.evaluation import evaluate
from wscore.training.field_options import field_notes, with_codes_as_gaps
from wscore.training.findings import with_findings
from wscore.training.fitting import build_document
from wscore.training.holdout import require_both_sides, split_of
from wscore.training.lending import check_policy, with_lending
from wscore.training.options import TrainingOptions, check_class_options, positive_class
from wscore.training.plain_encoding import plain_notes
from wscore.training.scanning import Sample
from wscore.training.validation import headline, validate


@dataclass(frozen=True)
class Trained:
    document: ModelDocument
    analysis: Analysis


# BLAS's threads gain little on small blocks, and spin on cores that reading the table needs.
@ThreadpoolController().wrap(limits=1, user_api="blas")  # type: ignore[untyped-decorator]
def train(
    table: Table,
    options: TrainingOptions,
    *,
    dataset_id: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Trained:
    options = with_saved_weight(table, options)
    if split := options.holdout and split_of(table, options.holdout):
        require_both_sides(table, split, table.column(options.target, "target").name)
    data, roles = _rows_to_fit(table, options)
    encoded = fit_encoded(data, roles, options, progress)
    sample = encoded.sample
    design = Design(roles.inputs, encoded.fitted.terms).matrix(sample.raw)
    if options.bad_class is not None:
        bad = positive_class(options, roles.classes)
        encoded, line, held_out_w = calibrate(encoded, design, bad, options)

    fit = encoded.fitted.discriminant
    scores = class_scores(fit.rule, design)
    validation = validate(encoded, roles.classes, options, design, scores)
    document = _document(table, data, roles, encoded, options, dataset_id)
    raw = _full_raw(roles, sample)
    from_rows: dict[str, object] = {
        "scatter": plots.scatter(fit, design, sample.labels),
        "w_histograms": plots.w_histograms(fit.rule, scores, sample, roles.classes),
        "baseline": build_baseline(document, raw, _represented(encoded)),
    }
    if options.bad_class is not None:
        document, from_rows["credit"] = _with_credit(
            document, data, roles, encoded, options, raw=raw, line=line, held_out_w=held_out_w
        )
    else:
        numbers = partial(row_numbers, table, options)
        from_rows["misclassified"] = misclassified(
            fit.rule, roles.classes, sample, design, scores, numbers
        )
    if split:
        later = evaluate(document, table, roles.target, roles.weights, split)
        validation = validation.model_copy(update={"holdout": later})
    document = document.model_copy(update={"validation": headline(validation)})
    from_rows["validation"] = validation
    return Trained(document, _analysis(document, roles, encoded, options, from_rows))


def _rows_to_fit(table: Table, options: TrainingOptions) -> tuple[Table, Roles]:
    """The labelled rows and each column's role. Wrong options are refused here, before the fit."""
    data = labelled(with_codes_as_gaps(table, options), options)
    roles = assign_roles(data, options)
    check_class_options(options, roles.classes)
    check_policy(data, roles, options)
    return data, roles


def _document(
    table: Table,
    data: Table,
    roles: Roles,
    encoded: EncodedFit,
    options: TrainingOptions,
    dataset_id: str | None,
) -> ModelDocument:
    """The model without its credit part and its validation."""
    return build_document(
        encoded.fitted,
        [f.model_copy(update={"special": encoded.special.get(f.name, [])}) for f in roles.features],
        roles.classes,
        notes=_notes(table, data, roles, encoded, options),
        target=roles.target,
        unlabelled_rows=table.column(options.target, "target").missing,
        data_sha256=table.sha256,
        dataset_id=dataset_id,
        encoding=encoded.encoding,
        options=options.model_dump(
            mode="json", include=set(TrainingOptions.model_fields), exclude_defaults=True
        ),
    )


def _full_raw(roles: Roles, sample: Sample) -> Floats:
    """The sample's raw matrix with a column for every feature, the unused ones too."""
    raw = np.full((len(sample.labels), len(roles.features)), np.nan, order="F")
    raw[:, [feature.used for feature in roles.features]] = sample.raw
    return raw


def _represented(encoded: EncodedFit) -> Floats:
    """How many cases of the whole table each sampled row stands for."""
    weights = encoded.sample.weights
    represented: Floats = weights * (encoded.fitted.discriminant.moments.total / weights.sum())
    return represented


def _with_credit(
    document: ModelDocument,
    data: Table,
    roles: Roles,
    encoded: EncodedFit,
    options: TrainingOptions,
    *,
    raw: Floats,
    line: BrokenLine,
    held_out_w: Floats,
) -> tuple[ModelDocument, CreditAnalysis]:
    sample, weights = encoded.sample, _represented(encoded)
    bad = positive_class(options, roles.classes)
    credit = build_credit(
        document,
        bad,
        raw=raw,
        is_bad=sample.labels == bad,
        weights=weights,
        scored=np.isfinite(held_out_w),
        line=line,
        protected=[feature.name for feature in roles.protected],
    )
    return with_lending(
        document,
        credit,
        options,
        data=data,
        roles=roles,
        sample=sample,
        weights=weights,
        w=held_out_w,
    )


def _analysis(
    document: ModelDocument,
    roles: Roles,
    encoded: EncodedFit,
    options: TrainingOptions,
    from_rows: dict[str, object],
) -> Analysis:
    """The tables that follow from the moments, with those `from_rows` and the findings."""
    analysis = describe(encoded.fitted, roles.classes).model_copy(update=from_rows)
    analysis = with_findings(analysis, options.method)
    if document.credit:
        return with_credit_findings(analysis, document, roles, encoded.sample)
    return analysis


def _notes(
    table: Table, data: Table, roles: Roles, encoded: EncodedFit, options: TrainingOptions
) -> list[str]:
    notes = [*table.notes]
    if left_out := table.row_count - data.row_count:
        reason = "no label" if roles.weights is None else "no label or a weight of 0"
        why = f"have {reason}"
        if options.holdout:
            why = f"are in the holdout, or have no {listing([options.holdout.column])}, {reason}"
        notes.append(f"Left out {left_out} of {table.row_count} rows, which {why}.")
    notes += roles.notes
    notes += field_notes(data, roles, options, encoded.fitted.terms, encoded.special)
    if encoded.encoding == "plain":
        used = {term.feature for term in encoded.fitted.terms}
        notes += plain_notes([feature for feature in roles.inputs if feature.name in used], data)
    if (rows := len(encoded.sample.labels)) < data.row_count:
        notes.append(
            f"Fitted to all {data.row_count} rows. Validation, and any bins or calibration, use a "
            f"stratified sample of {rows}; `validation_rows` enlarges it."
        )
    return notes
