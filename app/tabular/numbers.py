"""Numbers as people write them: 1 234,50 zł, $1,234.50, (12), 12.5%."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from app.tabular.options import ColumnType, Decimal

# Text that loses nothing by becoming a number: 00123 and a card number would.
PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$"
IDENTIFIER = r"^\s*(0[0-9]+|-?[0-9]{16,})\s*$"
# Either 1234 or a little over 1.
AMBIGUOUS = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"

_UNIT = r"(?i)%|(?:NT|US|HK|R)?\p{Sc}|zł|PLN|USD|EUR|GBP|CHF|CNY|RMB|TWD|DM|Kč|kr\.?|元"
_LOOKALIKES = dict(
    zip("０１２３４５６７８９．，％－−–\xa0\u202f\u2009’", "0123456789.,%---   '", strict=True)
)


@dataclass(frozen=True)
class Numbers:
    """One column's way of writing numbers."""

    kind: ClassVar[ColumnType] = "number"
    decimal: Decimal = "."
    # Until the file has shown which mark is which, the other one is not taken for thousands.
    certain: bool = False
    unit: str | None = None
    divisor: int = 1

    def parse(self, text: pl.Series) -> pl.Series:
        """Float64, with null for whatever is not such a number."""
        other = "." if self.decimal == "," else ","
        groups = " '" + (other if self.certain else "")
        whole = rf"[0-9]+|[1-9][0-9]{{0,2}}([{groups}][0-9]{{2}})*([{groups}][0-9]{{3}})+"
        mark = f"[{self.decimal}]"
        bare, unit = split_unit(text)
        valid = bare.str.contains(
            rf"^[-+]?(({whole})({mark}[0-9]*)?|{mark}[0-9]+)([eE][-+]?[0-9]+)?$"
        )
        digits = bare.str.replace_all(f"[{groups}]", "").str.replace(",", ".", literal=True)
        values = digits.cast(pl.Float64, strict=False)
        # A currency may be left off a cell, but 0.5 among percentages could mean either.
        unit_fits = (unit == (self.unit or "")).fill_null(self.unit != "%") | (values == 0)
        return pl.select(pl.when(valid & unit_fits).then(values / self.divisor)).to_series()

    def parse_plain(self, cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        """A quick `parse` that gives null for all but the plainest cells."""
        if dtype.is_numeric():
            return cells.cast(pl.Float64)
        text = cells.cast(pl.String)
        if self.unit == "%":
            return pl.repeat(None, pl.len(), dtype=pl.Float64)
        if self.decimal == ",":
            text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        return text.cast(pl.Float64, strict=False)


def split_unit(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell without its currency or percent sign and with a minus in front, and that sign."""
    text = text.str.replace_many(_LOOKALIKES)
    before, after = rf"^([-+(]?)\s*({_UNIT})\s*", rf"\s*({_UNIT})(\)?)$"
    unit = text.str.extract(before, 2).fill_null(text.str.extract(after, 1)).str.to_lowercase()
    bare = text.str.replace(before, "${1}").str.replace(after, "${2}")
    return bare.str.replace(r"^\((.+)\)$|^([^-]+)-$", "-${1}${2}"), unit


def commonest_unit(text: pl.Series) -> str | None:
    units = Counter(split_unit(text)[1].drop_nulls())
    if 2 * units["%"] < len(text):
        del units["%"]
    return min(units, key=lambda unit: (-units[unit], unit), default=None)


def decimal_evidence(text: pl.Series, *, point_may_group: bool) -> Counter[Decimal]:
    """How many cells speak for each decimal mark."""
    bare = split_unit(text)[0]
    point = Numbers(".", certain=True).parse(bare).is_not_null()
    comma = Numbers(",", certain=True).parse(bare).is_not_null()
    votes: Counter[Decimal] = Counter({".": int((point & ~comma).sum())})
    votes[","] = int((comma & ~point).sum())
    # 1,200 beside 750 is thousands: no format of decimals pads the one and not the other.
    if bare.str.contains(r"^-?[1-9][0-9]{2}$").any():
        unsure = bare.filter(bare.str.contains(AMBIGUOUS))
        for group in ",." if point_may_group else ",":
            cells = unsure.filter(unsure.str.contains(group, literal=True))
            if cells.str.ends_with("0").any():
                votes["." if group == "," else ","] += len(cells)
    return +votes
