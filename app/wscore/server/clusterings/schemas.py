from datetime import datetime
from typing import Annotated

from pydantic import Field

from wscore.clustering.options import ClusteringOptions, Count, Height, Names
from wscore.clustering.result import Result
from wscore.limits import MAX_COLUMNS
from wscore.schema import Cell, Name, Schema
from wscore.server.datasets.schemas import Data
from wscore.server.jobs.schemas import JobStatus, Status
from wscore.stats.clustering.plan import Method, Metric


class ClusteringCreate(Data, ClusteringOptions):
    pass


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


class Distances(Schema):
    metric: Metric
    names: list[str | None] | None
    distances: list[list[float]]
    """A row and a column for each row, in the space that was clustered."""


class Client(Schema):
    features: dict[str, Cell] | Annotated[list[Cell], Field(max_length=MAX_COLUMNS)]
    """By name, or in the order of the columns that were clustered."""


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
