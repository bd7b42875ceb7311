"""Training distributions, and the reports that compare logged traffic with them."""

from app.schema import Schema


class Distribution(Schema):
    """Shares of the training rows: one for each bin or level, then one for gaps."""

    edges: list[float] | None = None
    """A number x falls in bin i where `edges[i - 1] <= x < edges[i]`. Null for a category."""
    shares: list[float]


class Baseline(Schema):
    """What drift is measured against."""

    score: Distribution
    """Of W for two classes; of the highest posterior for more."""
    classes: Distribution
    features: dict[str, Distribution]
