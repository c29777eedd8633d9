"""A generator as a call's body: what it gives, and how it is kept and closed."""

import asyncio
import logging
import threading

import pytest

from troth.core import InterruptRequest, Parking, Runner, ask, parallel
from troth.core.errors import Diverged
from troth.core.kernel import run_generator

from .rig import answered, cut_off, forever, recorded, to_the_end


def as_flow(generator, **options):
    async def flow():
        return await recorded("body", lambda: run_generator(generator, **options))

    return flow


async def test_all_that_it_yields_and_returns_goes_through_keep(memory):
    def returning():
        assert (yield "a") is None
        yield (yield InterruptRequest("Go?"))
        assert (yield "b") is None
        return "c"

    def silent():
        yield "a"

    kept = await to_the_end(memory, as_flow(returning, keep=str.upper))
    assert kept.output == ["A", "YES", "B", "C"]
    assert (await memory.run(as_flow(silent))).output == ["a"]


def in_both_kinds(before=int, on_close=int):
    def sync():
        before()
        try:
            yield InterruptRequest("Go?")
        finally:
            on_close()

    async def asynchronous():
        before()
        try:
            yield InterruptRequest("Go?")
        finally:
            on_close()

    return {"sync": sync, "async": asynchronous}


KINDS = pytest.mark.parametrize("kind", ["sync", "async"])


@KINDS
async def test_its_error_fails_the_call(memory, kind):
    flow = as_flow(in_both_kinds(before=lambda: 1 / 0)[kind])
    assert type((await memory.run(flow)).error) is ZeroDivisionError


@KINDS
async def test_an_error_while_it_is_closed_is_logged(caplog, kind):
    async with Runner(parking=Parking(max_generators=0)) as runner:
        caplog.set_level(logging.INFO, "troth")
        result = await runner.run(as_flow(in_both_kinds(on_close=lambda: 1 / 0)[kind]))
    assert result.status == "paused"
    assert "event='generator_close_failed' error='ZeroDivisionError'" in caplog.messages


async def test_an_async_one_is_closed_before_its_call_fails(memory, done):
    async def generator():
        try:
            yield 0
        finally:
            await asyncio.sleep(0)
            done.append("closed")

    async def flow():
        with pytest.raises(ZeroDivisionError):
            await as_flow(generator, keep=lambda n: 1 / n)()
        return done

    assert (await memory.run(flow)).output == ["closed"]


async def test_a_sync_one_has_a_thread_that_ends_with_it_and_holds_no_exit_up(memory, done):
    def generator():
        done.append(threading.current_thread())
        yield 1

    await memory.run(as_flow(generator))
    (thread,) = done
    thread.join(30)
    assert (thread.name, thread.daemon, thread.is_alive()) == ("troth-generator", True, False)


async def test_a_cancelled_run_ends_its_generator_quietly(memory, caplog, done):
    entered = asyncio.Event()

    async def generator():
        try:
            entered.set()
            yield await forever()
        finally:
            done.append(asyncio.current_task())

    await cut_off(memory.run(as_flow(generator)), entered)
    assert (done[0].exception(), caplog.records) == (None, [])


@KINDS
def test_one_that_was_parked_on_a_loop_that_lives_on_is_closed_there(done, kind):
    closed = threading.Event()

    def before():
        done.append(closed.wait(30) if done else "first")

    async def elsewhere():
        paused = await asyncio.to_thread(runner.run_sync, flow)
        return await answered(runner, flow, paused)

    flow = as_flow(in_both_kinds(before, closed.set)[kind])
    with Runner() as runner:
        assert (asyncio.run(elsewhere()).status, done) == ("done", ["first", True])


def test_a_sync_one_whose_loop_has_closed_ends_quietly(done):
    flow = as_flow(in_both_kinds(lambda: done.append(threading.current_thread()))["sync"])
    with Runner() as runner:
        assert asyncio.run(runner.run(flow)).status == "paused"
    done[0].join(30)
    assert not done[0].is_alive()


@pytest.mark.parametrize("last", [int, lambda: ask("In a branch?")])
async def test_a_parked_one_goes_on_in_its_branches_and_with_its_anchored_calls(do, done, last):
    async def work():
        await parallel(lambda: do("a"), lambda: recorded("anchored", anchored=True))

    async def generator():
        await work()
        yield InterruptRequest("Go?")
        await work()
        await parallel(last)

    calls = []
    for parked in (0, 1):
        async with Runner(parking=Parking(max_generators=parked)) as runner:
            assert (await to_the_end(runner, as_flow(generator))).status == "done"
            calls.append(list((await runner.journal("r")).calls))
    assert (calls[0], done) == (calls[1], ["a"] * 4)


async def test_a_call_that_was_dropped_before_a_pause_is_still_reported(memory, do):
    async def generator():
        do("a")
        yield InterruptRequest("Go?")

    assert "not awaited" in str((await to_the_end(memory, as_flow(generator))).error)


async def test_a_parked_one_still_notices_changed_arguments(memory, do, waits):
    labels = iter("ab")

    async def generator():
        if (label := next(labels)) == "b":
            yield InterruptRequest("New?")
        await do(label)
        await ask("Go?")

    assert type((await to_the_end(memory, as_flow(generator))).error) is Diverged
