"""What a validator should know about a credit model, in plain words."""

from collections.abc import Sequence

import numpy as np

from wscore.errors import listing
from wscore.model.analysis import Analysis, Finding
from wscore.model.credit.rules import with_rule_findings
from wscore.model.credit.schemas import CalibrationBand, CalibrationTest
from wscore.model.document import ModelDocument
from wscore.model.validation import Validation
from wscore.training.columns import Roles
from wscore.training.findings import OPTIMISM, Found
from wscore.training.scanning import Sample
from wscore.training.suspect_fields import leaks_and_proxies

# These judge the assumptions of discriminant analysis, on which a calibrated score does not rest.
_NOT_FOR_CREDIT = {"means_differ", "unequal_covariances", "covariances_not_tested"}
CALIBRATION_LEVEL = 0.01
# In a large sample a test finds gaps that do not matter. This share of the defaults does.
CALIBRATION_GAP = 0.1
AUC_DROP = 0.02


def with_credit_findings(
    analysis: Analysis, document: ModelDocument, roles: Roles, sample: Sample
) -> Analysis:
    found = [*leaks_and_proxies(analysis, document, roles, sample)]
    if analysis.validation and analysis.credit:
        credit = analysis.credit
        found += _about_ranking(analysis.validation)
        found += _about_calibration("Out of fold", credit.calibration, credit.calibration_test)
        if (later := analysis.validation.holdout) and later.credit:
            measured = later.credit
            found += _about_calibration(
                "On the holdout", measured.calibration, measured.calibration_test
            )
    findings = [Finding(code=code, message=message) for code, message in found]
    # `_about_ranking` gives this finding by AUC, in place of the general one by error rate.
    findings += [each for each in for_credit(analysis.findings) if each.code != "training_flatters"]
    findings = with_rule_findings(findings, document.features)
    return analysis.model_copy(update={"findings": findings})


def for_credit(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.code not in _NOT_FOR_CREDIT]


def _about_ranking(validation: Validation) -> Found:
    k_fold, later = validation.k_fold, validation.holdout
    if k_fold and k_fold.auc_interval and k_fold.auc_interval[0] <= 0.5:
        low, high = k_fold.auc_interval
        yield (
            "no_better_than_chance",
            f"The AUC could be anywhere from {low:.3f} to {high:.3f}, and chance gets 0.5. These "
            "rows do not show that the model can rank applicants.",
        )
    seen = validation.resubstitution.auc
    if k_fold and k_fold.auc and seen and seen - k_fold.auc > OPTIMISM:
        yield (
            "training_flatters",
            f"AUC is {seen:.3f} on the rows that the model was fitted to, and {k_fold.auc:.3f} on "
            "rows held out. Expect the latter. More rows or fewer features narrow the gap.",
        )
    if later is None:
        return
    if later.refused_rows:
        yield (
            "holdout_refused",
            f"The model would refuse {later.refused_rows} of the holdout's "
            f"{later.rows + later.refused_rows} rows, mostly in "
            f"{listing(dict.fromkeys(fault.field for fault in later.refusals), 3)}. To refer a "
            "level or a gap that training never saw, set `unseen` to 'refer'.",
        )
    if k_fold and k_fold.auc and k_fold.auc_interval and later.auc and later.auc_interval:
        doubt = np.hypot(k_fold.auc - k_fold.auc_interval[0], later.auc_interval[1] - later.auc)
        if k_fold.auc - later.auc > max(doubt, AUC_DROP):
            yield (
                "worse_on_holdout",
                f"AUC falls from {k_fold.auc:.3f} out of fold to {later.auc:.3f} on the holdout, "
                "by more than chance explains. Expect the latter on new applicants.",
            )


def _about_calibration(
    where: str, bands: Sequence[CalibrationBand], test: CalibrationTest | None
) -> Found:
    predicted = sum(band.share * band.predicted for band in bands)
    observed = sum(band.share * band.observed for band in bands)
    gap = sum(band.share * abs(band.observed - band.predicted) for band in bands)
    if test and test.p_value < CALIBRATION_LEVEL and gap > CALIBRATION_GAP * predicted:
        yield (
            "poorly_calibrated",
            f"{where}, the probabilities of default fail the Hosmer-Lemeshow test. They average "
            f"{predicted:.1%} where {observed:.1%} defaulted, and a tenth of the applicants is "
            f"typically off by {100 * gap:.1f} percentage points. Check the cut-offs against the "
            "observed rates.",
        )
