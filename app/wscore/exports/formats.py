"""The forms in which a model can leave."""

from typing import Literal

ModelFormat = Literal["json", "pmml", "sql"]
MEDIA_TYPES = {"json": "application/json", "pmml": "application/xml", "sql": "application/sql"}
