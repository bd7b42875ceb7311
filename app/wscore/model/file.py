"""The JSON export."""

from typing import Self

import numpy as np
from pydantic import ValidationError

from wscore.errors import Invalid
from wscore.model.analysis import Analysis
from wscore.model.checks import check_values, require
from wscore.model.credit.analysis import analysed_again
from wscore.model.credit.cutoffs import with_policy
from wscore.model.document import ModelDocument
from wscore.model.functions import polynomials
from wscore.schema import Name, Schema


class ModelFile(Schema):
    """A model as it is exported and imported."""

    name: Name | None = None
    exported_id: Name | None = None
    """The model's id where it was exported. An import gets a new one."""
    document: ModelDocument
    analysis: Analysis | None = None

    def checked(self) -> Self:
        """The file once it is known to hold whatever training guarantees."""
        check_values(self)
        document, analysis = self.document, self.analysis
        try:
            with np.errstate(all="raise", under="ignore"):
                document.check()
                _check_derived(document)
                if analysis:
                    analysis.check(document)
                if analysis and analysis.credit and document.credit:
                    # What the cut-offs do follows from the bands, so it is not taken on trust.
                    again = analysed_again(document.credit, analysis.credit)
                    analysis = analysis.model_copy(update={"credit": again})
        except (FloatingPointError, OverflowError, ValidationError):
            require(False, "document", "have numbers that can be computed with")
        return self.model_copy(update={"analysis": analysis})


def _check_derived(document: ModelDocument) -> None:
    """What is worked out from the document must be finite, and agree with what it stores."""
    parts = [part for part in vars(polynomials(document.rule.load())).values() if part is not None]
    fits = all(np.abs(part).max() < 1e280 for part in parts)
    require(fits, "document.rule", "have smaller numbers")
    if (credit := document.credit) is None:
        return
    try:
        rebuilt = with_policy(document, credit, credit.policy)
    except (ValueError, Invalid) as error:
        require(False, "document.credit", f"fit the model: {str(error).rstrip('.')}")
    require(rebuilt.features == document.features, "document.features", "follow the policy")
    again = rebuilt.require_credit()
    cutoffs = [(each.approve_below, each.decline_above) for each in (credit, again)]
    same = (again.policy, again.cutoffs_from) == (credit.policy, credit.cutoffs_from)
    agree = same and np.allclose(cutoffs[0], cutoffs[1])
    require(agree, "document.credit.policy", "give the model's cut-offs and wording")
