"""The counts of good and bad cases behind each row of a scorecard."""

import numpy as np

from wscore.model.credit_document import FieldEvidence
from wscore.model.document import ModelDocument
from wscore.model.features import bin_edges
from wscore.stats.arrays import Bools, Floats
from wscore.stats.binning_edges import bin_codes, bin_sums, quantile_edges
from wscore.stats.information import information_value

# A number that the model does not bin is cut into this many for its information value.
BINS = 10


def field_evidence(
    document: ModelDocument, raw: Floats, is_bad: Bools, weights: Floats
) -> dict[str, FieldEvidence]:
    by_class = weights * ~is_bad, weights * is_bad

    def counts(column: Floats, edges: Floats) -> list[Floats]:
        codes = bin_codes(column, edges)
        return [bin_sums(codes, each, len(edges) + 2) for each in by_class]

    unbinned = {term.feature for term in document.terms if term.kind == "value"}
    evidence = {}
    for feature, column in zip(document.features, raw.T, strict=True):
        if feature.used:
            good, bad = binned = counts(column, np.array(bin_edges(feature, document.terms)))
            if feature.name in unbinned:
                binned = counts(column, quantile_edges(column, BINS))
            evidence[feature.name] = FieldEvidence(
                good=good.tolist(), bad=bad.tolist(), information_value=information_value(*binned)
            )
    return evidence
