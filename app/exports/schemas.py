from typing import Literal

from app.models.document import ModelDocument
from app.schema import Name, Schema
from app.training.analysis import Analysis

ModelFormat = Literal["json", "pmml", "sql"]
MEDIA_TYPES = {"json": "application/json", "pmml": "application/xml", "sql": "application/sql"}


class ModelFile(Schema):
    """A model as it travels between installations."""

    name: Name | None = None
    exported_id: Name | None = None
    """The model's id where it was exported. An import gets a new one."""
    document: ModelDocument
    analysis: Analysis | None = None
