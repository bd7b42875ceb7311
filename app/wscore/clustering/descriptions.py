"""Each cluster in one line."""

from collections.abc import Sequence

import numpy as np

from wscore.clustering.columns import terms_of
from wscore.model.features import Feature
from wscore.stats.arrays import Floats

# In standard deviations: a smaller difference from the mean of all rows sets no cluster apart.
NOTABLE = 0.3
MOST_TRAITS = 4


def descriptions(features: Sequence[Feature], centers: Floats, effects: Floats) -> list[str]:
    """`centers` (k, p) are in the original units, and `effects` in standard deviations."""
    if len(centers) == 1 and abs(effects).max() < NOTABLE:
        return ["All rows"]
    terms = terms_of(features)
    starts = np.flatnonzero(np.diff([term.feature for term in terms], prepend=-1))
    ends = [*starts[1:], len(terms)]
    strengths = np.maximum.reduceat(abs(effects), starts, axis=1) if len(centers) else effects
    lines = []
    for center, effect, strength in zip(centers, effects, strengths, strict=True):
        traits = []
        for index in np.argsort(-strength, kind="stable")[:MOST_TRAITS]:
            if strength[index] < NOTABLE:
                break
            own = slice(starts[index], ends[index])
            names = [term.name for term in terms[own]]
            trait = _level if features[index].levels else _amount
            traits.append(trait(names, center[own], effect[own]))
        lines.append(", ".join(traits) or "near the average in everything")
    return lines


def _amount(names: list[str], means: Floats, effects: Floats) -> str:
    mean = f"{means[0]:,.0f}" if 100 <= abs(means[0]) < 1e15 else f"{means[0]:.3g}"
    return f"{'high' if effects[0] > 0 else 'low'} {names[0]} (mean {mean})"


def _level(names: list[str], shares: Floats, effects: Floats) -> str:
    """A category is described by its most over-represented level, if there is one."""
    if effects.max() >= NOTABLE:
        return f"{names[effects.argmax()]} ({shares[effects.argmax()]:.0%})"
    return f"seldom {names[effects.argmin()]} ({shares[effects.argmin()]:.0%})"
