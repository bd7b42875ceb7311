"""From the raw matrix to the design matrix."""

from collections.abc import Sequence

import numpy as np

from wscore.model.features import Feature, LevelTerm, PairTerm, Steps, StepsTerm, Term, ValueTerm
from wscore.stats.arrays import Floats, Ints
from wscore.stats.binning_edges import bin_codes, bins_of

# Up to this many rows, the cost of a NumPy call for each term outweighs the searching.
FEW_ROWS = 16


def edges_of(steps: Steps) -> Floats:
    """As the raw matrix needs them: a category's levels are parted by their positions."""
    return np.array(range(1, len(steps.values)) if steps.edges is None else steps.edges, np.float64)


class _StepTables:
    """All the step terms, with their columns in the design matrix."""

    def __init__(self, terms: dict[int, StepsTerm]) -> None:
        self._columns = np.array(list(terms))
        self._each = [(at, edges_of(term), np.array(term.values)) for at, term in terms.items()]
        # Complex numbers sort by their real part first, so one search can serve every term. Each
        # term's edges end with an infinite one, which keeps edges and values aligned.
        self._edges = np.array(
            [complex(at, edge) for at, edges, _ in self._each for edge in (*edges, np.inf)]
        )
        self._values = np.concatenate([values for _, _, values in self._each])

    def apply(self, design: Floats) -> None:
        """Replace the inputs in these columns by their values. A gap gets any value."""
        if len(design) <= FEW_ROWS:
            found = self._edges.searchsorted(self._columns + 1j * design[:, self._columns], "right")
            design[:, self._columns] = self._values.take(found, mode="clip")
            return
        for at, edges, values in self._each:
            design[:, at] = values.take(bins_of(design[:, at], edges))


class _PairTable:
    def __init__(self, term: PairTerm, sources: list[int]) -> None:
        self._values = np.array(term.values)
        self._axes = [
            (source, edges_of(steps), np.array([*steps.values, steps.missing], np.int64))
            for source, steps in zip(sources, (term.rows, term.columns), strict=True)
        ]

    def of(self, raw: Floats) -> Floats:
        row, column = (at[bin_codes(raw[:, source], edges)] for source, edges, at in self._axes)
        values: Floats = self._values[row, column]
        return values


class Design:
    """Terms compiled against their features, to be applied to many raw matrices."""

    def __init__(self, features: Sequence[Feature], terms: Sequence[Term]) -> None:
        position = {feature.name: index for index, feature in enumerate(features)}
        # For each term, the features that it reads, and the first of them.
        self.reads = [[position[name] for name in term.features] for term in terms]
        self.sources: Ints = np.array([position[term.feature] for term in terms], dtype=np.int64)
        self._one_to_one = np.array_equal(self.sources, np.arange(len(features)))
        steps = {at: term for at, term in enumerate(terms) if isinstance(term, StepsTerm)}
        self._steps = _StepTables(steps) if steps else None
        self._pairs: list[tuple[int, _PairTable]] = []
        self._when_missing = np.zeros(len(terms))
        # Level terms test for their code, and missing terms for one that no value equals.
        self._codes = np.full(len(terms), np.nan)
        self._is_indicator = np.zeros(len(terms), dtype=np.bool_)
        for index, term in enumerate(terms):
            levels = features[self.sources[index]].levels or []
            if isinstance(term, ValueTerm):
                self._when_missing[index] = term.fill or 0.0
            elif isinstance(term, StepsTerm):
                self._when_missing[index] = term.missing
            elif isinstance(term, PairTerm):
                self._pairs.append((index, _PairTable(term, self.reads[index])))
            elif isinstance(term, LevelTerm):
                self._is_indicator[index] = True
                self._codes[index] = levels.index(term.level)
            else:
                self._is_indicator[index] = True
                self._when_missing[index] = 1.0
        self._has_indicators = bool(self._is_indicator.any())
        self._has_gaps = any(features[source].nullable for source in self.sources)

    def matrix(self, raw: Floats) -> Floats:
        """(n, features) to (n, terms). May return `raw` itself, so do not write to the result."""
        if self._one_to_one and not (self._has_indicators or self._has_gaps or self._steps):
            return raw
        design = raw.take(self.sources, axis=1, mode="wrap")  # The quickest mode; none wraps.
        gaps = np.isnan(design) if self._has_gaps else None
        if self._has_indicators:
            np.copyto(design, design == self._codes, where=self._is_indicator)
        if self._steps:
            self._steps.apply(design)
        if gaps is not None:
            np.copyto(design, self._when_missing, where=gaps)
        for index, table in self._pairs:
            design[:, index] = table.of(raw)
        return design
