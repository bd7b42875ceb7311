"""Clustering from start to finish: a table and options in, a finished clustering out."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wscore.clustering import findings
from wscore.clustering.columns import ChosenColumns, choose_inputs, matrix_of, terms_of
from wscore.clustering.finished import Finished, Part
from wscore.clustering.options import ClusteringOptions
from wscore.clustering.summary import result_of
from wscore.errors import Invalid, TooLarge, listing
from wscore.limits import MIB
from wscore.stats.arrays import Floats
from wscore.stats.clustering import views
from wscore.stats.clustering.plan import Plan, memory_needed, rows_that_fit, stage
from wscore.stats.clustering.recoding import Terms
from wscore.stats.clustering.space import prepare
from wscore.tabular.table import Table

if TYPE_CHECKING:
    from wscore.stats.clustering.fit import ClusterFit

# Up to this size, faults that only the values reveal are answered at once and not by the job.
_CELLS_CHECKED_AT_ONCE = 200_000
_LIBRARY_BYTES = 400 * MIB


def check(table: Table, options: ClusteringOptions, allowed_bytes: int | None = None) -> None:
    """Raise what can be known to be wrong without the work itself."""
    inputs = choose_inputs(table, options)
    plan, terms = _plan(options, inputs), [term.name for term in terms_of(inputs.features)]
    if table.row_count < 2:
        raise Invalid.at("rows", "Clustering needs at least 2 rows. Send more.")
    if any(len(center) != len(terms) for center in options.initial_centers or []):
        message = f"Each of `initial_centers` needs {len(terms)} numbers, for {listing(terms)}."
        raise Invalid.at("initial_centers", message)
    if allowed_bytes is not None:
        _check_memory(
            plan, table.row_count, len(terms_of(inputs.features + inputs.profile)), allowed_bytes
        )
    if table.row_count * len(terms) <= _CELLS_CHECKED_AT_ONCE:
        prepare(_matrix(table, inputs), plan, _terms(inputs))


def cluster(
    table: Table,
    options: ClusteringOptions,
    progress: Callable[[float], None] = lambda share: None,
    allowed_bytes: int | None = None,
) -> Finished:
    from wscore.stats.clustering import fit  # loads Numba, which `check` does not need

    inputs = choose_inputs(table, options)
    plan = _plan(options, inputs)
    if allowed_bytes is not None:
        plan = replace(plan, memory=allowed_bytes - _LIBRARY_BYTES)
    found = fit.cluster(_matrix(table, inputs), plan, _terms(inputs), stage(progress, 0.02, 0.98))
    result, parts = result_of(found, inputs, table), _parts(found, options.seed)
    result.notes.extend(table.notes + inputs.notes + findings.notes(found, result, options, plan))
    return Finished(
        options, result, inputs.features, inputs.label, table, list(parts), parts.__getitem__
    )


def _plan(options: ClusteringOptions, inputs: ChosenColumns) -> Plan:
    shared = Plan.__dataclass_fields__.keys() & ClusteringOptions.model_fields
    fields = {name: getattr(options, name) for name in shared}
    fields["k"] = None if options.k == "auto" else options.k
    names = [inputs.features[term.feature].name for term in terms_of(inputs.features)]
    return Plan(**fields, transforms=[inputs.transforms.get(name) for name in names])


def _matrix(table: Table, inputs: ChosenColumns) -> Floats:
    return matrix_of(table, inputs.features, [feature.name for feature in inputs.features])


def _terms(inputs: ChosenColumns) -> Terms:
    terms = terms_of(inputs.features)
    categories = [-1 if term.is_number else term.feature for term in terms]
    return Terms(np.array(categories), np.array([term.marks_gaps for term in terms]))


def _check_memory(plan: Plan, rows: int, terms: int, allowed: int) -> None:
    needed = memory_needed(plan, rows, terms) + _LIBRARY_BYTES
    if needed <= allowed:
        return
    remedy = "use fewer features"
    if plan.needs_all_distances:
        remedy = "use `kmeans`, or ward, complete or single `linkage` with the euclidean `metric`"
    elif plan.method == "mixture":
        remedy = "use `kmeans`"
    raise TooLarge(
        f"Clustering {rows:,} rows this way needs about {needed // MIB:,} MiB, and a job may use "
        f"{allowed // MIB:,} (WSCORE_JOB_MEMORY_MIB). Send at most "
        f"{rows_that_fit(plan, terms, allowed - _LIBRARY_BYTES):,} rows, or {remedy}.",
        code="too_large_for_memory",
    )


def _parts(found: "ClusterFit", seed: int) -> dict[Part, dict[str, Any]]:
    rows, partition = found.rows, found.partition
    parts: dict[Part, dict[str, Any]] = {
        "labels": {"labels": found.labels.astype(np.int16)},
        "recoding": vars(rows.recoding),
        "space": vars(rows.space),
        "centers": {"centers": found.point_centers},
        "scatter": vars(views.scatter(found, seed)),
    }
    if partition.tree is not None:
        parts["tree"] = {"tree": partition.tree, "order": rows.order.astype(np.int32)}
    if partition.mixture is None:
        parts["anchors"] = vars(views.anchors(found, seed))
    else:
        memberships = partition.mixture.memberships(rows.points)[np.argsort(rows.order)]
        parts["memberships"] = {"memberships": memberships}
        parts["mixture"] = vars(partition.mixture)
    return parts
