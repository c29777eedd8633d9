"""How `parallel` spreads its branches over tasks, and which of their endings it raises."""

import asyncio
import contextlib
import contextvars
import functools
import gc
import threading
import warnings

import pytest

from troth.core import ask, parallel, sleep, step
from troth.core.errors import InvalidValue

from .rig import cut_off, forever, nothing, recorded, turns

MARK = contextvars.ContextVar("mark", default=None)


class Gauge:
    """Branches that wait until every one that may start has started."""

    def __init__(self):
        self.now = self.most = 0

    async def branch(self):
        self.now += 1
        self.most = max(self.most, self.now)
        await turns()
        self.now -= 1


@pytest.mark.parametrize(
    ("count", "concurrency", "most"),
    [(0, None, 0), (5, 2, 2), (17, None, 17), (300, None, 300), (99, 70, 70), (99, 17, 17)],
)
@pytest.mark.parametrize("in_a_run", [True, False])
async def test_as_many_run_at_once_as_are_allowed(memory, in_a_run, count, concurrency, most):
    gauge = Gauge()

    async def flow():
        return await parallel(*[gauge.branch] * count, concurrency=concurrency)

    results = (await memory.run(flow)).output if in_a_run else await flow()
    assert (results, gauge.most) == ([None] * count, most)


async def test_outside_a_run_results_are_in_order_and_the_first_failure_is_raised():
    async def fails(error):
        raise error

    assert await parallel(lambda: 1, lambda: asyncio.sleep(0, 2)) == [1, 2]
    with pytest.raises(KeyError):
        await parallel(lambda: fails(KeyError()), lambda: fails(OSError()))


@pytest.mark.parametrize("in_a_run", [True, False])
async def test_a_branch_sees_its_parents_variables_and_none_of_a_siblings(memory, in_a_run):
    other = contextvars.ContextVar("other")

    async def sets(variable, value):
        seen = [MARK.get(), other.get("unset")]
        variable.set(value)
        return seen

    async def flow():
        MARK.set("parent")
        changes = [(MARK, 1), (other, None), (MARK, 2), (MARK, 3)]
        return await parallel(*(lambda c=c: sets(*c) for c in changes), concurrency=1)

    results = (await memory.run(flow)).output if in_a_run else await flow()
    assert results == [["parent", "unset"]] * 4


async def test_quick_branches_share_a_few_tasks(memory):
    tasks = set()

    async def flow():
        MARK.set("parent")
        await parallel(*[lambda: tasks.add(asyncio.current_task())] * 200)

    await memory.run(flow)
    assert len(tasks) == 1


async def test_a_branch_that_sets_a_variable_keeps_to_the_limit():
    gauge = Gauge()

    async def branch():
        MARK.set(object())
        await gauge.branch()

    await parallel(*[branch] * 6, concurrency=2)
    assert gauge.most == 2


async def test_a_lambda_of_sync_code_runs_in_a_thread(memory):
    def flow():
        return parallel(lambda: threading.current_thread() is threading.main_thread())

    assert (await memory.run(flow)).output == [False]


async def test_ask_and_sleep_need_no_thread_as_branches(memory, monkeypatch):
    async def flow():
        await parallel(functools.partial(ask, "Go?"), functools.partial(sleep, 0))

    monkeypatch.setattr(threading.Thread, "start", None)
    result = await memory.run(flow, run_id="r")
    values = (await memory.journal("r")).values
    assert (result.status, len(values)) == ("paused", 1)


def test_coroutines_that_are_refused_are_closed():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with contextlib.suppress(Exception):
            parallel(nothing(), nothing, nothing())
        gc.collect(0)
    assert caught == []


async def test_a_cancelled_parallel_starts_no_more_branches(done):
    entered = asyncio.Event()

    async def branch():
        done.append("entered")
        entered.set()
        if len(done) == 1:
            await forever()

    await cut_off(parallel(branch, branch, concurrency=1), entered)
    assert done == ["entered"]


async def test_a_branch_that_swallows_its_cancellation_hands_over_to_no_other(done):
    entered = asyncio.Event()

    async def stubborn():
        MARK.set("set")
        entered.set()
        with contextlib.suppress(asyncio.CancelledError):
            await forever()

    await cut_off(parallel(stubborn, lambda: done.append("next"), concurrency=1), entered)
    assert done == []


async def test_a_branch_that_awaits_a_cancelled_task_fails_alone(done):
    (gone := asyncio.get_running_loop().create_future()).cancel()
    with pytest.raises(asyncio.CancelledError):
        await parallel(lambda: gone, lambda: done.append("next"), concurrency=1)
    assert done == ["next"]


async def test_an_exit_or_a_halt_outranks_an_earlier_failure(memory, done):
    async def unstorable():
        return object()

    async def leave():
        raise SystemExit(3)

    with pytest.raises(SystemExit):
        await parallel(lambda: 1 / 0, leave)

    async def flow():
        with contextlib.suppress(ZeroDivisionError):
            await parallel(lambda: 1 / 0, lambda: recorded("x", unstorable))
        done.append("went on")

    assert (type((await memory.run(flow)).error), done) == (InvalidValue, [])


async def test_a_pause_outranks_an_earlier_failure(memory, done):
    async def flow():
        try:
            await parallel(lambda: 1 / 0, lambda: ask("Go?"))
        except Exception:  # noqa: BLE001
            done.append("caught")

    assert ((await memory.run(flow)).status, done) == ("paused", [])


async def test_a_retry_runs_every_failed_branch_again(memory, done):
    @step
    async def work(label):
        done.append(label)
        if len(done) <= 2:
            raise OSError(label)

    async def flow():
        await parallel(lambda: work("a"), lambda: work("b"))

    assert str((await memory.run(flow, run_id="r")).error) == "a"
    assert ((await memory.resume(flow, "r", retry=True)).status, done) == ("done", [*"abab"])


async def test_a_branchs_own_error_is_recorded_like_any_other(memory):
    original = OSError("down")

    async def fails():
        raise original

    @step
    async def outer():
        await parallel(fails)

    assert (await memory.run(outer)).error.__cause__ is original
