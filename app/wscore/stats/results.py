"""Results of tests, in the form in which an analysis stores them."""

from pydantic import Field

from wscore.schema import Large, Schema, Share


class FTest(Schema):
    f: Large
    df1: float
    df2: float
    p_value: Share


class BoxM(FTest):
    statistic: float
    chi_square: float
    chi_square_p_value: Share
    """With `df1` degrees of freedom. `p_value` is that of the F approximation, as in SPSS."""
    log_determinants: list[float]
    pooled_log_determinant: float
    left_out: list[str] = Field(default_factory=list)
    """Indicators of gaps and levels that some class has too few rows for."""
