from asyncio import to_thread

from wscore.server.db.paging import Page
from wscore.server.jobs import queue
from wscore.server.jobs.schemas import JobRead, Status
from wscore.server.web.call import Call
from wscore.server.web.parameters import IdPath, Paging, Wait
from wscore.server.web.routing import api_router, operation

router = api_router("Jobs")


@router.get("/jobs", openapi_extra=operation("score", "train", "audit"))
async def list_jobs(call: Call, window: Paging, status: Status | None = None) -> Page[JobRead]:
    """A `score` key sees only its own jobs."""
    return await to_thread(queue.list_jobs, call.db, call.caller, window, status)


@router.get("/jobs/{job_id}", openapi_extra=operation("score", "train", "audit"))
async def get_job(call: Call, job_id: IdPath, wait: Wait = 0) -> JobRead:
    return await call.state.runner.wait(call.caller, job_id, wait)


@router.post("/jobs/{job_id}/cancel", openapi_extra=operation("score", "train"))
async def cancel_job(call: Call, job_id: IdPath) -> JobRead:
    """The computation stops within a second. A job that has ended stays as it is."""
    job = await to_thread(queue.cancel, call.db, call.caller, job_id)
    call.state.runner.notify()
    return job


@router.delete("/jobs/{job_id}", status_code=204, openapi_extra=operation("score", "train"))
async def delete_job(call: Call, job_id: IdPath) -> None:
    """A model or decision that the job made stays; a clustering goes with its job."""
    await to_thread(queue.remove, call.db, call.caller, job_id)
