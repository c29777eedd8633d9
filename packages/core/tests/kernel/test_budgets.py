"""Exactly where each budget stops a run."""

import asyncio
import time

import pytest

from troth.core import Budget, ask, parallel
from troth.core.models import Usage

from .rig import answered, forever, recorded


def spending(kind, done, usage=None):
    async def body():
        done.append(kind)

    async def flow():
        for _ in range(5):
            await recorded("x", body, kind=kind, usage=usage and (lambda _: usage))

    return flow


@pytest.mark.parametrize("kind", ["model", "embedding"])
@pytest.mark.parametrize(("limit", "value"), [("tokens", 20), ("cost", 0.5)])
async def test_a_paid_call_is_refused_once_the_budget_is_reached(memory, done, kind, limit, value):
    flow = spending(kind, done, Usage(input_tokens=10, cost=0.25))
    result = await memory.run(flow, budget=Budget(**{limit: value}))
    assert (result.status, len(done)) == ("limit", 2)
    assert f"Budget({limit}={value})" in str(result.error)


async def test_other_calls_go_on_past_a_budget_for_tokens(memory, done):
    flow = spending("tool", done, Usage(input_tokens=10))
    assert (await memory.run(flow, budget=Budget(tokens=1))).status == "done"


async def test_calls_of_unknown_cost_spend_nothing(memory, done):
    flow = spending("model", done, Usage(input_tokens=10, cost=None))
    assert (await memory.run(flow, budget=Budget(cost=0.5))).status == "done"


@pytest.mark.parametrize("kind", ["node", "step", "model", "embedding", "tool"])
async def test_each_kind_of_work_counts_as_a_step_across_resumes(memory, done, kind):
    result = await memory.run(flow := spending(kind, done), run_id="r", budget=Budget(steps=2))
    assert (len(done), "Budget(steps=2)" in str(result.error)) == (2, True)
    await memory.resume(flow, "r", budget=Budget(steps=4))
    assert len(done) == 4


async def test_wrappers_and_calls_that_are_entered_again_are_no_steps(memory):
    async def flow():
        await recorded("wrapper", kind="pipeline")
        await recorded("review", lambda: ask("Go?"))
        await recorded("last")

    paused = await memory.run(flow, budget=Budget(steps=2))
    assert (await answered(memory, flow, paused)).status == "done"


async def test_the_seconds_end_a_call_in_flight(memory):
    result = await memory.run(forever, budget=Budget(seconds=0.001))
    assert (result.status, "Budget(seconds=0.001)" in str(result.error)) == ("limit", True)


@pytest.mark.parametrize(("later", "status"), [(39, "done"), (40, "limit")])
async def test_code_that_never_waits_is_stopped_at_its_next_call(
    memory, clock, monkeypatch, later, status
):
    moments = [1024.0]
    monkeypatch.setattr(asyncio.get_running_loop(), "time", time.monotonic)  # No timer comes due.
    monkeypatch.setattr(time, "monotonic", lambda: sum(moments))

    async def flow():
        clock(20)
        await ask("Go?")
        moments.append(later)
        await recorded("x")

    result = await answered(memory, flow, await memory.run(flow, budget=Budget(seconds=60)))
    assert result.status == status
    assert result.error is None or "Budget(seconds=60.0)" in str(result.error)


async def test_a_halt_in_one_branch_starts_nothing_more_in_another(memory, do, done):
    halted = asyncio.Event()

    async def unstorable():
        halted.set()
        return object()

    async def other():
        await halted.wait()
        await do("after")

    async def flow():
        await parallel(other, lambda: recorded("x", unstorable))

    assert ((await memory.run(flow)).status, done) == ("failed", [])
