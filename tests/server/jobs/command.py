"""The `wscore` command, which also knows each task in `tasks.py` as a kind of job."""

from wscore.server.cli import main
from wscore.server.jobs.kinds import JOB_TASKS

JOB_TASKS |= {
    kind: f"tests.server.jobs.tasks:{kind}" for kind in ("held", "greedy", "killed", "broken")
}

if __name__ == "__main__":
    main()
