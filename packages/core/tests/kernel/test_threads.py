"""Sync code: in a run's worker threads, and calling in through the loop that it all shares."""

import _thread
import asyncio
import contextlib
import inspect
import queue
import signal
import sys
import threading

import anyio.to_thread
import pytest

from troth.core import Runner, ask, now, parallel, step
from troth.core.errors import UsageError
from troth.core.evidence import FileRead, attach
from troth.core.sync import block_on, blocking, blocking_iterator

from .rig import forever, to_the_end, turns


@pytest.fixture
async def one_thread():
    (limiter := anyio.to_thread.current_default_thread_limiter()).total_tokens = 1
    return limiter


async def test_sync_steps_take_a_place_in_the_pool_unless_they_are_timed(memory, one_thread):
    def taken():
        return one_thread.borrowed_tokens

    async def flow():
        return [await step(timeout=60)(taken)(), await step(taken)()]

    assert (await memory.run(flow)).output == [0, 1]


async def test_a_thread_below_another_takes_no_place(memory, one_thread):
    def flow():
        return step(lambda: one_thread.borrowed_tokens)()

    assert (await memory.run(flow)).output == 1


async def test_a_thread_can_call_steps_from_a_loop_of_its_own(memory, do, done):
    async def inner():
        return await do("a")

    def flow():
        return [asyncio.run(inner()), ask("Go?")]

    assert ((await to_the_end(memory, flow)).output, done) == (["a", "yes"], ["a"])


async def abandon(runner, body, when):
    """Cancel a sync step once `when` is set, and give how its thread then ended."""
    endings, release = queue.SimpleQueue(), threading.Event()

    @step
    def threaded():
        try:
            endings.put(body(release))
        except BaseException as error:  # noqa: BLE001
            endings.put(type(error).__name__)

    async def flow():
        task = asyncio.create_task(threaded())
        await asyncio.to_thread(when.wait, 30)
        task.cancel()
        await asyncio.wait([task])

    assert (await runner.run(flow, run_id="r")).status == "done"
    release.set()
    return endings.get(timeout=30)  # With the loop blocked, as if it had closed.


@pytest.mark.parametrize("late", ["step", "value", "evidence"])
async def test_an_abandoned_thread_is_halted_at_its_next_call(memory, do, late):
    entered = threading.Event()
    work = {"step": lambda: do("a"), "value": now, "evidence": lambda: attach(FileRead("a"))}[late]

    def body(release):
        entered.set()
        release.wait(30)
        work()

    assert await abandon(memory, body, entered) == "Halted"


async def test_the_call_that_an_abandoned_thread_waits_for_is_cancelled_first(memory, done):
    entered = threading.Event()

    @step
    async def inner():
        entered.set()
        try:
            await forever()
        finally:
            await turns()
            done.append("cleaned up")

    assert await abandon(memory, lambda release: inner(), entered) == "Halted"
    assert done == ["cleaned up"]


async def test_a_tests_own_outcome_passes_through_a_thread(memory):
    @step
    async def inner():
        pytest.fail("through")

    def flow():
        with pytest.raises(pytest.fail.Exception, match="through"):
            parallel(inner)
        return "caught"

    assert (await memory.run(flow)).output == "caught"


class Source:
    def __init__(self):
        self.closed = False

    async def add(self, a, *, b):
        return a + b

    async def items(self, first, *, last):
        try:
            for item in range(first, last + 1):
                yield item
        finally:
            self.closed = True

    add_sync, items_sync = blocking(add), blocking_iterator(items)


def test_a_sync_view_passes_its_arguments_on_and_points_to_its_twin():
    assert (Source().add_sync(1, b=2), list(Source().items_sync(0, last=2))) == (3, [0, 1, 2])
    for view, twin in ((Source.add_sync, Source.add), (Source.items_sync, Source.items)):
        assert (view.__doc__, view.__module__) == (f"`{twin.__name__}`, for sync code.", __name__)
        assert inspect.signature(view) == inspect.signature(twin)
        assert view.__qualname__ != twin.__qualname__  # An error must not blame the twin.


def test_closing_a_sync_iterator_closes_its_source_at_once():
    class Kept(Source):
        def kept(self):
            self.generator = self.items(1, last=3)
            return self.generator

        kept_sync = blocking_iterator(kept)

    with contextlib.closing((source := Kept()).kept_sync()) as items:
        assert (next(items), source.closed) == (1, False)
    assert source.closed


def test_all_sync_callers_share_one_loop_which_refuses_to_block_on_itself():
    async def where():
        return asyncio.get_running_loop(), threading.current_thread().name

    async def nested():
        Runner().run_sync(where)

    assert block_on(where) == block_on(where)
    assert block_on(where)[1] == "troth-portal"
    with pytest.raises(UsageError, match="Await its async twin"):
        block_on(nested)


def test_ctrl_c_cancels_the_work_and_waits_for_its_cleanup(done, request):
    # A process that a shell starts in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    async def main_thread_waits_in(caller):
        while True:
            frame = sys._current_frames()[threading.main_thread().ident]
            if (frame.f_code.co_name, frame.f_back.f_code.co_name) == ("wait", caller):
                return done.append(frame.f_locals["timeout"])
            await asyncio.sleep(0)

    async def work():
        try:
            await main_thread_waits_in("exception")
            _thread.interrupt_main()  # As a signal that another thread got: it wakes nobody.
            await forever()
        finally:
            with anyio.CancelScope(shield=True):
                await main_thread_waits_in("wait")
            done.append("cleaned up")

    with pytest.raises(KeyboardInterrupt):
        block_on(work)
    assert done == [0.25, 5, "cleaned up"]  # Neither wait is without end.


async def test_a_cancel_scope_does_not_wait_for_a_thread(memory):
    release, loop = threading.Event(), asyncio.get_running_loop()

    @step
    def block():
        loop.call_soon_threadsafe(scope.cancel)
        release.wait(30)
        release.set()

    async def flow():
        with scope:
            await block()
        return release.is_set()

    scope = anyio.CancelScope()
    assert (await memory.run(flow)).output is False
    release.set()
