"""What is stopped, awaited and let go when a call, a run or the process ends."""

import asyncio
import atexit
import gc
import os
import queue
import threading
import weakref

from troth.core import Runner, ask, parallel, sleep, step
from troth.core.kernel import run_generator
from troth.core.scheduling import RunQueue
from troth.core.stores import MemoryStore
from troth.core.sync import block_on

from .rig import WatchedStore, cut_off, forever, recorded, to_the_end, turns


async def test_a_pause_inside_a_sync_generator_unwinds_it_and_its_caller(memory, done):
    def generator():
        yield ask("Go?")

    async def flow():
        done.append(await run_generator(generator))

    assert ((await to_the_end(memory, flow)).status, done) == ("done", [["yes"]])


async def test_a_cancelled_run_does_not_wait_for_a_sync_generator(memory, caplog):
    entered, release, threads = asyncio.Event(), threading.Event(), []
    loop = asyncio.get_running_loop()

    def generator():
        threads.append(threading.current_thread())
        loop.call_soon_threadsafe(entered.set)
        yield release.wait(30)

    await cut_off(memory.run(generator), entered)
    assert threads[0].is_alive()
    release.set()
    threads[0].join(30)
    await turns()
    assert caplog.records == []


async def test_a_generators_thread_is_no_line_of_work_once_it_has_ended(waits, monkeypatch):
    real, idents = threading.get_ident, {}

    def generator():
        idents["thread"] = threading.current_thread()
        yield real()

    def stray(ident):
        idents[real()] = ident  # As the system does when it gives a new thread an old id.
        try:
            sleep(3600)
        finally:
            idents.clear()

    async def flow():
        (ident,) = await run_generator(generator)
        await asyncio.to_thread(idents["thread"].join, 30)
        await turns()
        await asyncio.to_thread(stray, ident)

    monkeypatch.setattr(threading, "get_ident", lambda: idents.get(real(), real()))
    await (runs := RunQueue(MemoryStore(), flow)).add(run_id="r")
    progress = await runs.advance("r", deps=None, longest_sleep=10, leave=asyncio.Event())
    assert progress.journal.standing == "done"


async def test_every_call_that_an_abandoned_bodys_threads_wait_for_is_cancelled(memory, done):
    arrivals = asyncio.Semaphore(0)

    @step
    async def inner(n):
        arrivals.release()
        try:
            await forever()
        finally:
            done.append(n)

    def first():
        inner(1)

    def second():
        inner(2)

    async def flow():
        task = asyncio.create_task(recorded("outer", lambda: parallel(first, second)))
        await arrivals.acquire(), await arrivals.acquire()
        task.cancel()
        await asyncio.wait([task])
        return sorted(done)

    assert (await memory.run(flow)).output == [1, 2]


async def test_a_thread_does_not_keep_the_tasks_of_its_finished_calls(memory):
    tasks = []

    @step
    async def note():
        tasks.append(weakref.ref(asyncio.current_task()))

    @step
    async def first_is_kept():
        await turns()
        gc.collect(0)
        return tasks[0]() is not None

    def flow():
        note(), note()
        return first_is_kept()

    assert (await memory.run(flow)).output is False


async def test_a_body_ends_promptly_after_a_call_that_it_left_behind(memory, waits):
    tasks = []

    async def flow():
        tasks.append(asyncio.create_task(recorded("slow", turns)))
        await turns(2)

    await memory.run(flow)
    assert set(waits) == {0.002}


async def test_a_run_can_be_cancelled_before_its_code_has_started(do, done, caplog):
    storing, release = asyncio.Event(), asyncio.Event()

    async def hold(types):
        if "run_resumed" in types:
            storing.set()
            await release.wait()

    async def flow():
        await do(await ask("Go?"))

    runner = Runner(WatchedStore(hold))
    answers = {(await runner.run(flow, run_id="r")).pending[0].id: "yes"}
    resuming = asyncio.create_task(runner.resume(flow, "r", answers=answers))
    await storing.wait()
    cancelling = asyncio.create_task(runner.cancel("r"))
    await turns()
    release.set()
    assert ((await resuming).status, await cancelling) == ("cancelled", True)
    assert (done, caplog.records) == ([], [])


def test_each_process_has_its_own_shared_loop_and_stops_only_that_at_exit(monkeypatch):
    at_exit, endings, entered = [], queue.SimpleQueue(), threading.Event()

    async def thread():
        return threading.current_thread()

    async def unfinished():
        entered.set()
        await forever()

    def call_in():
        try:
            block_on(unfinished)
        except BaseException as error:  # noqa: BLE001
            endings.put(type(error).__name__)

    parents = block_on(thread)
    pids = [-id(at_exit)]
    monkeypatch.setattr(os, "getpid", lambda: pids[-1])
    monkeypatch.setattr(atexit, "register", lambda work, *args: at_exit.append(lambda: work(*args)))
    own = block_on(thread)
    (shut_down,) = at_exit
    assert (own is not parents, own.name) == (True, "troth-portal")
    threading.Thread(target=call_in, daemon=True).start()
    entered.wait(30)

    pids.append(0)  # A child that was forked from it exits.
    shut_down()
    pids.pop()
    assert block_on(thread) is own

    joins, join = [], own.join
    own.join = lambda: joins.append(join())
    shut_down()
    assert (len(joins), own.is_alive(), endings.get(timeout=30)) == (1, False, "CancelledError")
