"""What async code holds between making a recorded call and awaiting it."""

import asyncio
import inspect

import pytest

from troth.core import ask, parallel, sleep, step
from troth.core.errors import UsageError

from .rig import nothing


@pytest.mark.parametrize(
    ("make", "name"),
    [(lambda: sleep(0), "sleep()"), (lambda: parallel(nothing), "parallel()")],
)
async def test_the_first_call_that_was_dropped_is_named(memory, make, name):
    async def flow():
        make()
        ask("Go?")

    assert str((await memory.run(flow)).error).startswith(f"The call of {name} was not awaited")


async def test_a_call_that_is_returned_unawaited_fails(memory, do):
    async def flow():
        return do("a")

    said = str((await memory.run(flow)).error)
    assert said.startswith("The call of what was returned was not awaited")


async def test_using_a_call_as_its_result_says_to_await_it(memory, do):
    async def flow():
        call = do("a")
        with pytest.raises(
            AttributeError, match=r"^'upper' is not there yet\. The call of step 'do'"
        ):
            call.upper()
        with pytest.raises(UsageError, match=r"^The call of step 'do' was not awaited"):
            bool(call)
        assert inspect.getcoroutinestate(call) == inspect.CORO_CREATED
        return await call

    assert (await memory.run(flow)).output == "a"


async def test_a_call_can_be_driven_as_any_coroutine(memory, do, done):
    async def flow():
        with pytest.raises(TypeError, match="non-None value"):
            (call := do("a")).send(1)
        with pytest.raises(KeyError):
            call.throw(KeyError())
        return await asyncio.create_task(do("b"))

    assert ((await memory.run(flow)).output, done) == ("b", ["b"])


async def test_a_task_of_a_call_can_wait_again_after_it_is_cancelled(memory):
    async def stubborn():
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.wait([asyncio.create_task(nothing())])
            return "cleaned up"

    async def flow():
        task = asyncio.create_task(step(stubborn)())
        await asyncio.sleep(0)
        task.cancel()
        return await task

    assert (await memory.run(flow)).output == "cleaned up"


@pytest.mark.parametrize("in_a_thread", [False, True])
async def test_a_call_that_is_dropped_elsewhere_is_not_held_against_its_maker(
    memory, do, in_a_thread
):
    async def drop(calls):
        await asyncio.to_thread(calls.clear) if in_a_thread else calls.clear()

    async def flow():
        await asyncio.create_task(drop([do("a")]))

    assert (await memory.run(flow)).status == "done"
