from pydantic import Field

from wscore.schema import Name, Schema
from wscore.server.datasets.schemas import FileForm
from wscore.tabular.options import ExportFormat, Layout, ReadOptions


class FileScoring(FileForm):
    format: ExportFormat | None = Field(default=None, examples=["csv"])
    """As in the query."""
    reference: Name | None = Field(default=None, examples=["portfolio-march"])
    """Your own name for the file, by which its decision can be found and erased."""
    reference_column: Name | None = Field(default=None, examples=[""])
    """The column that holds each applicant's own reference, by which that row alone can be found,
    given an outcome and erased."""


class DatasetScoring(Schema):
    dataset_id: Name
    reference: Name | None = None
    reference_column: Name | None = None
    """These two are as for a file."""


class FileRequest(Schema):
    """What a file decision records as its request."""

    filename: str
    sha256: str
    read: ReadOptions
    reference: str | None
    reference_column: str | None = None
    dataset_id: str | None = None


class FileAnswer(Schema):
    """What a file decision records as its response. The rows are in its blob."""

    decision_id: str
    model_id: str
    row_count: int
    error_count: int
    """Rows that were not scored."""
    class_counts: dict[str, int]
    outcome_counts: dict[str, int] | None = None
    """For a credit model."""
    own_columns: list[str]
    added_columns: list[str]
    inputs: dict[str, str]
    """For each feature, the own column that held it."""
    number_columns: list[str]
    """Those that were read as numbers. A chunk holds one as text where it has a bad cell."""
    layout: Layout | None
    notes: list[str]
    chunk_rows: list[int] | None = None
    """How many rows each chunk holds."""
