"""Exactly where a worker may leave a run, and what keeps it there."""

import asyncio
import time

import anyio.to_thread
import pytest

from troth.core import Budget, ask, parallel, sleep, step
from troth.core.journal import CallSuspended
from troth.core.kernel import run_generator
from troth.core.scheduling import RunQueue
from troth.core.stores import MemoryStore

from .rig import nothing, of_type, recorded, turns

HOUR = 3600


class Worker:
    def __init__(self):
        self.leave = asyncio.Event()

    async def stop(self):
        """Ask it to stop, and wait until it has heard."""
        self.leave.set()
        await turns()

    async def start(self, flow, longest_sleep=10, **options):
        self.queue = RunQueue(MemoryStore(), flow)
        await self.queue.add(run_id="r", **options)
        return await self.turn(longest_sleep)

    async def turn(self, longest_sleep=10):
        self.leave.clear()
        options = {"deps": None, "longest_sleep": longest_sleep, "leave": self.leave}
        return (await self.queue.advance("r", **options)).journal


@pytest.fixture
def worker():
    return Worker()


def inside(layers, work):
    """A flow that does the work within calls, of which the first is the outermost."""

    async def flow():
        if not layers:
            return await work()
        return await recorded("layer", inside(layers[1:], work), **layers[0])

    return flow


IDEMPOTENT, NODE, AGENT = {"effect": "idempotent"}, {"kind": "node"}, {"kind": "agent"}
TOOL_REQUEST, MODEL_REQUEST = {"kind": "tool_request"}, {"kind": "model_request"}
PLACES = [
    ([], "freely"),
    ([NODE, NODE], "freely"),
    ([TOOL_REQUEST, AGENT], "freely"),
    ([IDEMPOTENT], "for a sleep"),
    ([IDEMPOTENT, NODE], "for a sleep"),
    ([IDEMPOTENT, AGENT], "for a sleep"),
    ([TOOL_REQUEST], "for a sleep"),
    ([MODEL_REQUEST], "for a sleep"),
    ([TOOL_REQUEST, NODE], "for a sleep"),
    ([{"effect": "once"}], "never"),
    ([{"effect": "once"}, NODE], "never"),
    ([{"timeout": 60}], "never"),
    ([{"kind": "model"}], "never"),
    ([{"kind": "embedding"}], "never"),
]


@pytest.mark.parametrize(("layers", "may_leave"), PLACES)
async def test_where_a_stopping_worker_leaves_before_a_call(worker, layers, may_leave):
    async def work():
        await worker.stop()
        await recorded("next")

    journal = await worker.start(inside(layers, work))
    assert journal.standing == ("queued" if may_leave == "freely" else "done")


@pytest.mark.parametrize(("layers", "may_leave"), PLACES)
async def test_where_a_long_sleep_gives_up_the_worker(worker, waits, layers, may_leave):
    journal = await worker.start(inside(layers, lambda: sleep(HOUR)))
    assert journal.standing == ("done" if may_leave == "never" else "sleeping")


@pytest.mark.parametrize(
    "kind", ["node", "step", "model", "embedding", "tool", "model_request", "tool_request", "agent"]
)
async def test_a_stopping_worker_leaves_before_work_but_enters_a_mere_wrapper(worker, kind):
    async def flow():
        await worker.stop()
        await recorded("next", kind=kind)

    assert (await worker.start(flow)).standing == ("done" if kind == "agent" else "queued")


async def test_a_worker_that_is_not_stopping_lets_no_other_task_in_before_a_call(worker, done):
    async def flow():
        asyncio.get_running_loop().call_soon(done.append, "other")
        await recorded("next")
        return list(done)

    assert (await worker.start(flow)).stopped.output == []


@pytest.mark.parametrize(("layers", "standing"), [([], "queued"), ([IDEMPOTENT], "done")])
async def test_a_stopping_worker_cuts_a_short_sleep_only_where_that_costs_nothing(
    worker, layers, standing
):
    async def work():
        asyncio.get_running_loop().call_soon(worker.leave.set)
        await sleep(0.03 if layers else HOUR)

    journal = await worker.start(inside(layers, work), longest_sleep=2 * HOUR)
    assert (journal.standing, journal.wake_at) == (standing, None)


async def test_a_stop_that_comes_before_a_long_sleep_queues_the_run_at_once(worker):
    async def flow():
        await worker.stop()
        await sleep(HOUR)

    assert (await worker.start(flow)).standing == "queued"


@pytest.mark.parametrize(("longest", "standing"), [(0, "sleeping"), (2**-8, "done")])
async def test_a_sleep_of_exactly_the_longest_stays(worker, clock, longest, standing):
    async def flow():
        await sleep(2**-8)

    assert (await worker.start(flow, longest_sleep=longest)).standing == standing


async def test_a_run_wakes_for_its_first_sleeper_or_the_end_of_its_budget(worker, clock):
    async def flow():
        await parallel(lambda: sleep(3 * HOUR), lambda: sleep(2 * HOUR))

    assert (await worker.start(flow)).wake_at == time.time() + 2 * HOUR
    assert (await worker.start(flow, budget=Budget(seconds=HOUR))).wake_at == time.time() + HOUR


@pytest.mark.parametrize("count", [1, 2, 3, 40])
async def test_a_run_is_left_only_once_its_last_branch_has_ended_or_sleeps(worker, do, done, count):
    async def busy(n):
        await turns(5 * n % 17)
        await do(n)

    async def flow():
        await parallel(nothing, nothing, nothing)
        await sleep(0.001)
        await parallel(lambda: sleep(HOUR), *(lambda n=n: busy(n + 1) for n in range(count)))

    assert ((await worker.start(flow)).standing, len(done)) == ("sleeping", count)


async def test_branches_that_wait_for_a_question_keep_no_place_on_a_worker(worker):
    async def flow():
        await parallel(lambda: ask("a?"), lambda: ask("b?"), concurrency=1)

    journal = await worker.start(inside([NODE], flow))
    assert (len(journal.pending), of_type(journal, CallSuspended)[0].has_more) == (2, False)


async def test_a_branch_that_fails_while_the_worker_stops_gives_up_its_place(worker, done):
    async def fails():
        await worker.stop()
        raise OSError

    async def flow():
        await parallel(fails, lambda: done.append("next"), concurrency=1)

    assert ((await worker.start(flow)).standing, done) == ("failed", ["next"])


async def test_a_call_that_cannot_be_left_has_no_more_to_do_than_its_question(worker):
    async def work():
        await worker.stop()
        await ask("Go?")

    journal = await worker.start(inside([{"effect": "once"}], work))
    assert [record.has_more for record in of_type(journal, CallSuspended)] == [False]


def as_generators(work):
    def sync():
        yield work()

    async def asynchronous():
        yield await work()

    return [lambda: run_generator(sync), lambda: run_generator(asynchronous)]


STRAY_WAYS = {
    "plain": lambda work: work(),
    "a call": lambda work: recorded("x", work),
    "a branch": lambda work: parallel(work),
    "a thread": lambda work: parallel(threaded(work)),
    "a sync generator": lambda work: as_generators(work)[0](),
    "an async generator": lambda work: as_generators(work)[1](),
}


def threaded(work):
    def in_a_thread():
        return work()

    return in_a_thread


@pytest.mark.parametrize("way", STRAY_WAYS)
async def test_a_sleep_under_a_task_of_the_codes_own_stays_in_place(worker, waits, way):
    async def stray():
        await STRAY_WAYS[way](lambda: sleep(HOUR))

    async def flow():
        await asyncio.create_task(stray())

    assert ((await worker.start(flow)).standing, len(waits)) == ("done", 1)


async def test_a_call_under_a_task_of_the_codes_own_is_never_left(worker, waits):
    async def work():
        await worker.stop()
        await ask("Go?")

    async def flow():
        await asyncio.create_task(recorded("x", work))

    assert [r.has_more for r in of_type(await worker.start(flow), CallSuspended)] == [False]


@pytest.mark.parametrize(("stops", "standing"), [(False, "sleeping"), (True, "queued")])
async def test_a_sleeper_leaves_as_soon_as_the_last_stray_task_ends(worker, done, stops, standing):
    async def work():
        await (worker.stop() if stops else turns())
        await turns()
        done.append("stray")

    async def flow():
        task = asyncio.create_task(recorded("x", work))
        try:
            await sleep(HOUR)
        finally:
            done.append(task.done())

    journal = await worker.start(flow, longest_sleep=2 * HOUR if stops else 10)
    assert (journal.standing, done) == (standing, ["stray", True])


async def test_a_task_that_was_just_started_keeps_a_stopping_worker(worker):
    async def flow():
        await worker.stop()
        task = asyncio.create_task(recorded("stray", turns))
        await recorded("next")
        await task

    assert (await worker.start(flow)).standing == "done"


async def test_a_task_that_has_only_replayed_keeps_the_worker_too(worker, done):
    release = asyncio.Event()

    async def stray():
        await recorded("x")
        if done:
            await release.wait()

    async def flow():
        task = asyncio.create_task(stray())
        await turns()
        await sleep(HOUR if not done else 0)
        await worker.stop()
        await recorded("next")
        release.set()
        await task

    journal = await worker.start(flow)
    done.append("again")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: journal.wake_at + 1)
        assert (await worker.turn()).standing == "done"


@pytest.mark.parametrize("on_a_worker", [True, False])
async def test_only_on_a_worker_does_a_sleeping_thread_lend_its_place(
    worker, memory, monkeypatch, on_a_worker
):
    limiter, places, real = anyio.to_thread.current_default_thread_limiter(), [], asyncio.sleep
    limiter.total_tokens = 5

    async def noting(seconds):
        if seconds:
            places.append(limiter.total_tokens)
        await real(0)

    async def flow():
        await parallel(threaded(lambda: sleep(HOUR)))
        await sleep(HOUR)

    monkeypatch.setattr(asyncio, "sleep", noting)
    await (worker.start if on_a_worker else memory.run)(inside([{"effect": "once"}], flow))
    assert [*places, limiter.total_tokens] == [5 + on_a_worker, 5, 5]


async def test_a_thread_that_was_a_line_is_none_when_a_stray_task_gets_it(worker, waits):
    async def stray():
        await parallel(threaded(lambda: sleep(HOUR)))

    async def flow():
        await parallel(threaded(int))
        await asyncio.create_task(stray())

    assert ((await worker.start(flow)).standing, len(waits)) == ("done", 1)


async def test_a_sleeping_branch_keeps_its_place_inside_an_idempotent_step(worker, do, done):
    async def work():
        await parallel(lambda: sleep(HOUR), lambda: do("next"), concurrency=1)

    assert ((await worker.start(inside([IDEMPOTENT], work))).standing, done) == ("sleeping", [])


async def test_a_stopping_worker_finishes_an_idempotent_step(worker, do):
    @step(idempotent=True)
    async def fetch():
        await worker.stop()
        await do("inner")

    assert (await worker.start(fetch)).standing == "done"


async def test_a_short_sleep_in_an_idempotent_step_outlasts_an_earlier_stop(worker, clock):
    async def work():
        await worker.stop()
        await sleep(0.001)

    assert (await worker.start(inside([IDEMPOTENT], work))).standing == "done"
