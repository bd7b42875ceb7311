"""The formats in which a model can be exported."""

from typing import Literal

ModelFormat = Literal["json", "pmml", "sql"]
MEDIA_TYPES = {"json": "application/json", "pmml": "application/xml", "sql": "application/sql"}
