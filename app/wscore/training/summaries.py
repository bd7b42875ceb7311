"""A model from class statistics that were summed elsewhere."""

import numpy as np

from wscore.errors import Invalid, listing
from wscore.model.analysis import Analysis
from wscore.model.features import Feature, ValueTerm
from wscore.stats.arrays import Floats
from wscore.stats.covariance import correlation, deviations
from wscore.stats.moments import Moments
from wscore.tabular.labels import label_of
from wscore.training.analysis_tables import describe
from wscore.training.findings import with_findings
from wscore.training.fitting import build_document, check_terms, fit_terms
from wscore.training.pipeline import Trained
from wscore.training.printed_inputs import StatisticsCreate

# Statistics arrive rounded, so a covariance may miss symmetry or definiteness by this much.
_SLACK = 1e-6


def from_statistics(body: StatisticsCreate) -> Trained:
    classes = [label_of(summary.label) for summary in body.classes]
    terms = [ValueTerm(name=name, feature=name) for name in body.features]
    check_terms(terms, len(classes))
    counts = np.array([summary.count for summary in body.classes])
    means = np.array([summary.means for summary in body.classes])
    if body.pooled_covariance is None:
        covariances = np.array(
            [
                _checked(s.covariance, "classes", f"The `covariance` of class {listing([s.label])}")
                for s in body.classes
            ]
        )
    else:
        covariances = _checked(body.pooled_covariance, "pooled_covariance", "`pooled_covariance`")
    scatters = covariances * (counts - 1)[:, None, None]
    moments = Moments(
        np.ceil(counts).astype(np.int64), counts, means[0], means - means[0], scatters
    )
    fitted = fit_terms(terms, moments, classes, body)
    features = [Feature(name=name, type="number") for name in body.features]
    analysis = describe(fitted, classes)
    if body.pooled_covariance is not None:
        analysis = _without_own_covariances(analysis)
    return Trained(build_document(fitted, features, classes), with_findings(analysis, body.method))


def _without_own_covariances(analysis: Analysis) -> Analysis:
    """The pooled matrix stood in for each class's own, which are not known."""
    unknown = {"standard_deviations": None, "covariance": None}
    groups = [group.model_copy(update=unknown) for group in analysis.class_statistics]
    return analysis.model_copy(update={"class_statistics": groups, "box_m": None})


def _checked(given: list[list[float]] | None, field: str, name: str) -> Floats:
    covariance: Floats = np.array(given)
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
            field,
            f"{name} is not symmetric and positive semi-definite. "
            "Compute all its entries from the same rows, and send every digit.",
        )
    return (covariance + covariance.T) / 2
