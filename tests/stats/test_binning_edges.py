import numpy as np
import pytest

from wscore.stats.binning_edges import bin_codes, bin_names, bins_of, quantile_edges, round_between
from wscore.stats.narrow_bins import likely_codes, number_bins


@pytest.mark.parametrize("seed", range(20))
def test_quantile_bins_are_never_empty_and_gaps_come_last(seed):
    rng = np.random.default_rng(seed)
    column = np.maximum(rng.normal(size=500), rng.normal()).round(seed % 4)
    column[:7] = np.nan
    edges = quantile_edges(column, 10)
    counts = np.bincount(bin_codes(column, edges))
    assert counts.min() > 0
    assert counts[-1] == 7
    assert len(counts) == len(bin_names(edges.tolist()))


def test_a_crowded_value_gets_a_bin_of_its_own():
    column = np.append(np.zeros(950), np.arange(1.0, 51))
    assert quantile_edges(column, 10).tolist() == [0.5]


@pytest.mark.parametrize("decimals", [0, 1, 2, 3, 12])
@pytest.mark.parametrize("scale", [0.01, 1, 30, 5000])
def test_edges_are_short_and_single_precision_keeps_every_bin(decimals, scale):
    rng = np.random.default_rng(decimals)
    seen, unseen = (scale * rng.normal(2, 1, rows) for rows in (1000, 100_000))
    edges = quantile_edges(seen.round(decimals), 24, [0.01])
    assert not np.isin(edges, seen.round(decimals)).any()
    assert all(float(f"{edge:.6g}") == edge for edge in edges)
    values = np.concatenate([seen, edges, unseen if decimals <= 1 else []])
    values = values.round(decimals) if decimals < 12 else values
    single = values.astype(np.float32).astype(np.float64)
    assert np.array_equal(bin_codes(single, edges), bin_codes(values, edges))


@pytest.mark.parametrize(
    ("low", "high", "edge"), [(2, 3, 2.5), (880, 1150, 1000), (-3, 8, 0), (0.6, 0.8, 0.72)]
)
def test_an_edge_is_the_roundest_number_that_float32_does_not_round_down(low, high, edge):
    assert round_between(low, high) == edge


@pytest.mark.parametrize("low", [1.0, 1e-300, 0.0, -1e100, 1e100, 2.0**24])
def test_neighbouring_floats_are_still_parted(low):
    high = float(np.nextafter(low, np.inf))
    assert round_between(low, high) == high


@pytest.mark.parametrize(
    ("extra", "codes"),
    [
        ([9999999], [9999999]),
        ([99, 98], [98, 99]),
        ([-1, 999], [-1, 999]),
        ([-9, -8, -7], [-9, -8, -7]),
        ([8888] * 5, [8888]),
        ([8888], []),
        ([70] * 50, []),
        ([-0.5], []),
        ([-0.5, -999], [-999]),
        ([96] * 50, []),
        ([-4, -3, -2, -1], []),
    ],
)
def test_codes_are_told_from_large_and_negative_amounts(extra, codes):
    assert likely_codes(np.append(np.arange(60.0), extra)) == codes


@pytest.mark.parametrize("code", [0, 30, 99.9, -1, 99999999])
def test_a_code_has_a_bin_to_itself_in_either_precision(code):
    field = number_bins(np.arange(60.0), special=[code])
    values = np.array([code, np.float32(code), code - 0.001, code + abs(code) / 1000 + 0.001])
    is_code = field.bin_of[bin_codes(values, field.edges)] == field.ordinary
    assert is_code.tolist() == [True, True, False, False]


def test_bins_are_named_around_a_code():
    names = bin_names([-1.0, -0.999999, 2.5], [-1.0])
    assert names == ["under -1", "-1 (code)", "over -1 to under 2.5", "2.5 or more", "(missing)"]


@pytest.mark.parametrize("count", [0, 1, 30, 255, 256])
def test_long_columns_get_the_bins_that_a_search_finds(count):
    rng = np.random.default_rng(count)
    edges = np.sort(rng.normal(size=count))
    column = np.concatenate([rng.normal(size=2000), edges, [np.nan, np.inf, -np.inf]])[::-1]
    assert bins_of(column, edges).tolist() == np.digitize(column, edges).tolist()
