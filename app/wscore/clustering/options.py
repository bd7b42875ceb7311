"""What a caller chooses about a clustering."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wscore.limits import MAX_COLUMNS
from wscore.schema import Name, Number, Schema
from wscore.stats.clustering.plan import (
    CENTRE_LINKAGES,
    MAX_CLUSTERS,
    Linkage,
    Method,
    Metric,
    Transform,
)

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
    profile: Names = Field(default_factory=list)
    """Columns to describe by cluster, but not to cluster on."""
    transform: (
        Transform | Annotated[dict[Name, Transform], Field(max_length=MAX_COLUMNS)] | None
    ) = None
    """For skewed amounts: cluster the logarithms or ranks of all numbers, or of those named."""
    label: Name | None = None
    """The column that names the rows."""
    k: Annotated[Count, Field(le=MAX_CLUSTERS)] | Literal["auto"] = "auto"
    max_k: Annotated[Count, Field(ge=2, le=50)] | None = None
    """The most clusters that `auto` tries. By default 10, or up to 200 on signs of more."""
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
