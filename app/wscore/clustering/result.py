"""What a clustering found."""

from wscore.schema import Schema


class EvidenceRead(Schema):
    k: int
    within_ss: float
    calinski_harabasz: float | None
    """Null where D is 0."""
    silhouette: float
    silhouette_without_groups: float
    """What the method reaches on data with the same columns and no groups."""
    strength: float | None = None
    """The evidence from gaps and the silhouette. Real groups need 1 or more."""
    real_groups: bool
    bic: float | None
    """For `mixture`, which chooses the least."""


class Suggestion(Schema):
    k: int
    stability: list[float] | None


class Profile(Schema):
    features: list[str]
    """A category has one for each level, whose mean is its share."""
    means: list[list[float | None]]
    """For each cluster, leaving gaps out."""
    medians: list[list[float | None]]
    overall: list[float]
    """The means of all rows."""


class Result(Schema):
    """Clusterings from 0.1.0 have no description, stability, medians or outliers."""

    k: int
    sizes: list[int]
    noise: int
    """Rows in cluster 0, which only `density` has. They count in no other figure."""
    description: list[str] | None = None
    """What sets each cluster apart, in one line."""
    stability: list[float] | None = None
    """From 0 to 1: how well each cluster comes back in random halves of the rows."""
    features: list[str]
    """The columns of the centres. A category has one for each level, holding its share."""
    centers: list[list[float]]
    """Cluster means in the original units."""
    standard_centers: list[list[float]]
    """The same as standard deviations from the mean of all rows."""
    medians: list[list[float | None]] | None = None
    """Null for the levels of a category."""
    profile: Profile | None = None
    """The columns of the option `profile`, by cluster."""
    outliers: list[int] | None = None
    """The rows with a wild value, from 1."""
    within_ss: float
    """D, in the space that was clustered."""
    total_ss: float
    real_groups: bool | None
    """Whether the data shows real groups. Null unless `k` was estimated."""
    evidence: list[EvidenceRead]
    suggestion: Suggestion | None = None
    """Where there are no real groups: the most useful split all the same."""
    notes: list[str]


class Assignment(Schema):
    cluster: int
    distances: list[float]
    """Squared Euclidean distance to each centre, in the space that was clustered."""
    memberships: list[float] | None
