"""The example in docs/library.md, and what it says is printed."""

import re
from pathlib import Path

_PAGE = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
CODE, PRINTED = re.findall(r"^```\w+\n(.*?)^```", _PAGE, re.MULTILINE | re.DOTALL)
