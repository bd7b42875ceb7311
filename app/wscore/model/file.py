"""The JSON export."""

from wscore.model.analysis import Analysis
from wscore.model.document import ModelDocument
from wscore.schema import Name, Schema


class ModelFile(Schema):
    """A model as it travels between installations."""

    name: Name | None = None
    exported_id: Name | None = None
    """The model's id where it was exported. An import gets a new one."""
    document: ModelDocument
    analysis: Analysis | None = None
