"""The task that runs each kind of job.

A queued job stores its kind and its arguments. Those must keep their meaning in every later
version, while the functions are free to move.
"""

JOB_TASKS = {
    "training": "wscore.server.models.training_tasks:run_job",
    "scoring": "wscore.server.scored_files.job_tasks:run",
    "clustering": "wscore.server.clusterings.tasks:run",
}
