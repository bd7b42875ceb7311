"""The `responses` of routes that answer with something other than JSON."""

from typing import Any

from wscore.tabular.options import MEDIA_TYPES

SVG: dict[int | str, dict[str, Any]] = {
    200: {"description": "The chart", "content": {"image/svg+xml": {"schema": {"type": "string"}}}}
}
TABLE_FILE: dict[int | str, dict[str, Any]] = {
    200: {"description": "The rows", "content": {kind: {} for kind in MEDIA_TYPES.values()}}
}
