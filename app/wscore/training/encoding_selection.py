"""Cross-validate each encoding that is asked for, and fit all rows under the best."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from wscore.errors import Invalid, listing
from wscore.model.design import Design
from wscore.model.features import Term
from wscore.stats.arrays import Floats, Ints
from wscore.stats.metrics import ranking
from wscore.stats.moments import Moments, class_moments
from wscore.stats.rule import class_scores
from wscore.tabular.table import Table
from wscore.training.columns import Roles
from wscore.training.fitting import Fitted, check_terms, fit_terms, most_terms
from wscore.training.options import TrainingOptions, positive_class
from wscore.training.plain_encoding import terms_from_rows, terms_from_table
from wscore.training.scanning import Sample, draw_sample, sample_size, scan
from wscore.training.step_encoding import ENCODINGS, Encoder
from wscore.training.term_screening import separator_refusal, usable_terms

FOLDS = 10
# Bins or many terms make a fold slow, and with this many rows fewer folds lose little.
FEWER_FOLDS, FEWER_FOLDS_FROM_ROWS = 5, 2_000
LEAST_LEAD = 0.002
MANY_TERMS = 300
# With fewer rows in a class, a number may part the classes by chance.
LEAK_ROWS = 20


@dataclass(frozen=True)
class Choice:
    """The fit under the chosen encoding, and the evidence for it."""

    encoding: str
    fitted: Fitted
    sample: Sample
    out_of_fold: Floats  # (m, k)
    aucs: dict[str, float]


@dataclass(frozen=True)
class _Learner:
    """Fits to parts of the sample."""

    sample: Sample
    roles: Roles
    options: TrainingOptions

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.roles.inputs, self.sample.raw)

    def encode(self, encoding: str, rows: Ints) -> tuple[list[Term], Floats]:
        """Terms learnt from `rows`, and the design matrix of the whole sample."""
        sample, inputs = self.sample, self.roles.inputs
        if encoding == "plain":
            terms = terms_from_rows(inputs, sample.raw, rows)
            return terms, Design(inputs, terms).matrix(sample.raw)
        is_bad = sample.labels == positive_class(self.options, self.roles.classes)
        return self._encoder.learn(encoding, rows, is_bad, sample.weights)

    def moments(self, design: Floats, labels: Ints) -> Moments:
        weights = None if self.roles.weights is None else self.sample.weights
        return class_moments(design, labels, len(self.roles.classes), weights)

    def out_of_fold_scores(self, encoding: str) -> Floats:
        """Class scores (m, k) from a whole new fit to the other folds; NaN where that fails."""
        sample, classes = self.sample, self.roles.classes
        scores = np.full((len(sample.labels), len(classes)), np.nan)
        for fold in np.unique(sample.folds):
            held_out = sample.folds == fold
            if not np.bincount(sample.labels[~held_out], minlength=len(classes)).all():
                continue
            terms, design = self.encode(encoding, np.flatnonzero(~held_out))
            moments = self.moments(design, np.where(held_out, -1, sample.labels))
            with suppress(Invalid):
                fitted = fit_terms(terms, moments, classes, self.options)
                unseen = design[held_out].take(fitted.kept, axis=1)
                scores[held_out] = class_scores(fitted.discriminant.rule, unseen)
            del design  # Or two would be held while the next is made.
        return scores


def fit_best(
    data: Table,
    roles: Roles,
    options: TrainingOptions,
    scheduler: str | None,
    progress: Callable[[float], None],
) -> Choice:
    classes, encodings = roles.classes, _encodings(options, roles.classes)
    plain, only_plain = terms_from_table(roles.inputs, data), encodings == ["plain"]
    too_wide = not only_plain and len(plain) > most_terms(len(classes))
    if too_wide or (not only_plain and len(plain) > 2 * len(roles.inputs) + MANY_TERMS):
        # So many indicators are slow, and would shrink the sample from which bins are learnt.
        encodings = [name for name in encodings if name != "plain"]
    if too_wide:
        plain = plain[:1]  # The pass is still needed, to order the rows.
    check_terms(plain, len(classes))
    scanned = scan(data, roles, plain, scheduler)
    # Refusals come before the folds. That includes a perfect separator, which bins could hide.
    if only_plain:
        fitted = fit_terms(plain, scanned.moments, classes, options)
    elif not too_wide and scanned.moments.freedom > 0:
        usable_terms(plain, scanned.moments)
    progress(0.4)

    size = sample_size(
        scanned.moments.rows,
        max(len(plain if "plain" in encodings else roles.inputs), len(classes)),
        options.validation_rows,
        shapes_model=not only_plain or options.bad_class is not None,
    )
    slow = size >= FEWER_FOLDS_FROM_ROWS and (not only_plain or len(plain) > MANY_TERMS)
    folds = options.folds or (FEWER_FOLDS if slow else FOLDS)
    sample = draw_sample(data, roles, scanned, size=size, folds=folds, seed=options.seed)
    if options.bad_class is not None:
        _refuse_leaks(roles, sample)
    learner = _Learner(sample, roles, options)
    scores = {name: learner.out_of_fold_scores(name) for name in encodings}
    progress(0.8)
    if only_plain:
        return Choice("plain", fitted, sample, scores["plain"], {})

    def fit_with(name: str) -> Choice:
        terms, moments = plain, scanned.moments
        if name != "plain":
            terms, design = learner.encode(name, np.arange(len(sample.labels)))
            if len(design) >= data.row_count:
                moments = learner.moments(design, sample.labels)
            else:
                moments = scan(data, roles, terms, scheduler).moments
        fitted = fit_terms(terms, moments, classes, options)
        measured = {each: auc for each, auc in aucs.items() if not np.isnan(scores[each]).all()}
        return Choice(name, fitted, sample, scores[name], measured)

    aucs = _rank_encodings(scores, sample)
    *better, worst = aucs
    for name in better:
        with suppress(Invalid):
            return fit_with(name)
        del aucs[name]
    return fit_with(worst)


def _refuse_leaks(roles: Roles, sample: Sample) -> None:
    """Flowers may part cleanly on one number. Loans do so only if it records their outcome."""
    parts = [sample.raw[sample.labels == label] for label in (0, 1)]
    filled = np.minimum(*(np.count_nonzero(~np.isnan(part), axis=0) for part in parts))
    highest_low = np.maximum(*(np.fmin.reduce(part) for part in parts))
    lowest_high = np.minimum(*(np.fmax.reduce(part) for part in parts))
    apart = compress(roles.inputs, (lowest_high < highest_low) & (filled >= LEAK_ROWS))
    if leaks := [feature.name for feature in apart if feature.type == "number"]:
        raise separator_refusal(leaks)


def _encodings(options: TrainingOptions, classes: list[str]) -> list[str]:
    encoding = options.encoding or ("plain" if options.bad_class is None else "auto")
    if len(classes) > 2 and (options.bad_class is not None or encoding in ENCODINGS):
        option = "encoding" if options.bad_class is None else "bad_class"
        message = f"`{option}` needs a target with two classes, not {listing(classes)}."
        raise Invalid.at(option, f"{message} Merge classes, or leave it out.")
    if encoding == "auto":
        return ["plain", *ENCODINGS] if len(classes) == 2 else ["plain"]
    return [encoding]


def _rank_encodings(scores: dict[str, Floats], sample: Sample) -> dict[str, float]:
    """Each encoding's k-fold AUC, the one to use first.

    `woe` is the steadiest, so another displaces it only with a lead that is clearly not chance.
    """
    # A row that an encoding could not score counts as a toss-up.
    w = {name: np.nan_to_num(each[:, 0] - each[:, 1]) for name, each in scores.items()}
    folds = [np.flatnonzero(sample.folds == fold) for fold in np.unique(sample.folds)]
    folds = [rows for rows in folds if np.ptp(sample.labels[rows])]

    def auc(name: str, rows: Ints | slice = slice(None)) -> float:
        return ranking(w[name][rows], sample.labels[rows] == 0, sample.weights[rows]).auc

    def handicap(name: str) -> float:
        if name == "woe" or "woe" not in scores or len(folds) < 2:
            return 0
        leads = [auc(name, rows) - auc("woe", rows) for rows in folds]
        return max(LEAST_LEAD, float(np.std(leads, ddof=1) / np.sqrt(len(leads))))

    aucs = {name: auc(name) for name in scores}
    return {name: aucs[name] for name in sorted(aucs, key=lambda n: handicap(n) - aucs[n])}
