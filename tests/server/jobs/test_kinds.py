import re
from pkgutil import resolve_name

from tests.servers import ROOT
from wscore.server.jobs.kinds import JOB_TASKS


def test_the_kinds_that_were_ever_stored_are_still_known():
    assert {"training", "scoring", "clustering"} <= JOB_TASKS.keys()


def test_every_task_named_in_the_source_resolves():
    sources = (path.read_text() for path in (ROOT / "app").rglob("*.py"))
    named = {name for text in sources for name in re.findall(r'"(wscore\.[\w.]+:\w+)"', text)}
    assert named > set(JOB_TASKS.values())
    for name in named:
        assert callable(resolve_name(name)), name
