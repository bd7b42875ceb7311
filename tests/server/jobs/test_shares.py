import asyncio
import time

from wscore.server.jobs.shares import Slots, Turns


def test_keys_take_turns_however_many_requests_each_has():
    async def served(key_ids):
        slots, order = Slots(1), []

        async def work(key_id):
            async with slots.hold(key_id):
                order.append(key_id)
                await asyncio.sleep(0)

        await asyncio.gather(*map(work, key_ids))
        return "".join(order)

    assert asyncio.run(served("aaaaabbc")) == "aabcabaa"


def test_a_cancelled_wait_loses_no_slot():
    async def cancel_around_a_release():
        slots = Slots(1)
        await slots.acquire("a")
        early, late, patient = (asyncio.create_task(slots.acquire(key)) for key in "bcd")
        await asyncio.sleep(0)
        early.cancel()
        slots.release("a")
        late.cancel()
        await asyncio.wait_for(patient, 5)
        return slots.held

    assert asyncio.run(cancel_around_a_release()) == {"d": 1}


def test_other_work_runs_between_any_two_turns():
    async def interleaving():
        turns, order = Turns(is_scoring=lambda: True), []

        async def heavy():
            await turns.take("a")
            order.append("H")
            time.sleep(0.001)

        flood = asyncio.gather(*(heavy() for _ in range(5)))
        while not flood.done():
            order.append(".")
            await asyncio.sleep(0)
        return "".join(order)

    order = asyncio.run(interleaving())
    assert order.count("H") == 5 and "HH" not in order and "H.H" not in order
