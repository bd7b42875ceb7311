"""Unpacking uploads, and refusing those that unpack beyond reason."""

import gzip
from pathlib import Path

from wscore.errors import TooLarge

# Real tables shrink 3 to 30 times. What is small once unpacked may shrink as much as it likes.
MAX_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 64 << 20


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed):
        raise TooLarge(
            f"The file unpacks to more than {MAX_EXPANSION} times its size. If it is real data, "
            "send it as plain CSV.",
            code="over_compressed",
        )


def gunzip(path: Path, target: Path) -> None:
    with path.open("rb") as packed, gzip.open(packed) as content, target.open("wb") as unpacked:
        while block := content.read(1 << 20):
            unpacked.write(block)
            check_expansion(packed.tell(), unpacked.tell())
