from prometheus_client.parser import text_string_to_metric_families

from tests.servers import wait_until


def test_metrics_tell_of_slots_backlog_and_size(server):
    def figures():
        families = text_string_to_metric_families(server.client.get("/metrics").text)
        return {each.name: each.samples[0].value for each in families if each.samples}

    found = wait_until(lambda: (now := figures())["wscore_connections"] and now)
    assert (found["wscore_task_slots"], found["wscore_job_slots"]) == (4, 2)
    assert {"wscore_decisions_waiting", "wscore_job_wait_seconds"} <= found.keys()
    with server.database() as db:
        assert 100_000 < found["wscore_database_bytes"] <= 1.1 * db.size_bytes()
