"""Chunks as compressed columnar bytes, in which tables are spooled and stored."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from wscore.tabular.prefetch import map_ahead
from wscore.tabular.short_decimals import TOO_LONG, narrow, widen
from wscore.tabular.source import positions

# Training reads its table twice, so one of up to this many cells is unpacked only once.
_MOST_CELLS_HELD = 30_000_000


def pack(chunk: pl.DataFrame) -> bytes:
    """Parquet with LZ4, the compressed form that polars reads fastest.

    Columns are named by position. One named as `3e-2` holds short decimals, as whole hundredths.
    """
    unnamed = pl.DataFrame(list(map(_narrowed, positions(chunk.width), chunk)))
    unnamed.write_parquet(piece := io.BytesIO(), compression="lz4", statistics=False)
    return piece.getvalue()


def _narrowed(position: str, cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Float64:
        has_gaps = cells.has_nulls()
        (decimals,), (whole,) = narrow((cells.fill_null(0) if has_gaps else cells).to_numpy()[None])
        if decimals != TOO_LONG:
            narrowed = pl.Series(f"{position}e-{decimals}", whole)
            return narrowed.set(cells.is_null(), None) if has_gaps else narrowed
    return cells.alias(position)


def unpack(packed: bytes, columns: Mapping[str, int]) -> pl.DataFrame:
    """The columns at these positions, under these names."""
    stored = pl.read_parquet(packed, columns=list(columns.values()))
    return pl.DataFrame(dict(zip(columns, map(_widened, stored), strict=True)))


def _widened(cells: pl.Series) -> pl.Series:
    if decimals := cells.name.partition("e-")[2]:
        return pl.Series(widen(int(decimals), cells.to_numpy()), nan_to_null=cells.has_nulls())
    return cells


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
        position = {name: at for at, name in enumerate(self.names)}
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


def _unpack(load: Callable[[int], bytes], columns: dict[str, int], index: int) -> pl.DataFrame:
    return unpack(load(index), columns)
