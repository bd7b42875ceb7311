"""From the terms that a result shows to the *values* that are clustered: amounts transformed,
wild values pulled in, and each flag as one column however it was written."""

from dataclasses import dataclass, field, replace

import numpy as np

from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.clustering.outliers import find_fences
from wscore.stats.clustering.plan import Plan

RANK_KNOTS = 1_001
LEAST_SKEW = 1.5
# A column with no more values than this is a rating or a code. Its shape says nothing of groups.
FEW_VALUES = 7
# Between the two values of a flag: a mismatch then adds 2 to the squared distance, as a
# category's does.
FLAG_STEP = 2**0.5


@dataclass(frozen=True)
class Terms:
    """What the p columns of a matrix are. A category has a 0/1 column for each level."""

    category: Ints  # (p,), a number shared by the columns of one category; -1 for a number
    marks_gaps: Bools  # (p,), the column for a category's gaps

    @classmethod
    def numbers(cls, count: int) -> "Terms":
        return cls(np.full(count, -1), np.zeros(count, np.bool_))


def _none() -> Ints:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Recoding:
    """Each step lists the columns of the values that it changes. The defaults change nothing."""

    kept: Ints  # (q,), the term that each column comes from
    logged: Ints = field(default_factory=_none)
    shifts: Floats = field(default_factory=lambda: np.empty((0, 2)))  # added; the least sum seen
    ranked: Ints = field(default_factory=_none)
    knots: Floats = field(default_factory=lambda: np.empty((0, 2, 0)))  # values; their ranks
    fenced: Ints = field(default_factory=_none)
    fences: Floats = field(default_factory=lambda: np.empty((0, 4)))  # two limits, two edges
    flags: Ints = field(default_factory=_none)
    codes: Floats = field(default_factory=lambda: np.empty((0, 2)))  # the value for 0; a factor
    gap_terms: Ints = field(default_factory=_none)  # the term that marks a flag's gaps, or -1

    def apply(self, matrix: Floats) -> Floats:
        """(n, p) to (n, q). NaN is a gap."""
        if not any(map(len, (self.logged, self.ranked, self.fenced, self.flags))):
            return matrix
        values = matrix.take(self.kept, axis=1)
        for j, (shift, least) in zip(self.logged, self.shifts, strict=True):
            shifted = values[:, j] + shift
            values[:, j] = np.log(np.where(shifted <= 0, least, shifted))
        for j, (knots, ranks) in zip(self.ranked, self.knots, strict=True):
            values[:, j] = np.interp(values[:, j], knots, ranks)
        for j, (below, above, low, high) in zip(self.fenced, self.fences, strict=True):
            values[values[:, j] < below, j], values[values[:, j] > above, j] = low, high
        for j, (zero, factor), gaps in zip(self.flags, self.codes, self.gap_terms, strict=True):
            values[:, j] = (values[:, j] - zero) * factor
            if gaps >= 0:
                values[matrix[:, gaps] == 1, j] = np.nan
        return values

    @property
    def transformed(self) -> Ints:
        return np.concatenate([self.logged, self.ranked])

    def without_fences(self) -> "Recoding":
        return replace(self, fenced=_none(), fences=np.empty((0, 4)))


def fit_recoding(matrix: Floats, terms: Terms, plan: Plan) -> tuple[Recoding, Ints]:
    """Also returns the wild cells, as a row and a term each (m, 2)."""
    # The cosine measures angles at 0, which recoding a flag would move.
    pairs = {} if plan.metric == "cosine" else _two_level_categories(terms)
    dropped = [term for first, gaps in pairs.values() for term in (first, gaps) if term >= 0]
    kept = np.delete(np.arange(matrix.shape[1]), dropped)
    recoding = _transforms(matrix, kept, plan)
    values = recoding.apply(matrix) if any(plan.transforms) else matrix
    values = values if values.shape[1] == len(kept) else values.take(kept, axis=1)

    found = find_fences(values)
    fenced = np.flatnonzero(np.isfinite(found.limits).any(axis=0))
    fences = np.concatenate([found.limits, found.edges]).T[fenced]
    wild = np.argwhere((values[:, fenced] < fences[:, 0]) | (values[:, fenced] > fences[:, 1]))
    wild[:, 1] = kept[fenced][wild[:, 1]]
    if not plan.keeps_wild_values:
        recoding = replace(recoding, fenced=fenced, fences=fences)

    flags, codes, gap_terms = [], [], []
    for j, term in enumerate(kept.tolist() if plan.metric != "cosine" else []):
        gaps = pairs.get(term, (-1, -1))[1]
        column = values[:, j] if gaps < 0 else values[matrix[:, gaps] == 0, j]
        is_candidate = term in pairs or terms.category[term] < 0
        if is_candidate and (code := _flag_code(column, found.edges[:, j], plan.standardize)):
            flags.append(j)
            codes.append(code)
            gap_terms.append(gaps)
    return replace(
        recoding,
        flags=np.array(flags, np.int64),
        codes=np.reshape(codes, (-1, 2)),
        gap_terms=np.array(gap_terms, np.int64),
    ), wild


def _two_level_categories(terms: Terms) -> dict[int, tuple[int, int]]:
    """For the term of each one's second level: the terms of its first and of its gaps, or -1."""
    pairs = {}
    for category in np.unique(terms.category[terms.category >= 0]):
        levels = np.flatnonzero((terms.category == category) & ~terms.marks_gaps).tolist()
        gaps = np.flatnonzero((terms.category == category) & terms.marks_gaps).tolist()
        if len(levels) == 2:
            pairs[levels[1]] = (levels[0], gaps[0] if gaps else -1)
    return pairs


def _flag_code(column: Floats, edges: Floats, standardize: bool) -> list[float]:
    """Empty unless the column has two values. The commoner becomes 0, whatever it is called."""
    low, high = edges
    if low == high or any(((low < part) & (part < high)).any() for part in (column[:100], column)):
        return []
    factor = FLAG_STEP / (high - low) if standardize else 1.0
    rising = np.count_nonzero(column >= high) <= np.count_nonzero(column <= low)
    return [low, factor] if rising else [high, -factor]


def _transforms(matrix: Floats, kept: Ints, plan: Plan) -> Recoding:
    logged, shifts, ranked, knots = [], [], [], []
    for j, term in enumerate(kept if plan.transforms else []):
        if (transform := plan.transforms[term]) is None:
            continue
        column = np.sort(matrix[~np.isnan(matrix[:, term]), term])
        distinct = np.unique(column)
        if len(distinct) <= 2:
            continue
        if transform == "log":
            logged.append(j)
            shifts.append([shift := _log_shift(column), column[0] + shift])
        else:
            source = distinct if len(distinct) <= RANK_KNOTS else column
            at = source[np.linspace(0, len(source) - 1, RANK_KNOTS).round().astype(np.int64)]
            below, up_to = column.searchsorted(at, "left"), column.searchsorted(at, "right")
            ranked.append(j)
            knots.append([at, (below + up_to) / (2 * len(column))])
    return Recoding(
        kept,
        np.array(logged, np.int64),
        np.reshape(shifts, (-1, 2)),
        np.array(ranked, np.int64),
        np.reshape(knots, (-1, 2, RANK_KNOTS)),
    )


def skewed_columns(values: Floats) -> Ints:
    """The columns with a long upper tail that logarithms would shorten."""
    columns = (column[~np.isnan(column)] for column in values.T)
    return np.flatnonzero(
        [
            len(np.unique(column)) > FEW_VALUES
            and (skew := _skewness(column)) > LEAST_SKEW
            and abs(_skewness(np.log(column + _log_shift(column)))) < skew / 2
            for column in columns
        ]
    )


def _skewness(column: Floats) -> float:
    offsets = (column - column.mean()) / (np.ptp(column) or 1.0)
    return float((offsets**3).mean() / (offsets.std() ** 3 or 1.0))


def _log_shift(column: Floats) -> float:
    """What to add before taking logarithms: 1 for most counts, and in step with the units."""
    if (least := column.min()) > 0:
        return 0.0
    return float(np.quantile(column[column > least] - least, 0.1, method="lower") - least)
