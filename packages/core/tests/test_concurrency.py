"""Wide runs, and one Runner under many threads."""

import asyncio
import concurrent.futures
import contextvars
import threading

import pytest

from troth.core import Runner, ask, parallel, step


@step
async def square(n: int) -> int:
    return n * n


@step(idempotent=True)
def negate(n: int) -> int:
    return -n


async def sum_up(n: int) -> int:
    first, second = await parallel(lambda: square(n), lambda: negate(n))
    return first + second + await ask("How much more?", n)


@pytest.mark.parametrize(("limit", "together"), [(None, 300), (100, 100), (5, 5)])
async def test_as_many_branches_run_at_once_as_the_limit_allows(memory, limit, together):
    meeting, present, most = asyncio.Barrier(together), set(), 0

    async def branch(n):
        nonlocal most
        present.add(n)
        most = max(most, len(present))
        await meeting.wait()
        present.remove(n)
        return n

    async def flow():
        return await parallel(*(lambda n=n: branch(n) for n in range(300)), concurrency=limit)

    assert ((await memory.run(flow)).output, most) == (list(range(300)), together)


async def test_a_wide_run_gathers_every_question_and_repeats_nothing(runner):
    async def flow():
        return await parallel(*(lambda n=n: sum_up(n) for n in range(70)))

    pending = (await runner.run(flow, run_id="r")).pending
    assert [question.payload for question in pending] == list(range(70))
    result = await runner.resume(flow, "r", answers={q.id: q.payload for q in pending})
    assert result.output == [n * n for n in range(70)]
    assert [call.entries for call in (await runner.journal("r")).calls.values()] == [1] * 140


@pytest.mark.parametrize("own_loops", [False, True])
def test_sixteen_threads_share_a_runner(any_url, own_loops):
    start = threading.Barrier(16)

    def do(method, *args, **options):
        if own_loops:
            return asyncio.run(getattr(runner, method)(*args, **options))
        return getattr(runner, f"{method}_sync")(*args, **options)

    def work(thread):
        start.wait()
        outputs = []
        for n in range(3 * thread, 3 * thread + 3):
            paused = do("run", sum_up, n)
            answers = {paused.pending[0].id: n}
            outputs.append(do("resume", sum_up, paused.run_id, answers=answers).output)
        return outputs

    with Runner(any_url) as runner, concurrent.futures.ThreadPoolExecutor(16) as pool:
        outputs = [output for part in pool.map(work, range(16)) for output in part]
        assert outputs == [n * n for n in range(48)]
        assert [info.status for info in runner.list_sync()] == ["done"] * 48


@pytest.mark.parametrize(("turns", "limit"), [(0, None), (1, None), (1, 3)])
async def test_no_branch_sees_the_variables_that_another_has_set(memory, turns, limit):
    tenant, inherited = contextvars.ContextVar("tenant"), contextvars.ContextVar("inherited")

    async def branch(n):
        found = [tenant.get(None), inherited.get()]
        (tenant if n % 2 else inherited).set(n)
        for _ in range(turns):
            await asyncio.sleep(0)
        return found

    async def flow():
        inherited.set("outer")
        return await parallel(*(lambda n=n: branch(n) for n in range(100)), concurrency=limit)

    assert (await memory.run(flow)).output == [[None, "outer"]] * 100


@pytest.mark.skipif(not hasattr(asyncio, "eager_task_factory"), reason="It needs Python 3.12.")
async def test_many_branches_that_set_variables_finish_with_eager_tasks(memory):
    tenant = contextvars.ContextVar("tenant")

    async def branch(n):
        tenant.set(n)
        return n

    async def flow():
        return await parallel(*(lambda n=n: branch(n) for n in range(1000)))

    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
    assert (await memory.run(flow)).output == list(range(1000))
