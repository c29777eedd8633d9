import asyncio
import contextlib
import json

import pytest

from troth.core import Agent, Budget, Runner, ask, current, parallel, step, workflow
from troth.core.errors import (
    DefinitionError,
    InvalidValue,
    LimitReached,
    RunBusy,
    RunExists,
    RunNotFound,
    UsageError,
)
from troth.core.journal import CallFinished, CallStarted, RunStarted, RunStopped
from troth.core.models import Price, Usage
from troth.core.testing import ScriptedModel


@pytest.fixture
def calls():
    return []


@pytest.fixture
def work(calls):
    @step
    async def work(name: str) -> str:
        calls.append(name)
        return name

    return work


async def asks():
    return await ask("Go?")


class Hanging:
    def __init__(self):
        self.entered = asyncio.Event()

        @step
        async def hang() -> None:
            self.entered.set()
            await asyncio.Event().wait()

        self.flow = hang

    async def start(self, runner):
        task = asyncio.create_task(runner.run(self.flow, run_id="r"))
        await self.entered.wait()
        return task


async def test_a_finished_run_gives_its_result_again_and_runs_nothing(runner, work, calls):
    await runner.run(work, "a", run_id="r")
    before = await runner.export("r")
    assert ((await runner.resume(work, "r")).output, calls) == ("a", ["a"])
    assert await runner.export("r") == before
    with pytest.raises(RunExists, match="Resume it"):
        await runner.run(work, "b", run_id="r")


async def test_runs_are_listed_and_deleted(runner, work):
    await runner.run(work, "a", run_id="one")
    await runner.run(asks, run_id="two")
    listed = [(info.id, info.workflow, info.status) for info in await runner.list()]
    assert listed == [("two", "asks", "paused"), ("one", "work", "done")]
    await runner.delete("two")
    assert await runner.list(status="paused") == []
    with pytest.raises(RunNotFound, match="'two'"):
        await runner.resume(asks, "two")


async def test_cancel_ends_a_running_run_for_good(runner):
    task = await (hanging := Hanging()).start(runner)
    with pytest.raises(RunBusy):
        await runner.delete("r")
    assert await runner.cancel("r")
    assert (await task).status == "cancelled"
    assert (await runner.resume(hanging.flow, "r")).status == "cancelled"


async def test_cancel_leaves_a_finished_run(runner, work):
    await runner.run(work, "a", run_id="r")
    assert (await runner.cancel("r"), (await runner.list())[0].status) == (False, "done")


async def test_a_cancelled_caller_leaves_the_run_open_to_a_resume(runner):
    task = await (hanging := Hanging()).start(runner)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await runner.list())[0].status == "interrupted"
    assert (await runner.resume(hanging.flow, "r")).pending[0].kind == "outcome_unknown"


async def test_a_stream_gives_records_and_then_the_result(runner, work):
    *records, result = [event async for event in runner.stream(work, "a")]
    assert list(map(type, records)) == [RunStarted, CallStarted, CallFinished, RunStopped]
    assert result.output == "a"


async def test_leaving_a_stream_interrupts_its_run(runner):
    async with contextlib.aclosing(runner.stream(Hanging().flow)) as events:
        async for event in events:
            if isinstance(event, CallStarted):
                break
    assert (await runner.list())[0].status == "interrupted"


async def test_a_faulty_listener_does_not_fail_the_run(memory, work, caplog):
    assert (await memory.run(work, "a", on_event=lambda event: 1 / 0)).output == "a"
    assert "on_event" in caplog.text


def test_every_method_has_a_sync_twin(db_url):
    with Runner(db_url) as runner:
        *_, paused = runner.stream_sync(asks, run_id="r")
        question = paused.pending[0].id
        runner.answer_sync("r", {question: "yes"})
        assert list(runner.stream_resume_sync(asks, "r"))[-1].output == "yes"
        runner.fork_sync("r", at=question, new_run_id="fork")
        assert runner.resume_sync(asks, "fork").status == "paused"
        assert runner.cancel_sync("fork")
        runner.delete_sync("r")
        assert [(run.id, run.status) for run in runner.list_sync()] == [("fork", "cancelled")]


async def test_a_fork_reuses_what_came_before_its_call(runner, work, calls):
    @step
    async def second() -> str:
        return await work("b")

    @step
    async def flow() -> str:
        return await work("a") + await second() + await ask("Go?")

    first = await runner.run(flow, run_id="r")
    await runner.resume(flow, "r", answers={first.pending[0].id: "1"})
    before = await runner.export("r")
    fork = await runner.resume(flow, await runner.fork("r", at="second"))
    fork = await runner.resume(flow, fork.run_id, answers={fork.pending[0].id: "2"})
    assert (fork.output, calls) == ("ab2", ["a", "b", "b"])
    assert await runner.export("r") == before
    with pytest.raises(UsageError, match="2 calls named 'work'"):
        await runner.fork("r", at="work")
    with pytest.raises(UsageError, match="second"):
        await runner.fork("r", at="secnod")


async def test_a_fork_keeps_the_endings_of_parallel_siblings(memory, calls):
    @step
    async def slow() -> None:
        await asyncio.sleep(0.01)
        calls.append("slow")

    @step
    async def quick() -> None:
        calls.append("quick")

    async def flow():
        await parallel(slow, quick)

    await memory.run(flow, run_id="r")
    assert (await memory.resume(flow, await memory.fork("r", at="quick"))).status == "done"
    assert calls == ["quick", "slow", "quick"]


async def test_export_masks_secrets_and_the_journal_keeps_them(memory, work):
    secret = "sk-" + "a1" * 12
    await memory.run(work, f"use {secret}", run_id="r")
    assert secret not in await memory.export("r")
    assert json.loads((await memory.export("r")).splitlines()[0])["format"] == 1
    assert (await memory.resume(work, "r")).output == f"use {secret}"


async def test_a_step_budget_is_shared_by_branches_and_can_be_raised(runner, work, calls):
    async def flow():
        return await parallel(*(lambda name=name: work(name) for name in "abcde"))

    result = await runner.run(flow, run_id="r", budget=Budget(steps=3))
    assert (result.status, type(result.error), len(calls)) == ("limit", LimitReached, 3)
    assert ((await runner.resume(flow, "r")).status, len(calls)) == ("limit", 3)
    assert (await runner.resume(flow, "r", budget=Budget(steps=5))).output == list("abcde")
    assert sorted(calls) == list("abcde")


@pytest.mark.parametrize("budget", [Budget(tokens=40), Budget(cost=0.04)])
async def test_tokens_and_cost_are_shared_by_nested_agents_across_pauses(memory, budget):
    model = ScriptedModel(["ok"], price=Price(input=1000, output=1000))

    async def flow():
        for n in range(10):
            with contextlib.suppress(Exception):
                await Agent(model)(f"Task {n}")
            await ask("More?")

    result = await memory.run(flow, budget=budget)
    while result.pending:
        result = await memory.resume(flow, result.run_id, answers={result.pending[0].id: "yes"})
    assert (result.status, len(model.requests), result.usage.total_tokens) == ("limit", 3, 45)
    assert result.usage.cost == pytest.approx(0.045)


async def test_a_cost_budget_refuses_a_model_with_no_price():
    model = ScriptedModel(["ok"])
    result = await Agent(model).run("Hi", budget=Budget(cost=1))
    assert ("price" in str(result.error), model.requests) == (True, [])


async def test_a_server_that_reports_no_tokens_cannot_slip_past_a_cost_budget():
    model = ScriptedModel(["no JSON", "1"], usage=Usage(), price=Price(input=1, output=1))
    result = await Agent(model, output=int).run("Hi", budget=Budget(cost=1))
    assert ("reported no tokens" in str(result.error), result.usage.cost) == (True, None)


async def test_a_time_budget_cuts_off_a_hung_call(runner):
    result = await runner.run(Hanging().flow, budget=Budget(seconds=0.02))
    assert (result.status, "seconds=0.02" in str(result.error)) == ("limit", True)


async def test_a_stop_from_deep_inside_spares_siblings_and_cannot_be_caught(runner, work, calls):
    allowed = False

    @step
    def guarded() -> str:
        with contextlib.suppress(BaseException):
            if not allowed:
                current().stop(LimitReached("Not today."))
        return "went on"

    async def flow():
        return await parallel(guarded, lambda: work("a"))

    result = await runner.run(flow, run_id="r")
    assert (result.status, str(result.error), calls) == ("limit", "Not today.", ["a"])
    allowed = True
    assert ((await runner.resume(flow, "r")).output, calls) == (["went on", "a"], ["a"])


async def test_many_runs_at_once(runner, work):
    results = await asyncio.gather(*(runner.run(work, str(n)) for n in range(200)))
    assert [result.output for result in results] == [str(n) for n in range(200)]


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("runs.db", "sqlite:///runs.db"),
        ("sqlite://runs.db", "sqlite:///runs.db"),
        ("sqlit:///runs.db", "sqlite"),
        ("host=db password=x", "^The store has no scheme"),
        ("mysql://bob:hunter2@host/db", "scheme 'mysql'"),
    ],
)
def test_a_bad_store_url_is_explained(url, advice):
    with pytest.raises(UsageError, match=advice) as caught:
        Runner(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("run_id", ["", "a\nb", "x" * 201, 7, "\udc80"])
async def test_a_bad_run_id_is_refused(memory, run_id):
    with pytest.raises(DefinitionError, match="run id"):
        await memory.run(asks, run_id=run_id)


async def test_what_a_workflow_would_ignore_is_refused(memory):
    with pytest.raises(UsageError, match="Only an agent"):
        await memory.run(lambda text: text, "Hi", conversation="c")
    with pytest.raises(InvalidValue, match="no parameter"):
        await memory.run(workflow(lambda: None), 3)
