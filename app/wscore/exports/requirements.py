"""The plain requirements that the checks of an imported file are made of."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from wscore.errors import Invalid
from wscore.limits import MAX_MAGNITUDE
from wscore.schema import Schema

MAX_ITEMS = 10_000
_SHARES = """priors prior shrinkage share shares correlations wilks_lambda p_value
    error_rate class_error_rates resubstitution_error_rate leave_one_out_error_rate brier auc ks
    k_fold_error_rate encoding_aucs false_positive_rates true_positive_rates predicted observed
    approval_rate referral_rate decline_rate bad_rate approval_ratio probability_of_default
    chi_square_p_value"""
_AMOUNTS = """costs count errors confusion undecided counts_i counts_j good bad good_referred
    bad_referred cost mean_cost standard_deviations eigenvalues"""
# Squares of the inputs or of their inverses, and sums of those.
_LARGE = """covariance pooled_covariance whiteners weights canonical coefficients limits means
    center f"""
_USUAL = (-MAX_MAGNITUDE, MAX_MAGNITUDE)
# By a field's name, the range of the numbers in it. Shares may miss theirs by rounding.
_RANGES = {
    **dict.fromkeys(_SHARES.split(), (-1e-9, 1 + 1e-9)),
    **dict.fromkeys(_AMOUNTS.split(), (0, 10 * MAX_MAGNITUDE)),
    **dict.fromkeys(_LARGE.split(), (-1e220, 1e220)),
}


def require(holds: object, field: str, must: str) -> None:
    if not holds:
        message = f"`{field[:300]}` must {must}. Export the model again, and import it unchanged."
        raise Invalid.at(field[:300], message, code="invalid_model")


def check_values(value: Any, field: str = "", within: tuple[float, float] = _USUAL) -> None:
    """Sizes and ranges, wherever in the file they are."""
    if isinstance(value, Schema):
        for name, item in value:
            check_values(item, f"{field}.{name}".lstrip("."), _RANGES.get(name, _USUAL))
    elif isinstance(value, dict | list | tuple):
        require(len(value) <= MAX_ITEMS, field, f"hold at most {MAX_ITEMS} items")
        items = [*value, *value.values()] if isinstance(value, dict) else value
        is_numbers = items and set(map(type, items)) == {float}
        for item in (min(items), max(items)) if is_numbers else items:
            check_values(item, field, within)
    elif isinstance(value, float):
        require(within[0] <= value <= within[1], field, "be from {:g} to {:g}".format(*within))
    elif isinstance(value, int):
        require(0 <= value <= 2**53, field, "be a count")
    elif isinstance(value, str) and not field.endswith(("notes", "message")):
        is_name = len(value) <= 500 and min(value, default=" ") >= " "
        require(is_name, field, "be short, and free of control characters")


def _shaped(value: Any, *shape: int) -> bool:
    return len(value) == shape[0] and (not shape[1:] or all(_shaped(v, *shape[1:]) for v in value))


def check_shapes(part: Schema, field: str, **shapes: tuple[int, ...]) -> None:
    for name, shape in shapes.items():
        value, size = getattr(part, name), " by ".join(map(str, shape))
        require(value is None or _shaped(value, *shape), f"{field}.{name}", f"hold {size} items")


def rises(values: Iterable[float]) -> bool:
    return all(a < b for a, b in pairwise(values))
