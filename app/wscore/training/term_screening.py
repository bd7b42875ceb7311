"""Which terms can be fitted, with a note on each of the others."""

from collections.abc import Sequence

import numpy as np

from wscore.errors import Fault, Invalid, listing
from wscore.limits import MAX_TERMS
from wscore.model.features import Term
from wscore.stats.arrays import Bools, Ints
from wscore.stats.covariance import independent_terms
from wscore.stats.moments import Moments
from wscore.stats.screening import LEAST_TOLERANCE, screen

# With fewer rows than this in a class, an indicator's variance there is mostly chance.
_LEAST_MARKED_ROWS = 5
_MOST_NOTES = 20


def term_groups(terms: Sequence[Term]) -> dict[str, Ints]:
    """For each feature or pair, the positions of its terms."""
    groups: dict[str, list[int]] = {}
    for index, term in enumerate(terms):
        groups.setdefault(term.group, []).append(index)
    return {name: np.array(group) for name, group in groups.items()}


def usable_terms(terms: Sequence[Term], moments: Moments) -> tuple[Ints, list[str], bool]:
    """The terms worth keeping, notes on the rest, and whether rows are too few for full rank."""
    found = screen(moments, np.unique([term.group for term in terms], return_inverse=True)[1])
    varying = np.setdiff1d(np.arange(len(terms)), found.constant)
    # With more terms than rows, some combination separates any classes, so that proves nothing.
    rank_limit = min(moments.rows.sum() - len(moments.rows), moments.freedom)
    singular = len(found.joint_separators) > 0 and len(varying) > rank_limit
    if len(found.separators) or (len(found.joint_separators) and not singular):
        culprits = found.separators if len(found.separators) else found.joint_separators
        raise separator_refusal(list(term_groups([terms[index] for index in culprits])))
    collinear = {} if singular else found.collinear
    unbinned = found.constant[[terms[index].kind == "steps" for index in found.constant]]
    notes = [
        f"Dropped {listing((terms[index].name for index in dropped), MAX_TERMS)}: {reason}."
        for dropped, reason in [
            (np.setdiff1d(found.constant, unbinned), "constant"),
            (
                unbinned,
                "all values fell into one bin, for too few rows or too little effect in the "
                "direction allowed",
            ),
        ]
        if len(dropped)
    ]
    if not len(varying):
        message = f"Every feature is constant: {listing(term_groups(terms))}. Add one that varies."
        if len(unbinned):
            message = (
                f"All values of {listing(term_groups(terms))} fell into one bin, for too few rows "
                "or too little effect. Add rows or features, or set `encoding` to 'plain'."
            )
        raise Invalid.at("features", message, code="no_features")
    return (
        np.setdiff1d(varying, list(collinear)),
        notes + _collinear_notes(terms, collinear),
        singular,
    )


def separator_refusal(names: Sequence[str]) -> Invalid:
    return Invalid(
        f"The class can be read off {listing(names)} exactly. That usually means the outcome has "
        "leaked into the inputs. Add the column that records it to `ignore`.",
        code="perfect_separator",
        errors=[Fault("Separates the classes perfectly.", name) for name in names],
    )


def _collinear_notes(terms: Sequence[Term], collinear: dict[int, Ints]) -> list[str]:
    names, dropped = [term.name for term in terms], list(collinear)
    notes = [
        f"Dropped {listing([names[index]])}: collinear with "
        f"{listing((names[other] for other in collinear[index]), 5)}. Less than "
        f"{LEAST_TOLERANCE:.1%} of its variance is its own."
        for index in dropped[:_MOST_NOTES]
    ]
    if rest := [names[index] for index in dropped[_MOST_NOTES:]]:
        notes.append(f"Dropped {listing(rest, MAX_TERMS)}: collinear too.")
    return notes


def thin_indicators(terms: Sequence[Term], moments: Moments, kinds: Sequence[str]) -> Bools:
    """The indicators of these kinds that some class has too few rows to give a variance."""
    is_indicator = np.array([term.kind in kinds for term in terms])
    if not is_indicator.any():
        return is_indicator
    marked = (moments.origin + moments.means) * moments.counts[:, None]
    rarer = np.minimum(marked, moments.counts[:, None] - marked).min(axis=0)
    thin: Bools = is_indicator & (rarer < _LEAST_MARKED_ROWS - 1e-6)
    # Two fields may also be empty together throughout one class. Their indicators are dropped.
    others = np.flatnonzero(~thin)
    order = others[np.argsort(is_indicator[others], kind="stable")]
    for covariance in moments.select(order).covariances:
        thin[order] |= is_indicator[order] & ~independent_terms(covariance)
    return thin
