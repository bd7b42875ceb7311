"""Chunks as compressed columnar bytes, in which tables are spooled and stored."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import polars as pl

from wscore.tabular.prefetch import map_ahead
from wscore.tabular.source import positions

# Training reads its table twice, so one of up to this many cells is unpacked only once.
_MOST_CELLS_HELD = 30_000_000


def pack(chunk: pl.DataFrame) -> bytes:
    """Parquet with LZ4, the compressed form that polars reads fastest. Names are not kept."""
    unnamed = chunk.clone()
    unnamed.columns = positions(chunk.width)
    # Measurements in full precision do not shrink, and trying takes most of the time.
    sample = unnamed.head(1000)
    shrinks = chunk.height < 10_000 or len(_written(sample, "lz4")) < 0.9 * sample.estimated_size()
    return _written(unnamed, "lz4" if shrinks else "uncompressed")


def _written(chunk: pl.DataFrame, compression: Literal["lz4", "uncompressed"]) -> bytes:
    chunk.write_parquet(piece := io.BytesIO(), compression=compression, statistics=False)
    return piece.getvalue()


@dataclass(frozen=True)
class ParquetChunks:
    """The packed chunks of one table, wherever `load` finds them."""

    names: list[str]
    count: int
    load: Callable[[int], bytes]
    # Given for a table that may be read again.
    row_count: int | None = None
    # Like `load`, for a process that has none of this one's connections or files.
    load_elsewhere: Callable[[int], bytes] | None = None
    _held: list[pl.DataFrame] = field(default_factory=list)

    def __iter__(self) -> Iterator[bytes]:
        return map(self.load, range(self.count))

    def reader(
        self, load: Callable[[int], bytes], wanted: Sequence[str]
    ) -> Callable[[int], pl.DataFrame]:
        """Unpacks the wanted columns of the chunk at an index. It holds no rows itself."""
        position = dict(zip(self.names, positions(len(self.names)), strict=True))
        return partial(_unpack, load, {name: position[name] for name in wanted})

    def __call__(self, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        if self._held and set(wanted) <= set(self._held[0].columns):
            yield from (chunk[list(wanted)] for chunk in self._held)
            return
        held = []
        for chunk in map_ahead(self.reader(self.load, wanted), range(self.count), threads=2):
            if self.row_count and self.row_count * len(wanted) <= _MOST_CELLS_HELD:
                held.append(chunk.clone())
            yield chunk
        self._held[:] = held


def _unpack(load: Callable[[int], bytes], columns: dict[str, str], index: int) -> pl.DataFrame:
    chunk = pl.read_parquet(load(index), columns=list(columns.values()))
    chunk.columns = list(columns)
    return chunk
