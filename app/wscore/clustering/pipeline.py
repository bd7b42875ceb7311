"""Clustering from start to finish: a table and options in, a finished clustering out."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from wscore.clustering.columns import ChosenColumns, choose_inputs, matrix_of, terms_of
from wscore.clustering.finished import Finished, Part
from wscore.clustering.options import MAX_CLUSTERS, ClusteringOptions
from wscore.clustering.result import EvidenceRead, Result
from wscore.errors import Invalid, TooLarge, listing
from wscore.limits import MIB
from wscore.stats.arrays import Bools, Floats
from wscore.stats.clustering import views
from wscore.stats.clustering.plan import Plan, memory_needed, rows_that_fit, stage
from wscore.stats.clustering.space import prepare
from wscore.tabular.table import Table

if TYPE_CHECKING:
    from wscore.stats.clustering.fit import Clustering

# Up to this size, faults that only the values reveal are answered at once and not by the job.
_CELLS_CHECKED_AT_ONCE = 200_000
_LIBRARY_BYTES = 400 * MIB


def check(table: Table, options: ClusteringOptions, allowed_bytes: int | None = None) -> None:
    """Raise what can be known to be wrong without the work itself."""
    inputs, plan = choose_inputs(table, options), _plan(options)
    terms = [name for name, _ in terms_of(inputs.features)]
    if table.row_count < 2:
        raise Invalid.at("rows", "Clustering needs at least 2 rows. Send more.")
    if any(len(center) != len(terms) for center in options.initial_centers or []):
        message = f"Each of `initial_centers` needs {len(terms)} numbers, for {listing(terms)}."
        raise Invalid.at("initial_centers", message)
    if allowed_bytes is not None:
        _check_memory(plan, table.row_count, len(terms), allowed_bytes)
    if table.row_count * len(terms) <= _CELLS_CHECKED_AT_ONCE:
        matrix, numeric = _read(table, inputs)
        prepare(matrix, plan, numeric)


def cluster(
    table: Table, options: ClusteringOptions, progress: Callable[[float], None] = lambda share: None
) -> Finished:
    from wscore.stats.clustering import fit  # loads Numba, which `check` does not need

    inputs = choose_inputs(table, options)
    matrix, numeric = _read(table, inputs)
    found = fit.cluster(matrix, _plan(options), numeric, stage(progress, 0.02, 0.98))
    if found.partition.k > MAX_CLUSTERS:
        option = "height" if options.method == "hierarchical" else "min_cluster_size"
        message = f"That makes {found.partition.k:,} clusters, over the limit of {MAX_CLUSTERS:,}."
        raise Invalid.at(option, f"{message} Raise `{option}`.", code="too_many_clusters")
    result, parts = _result(found, options, inputs, table.notes), _parts(found, options.seed)
    return Finished(
        options, result, inputs.features, inputs.label, table, list(parts), parts.__getitem__
    )


def _plan(options: ClusteringOptions) -> Plan:
    fields = {name: getattr(options, name) for name in Plan.__dataclass_fields__}
    fields["k"] = None if options.k == "auto" else options.k
    return Plan(**fields)


def _read(table: Table, inputs: ChosenColumns) -> tuple[Floats, Bools]:
    matrix = matrix_of(table, inputs.features, [feature.name for feature in inputs.features])
    return matrix, np.array([numeric for _, numeric in terms_of(inputs.features)])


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


def _result(
    found: "Clustering", options: ClusteringOptions, inputs: ChosenColumns, notes: list[str]
) -> Result:
    space, k = found.rows.space, found.partition.k
    evidence = [EvidenceRead(**asdict(entry)) for entry in found.partition.evidence]
    real = None
    if options.k == "auto" and options.height is None and options.initial_centers is None:
        real = k > 1 and all(entry.real_groups for entry in evidence if entry.k == k)
    return Result(
        k=k,
        sizes=found.sizes.tolist(),
        noise=len(found.rows.order) - int(found.sizes.sum()),
        features=[name for name, _ in terms_of(inputs.features)],
        centers=found.centers.tolist(),
        standard_centers=space.standard_scores(found.centers).tolist(),
        within_ss=found.within_ss,
        total_ss=found.total_ss,
        real_groups=real,
        evidence=evidence,
        notes=notes + inputs.notes + _verdict(options, k, real, evidence),
    )


def _verdict(
    options: ClusteringOptions, k: int, real: bool | None, evidence: list[EvidenceRead]
) -> list[str]:
    if options.k not in ("auto", k):
        return [f"Only {k} of the {options.k} components are the likeliest for any row."]
    if real is None:
        return []
    if real:
        at_limit = bool(evidence) and k == options.max_k
        return ["The best k is the largest tried. Raise `max_k` to try more."] * at_limit
    if options.method == "density":
        return ["The data shows no real groups by density. Try a lower `min_cluster_size`."]
    if k > 1:
        return ["The data shows no real groups: the components overlap, with no gap between them."]
    by = " by the BIC" if options.method == "mixture" else ""
    note = f"The data shows no real groups{by}, so all rows are in one cluster."
    if evidence:
        best = max(evidence, key=lambda entry: entry.silhouette).k
        note += f" To split it all the same, give `k`: {best} has the widest silhouette."
    return [note]


def _parts(found: "Clustering", seed: int) -> dict[Part, dict[str, Any]]:
    rows, partition = found.rows, found.partition
    parts: dict[Part, dict[str, Any]] = {
        "labels": {"labels": found.labels.astype(np.int16)},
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
