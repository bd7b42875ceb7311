"""The task that runs each kind of job.

A queued job stores its kind and its arguments. Those must keep their meaning in every later
version, while the functions are free to move.
"""

JOB_TASKS = {
    "training": "app.training.tasks:run_job",
    "scoring": "app.portfolios.tasks:score_stored_file",
    "clustering": "app.clusterings.tasks:run",
}
