"""Numbers as people write them: 1 234,50 zł, $1,234.50, (12), 12.5%."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from wscore.tabular.options import ColumnType, Decimal, Percent

# Text that loses nothing by becoming a number: 00123, 62.10 and a card number would.
PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.0|\.[0-9]*[1-9])?$"
IDENTIFIER = r"^\s*(0[0-9]+|-?[0-9]{16,}|\+[1-9]( ?[0-9]){8,})\s*$"
# Either 1234 or a little over 1.
AMBIGUOUS = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"

_UNIT = r"(?i:[%％€£¥￥₹₽元]|(?:NT|US|HK|R)?\$|zł|PLN|USD|EUR|GBP|CHF|CNY|RMB|TWD|DM|Kč|kr\.?)"
_MAY_BE_A_NUMBER = rf"^([^A-Za-z]|{_UNIT})*[0-9０-９]([^A-Za-z]|[eE]|{_UNIT})*$"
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

    @property
    def _group_marks(self) -> str:
        return " '" + (".,".replace(self.decimal, "") if self.certain else "")

    @property
    def pattern(self) -> str:
        group, mark = f"[{self._group_marks}]", f"[{self.decimal}]"
        # Groups of two are the Indian way: 12,34,567.
        whole = rf"[0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{2}})*({group}[0-9]{{3}})+"
        return rf"^[-+]?(({whole})({mark}[0-9]*)?|{mark}[0-9]+)([eE][-+]?[0-9]+)?$"

    def parse(self, text: pl.Series) -> pl.Series:
        """Float64, with null for whatever is not such a number."""
        bare, unit = _split_unit(text)
        valid = bare.str.contains(self.pattern)
        digits = bare.str.replace_many(dict.fromkeys(self._group_marks, "") | {self.decimal: "."})
        values = digits.cast(pl.Float64, strict=False)
        # A currency may be left off a cell, but 0.5 among percentages could mean either.
        unit_fits = (unit == (self.unit or "")).fill_null(self.unit != "%") | (values == 0)
        return pl.select(pl.when(valid & unit_fits).then(values)).to_series()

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


def rescaled(values: pl.Series, given: Percent | None, wanted: Percent | None) -> pl.Series:
    """Percentages in other units, rounded so that 0.976 and 97.6 give exactly each other."""
    if given in (None, wanted):
        return values
    return (values * (100 if wanted == "points" else 0.01)).round_sig_figs(15)


def _split_unit(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell without its currency or percent sign and with a minus in front, and that sign."""
    if not text.str.contains(r"^.+-|[^-0-9., ]").any():
        return text, text.clear(len(text))
    text = text.str.replace_many(_LOOKALIKES)
    before, after = rf"^([-+(]?) *({_UNIT}) *", rf" *({_UNIT})(\)?)$"
    unit = text.str.extract(before, 2).fill_null(text.str.extract(after, 1)).str.to_lowercase()
    bare = text.str.replace(before, "${1}").str.replace(after, "${2}")
    # 3.030,- is a price with no cents.
    bare = bare.str.replace(r"([0-9][.,])[-—]{1,2}(\)?)$", "${1}00${2}")
    # Excel's accounting format shows zero as $ -.
    bare = bare.set((bare == "-") & unit.is_not_null() & (unit != "%"), "0")
    return bare.str.replace(r"^\((.+)\)$|^([^-]+)-$", "-${1}${2}"), unit


@dataclass(frozen=True)
class Survey:
    """What a sample of one column says about its numbers."""

    # The cells that are no number with either decimal mark.
    strays: pl.Series
    # How many cells are evidence for each decimal mark.
    votes: Counter[Decimal]
    unit: str | None = None


def survey(text: pl.Series, *, point_may_group: bool) -> Survey:
    bare, unit = text, None
    point = text.cast(pl.Float64, strict=False).is_not_null()
    if point.all():
        comma = ~text.str.contains(".", literal=True) | text.str.contains(AMBIGUOUS)
    elif not text.str.contains(_MAY_BE_A_NUMBER).any():
        return Survey(text, Counter())
    else:
        bare, units = _split_unit(text)
        point, comma = (bare.str.contains(Numbers(mark, True).pattern) for mark in (".", ","))
        counts = Counter(units.drop_nulls())
        if 2 * counts["%"] < len(text):
            del counts["%"]
        unit = min(counts, key=lambda unit: (-counts[unit], unit), default=None)
    votes = Counter[Decimal]({".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())})
    if len(unsure := bare.filter(bare.str.contains(AMBIGUOUS))):
        # A typo or two cannot turn a column of 1,234 into decimals.
        if 20 * votes.total() < len(unsure):
            votes.clear()
        # 1,200 beside 750 is thousands: a format with three decimals would write 750,000.
        hundreds = bare.filter(bare.str.contains(r"^-?[1-9][0-9]{2}$")).unique()
        if len(hundreds) and unsure.str.contains(",..0$").any():
            votes["."] += len(unsure)
        pointed = unsure.filter(unsure.str.contains(".", literal=True))
        is_padded = len(hundreds) and pointed.str.contains("0$").any()
        # Where a point is usually decimal, it takes more: 999 may be a code.
        is_clear = len(hundreds) >= 3 or (
            is_padded and len(pointed) >= 10 and not hundreds.str.contains("99.|888|777").all()
        )
        if (is_padded and point_may_group) or (is_clear and not votes["."]):
            votes[","] += len(pointed)
    return Survey(text.filter(~point & ~comma), +votes, unit)
