"""When records reach the store, which of those writes are synced, and what a fault does."""

import asyncio
import logging

import pytest

from troth.core import Retry, Runner, parallel, sleep, step
from troth.core.errors import OwnershipLost, StoreError
from troth.core.journal import CallSuspended
from troth.core.scheduling import RunQueue

from .rig import WatchedStore, cut_off, forever, of_type, recorded, turns

START, FINISH, STOP = "call_started", "call_finished", "run_stopped"


@pytest.mark.parametrize(
    ("options", "durability", "appends"),
    [
        ({"effect": "once"}, "default", [f"{START} SYNC", FINISH, STOP]),
        ({"effect": "idempotent"}, "default", [START, FINISH, STOP]),
        ({}, "default", [f"{START} {FINISH}", STOP]),
        ({"commit": False}, "default", [f"{START} {FINISH} {STOP}"]),
        ({"effect": "idempotent"}, "full", [START, f"{FINISH} SYNC", f"{STOP} SYNC"]),
    ],
)
async def test_a_call_is_stored_as_soon_as_its_effect_needs(options, durability, appends):
    async def flow():
        await recorded("x", **options)

    await Runner(store := WatchedStore(), durability=durability).run(flow)
    assert (store.appends, store.statuses[-1]) == (appends, "done")


async def test_a_listener_hears_of_a_start_before_the_body_runs():
    heard = []

    async def body():
        return [type(record).__name__ for record in heard]

    async def flow():
        return await recorded("x", body)

    assert (await Runner().run(flow, on_event=heard.append)).output == ["RunStarted", "CallStarted"]


async def test_a_listener_that_raises_is_logged_and_fails_nothing(do, caplog):
    result = await Runner().run(do, "a", on_event=lambda event: 1 / 0)
    logged = {(r.name, r.getMessage(), r.exc_info[0]) for r in caplog.records}
    assert result.output == "a"
    assert logged == {("troth", "The on_event callback raised", ZeroDivisionError)}


async def test_a_run_with_no_listener_logs_no_fault(do, caplog):
    assert ((await Runner().run(do, "a")).output, caplog.records) == ("a", [])


async def test_failures_retries_and_sleeps_are_stored_before_the_code_goes_on(waits):
    @step(idempotent=True, retry=Retry(2, delay=8))
    async def flaky():
        raise OSError

    async def flow():
        with pytest.raises(OSError):  # noqa: PT011
            await flaky()
        await sleep(60)

    await Runner(store := WatchedStore()).run(flow)
    assert store.appends == [START, "calls_reopened", START, "call_failed", "value_recorded", STOP]
    assert (6 <= waits[0] <= 8, waits[1:]) == (True, [pytest.approx(60, abs=5)])


async def test_callers_that_wait_together_share_one_append_and_its_sync():
    async def flow():
        effects = ["idempotent", "idempotent", "once", "idempotent"]
        await parallel(*(lambda e=e: recorded("x", effect=e) for e in effects))

    await Runner(store := WatchedStore(lambda types: turns(3))).run(flow)
    assert store.appends[:2] == [START, f"{START} {START} {START} {FINISH} SYNC"]
    assert sum("SYNC" in append for append in store.appends) == 1


async def test_two_effects_that_start_together_share_one_sync():
    async def flow():
        effects = ["idempotent", "once", "once"]
        await parallel(*(lambda e=e: recorded("x", effect=e, commit=False) for e in effects))

    await Runner(store := WatchedStore(lambda types: turns(3))).run(flow)
    assert ["SYNC" in append for append in store.appends] == [False, True, False]


def failing(*errors, at=START):
    left = list(errors)

    async def fail(types):
        if at in types and left:
            raise left.pop(0)

    return WatchedStore(fail)


async def test_a_call_whose_start_was_not_stored_is_in_no_doubt(do, done):
    runner = Runner(failing(fault := StoreError("Down.")))
    with pytest.raises(StoreError) as caught:
        await runner.run(do, "a", run_id="r")
    assert (caught.value, done) == (fault, [])
    (note,) = of_type(await runner.journal("r"), CallSuspended)
    assert note.waits == ()
    assert ((await runner.resume(do, "r")).output, done) == ("a", ["a"])


async def test_nor_is_one_that_was_cancelled_while_its_start_was_stored(do, done):
    storing = asyncio.Event()

    async def hang_once(types):
        store.before_append = None
        storing.set()
        await forever()

    runner = Runner(store := WatchedStore(hang_once))
    await cut_off(runner.run(do, "a", run_id="r"), storing)
    assert ((await runner.resume(do, "r")).output, done) == ("a", ["a"])


async def on_a_worker(store, flow):
    await (queue := RunQueue(store, flow)).add("a", run_id="r")
    return await queue.advance("r", deps=None, longest_sleep=10, leave=asyncio.Event())


async def test_a_worker_waits_for_its_store_longer_each_time_and_says_so_once(do, waits, caplog):
    store = failing(*(StoreError(f"Down {n}.") for n in range(8)))
    assert (await on_a_worker(store, do)).journal.stopped.output == "a"
    assert waits == [0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 2, 2]
    assert store.appends == ["run_resumed", f"{START} SYNC", FINISH, STOP]
    said = "Run r waits for the store: Down 0."
    assert caplog.record_tuples == [("troth", logging.WARNING, said)]


async def test_a_workers_repeated_append_carries_the_status(do, waits):
    await on_a_worker(store := failing(StoreError("Down."), at=STOP), do)
    assert (await store.info("r")).status == "done"


async def test_a_worker_gives_up_on_a_fault_that_cannot_pass(do, done, waits):
    with pytest.raises(OwnershipLost):
        await on_a_worker(failing(StoreError("Down."), OwnershipLost("Taken.")), do)
    assert (done, waits) == ([], [0.05])


async def test_instant_calls_let_other_tasks_run_now_and_then():
    made, seen = [], []

    async def watch():
        while True:
            seen.append(len(made))
            await asyncio.sleep(0)

    async def flow():
        watcher = asyncio.create_task(watch())
        for _ in range(130):
            made.append(await recorded("x"))
        watcher.cancel()

    await Runner().run(flow)
    assert seen == [63, 127]


async def test_an_effect_gets_its_sync_though_the_caller_who_began_that_was_cancelled():
    tasks = []

    async def cancel_the_second(types):
        if asyncio.current_task() in tasks[1:2]:
            tasks[1].cancel()
        await turns(3)

    async def effect():
        return "SYNC" in " ".join(store.appends)

    async def flow():
        for _ in range(3):
            tasks.append(asyncio.create_task(recorded("x", effect="idempotent", commit=False)))
        return await asyncio.create_task(recorded("pay", effect, effect="once"))

    store = WatchedStore(cancel_the_second)
    assert ((await Runner(store).run(flow)).output, tasks[1].cancelled()) == (True, True)


async def test_a_sleep_that_is_over_costs_no_write(clock):
    async def flow():
        await sleep(0)

    await Runner(store := WatchedStore()).run(flow)
    assert store.appends == [f"value_recorded {STOP}"]
