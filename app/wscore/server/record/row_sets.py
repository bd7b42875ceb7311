"""Sets of a decision's rows as they are stored: a bit for each row, or None for the empty set.

Rows count from 1.
"""

from collections.abc import Sequence

import numpy as np

from wscore.stats.arrays import Bools, Ints

FIRST_ROW = b"\x01"


def of_mask(mask: Bools) -> bytes | None:
    return np.packbits(mask, bitorder="little").tobytes().rstrip(b"\0") or None


def as_mask(bits: bytes | None, row_count: int) -> Bools:
    # NumPy pads with zeros only where there is a byte to unpack.
    packed = np.frombuffer(bits or b"\0", np.uint8)
    return np.unpackbits(packed, count=row_count, bitorder="little").view(np.bool_)


def rows(bits: bytes | None) -> Ints:
    return np.flatnonzero(as_mask(bits, 8 * len(bits or b""))) + 1


def count(bits: bytes | None) -> int:
    return int.from_bytes(bits).bit_count() if bits else 0


def has(bits: bytes | None, row: int) -> bool:
    byte, bit = divmod(row - 1, 8)
    return bits is not None and byte < len(bits) and bool(bits[byte] >> bit & 1)


def changed(bits: bytes | None, some: Sequence[int], *, to: bool) -> bytes | None:
    """The set with these rows put in or taken out."""
    mask = as_mask(bits, max(8 * len(bits or b""), *some))
    mask[np.array(some) - 1] = to
    return of_mask(mask)
