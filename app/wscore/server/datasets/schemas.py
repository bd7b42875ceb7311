from datetime import datetime

from pydantic import Field, Json, SkipValidation

from wscore.schema import Cell, Name, Schema
from wscore.tabular.options import Layout, ReadOptions
from wscore.tabular.table import Column


class Data(Schema):
    """Give one of the two."""

    # The cells are checked as they become a table.
    rows: list[dict[str, SkipValidation[Cell]]] | None = None
    dataset_id: Name | None = None


class FileOptions(Schema):
    read: ReadOptions = ReadOptions()


class FileForm(Schema):
    options: Json[FileOptions] | None = Field(default=None, examples=['{"read": {}}'])
    """JSON text, such as `{"read": {"sheet": "2024"}}`."""

    @property
    def read(self) -> ReadOptions:
        return (self.options or FileOptions()).read


class DatasetCreate(FileForm):
    name: Name | None = Field(default=None, examples=["loans"])
    """The file's name, unless given."""


class DatasetListed(Schema):
    id: str
    name: str | None
    created_at: datetime
    row_count: int


class ColumnRead(Column):
    distinct: int | None
    """Null for dates, and above 1,000. `levels` is shown up to 50."""


class DatasetRead(DatasetListed):
    sha256: str
    """What a model trained on this dataset records."""
    columns: list[ColumnRead]
    layout: Layout | None
    sheets: list[str] | None
    """A workbook's sheets. `layout` names the one that was read."""
    notes: list[str]
    preview: list[dict[str, Cell]]
    """The first rows, as they were read."""


class StoredTable(Schema):
    """A `Table` whose rows are in a blob. As JSON, it can be a job's argument."""

    blob_id: str
    columns: list[Column]
    row_count: int
    sha256: str
    notes: list[str]
    layout: Layout | None
    sheets: list[str] | None = None


class Summary(Schema):
    """What is kept beside a dataset's rows."""

    table: StoredTable
    preview: list[dict[str, Cell]]
