"""Temporal's history: small, free of the run's content, and replayable by later releases."""

import asyncio
from pathlib import Path

import pytest

from troth.core import ask, sleep, step
from troth.core.errors import StoreError

pytestmark = pytest.mark.slow


def payloads_of(history):
    return b"".join(event.SerializeToString() for event in history.events)


async def test_it_holds_no_input_question_answer_or_error(working, handle_of, monkeypatch):
    from troth.core.scheduling import RunQueue

    async def flow(text: str):
        raise ValueError(await ask("PRIVATE?", payload=text))

    advance, faults = RunQueue.advance, [StoreError("PRIVATE")]

    def failing_once(*args, **options):
        if faults:
            raise faults.pop()
        return advance(*args, **options)

    monkeypatch.setattr(RunQueue, "advance", failing_once)
    fleet = await working(flow)
    (question,) = (await fleet.result(await fleet.start("PRIVATE", run_id="r"))).pending
    await fleet.answer("r", {question.id: "PRIVATE"})
    handle = await handle_of(fleet, "r")
    assert await handle.result() == "failed"
    stored = payloads_of(await handle.fetch_history())
    assert (b"StoreError" in stored, b"PRIVATE" in stored) == (True, False)


async def test_steps_add_nothing_to_it(working, handle_of):
    @step
    async def count(n: int) -> None: ...

    async def flow(steps: int):
        for n in range(steps):
            await count(n)

    fleet, sizes = await working(flow), set()
    for steps in (1, 300):
        await (handle := await handle_of(fleet, await fleet.start(steps))).result()
        sizes.add(len((await handle.fetch_history()).events))
    assert len(sizes) == 1


async def test_it_starts_anew_in_a_run_of_many_pauses(working, handle_of):
    async def flow():
        return [await ask("Next?") for _ in range(45)]

    fleet, count = await working(flow), 0
    handle = await handle_of(fleet, await fleet.start(run_id="r"))
    while (result := await fleet.result("r")).pending:
        await fleet.answer("r", {result.pending[0].id: (count := count + 1)})
    await handle.result()
    events = (await handle.fetch_history()).events
    assert result.output == list(range(1, 46))
    assert events[0].workflow_execution_started_event_attributes.continued_execution_run_id
    assert len(events) < 220


async def test_it_stays_small_while_no_worker_has_the_runs_version(working, fleet_of, handle_of):
    from troth.core import workflow

    async def flow():
        await sleep(0)

    await working(flow)
    fleet = fleet_of(newer := workflow(version="2")(flow))
    handle = await handle_of(fleet, await fleet.start(run_id="r"))
    first = (await handle.describe()).run_id
    while (await handle.describe()).run_id == first:
        await asyncio.gather(*(fleet.adopt() for _ in range(10)))
    await working(newer)
    assert (await fleet.result("r")).status == "done"


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("stored/*.json")), ids=lambda f: f.name
)
async def test_a_released_history_replays(file):
    """Add a sample for a new workflow, and never change an old one."""
    from temporalio.client import WorkflowHistory
    from temporalio.worker import Replayer

    from troth.temporal._workflow import RunWorkflow

    history = WorkflowHistory.from_json("sample", file.read_text())
    replayed = await Replayer(workflows=[RunWorkflow]).replay_workflow(history)
    assert replayed.replay_failure is None
