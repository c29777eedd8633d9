"""Queued runs, and how a worker leaves one for a long sleep or for its own shutdown."""

import asyncio
import itertools
import sys
import time
from typing import Annotated, TypedDict

import pytest

from troth.core import (
    START,
    Agent,
    AgentGraph,
    Budget,
    MergePolicy,
    Runner,
    ask,
    parallel,
    sleep,
    step,
    tool,
    workflow,
)
from troth.core.errors import AnswerRejected, Diverged, RunExists, StoreError, UsageError
from troth.core.journal import Journal
from troth.core.models import Model, ToolCall, ToolResult
from troth.core.scheduling import RunQueue, due_at
from troth.core.stores import MemoryStore, open_store
from troth.core.testing import ScriptedModel

HOUR = 3600


class Bench:
    """One run, and a worker that takes a turn at it when told."""

    def __init__(self, store, flow):
        self.store, self.queue, self.leave = store, RunQueue(store, flow), asyncio.Event()

    async def start(self, input=None, **options):
        await self.queue.add(input, run_id="r", **options)
        return await self.turn()

    async def turn(self, longest_sleep=10) -> Journal:
        options = {"deps": None, "longest_sleep": longest_sleep, "leave": self.leave}
        journal = (await self.queue.advance("r", **options)).journal
        assert (await self.store.info("r")).status == journal.standing
        return journal


@pytest.fixture
async def store(any_url):
    yield (opened := open_store(any_url))
    await opened.aclose()


@pytest.fixture
def clock(monkeypatch):
    """`clock(seconds)` moves the time of day on."""
    real, skipped = time.time, [0.0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(skipped))
    return skipped.append


@pytest.fixture
def done():
    return []


@pytest.fixture
def do(done):
    @step
    async def do(label: str) -> str:
        done.append(label)
        return label

    return do


async def test_a_run_waits_in_the_queue_and_each_answer_puts_it_back(store, do, done):
    async def flow(name: str) -> list[str]:
        return await parallel(lambda: ask(f"{name}?"), lambda: ask("Sure?"), lambda: do("once"))

    bench = Bench(store, flow)
    assert (await bench.queue.add("Ada", run_id="r")).standing == "queued"
    assert ([run.id for run in await Runner(store).list(status="queued")], done) == (["r"], [])
    with pytest.raises(RunExists):
        await bench.queue.add("Ada", run_id="r")
    first, second = (paused := await bench.turn()).pending
    assert (due_at(paused), len((await bench.turn()).records)) == (None, len(paused.records))
    queued = await bench.queue.answer("r", {first.id: "a"})
    assert (queued.standing, queued.pending, due_at(queued)) == ("queued", (second,), 0)
    assert (await bench.queue.answer("r", {first.id: "a"})).records == queued.records
    with pytest.raises(AnswerRejected):
        await bench.queue.answer("r", {first.id: "b"})
    assert (await bench.turn()).pending == (second,)
    await Runner(store).answer("r", {second.id: "b"})
    result = await bench.queue.result(await bench.turn())
    assert (result.output, done) == (["a", "b", "once"], ["once"])


async def test_a_retry_is_stored_with_the_run_so_it_happens_once(store):
    tries = []

    @step
    async def pay() -> None:
        tries.append(1)
        raise ConnectionError("Down.")

    bench = Bench(store, pay)
    assert isinstance((await bench.queue.result(await bench.start())).error, ConnectionError)
    await bench.queue.resume("r", retry=True)
    assert [(await bench.turn()).standing for _ in range(3)] == ["failed"] * 3
    assert len(tries) == 2


async def test_a_larger_budget_is_stored_with_the_run(do):
    async def flow():
        return [await do("a"), await do("b")]

    bench = Bench(MemoryStore(), flow)
    assert (await bench.start(budget=Budget(steps=1))).standing == "limit"
    await bench.queue.resume("r", budget=Budget(steps=2))
    assert (await bench.turn()).stopped.output == ["a", "b"]
    assert (await bench.queue.resume("r")).standing == "done"


async def test_a_run_keeps_its_version_until_it_is_moved(do, done):
    def version(name):
        async def flow():
            return [await do(name), await ask("Go?")]

        return workflow(version=name)(flow)

    old = Bench(store := MemoryStore(), version("1"))
    new, answers = Bench(store, version("2")), {(await old.start()).pending[0].id: "yes"}
    assert (await new.queue.answer("r", answers)).version == "1"
    assert ((await new.queue.resume("r")).version, (await new.turn()).standing) == ("1", "queued")
    await new.queue.resume("r", diverged="reuse")
    assert (await old.turn()).standing == "queued"
    assert ((await new.turn()).stopped.output, done) == (["1", "yes"], ["1"])


async def test_code_that_no_longer_fits_fails_the_run_and_the_old_code_can_still_finish_it():
    async def flow(n: int):
        return n

    async def changed(n: list[str]): ...

    old = Bench(store := MemoryStore(), flow)
    await old.queue.add(7, run_id="r")
    failed = await Bench(store, workflow(name="flow")(changed)).turn()
    assert failed.stopped.failure.type_name == "InvalidValue"
    await old.queue.resume("r")
    assert (await old.turn()).stopped.output == 7
    with pytest.raises(Diverged):
        await RunQueue(store, changed).answer("r", {})
    with pytest.raises(Diverged, match="keeps its workflow's name"):
        await RunQueue(store, changed).resume("r", diverged="reuse")


@pytest.mark.parametrize("is_a_deploy", [False, True])
async def test_a_run_that_keeps_killing_its_workers_is_failed(is_a_deploy):
    entered = asyncio.Event()

    async def flow():
        entered.set()
        await release.wait()

    bench, release = Bench(MemoryStore(), flow), asyncio.Event()
    with pytest.raises(UsageError, match="no result yet"):
        await bench.queue.result(await bench.queue.add(run_id="r"))
    for _ in range(5):
        entered.clear()
        task = asyncio.create_task(bench.turn())
        await entered.wait()
        if is_a_deploy:
            bench.leave.set()
        task.cancel()
        await asyncio.wait([task])
        bench.leave.clear()
    release.set()
    failure = (await bench.turn()).stopped.failure
    assert failure is None if is_a_deploy else "5 workers in a row" in failure.message


async def test_a_worker_keeps_a_result_until_the_store_is_back(do, done):
    class Flaky(MemoryStore):
        faults = 2

        async def append(self, *args, **options):
            if done and self.faults:
                self.faults -= 1
                raise StoreError("It is down.")
            await super().append(*args, **options)

    assert (await Bench(store := Flaky(), do).start("x")).stopped.output == "x"
    assert (done, store.faults) == (["x"], 0)


async def test_an_exit_in_the_code_fails_the_run_and_spares_the_worker():
    async def flow():
        sys.exit(3)

    assert "sys.exit(3)" in (await Bench(MemoryStore(), flow).start()).stopped.failure.message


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
        await parallel(*(lambda c=c: paced(c) for c in "abcde"), limit=2)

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
        await parallel(lambda: ask("a?"), lambda: ask("b?"), lambda: do("page"), limit=1)

    await (bench := Bench(MemoryStore(), escalate)).start()
    bench.leave.clear()
    assert (len((await bench.turn()).pending), done) == (2, ["page"])


async def test_a_plain_runner_can_take_over_a_queued_run(do):
    await RunQueue(store := MemoryStore(), do).add("x", run_id="r")
    assert (await Runner(store).resume(do, "r")).output == "x"
