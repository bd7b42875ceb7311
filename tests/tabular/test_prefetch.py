"""Work done ahead must not hang a process that abandons it."""

import threading

import pytest

from wscore.tabular.prefetch import map_ahead, read_ahead


@pytest.mark.parametrize(
    "ahead",
    [lambda step: read_ahead(map(step, range(9))), lambda step: map_ahead(step, range(9), 1)],
)
def test_closing_does_not_wait_for_the_thread(ahead):
    """The garbage collector closes the chunks of a refused upload, at times holding a lock."""
    started, closed, finished = threading.Event(), threading.Event(), threading.Event()

    def step(number):
        if number:
            started.set()
            closed.wait(10)
            finished.set()
        return number

    items = ahead(step)
    assert next(items) == 0 and started.wait(10)
    items.close()
    assert not finished.is_set()
    closed.set()
