import os
import sys

import pytest

from tests.server.jobs.support import HeldJob
from tests.servers import wait_until
from tests.shortcuts import bank_model, score


@pytest.mark.slow
@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="Needs Linux and two cores"
)
def test_a_job_leaves_a_core_free_only_while_applicants_are_scored(new_process, tmp_path):
    server, cores = new_process().start(), len(os.sched_getaffinity(0))
    model = bank_model(server.client)
    held = HeldJob(server, tmp_path / "held")
    child = held.next_start()
    assert len(child.cpu_affinity()) == cores

    def scoring_frees_a_core():
        score(server.client, model, [1, 2, 0, 5, 8])
        return len(child.cpu_affinity()) == cores - 1

    wait_until(scoring_frees_a_core, 10)
    wait_until(lambda: len(child.cpu_affinity()) == cores, 10)
    held.release()
