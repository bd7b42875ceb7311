from typing import Any

from pydantic import Field, Json

from wscore.schema import Name, Schema
from wscore.server.datasets.schemas import Data
from wscore.tabular.options import ReadOptions
from wscore.training.options import TrainingOptions


class ModelCreate(Data, TrainingOptions):
    pass


class UploadOptions(TrainingOptions):
    read: ReadOptions = ReadOptions()


class ModelUpload(Schema):
    target: Name = Field(examples=["outcome"])
    options: Json[dict[str, Any]] | None = Field(
        default=None, examples=['{"ignore": ["id", "sex"]}']
    )
    """JSON text: the options of `POST /v1/models`, and `read` for how to read the file."""


class EvaluationCreate(Data):
    target: Name | None = None
    """The column of true classes. By default, the one that the model was trained on."""
    weights: Name | None = None
