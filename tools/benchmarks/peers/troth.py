"""Troth from this checkout, through its public API, with every default left on."""

import contextlib
from typing import Annotated, TypedDict

from benchmarks.work import Prepared, Script, in_style, styles

NAME = "Troth"
PACKAGE = "troth-core"
INSTALL = ("--editable", "packages/core")
IMPORT = "from troth.core import Agent, AgentGraph, Runner, tool"

variants = styles


def _graph(**options):
    from troth.core import AgentGraph, MergePolicy

    class State(TypedDict, total=False):
        count: int
        notes: Annotated[list[str], MergePolicy.APPEND]
        numbers: Annotated[list[int], MergePolicy.APPEND]

    return AgentGraph(State, **options)


async def _nothing(_):
    pass


async def _output(runner, workflow, input):
    result = await runner.run(workflow, input)
    if result.status != "done":
        raise RuntimeError(f"The run ended as {result.status}.") from result.error
    return result.output


async def _finished_calls(runner, *kinds):
    for run in await runner.list(limit=1_000_000):
        for call in (await runner.journal(run.id)).calls.values():
            if call.kind in kinds and call.state == "finished":
                yield call


@contextlib.asynccontextmanager
async def loop(work, variant, database):
    from troth.core import END, START, Runner

    graph = _graph(max_steps=work.steps + 1)
    graph.add_node("tick", in_style(lambda s: work.update(s["count"]), variant, work.wait_seconds))
    graph.add_edge(START, "tick")
    graph.add_router("tick", lambda s: "tick" if s["count"] < work.steps else END)

    async def run():
        state = await _output(runner, graph, {"count": 0})
        return state["count"], state.get("notes", [])

    async def stored():
        async with contextlib.AsyncExitStack() as stack:
            # A second Runner sees only what was committed.
            reader = await stack.enter_async_context(Runner(store)) if work.on_disk else runner
            return [call.output["count"] async for call in _finished_calls(reader, "node")]

    store = f"sqlite:///{database}" if work.on_disk else "memory:"
    durability = "full" if work.store == "sqlite-full" else "default"
    async with Runner(store, durability=durability) as runner:
        await _output(runner, _nothing, None)  # Creates the tables: set-up for the peers too.
        yield Prepared(run, stored)


@contextlib.asynccontextmanager
async def fan_out(work, variant, database):
    from troth.core import START, Runner

    graph = _graph().add_node("branch", in_style(lambda _, n: {"numbers": [n]}, variant))
    graph.add_fan_out(START, "branch", lambda _: list(range(work.branches)))

    async def run():
        return (await _output(runner, graph, {}))["numbers"]

    async def stored():
        return [call.output["numbers"][0] async for call in _finished_calls(runner, "node")]

    async with Runner() as runner:
        yield Prepared(run, stored)


@contextlib.asynccontextmanager
async def agent(script, variant):
    from troth.core import Agent, Runner
    from troth.core.models import AssistantMessage, Model, Reply, ToolCall, Usage

    class Scripted(Model):
        async def complete(self, request, on_delta):
            if (call := script.next_call()) is None:
                return Reply(AssistantMessage(Script.ANSWER), Usage())
            return Reply(AssistantMessage(tool_calls=(ToolCall("add", call[1], call[0]),)), Usage())

    async def stored():
        return [call.kind async for call in _finished_calls(runner, "model", "tool")]

    adder = Agent(Scripted(), tools=[script.tool(variant)], max_turns=script.turns + 1)
    async with Runner() as runner:
        yield Prepared(lambda: _output(runner, adder, "Add."), stored)
