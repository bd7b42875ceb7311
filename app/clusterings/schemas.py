from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from app.jobs.schemas import JobStatus, Status
from app.limits import MAX_COLUMNS
from app.schema import Cell, Name, Number, Schema
from app.stats.clustering.plan import CENTRE_LINKAGES, Linkage, Method, Metric

MAX_CLUSTERS = 10_000
Names = Annotated[list[Name], Field(max_length=MAX_COLUMNS)]
Count = Annotated[int, Field(strict=True, ge=1)]
Height = Annotated[Number, Field(ge=0)]
Centers = Annotated[list[list[Number]], Field(min_length=1, max_length=MAX_CLUSTERS)]

_METHOD_OF_OPTION = {
    "linkage": "hierarchical",
    "height": "hierarchical",
    "initial_centers": "kmeans",
    "min_cluster_size": "density",
}


class ClusteringOptions(Schema):
    method: Method
    name: Name | None = None
    features: Annotated[Names, Field(min_length=1)] | None = None
    """The columns to cluster on. By default, all."""
    ignore: Names = Field(default_factory=list)
    categorical: Names = Field(default_factory=list)
    """Columns of numbers that are codes, not amounts."""
    label: Name | None = None
    """The column that names the rows."""
    k: Annotated[Count, Field(le=MAX_CLUSTERS)] | Literal["auto"] = "auto"
    max_k: Annotated[Count, Field(ge=2, le=50)] = 10
    """The most clusters that `auto` tries."""
    standardize: bool = True
    linkage: Linkage = "ward"
    metric: Metric = "euclidean"
    height: Height | None = None
    """For `hierarchical`: cut the tree here, in place of `k`."""
    initial_centers: Centers | None = None
    """For `kmeans`: run Lloyd's iteration from these, given as a result's `centers` are."""
    min_cluster_size: Annotated[Count, Field(ge=2)] | None = None
    """For `density`. By default 1% of the rows, and at least 5."""
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**32)] = 0

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        for option, method in _METHOD_OF_OPTION.items():
            if self.method != method and getattr(self, option) not in (None, "ward"):
                raise ValueError(f'`{option}` needs "method": "{method}"')
        by_centres = self.method != "hierarchical" or self.linkage in CENTRE_LINKAGES
        if by_centres and self.metric in ("manhattan", "cosine"):
            raise ValueError(
                f'the {self.metric} `metric` needs "method": "hierarchical" with the `linkage` '
                "single, complete, average or weighted"
            )
        if self.k == "auto":
            return self
        if self.method == "density":
            raise ValueError("`density` finds `k` itself; steer it with `min_cluster_size`")
        if self.height is not None:
            raise ValueError("give `k` or `height`, not both")
        if self.initial_centers and len(self.initial_centers) != self.k:
            raise ValueError(f"`initial_centers` must hold `k` centres, here {self.k}")
        return self


class Data(Schema):
    rows: list[dict[str, Any]] | None = None
    dataset_id: Name | None = None


class ClusteringCreate(Data, ClusteringOptions):
    pass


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


class ClusteringListed(Schema):
    id: str
    name: str | None
    method: Method
    status: Status
    progress: float
    created_at: datetime


class ClusteringRead(JobStatus):
    options: ClusteringOptions
    result: Result | None


class Labels(Schema):
    k: int
    sizes: list[int]
    labels: list[int]
    """Each row's cluster, in row order."""
    names: list[str | None] | None
    memberships: list[list[float]] | None
    """For `mixture`: each row's probability of each cluster."""


class Branch(Schema):
    """A single row, or the cluster that an earlier step made. Both count from 1."""

    row: int | None
    name: str | None
    step: int | None


class Merge(Schema):
    step: int
    left: Branch
    right: Branch
    height: float
    size: int


class Tree(Schema):
    linkage: list[tuple[int, int, float, int]]
    """`[a, b, height, size]` for each merge, as SciPy lays it out."""
    names: list[str | None] | None
    schedule: list[Merge]


class Client(Schema):
    features: dict[str, Cell] | Annotated[list[Cell], Field(max_length=MAX_COLUMNS)]
    """By name, or in the order of the columns that were clustered."""


class Assignment(Schema):
    cluster: int
    distances: list[float]
    """Squared Euclidean distance to each centre, in the space that was clustered."""
    memberships: list[float] | None


class Assignments(Schema):
    labels: list[int]
    memberships: list[list[float]] | None


class LabelledDatasetCreate(Schema):
    name: Name | None = None
    column: Name | None = None
    """The name of the new column: `cluster`, unless that is taken."""
    keep: Names = Field(default_factory=list)
    """Columns to carry over besides the features."""
    k: Count | None = None
    height: Height | None = None
