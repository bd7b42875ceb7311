"""Giving a model its percentages as it learnt them: 12.5% as 12.5 or as 0.125."""

import numpy as np
import polars as pl

from wscore.errors import Invalid, listing
from wscore.model.features import Feature
from wscore.tabular.numbers import rescaled
from wscore.tabular.options import Percent

# Fewer plain values than this may look off by chance, unless they are far outside the range.
_ENOUGH_VALUES = 10


def in_model_units(values: pl.Series, read_as: Percent | None, feature: Feature) -> pl.Series:
    return rescaled(values, read_as, feature.percent or read_as)


def check_units(values: pl.Series, read_as: Percent | None, feature: Feature) -> None:
    """Refuse a column that looks a hundredfold off, where only it or the model shows a % sign."""
    values, high = values.drop_nulls(), feature.high or 0
    if bool(read_as) == bool(feature.percent) or not values.dtype.is_numeric() or not len(values):
        return
    middle, upper = np.quantile(np.abs(values.to_numpy()), [0.5, 0.9])
    name = listing([feature.name])
    too_high = middle / 100 <= high < middle
    too_low = 0 < upper < min(1.5, high / 50)
    if (read_as == "points" and too_high) or (read_as == "fraction" and too_low and high > 5):
        raise Invalid.at(
            feature.name,
            f"{name} is in percent, but the model saw plain numbers up to {high:g}. Set "
            "`read.percent` to 'fraction' if 12.5% means 0.125, or to 'points' if it means 12.5.",
        )
    is_off = too_high if feature.percent == "fraction" else too_low
    is_far = middle > 3 * high or 3 * upper < (feature.low or 0)
    if feature.percent and is_off and (is_far or len(values) >= _ENOUGH_VALUES):
        learnt = 12.5 if feature.percent == "points" else 0.125
        raise Invalid.at(
            feature.name,
            f"The model learnt 12.5% in {name} as {learnt}, and these values look a hundredfold "
            f"off. Write them with a % sign or, if they are right, set `read.percent` to "
            f"'{feature.percent}'.",
        )
