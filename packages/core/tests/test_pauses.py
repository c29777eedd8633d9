"""Recorded work runs once across pauses, with parking on and off, and with equal journals."""

import asyncio
import json
from typing import Annotated, TypedDict

import pytest

from troth.core import (
    END,
    START,
    AgentGraph,
    InterruptRequest,
    MergePolicy,
    Parking,
    Runner,
    ask,
    parallel,
    step,
)
from troth.core.errors import RunBusy


class Notes(TypedDict, total=False):
    notes: Annotated[list[str], MergePolicy.APPEND]


def graph_of(**nodes):
    graph = AgentGraph(Notes)
    for name, node in nodes.items():
        graph.add_node(name, node).add_edge(START, name)
    return graph


def one_yield(work):
    async def node(state):
        answer = yield InterruptRequest("a?", payload=await work("before"))
        yield {"notes": [await work(answer)]}

    return graph_of(node=node), ["before", "a!"], ["a!"]


def two_yields(work):
    async def node(state):
        first = yield InterruptRequest("a?", payload=await work("before"))
        yield {"notes": [await work(first)]}
        second = yield InterruptRequest("b?")
        yield {"notes": [await work(second)]}

    return graph_of(node=node), ["before", "a!", "b!"], ["a!", "b!"]


def sync_generator(work):
    def node(state):
        first = yield InterruptRequest("a?", payload=work("before"))
        second = yield InterruptRequest("b?", payload=work(first))
        return {"notes": [work(second)]}

    return graph_of(node=node), ["before", "a!", "b!"], ["b!"]


def yield_from(work):
    def confirm(prompt):
        return work((yield InterruptRequest(prompt)))

    def node(state):
        first = yield from confirm("a?")
        yield {"notes": [first, (yield from confirm("b?"))]}

    return graph_of(node=node), ["a!", "b!"], ["a!", "b!"]


def parallel_nodes(work):
    def asking(name):
        async def node(state):
            answer = yield InterruptRequest(f"{name}?", payload=await work(name))
            yield {"notes": [await work(answer)]}

        return node

    async def plain(state):
        return {"notes": [await work("plain")]}

    graph = graph_of(a=asking("a"), plain=plain, b=asking("b"))
    return graph, ["a", "b", "plain", "a!", "b!"], ["a!", "plain", "b!"]


def parallel_asks(work):
    async def branch(name):
        return await work(await ask(f"{name}?", await work(name)))

    async def node(state):
        return {"notes": await parallel(lambda: branch("a"), lambda: branch("b"))}

    return graph_of(node=node), ["a", "b", "a!", "b!"], ["a!", "b!"]


def loop_in_the_graph(work):
    async def node(state):
        await work("round")
        yield {"notes": [(yield InterruptRequest("a?"))]}

    graph = graph_of(node=node)
    graph.add_router("node", lambda state: END if len(state["notes"]) == 3 else "node")
    return graph, ["round"] * 3, ["a!"] * 3


def loop_in_the_node(work):
    async def node(state):
        for _ in range(3):
            await work("round")
            yield {"notes": [(yield InterruptRequest("a?"))]}

    return graph_of(node=node), ["round"] * 3, ["a!"] * 3


def deep_in_subgraphs(work):
    graph, effects, notes = two_yields(work)
    return graph_of(outer=graph_of(inner=graph)), effects, notes


def fanned_out(work):
    async def node(state, item):
        yield {"notes": [await work((yield InterruptRequest(f"{await work(item)}?")))]}

    graph = AgentGraph(Notes).add_node("node", node)
    graph.add_fan_out(START, "node", lambda state: ["a", "b", "c"], concurrency=2)
    return graph, ["a", "b", "c", "a!", "b!", "c!"], ["a!", "b!", "c!"]


def ask_and_yield_mixed(work):
    async def node(state):
        first = yield InterruptRequest("a?")
        second = await ask("b?", await work(first))
        yield {"notes": [await work(second), (yield InterruptRequest("c?"))]}

    return graph_of(node=node), ["a!", "b!"], ["b!", "c!"]


CASES = [
    one_yield,
    two_yields,
    sync_generator,
    yield_from,
    parallel_nodes,
    parallel_asks,
    loop_in_the_graph,
    loop_in_the_node,
    deep_in_subgraphs,
    fanned_out,
    ask_and_yield_mixed,
]


async def answered_one_by_one(case, url, parking):
    effects = []

    @step
    async def work(label: str) -> str:
        effects.append(label)
        return label

    graph, expected_effects, notes = case(work)
    async with Runner(url, parking=parking) as runner:
        result, ids = await runner.run(graph, {}, run_id="r"), []
        while result.status == "paused":
            question = result.pending[-1]
            answers = {question.id: question.prompt.replace("?", "!")}
            ids.append(question.id)
            await runner.answer("r", answers)
            result = await runner.resume(graph, "r", answers=answers)
        assert (result.status, result.error, result.output) == ("done", None, {"notes": notes})
        assert sorted(effects) == sorted(expected_effects)
        assert len(set(ids)) == len(ids)
        records = [json.loads(line) for line in (await runner.export("r")).splitlines()]
    return [{k: v for k, v in record.items() if k != "at"} for record in records]


@pytest.mark.parametrize("case", CASES)
async def test_parking_changes_neither_the_work_nor_the_journal(case):
    parked = await answered_one_by_one(case, "memory:", Parking())
    assert parked == await answered_one_by_one(case, "memory:", Parking(max_generators=0))


@pytest.mark.parametrize("parked", [0, 10])
@pytest.mark.parametrize("case", CASES)
async def test_work_runs_once_in_each_store(case, store_url, parked):
    records = await answered_one_by_one(case, store_url, Parking(max_generators=parked))
    assert records[-1]["status"] == "done"


def unrecorded(kind, events):
    def sync_node(state):
        events.append("before")
        try:
            yield {"notes": [(yield InterruptRequest("a?")), (yield InterruptRequest("b?"))]}
        finally:
            events.append("closed")

    async def async_node(state):
        events.append("before")
        try:
            yield {"notes": [(yield InterruptRequest("a?")), (yield InterruptRequest("b?"))]}
        finally:
            events.append("closed")

    return graph_of(node=sync_node if kind == "sync" else async_node)


async def answer_next(runner, graph, result):
    return await runner.resume(graph, result.run_id, answers={result.pending[0].id: "yes"})


@pytest.mark.parametrize("kind", ["sync", "async"])
async def test_unrecorded_work_before_a_yield_runs_once_while_the_runner_is_open(runner, kind):
    events = []
    graph = unrecorded(kind, events)
    result = await answer_next(runner, graph, await runner.run(graph, {}))
    result = await runner.resume(graph, result.run_id)
    result = await answer_next(runner, graph, result)
    assert (result.output, events) == ({"notes": ["yes", "yes"]}, ["before", "closed"])


@pytest.mark.parametrize("kind", ["sync", "async"])
def test_parking_works_for_sync_callers(kind, any_url):
    events = []
    graph = unrecorded(kind, events)
    with Runner(any_url) as runner:
        result = runner.run_sync(graph, {})
        while result.pending:
            result = runner.resume_sync(graph, result.run_id, answers={result.pending[0].id: "y"})
    assert events == ["before", "closed"]


@pytest.mark.parametrize("kind", ["sync", "async"])
@pytest.mark.parametrize("ending", ["cancel", "delete", "aclose"])
async def test_a_parked_generator_is_closed_when_it_is_no_longer_needed(runner, kind, ending):
    events = []
    await runner.run(unrecorded(kind, events), {}, run_id="r")
    await (runner.aclose() if ending == "aclose" else getattr(runner, ending)("r"))
    assert events == ["before", "closed"]


async def test_the_oldest_generator_is_evicted_and_its_run_replays(any_url):
    events = []
    graph = unrecorded("async", events)
    async with Runner(any_url, parking=Parking(max_generators=1)) as runner:
        first = await runner.run(graph, {})
        await runner.run(graph, {})
        assert events == ["before", "before", "closed"]
        result = await answer_next(runner, graph, await answer_next(runner, graph, first))
    assert result.output == {"notes": ["yes", "yes"]}


async def test_a_parked_generator_expires(any_url):
    closed = asyncio.Event()

    async def node(state):
        try:
            yield InterruptRequest("a?")
        finally:
            closed.set()

    async with Runner(any_url, parking=Parking(max_seconds=0.01)) as runner:
        result = await runner.run(graph_of(node=node), {})
        await closed.wait()
        assert (await answer_next(runner, graph_of(node=node), result)).status == "done"


async def test_a_parked_generator_is_dropped_once_another_runner_has_moved_the_run(store_url):
    graph = unrecorded("async", [])
    async with Runner(store_url) as first, Runner(store_url) as second:
        result = await answer_next(second, graph, await first.run(graph, {}))
        result = await answer_next(first, graph, result)
    assert result.output == {"notes": ["yes", "yes"]}


def test_a_generator_parked_on_a_dead_loop_is_replayed(any_url, request):
    graph, runner = unrecorded("async", []), Runner(any_url)
    request.addfinalizer(runner.close)
    result = asyncio.run(runner.run(graph, {}))
    while result.pending:
        result = asyncio.run(answer_next(runner, graph, result))
    assert result.output == {"notes": ["yes", "yes"]}


async def test_a_timeout_around_a_parked_yield_spares_the_caller(runner):
    expired = asyncio.Event()

    async def node(state):
        try:
            async with asyncio.timeout(0.01):
                yield {"notes": [(yield InterruptRequest("a?"))]}
        finally:
            expired.set()

    graph = graph_of(node=node)
    result = await runner.run(graph, {})
    await expired.wait()
    assert (await answer_next(runner, graph, result)).output == {"notes": ["yes"]}


async def test_of_two_racing_resumes_one_runs_the_effect_and_one_is_told_busy(runner):
    paid, release = [], asyncio.Event()

    @step
    async def pay() -> None:
        paid.append(1)
        await release.wait()

    async def flow():
        await ask("Pay?")
        await pay()

    answers = {(await runner.run(flow, run_id="r")).pending[0].id: "yes"}
    racers = [asyncio.create_task(runner.resume(flow, "r", answers=answers)) for _ in range(2)]
    (loser,), (winner,) = await asyncio.wait(racers, return_when=asyncio.FIRST_COMPLETED)
    release.set()
    assert isinstance(loser.exception(), RunBusy)
    assert ((await winner).status, paid) == ("done", [1])
    assert ((await runner.resume(flow, "r", answers=answers)).status, paid) == ("done", [1])


async def test_code_cannot_swallow_a_pause(runner):
    effects = []

    @step
    async def work(label: str) -> None:
        effects.append(label)

    async def flow():
        try:
            await ask("Go?")
        except BaseException:  # noqa: BLE001
            return "swallowed"
        finally:
            await work("cleanup")
        return "answered"

    result = await runner.run(flow)
    assert (result.status, effects) == ("paused", [])
    assert ((await answer_next(runner, flow, result)).output, effects) == ("answered", ["cleanup"])


async def test_asks_under_gather_are_reported_together(runner):
    @step
    async def slow() -> int:
        await asyncio.sleep(0.01)
        return 1

    async def later():
        return await ask("b?", await slow())

    async def flow():
        return await asyncio.gather(ask("a?"), later())

    result = await runner.run(flow)
    while result.pending:
        answers = {question.id: question.prompt for question in result.pending}
        result = await runner.resume(flow, result.run_id, answers=answers)
    assert result.output == ["a?", "b?"]
