"""Checking a request, running its job and assigning new clients, in a child process."""

from typing import Any

from wscore.clustering import assigning, pipeline
from wscore.clustering.options import ClusteringOptions
from wscore.clustering.result import Assignment
from wscore.limits import MIB
from wscore.server.clusterings import service, storage
from wscore.server.clusterings.schemas import Client, ClusteringCreate
from wscore.server.datasets.schemas import Data, StoredTable
from wscore.server.datasets.tables import get_data, get_table, keep_table, open_table
from wscore.server.jobs.task_context import Reply, TaskContext, accepted


def submit(work: TaskContext) -> Reply:
    request = work.body.json(ClusteringCreate)
    table = get_table(work, request.rows, request.dataset_id)
    options = ClusteringOptions(**{n: getattr(request, n) for n in ClusteringOptions.model_fields})
    pipeline.check(table, options, work.settings.job_memory_mib * MIB)
    stored = keep_table(work, table)
    arguments = {"options": options.model_dump(), "table": stored.model_dump()}
    with work.commit() as connection:
        job = work.submit(connection, service.KIND, [stored.blob_id], **arguments)
        service.add(connection, job.id, options)
    return accepted(job, "/v1/clusterings")


def run(work: TaskContext, options: dict[str, Any], table: dict[str, Any]) -> None:
    assert work.lease is not None
    stored = StoredTable(**table)
    opened = open_table(work.db, stored, read_once=True)
    allowed = work.settings.job_memory_mib * MIB
    done = pipeline.cluster(opened, ClusteringOptions(**options), work.progress, allowed)
    storage.save(work, work.lease.job_id, done, stored)


def assign_one(work: TaskContext, clustering_id: str) -> Assignment:
    return assigning.one(storage.load(work.db, clustering_id), work.body.json(Client).features)


def assign_many(work: TaskContext, clustering_id: str) -> dict[str, Any]:
    done, data = storage.load(work.db, clustering_id), work.body.json(Data)
    clusters, memberships = assigning.many(done, get_data(work, data.rows, data.dataset_id))
    return {"labels": clusters, "memberships": memberships}
