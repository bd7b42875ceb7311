import io

import numpy as np
import polars as pl

from wscore.tabular.parquet_chunks import pack, unpack


def test_every_bit_and_gap_of_a_chunk_comes_back():
    random = np.random.default_rng(0)
    odd = [None, np.nan, np.inf, -0.0, 5e-324, 1e100, 2.0**31, 1 / 3]
    columns = {"count": pl.Series(range(40), dtype=pl.Int32), "job": ["clerk", None] * 20}
    for at in range(1100):
        scale = 10.0 ** random.integers(-10, 12)
        cells = (scale * random.normal(size=40)).round(random.integers(0, 11)).tolist()
        cells[0] = odd[at % len(odd)] if at < 100 else cells[0]
        columns[f"x{at}"] = cells
    chunk = pl.DataFrame(columns).with_columns(empty=pl.lit(None, pl.Float64))
    backwards = {name: chunk.columns.index(name) for name in reversed(chunk.columns)}
    found, expected = unpack(pack(chunk), backwards), chunk[list(backwards)]
    assert found.schema == expected.schema
    assert repr(found.rows()) == repr(expected.rows())


def test_amounts_take_half_the_room_of_plain_parquet():
    chunk = pl.DataFrame(np.random.default_rng(1).normal(size=(20_000, 3)).round(6) + 0.0)
    chunk.write_parquet(plain := io.BytesIO(), compression="lz4")
    assert len(pack(chunk)) < 0.6 * plain.tell()
