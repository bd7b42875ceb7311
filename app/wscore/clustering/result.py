"""What a clustering found."""

from wscore.schema import Schema


class EvidenceRead(Schema):
    k: int
    within_ss: float
    calinski_harabasz: float | None
    """Null where D is 0."""
    silhouette: float
    silhouette_without_groups: float
    """What k-means reaches on uniform data of the same size and spread."""
    real_groups: bool
    bic: float | None
    """For `mixture`, which chooses the least."""


class Result(Schema):
    k: int
    sizes: list[int]
    noise: int
    """Rows in cluster 0, which only `density` has. They count in no other figure."""
    features: list[str]
    """The columns of the centres. A category has one for each level, holding its share."""
    centers: list[list[float]]
    """Cluster means in the original units."""
    standard_centers: list[list[float]]
    """The same as standard deviations from the mean of all rows."""
    within_ss: float
    """D, in the space that was clustered."""
    total_ss: float
    real_groups: bool | None
    """Whether the data shows real groups. Null unless `k` was estimated."""
    evidence: list[EvidenceRead]
    notes: list[str]


class Assignment(Schema):
    cluster: int
    distances: list[float]
    """Squared Euclidean distance to each centre, in the space that was clustered."""
    memberships: list[float] | None
