"""How a worker leaves a run, for a long sleep or for its own shutdown."""

import asyncio
import itertools
import time
from typing import Annotated, TypedDict

import pytest

from troth.core import (
    START,
    Agent,
    AgentGraph,
    Budget,
    MergePolicy,
    ask,
    parallel,
    sleep,
    step,
    tool,
)
from troth.core.models import Model, ToolCall, ToolResult
from troth.core.scheduling import due_at
from troth.core.stores import MemoryStore
from troth.core.testing import ScriptedModel

from .bench import Bench

HOUR = 3600


class Notes(TypedDict, total=False):
    notes: Annotated[list[str], MergePolicy.APPEND]


def sleepers(do):
    async def plain():
        return [await do("a"), await sleep(HOUR), await do("b")]

    def sync():
        return [do("a"), sleep(HOUR), do("b")]

    async def generator():
        yield [await do("a"), await sleep(HOUR), await do("b")]

    def sync_generator():
        yield sync()

    async def branches():
        return await parallel(plain, lambda: parallel(lambda: sleep(HOUR), lambda: sleep(HOUR)))

    def node(state):
        sync()

    graph = AgentGraph(Notes).add_node("one", node).add_edge(START, "one")
    graph.add_node("two", lambda state: sleep(HOUR)).add_edge(START, "two")
    model = ScriptedModel(lambda r: "Ok." if len(r.messages) > 1 else ToolCall("plain"))
    agent = Agent(model, tools=[tool(plain, idempotent=True)])
    flows = [plain, sync, generator, sync_generator, branches, step(idempotent=True)(plain)]
    return [(flow, None) for flow in flows] + [(graph, {}), (agent, "Go.")]


@pytest.mark.parametrize("shape", range(8))
async def test_a_long_sleep_gives_up_the_worker(store, do, done, clock, shape):
    flow, input = sleepers(do)[shape]
    asleep = await (bench := Bench(store, flow)).start(input)
    assert (asleep.standing, done) == ("sleeping", ["a"])
    assert due_at(asleep) == pytest.approx(time.time() + HOUR, abs=60)
    assert len((await bench.turn()).records) == len(asleep.records)
    clock(HOUR)
    assert ((await bench.turn()).standing, done) == ("done", ["a", "b"])


def holders(done):
    @step
    async def effect_then_sleep():
        done.append("effect")
        await parallel(lambda: sleep(0.05))

    @step(idempotent=True, timeout=60)
    async def timed():
        done.append("effect")
        await sleep(0.05)

    async def background():
        async def tick():
            await sleep(HOUR)

        done.append("effect")
        ticking = asyncio.create_task(tick())
        await asyncio.sleep(0.01)
        ticking.cancel()

    async def beside_a_task():
        async with asyncio.TaskGroup() as group:
            group.create_task(effect_then_sleep())
            await sleep(0.02)

    async def beside_a_thread():
        entered, release = asyncio.Event(), asyncio.Event()

        @step
        async def hold():
            done.append("effect")
            entered.set()
            await release.wait()

        async with asyncio.TaskGroup() as group:
            group.create_task(asyncio.to_thread(hold))
            await entered.wait()
            await sleep(0.02)
            release.set()

    class Batch(Model):
        """Scripted."""

        name, price = "batch", None

        async def complete(self, request, on_delta):
            done.append("effect")
            await sleep(0.05)
            return await ScriptedModel(["Ok."]).complete(request, on_delta)

    async def in_a_model():
        await Batch().generate("Hi.")

    return [effect_then_sleep, timed, background, beside_a_task, beside_a_thread, in_a_model]


@pytest.mark.parametrize("shape", range(6))
async def test_a_sleep_stays_in_place_where_leaving_would_change_what_happens(done, shape):
    bench = Bench(MemoryStore(), holders(done)[shape])
    await bench.queue.add(run_id="r")
    assert ((await bench.turn(longest_sleep=0)).standing, done) == ("done", ["effect"])


async def test_more_sync_sleepers_than_threads_give_up_the_worker():
    def nap():
        sleep(HOUR)

    async def flow():
        await parallel(*[nap] * 45)

    assert (await Bench(MemoryStore(), flow).start()).standing == "sleeping"


async def test_a_sleeper_wakes_on_time_while_a_sibling_works():
    woken = asyncio.Event()

    async def sleeper():
        await sleep(0.02)
        woken.set()

    async def flow():
        await parallel(sleeper, woken.wait)

    bench = Bench(MemoryStore(), flow)
    await bench.queue.add(run_id="r")
    assert (await bench.turn(longest_sleep=0)).standing == "done"


async def test_sleeping_branches_keep_their_places_within_a_limit(do, done, clock):
    async def paced(label):
        await do(label)
        await sleep(HOUR)

    async def flow():
        await parallel(*(lambda c=c: paced(c) for c in "abcde"), concurrency=2)

    await (bench := Bench(MemoryStore(), flow)).start()
    seen = ["".join(done)]
    while clock(HOUR) or (await bench.turn()).standing == "sleeping":
        seen.append("".join(done))
    assert seen == ["ab", "abcd", "abcde"]


async def test_a_reminder_goes_out_while_a_question_is_open(do, done, clock):
    async def remind():
        await sleep(HOUR)
        await do("reminder")

    async def node(state):
        return {"notes": (await parallel(lambda: ask("Approve?"), remind))[:1]}

    bench = Bench(MemoryStore(), AgentGraph(Notes).add_node("n", node).add_edge(START, "n"))
    paused = await bench.start({})
    assert (paused.standing, len(paused.pending), done) == ("paused", 1, [])
    assert due_at(paused) > time.time()
    clock(HOUR)
    paused = await bench.turn()
    assert (paused.standing, due_at(paused), done) == ("paused", None, ["reminder"])
    await bench.queue.answer("r", {paused.pending[0].id: "yes"})
    assert (await bench.turn()).stopped.output == {"notes": ["yes"]}


async def test_sleep_counts_towards_a_budget_and_the_queue_does_not(clock):
    async def poll():
        while True:
            await sleep(HOUR)

    bench = Bench(MemoryStore(), poll)
    await bench.queue.add(run_id="r", budget=Budget(seconds=2.5 * HOUR))
    clock(9 * HOUR)
    for turns in itertools.count(1):  # noqa: B007
        if (journal := await bench.turn()).stopped is not None:
            break
        clock(due_at(journal) - time.time())
    assert (journal.standing, turns) == ("limit", 4)
    assert journal.seconds == pytest.approx(2.5 * HOUR, abs=60)


async def test_a_worker_that_stops_at_any_call_repeats_nothing_and_leaves_no_doubt(done):
    @step
    async def inner(label: str) -> str:
        return await effect(f"{label} inner")

    async def pay(order: int) -> str:
        await effect(f"pay {order}")
        return await inner(str(order))

    def script(request):
        is_first = not isinstance(request.messages[-1], ToolResult)
        return [ToolCall("pay", {"order": n}) for n in range(3)] if is_first else "Paid."

    async def effect(label):
        done.append(label)
        if len(done) == stop_at:
            bench.leave.set()
        for _ in range(3):
            await asyncio.sleep(0)
        return label

    async def shop(state):
        await inner("first")
        return {"notes": [(await agent.run("Pay.")).output, await inner("last")]}

    async def other(state):
        return {"notes": [await inner("a"), await inner("b")]}

    for stop_at in range(1, 10):  # noqa: B007
        done.clear()
        agent = Agent(model := ScriptedModel(script), tools=[pay])
        graph = AgentGraph(Notes).add_node("shop", shop).add_node("other", other)
        bench = Bench(MemoryStore(), graph.add_edge(START, "shop").add_edge(START, "other"))
        assert (await bench.start({})).standing == "queued"
        bench.leave.clear()
        notes = (await bench.turn()).stopped.output["notes"]
        assert notes == ["Paid.", "last inner", "a inner", "b inner"]
        assert (len(done), len(set(done)), len(model.requests)) == (10, 10, 2)


async def test_a_worker_that_stops_cuts_off_no_task_and_enters_no_step_again(do, done):
    release = asyncio.Event()

    @step
    async def charge():
        await release.wait()
        done.append("charge")

    @step(idempotent=True)
    async def fetch():
        done.append("fetch")
        bench.leave.set()
        await asyncio.sleep(0.01)
        await do("inner")

    async def flow():
        async with asyncio.TaskGroup() as group:
            group.create_task(charge())
            await fetch()
            await do("beside")
            release.set()
        await do("after")

    bench = Bench(MemoryStore(), flow)
    assert ((await bench.start()).standing, done) == (
        "queued",
        ["fetch", "inner", "beside", "charge"],
    )
    bench.leave.clear()
    assert ((await bench.turn()).standing, done[4:]) == ("done", ["after"])


async def test_a_worker_that_stops_skips_no_branch_of_a_step(do, done):
    @step
    async def escalate():
        bench.leave.set()
        await asyncio.sleep(0.01)
        await parallel(lambda: ask("a?"), lambda: ask("b?"), lambda: do("page"), concurrency=1)

    await (bench := Bench(MemoryStore(), escalate)).start()
    bench.leave.clear()
    assert (len((await bench.turn()).pending), done) == (2, ["page"])
