"""Fit all rows under the encoding that is asked for, and cross-validate that fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import compress

import numpy as np

from wscore.errors import Invalid
from wscore.limits import MAX_TERMS
from wscore.model.design import Design
from wscore.model.features import Term
from wscore.stats.arrays import Bools, Floats
from wscore.stats.moments import Moments, class_moments, merge
from wscore.stats.rule import class_scores
from wscore.tabular.table import Table
from wscore.training.columns import Roles
from wscore.training.field_options import chosen_encoding, chosen_fields, chosen_pairs
from wscore.training.fitting import Fitted, check_terms, fit_terms, most_terms
from wscore.training.options import FieldOptions, TrainingOptions, positive_class
from wscore.training.plain_encoding import terms_from_rows, terms_from_table
from wscore.training.scanning import Sample, draw_sample, sample_size, scan
from wscore.training.step_encoding import Encoder, NamePairs
from wscore.training.step_fitting import fit_points, fit_woe
from wscore.training.term_screening import separator_refusal, usable_terms

FOLDS = 10
# Bins or many terms make a fold slow, and with this many rows fewer folds lose little.
FEWER_FOLDS, FEWER_FOLDS_FROM_ROWS = 5, 2_000
MANY_TERMS = 300
# With fewer rows in a class, a number may part the classes by chance.
LEAK_ROWS = 20
# Of each class. With fewer rows than terms, no combination of terms would be suspected.
SOME_ROWS = 2 * MAX_TERMS


@dataclass(frozen=True)
class EncodedFit:
    """The fit to all rows, and the sample on which it was cross-validated."""

    encoding: str
    fitted: Fitted
    sample: Sample
    out_of_fold: Floats  # (m, k)
    special: dict[str, list[float]]  # The codes that have bins of their own.


@dataclass(frozen=True)
class _Learner:
    """Fits to parts of the sample."""

    encoding: str
    sample: Sample
    roles: Roles
    options: TrainingOptions
    fields: dict[str, FieldOptions]
    pairs: NamePairs

    @cached_property
    def encoder(self) -> Encoder:
        sample = self.sample
        is_bad = sample.labels == positive_class(self.options, self.roles.classes)
        return Encoder(self.roles.inputs, self.fields, sample.raw, is_bad, sample.weights)

    @cached_property
    def _by_fold(self) -> tuple[list[Term], dict[int, Moments]] | None:
        """The plain terms and each fold's moments, so that a row is summed once for all folds."""
        sample, inputs, k = self.sample, self.roles.inputs, len(self.roles.classes)
        terms = terms_from_rows(inputs, sample.raw, np.arange(len(sample.labels)))
        folds = np.unique(sample.folds).tolist()
        # A number's gaps are filled with a mean that differs in each fold.
        has_fills = any(feature.nullable and not feature.levels for feature in inputs)
        if has_fills or len(folds) * k * len(terms) > len(sample.labels):
            return None
        design, parts = Design(inputs, terms), {}
        for fold in folds:
            own = sample.folds == fold
            weights = None if self.roles.weights is None else sample.weights[own]
            parts[fold] = class_moments(
                design.matrix(sample.raw[own]), sample.labels[own], k, weights
            )
        return terms, parts

    def fit(
        self, used: Bools, moments_of: Callable[[list[Term]], Moments] | None = None
    ) -> tuple[Fitted, Floats]:
        """A fit to the `used` rows, and the design matrix of the others.

        `moments_of` gives the moments of a whole table that is larger than the sample.
        """
        sample, classes, rows = self.sample, self.roles.classes, np.flatnonzero(used)
        labels = np.where(used, sample.labels, -1)
        weights = None if self.roles.weights is None else sample.weights
        unseen = np.empty(0)

        def summed(terms: list[Term], design: Floats) -> tuple[list[Term], Moments]:
            nonlocal unseen
            unseen = design[~used]
            if moments_of:
                return terms, moments_of(terms)
            return terms, class_moments(design, labels, len(classes), weights)

        def learn(left_out: set[str], pairs: NamePairs) -> tuple[list[Term], Moments]:
            return summed(*self.encoder.scorecard(rows, left_out, pairs))

        if self.encoding == "boosted":
            fitted = fit_points(learn, self.pairs, classes, self.options)
        elif self.encoding == "woe":
            fitted = fit_woe(*summed(*self.encoder.woe(rows)), classes, self.options)
        else:
            terms = terms_from_rows(self.roles.inputs, sample.raw, rows)
            design = Design(self.roles.inputs, terms)
            if self._by_fold and terms == self._by_fold[0]:
                parts = (self._by_fold[1][fold] for fold in np.unique(sample.folds[used]))
                unseen, moments = design.matrix(sample.raw[~used]), reduce(merge, parts)
            else:
                _, moments = summed(terms, design.matrix(sample.raw))
            fitted = fit_terms(terms, moments, classes, self.options)
        return fitted, unseen.take(fitted.kept, axis=1)

    def out_of_fold_scores(self) -> Floats:
        """Class scores (m, k) from a whole new fit to the other folds; NaN where that fails."""
        sample, k = self.sample, len(self.roles.classes)
        scores, leaks = np.full((len(sample.labels), k), np.nan), []
        for fold in np.unique(sample.folds):
            held_out = sample.folds == fold
            if np.bincount(sample.labels[~held_out], minlength=k).all():
                try:
                    fitted, unseen = self.fit(~held_out)
                    scores[held_out] = class_scores(fitted.discriminant.rule, unseen)
                except Invalid as refusal:
                    if refusal.code == "perfect_separator":
                        leaks.append(refusal)
        # A credit model needs these scores. A field may part the whole sample, if not every row.
        if leaks and self.options.bad_class is not None and np.isnan(scores).all():
            raise leaks[0]
        return scores


def fit_encoded(
    data: Table,
    roles: Roles,
    options: TrainingOptions,
    progress: Callable[[float], None],
) -> EncodedFit:
    classes, encoding = roles.classes, chosen_encoding(options, roles.classes)
    fields, pairs = chosen_fields(data, options), chosen_pairs(roles, options)
    plain, binned = terms_from_table(roles.inputs, data), encoding != "plain"
    if not (too_wide := binned and len(plain) > most_terms(len(classes))):
        check_terms(plain, len(classes))
    # Bins need this pass only to order the rows.
    scanned = scan(data, roles, plain[:1] if binned else plain)
    # Refusals come before the folds.
    if not binned:
        fitted = fit_terms(plain, scanned.moments, classes, options)
    progress(0.4)

    size = sample_size(
        scanned.moments.rows,
        max(len(roles.inputs if binned else plain), len(classes)),
        options.validation_rows,
        shapes_model=binned or options.bad_class is not None,
    )
    slow = size >= FEWER_FOLDS_FROM_ROWS and (binned or len(plain) > MANY_TERMS)
    folds = options.folds or (FEWER_FOLDS if slow else FOLDS)
    sample = draw_sample(data, roles, scanned, size=size, folds=folds, seed=options.seed)
    if binned and not too_wide:
        _refuse_separators(data, roles, plain, sample)
    if options.bad_class is not None:
        _refuse_leaks(roles, sample)
    learner, special = _Learner(encoding, sample, roles, options, fields, pairs), {}
    if binned:

        def whole_table(terms: list[Term]) -> Moments:
            return scan(data, roles, terms).moments

        every_row = np.ones(len(sample.labels), np.bool_)
        fitted, _ = learner.fit(every_row, whole_table if len(every_row) < data.row_count else None)
        special = {name: list(field.special) for name, field in learner.encoder.fields.items()}
    out_of_fold = learner.out_of_fold_scores()
    progress(0.8)
    return EncodedFit(encoding, fitted, sample, out_of_fold, special)


def _refuse_separators(data: Table, roles: Roles, plain: list[Term], sample: Sample) -> None:
    """Refuse plain terms that part the classes perfectly, which bins could hide.

    They would part some of the rows too, so all rows are summed only to confirm a suspicion.
    """
    rows = np.concatenate([np.flatnonzero(sample.labels == label)[:SOME_ROWS] for label in (0, 1)])
    design = Design(roles.inputs, plain).matrix(sample.raw[rows])
    try:
        usable_terms(plain, class_moments(design, sample.labels[rows], 2))
    except Invalid:
        if (moments := scan(data, roles, plain).moments).freedom > 0:
            usable_terms(plain, moments)


def _refuse_leaks(roles: Roles, sample: Sample) -> None:
    """Refuse a number that separates good loans from bad, since it must record their outcome.

    Other data, such as iris, may rightly separate on one number.
    """
    parts = [sample.raw[sample.labels == label] for label in (0, 1)]
    filled = np.minimum(*(np.count_nonzero(~np.isnan(part), axis=0) for part in parts))
    highest_low = np.maximum(*(np.fmin.reduce(part) for part in parts))
    lowest_high = np.minimum(*(np.fmax.reduce(part) for part in parts))
    apart = compress(roles.inputs, (lowest_high < highest_low) & (filled >= LEAK_ROWS))
    if leaks := [feature.name for feature in apart if feature.type == "number"]:
        raise separator_refusal(leaks)
