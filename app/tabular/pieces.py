"""A chunk as compressed columnar bytes, in which tables are spooled and stored."""

import io
from collections.abc import Sequence

import polars as pl

from app.tabular.source import positions


def pack(chunk: pl.DataFrame) -> bytes:
    """Parquet with LZ4, the compressed form that polars reads fastest. Names are not kept."""
    unnamed = chunk.clone()
    unnamed.columns = positions(chunk.width)
    piece = io.BytesIO()
    unnamed.write_parquet(piece, compression="lz4", statistics=False)
    return piece.getvalue()


def unpack(piece: bytes, names: Sequence[str], wanted: Sequence[str]) -> pl.DataFrame:
    """The `wanted` columns of a chunk whose columns were `names`."""
    position = dict(zip(names, positions(len(names)), strict=True))
    chunk = pl.read_parquet(piece, columns=[position[name] for name in wanted])
    chunk.columns = list(wanted)
    return chunk
