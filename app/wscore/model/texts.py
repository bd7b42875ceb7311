"""A column of text in which few values repeat, so that a file needs no object for each cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wscore.stats.arrays import Ints


@dataclass(frozen=True, slots=True)
class Texts:
    values: Sequence[str | None]
    codes: Ints  # For each row, a position in `values`, or -1 for null.

    def objects(self) -> NDArray[Any]:
        objects: NDArray[Any] = np.array([*self.values, None], dtype=object)[self.codes]
        return objects
