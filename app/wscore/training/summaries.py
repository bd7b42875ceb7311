"""A model from class statistics that were summed elsewhere."""

import numpy as np

from wscore.errors import Invalid, listing
from wscore.model.features import Feature, ValueTerm
from wscore.stats.arrays import Floats
from wscore.stats.covariance import correlation, deviations
from wscore.stats.moments import Moments
from wscore.tabular.labels import label_of
from wscore.training.analysis_tables import describe
from wscore.training.findings import with_findings
from wscore.training.fitting import build_document, check_terms, fit_terms
from wscore.training.pipeline import Trained
from wscore.training.printed_inputs import ClassSummary, StatisticsCreate

# Statistics arrive rounded, so a covariance may miss symmetry or definiteness by this much.
_SLACK = 1e-6


def from_statistics(body: StatisticsCreate) -> Trained:
    classes = [label_of(summary.label) for summary in body.classes]
    terms = [ValueTerm(name=name, feature=name) for name in body.features]
    check_terms(terms, len(classes))
    counts = np.array([summary.count for summary in body.classes])
    means = np.array([summary.means for summary in body.classes])
    scatters = np.array([_scatter(summary) for summary in body.classes])
    moments = Moments(
        np.ceil(counts).astype(np.int64), counts, means[0], means - means[0], scatters
    )
    fitted = fit_terms(terms, moments, classes, body)
    features = [Feature(name=name, type="number") for name in body.features]
    analysis = with_findings(describe(fitted, classes), body.method)
    return Trained(build_document(fitted, features, classes), analysis)


def _scatter(summary: ClassSummary) -> Floats:
    covariance: Floats = np.array(summary.covariance)
    scale = deviations(covariance)
    # No covariance can exceed the product of its two standard deviations.
    valid = (np.abs(covariance) <= (1 + _SLACK) * np.outer(scale, scale)).all()
    if valid:
        matrix = correlation(covariance)
        valid = (
            np.abs(matrix - matrix.T).max() <= _SLACK and np.linalg.eigvalsh(matrix)[0] > -_SLACK
        )
    if not valid:
        raise Invalid.at(
            "classes",
            f"The `covariance` of class {listing([summary.label])} is not symmetric and positive "
            "semi-definite. Compute all its entries from the same rows, and send every digit.",
        )
    return (covariance + covariance.T) / 2 * (summary.count - 1)
