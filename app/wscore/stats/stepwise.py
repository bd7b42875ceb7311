"""Stepwise selection by Wilks' lambda. A group of terms, such as one category's, moves whole."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.covariance import TOLERANCE, deviations, rescale
from wscore.stats.moments import Moments
from wscore.stats.results import FTest
from wscore.stats.significance import wilks_test


@dataclass(frozen=True)
class Move:
    """What one group adds to the others in the model."""

    group: int
    log_lambda: float  # ln of the partial Wilks' lambda
    test: FTest


@dataclass(frozen=True)
class SelectionStep:
    move: Move
    entered: bool
    wilks_lambda: float  # Of the model after the step.


class Selection:
    """The within and total scatter, swept on the groups that are in the model.

    After sweeping, an outside group's block is its scatter given the model's terms, and an inside
    group's is minus the inverse of its scatter given the others.
    """

    def __init__(
        self, moments: Moments, pooled: Floats, groups: Sequence[Ints], *, full: bool = False
    ) -> None:
        within = pooled * moments.freedom
        self._swept = rescale(np.array([within, within + moments.between]), deviations(within))
        self._groups, self._k, self._freedom = groups, len(moments.counts), moments.freedom
        self.inside = set(range(len(groups)) if full else ())
        self._terms_inside = sum(map(len, groups)) if full else 0
        self.log_lambda = 0.0
        if full:
            self.log_lambda = float(_log_ratio(self._swept))
            self._swept = -np.linalg.inv(self._swept).astype(np.float64)

    def log_lambdas(self, groups: Sequence[int]) -> Floats:
        """Partial lambdas of groups of one size; NaN for one that the model already explains."""
        terms = np.array([self._groups[group] for group in groups])
        blocks = self._swept[:, terms[:, :, None], terms[:, None, :]]
        inside = np.array([group in self.inside for group in groups])
        usable = inside | (np.linalg.eigvalsh(blocks[0])[:, 0] > TOLERANCE)
        logs = np.full(len(groups), np.nan)
        logs[usable] = _log_ratio(blocks[:, usable])
        return np.minimum(np.where(inside, -logs, logs), 0)

    def weigh(self, group: int) -> Move | None:
        """The test to enter or to remove."""
        (log_lambda,) = self.log_lambdas([group])
        if np.isnan(log_lambda):
            return None
        others = self._terms_inside - (len(self._groups[group]) if group in self.inside else 0)
        test = wilks_test(log_lambda, len(self._groups[group]), self._k, self._freedom - others)
        return Move(group, log_lambda, test)

    def contenders(self, groups: Iterable[int]) -> Iterator[Move]:
        """Of each size, the strongest group outside and the weakest inside: no other can move."""
        alike: dict[tuple[int, bool], list[int]] = {}
        for group in groups:
            alike.setdefault((len(self._groups[group]), group in self.inside), []).append(group)
        for (_, inside), members in alike.items():
            logs = self.log_lambdas(members)
            best = np.nan_to_num(-logs if inside else logs, nan=np.inf).argmin()
            if move := self.weigh(members[best]):
                yield move

    def apply(self, move: Move) -> SelectionStep:
        terms, entering = self._groups[move.group], move.group not in self.inside
        sign = 1 if entering else -1
        for matrix in self._swept:
            inverse = np.linalg.inv(matrix[np.ix_(terms, terms)])
            slopes = matrix[:, terms] @ inverse
            matrix -= slopes @ matrix[terms]
            matrix[:, terms], matrix[terms] = sign * slopes, sign * slopes.T
            matrix[np.ix_(terms, terms)] = -inverse
        self.inside ^= {move.group}
        self._terms_inside += sign * len(terms)
        self.log_lambda += sign * move.log_lambda
        return SelectionStep(move, entering, float(np.exp(self.log_lambda)))


def _log_ratio(pair: Floats) -> Floats:
    within, total = np.linalg.slogdet(pair).logabsdet
    ratio: Floats = within - total
    return ratio


def select_groups(
    moments: Moments,
    pooled: Floats,
    groups: Sequence[Ints],
    *,
    direction: str,
    passes: Callable[[Move, bool], bool],
    forced: Collection[int] = (),
) -> tuple[set[int], list[SelectionStep]]:
    """The chosen groups and the steps taken. `backward` needs `pooled` to have full rank.

    `passes(move, True)` says whether a group may enter, and `passes(move, False)` may stay.
    """
    selection = Selection(moments, pooled, groups, full=direction == "backward")
    steps = []
    for group in forced:
        if group not in selection.inside and (move := selection.weigh(group)):
            steps.append(selection.apply(move))
    # Groups of different sizes could otherwise enter and leave in a circle.
    visited = {frozenset(selection.inside)}
    while True:
        free = (group for group in range(len(groups)) if group not in forced)
        moves = [
            move
            for move in selection.contenders(free)
            if frozenset(selection.inside ^ {move.group}) not in visited
        ]
        leaving = [m for m in moves if m.group in selection.inside and not passes(m, False)]
        entering = [m for m in moves if m.group not in selection.inside and passes(m, True)]
        if leaving and direction != "forward":
            steps.append(selection.apply(max(leaving, key=lambda move: move.log_lambda)))
        elif entering and direction != "backward":
            steps.append(selection.apply(min(entering, key=lambda move: move.log_lambda)))
        else:
            return selection.inside, steps
        visited.add(frozenset(selection.inside))
