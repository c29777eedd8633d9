"""Pydantic AI, with pydantic-graph for loops and fan-out. That has async steps and no store."""

import contextlib

from benchmarks.work import Prepared, Script, Turns, in_style, storeless, styles

NAME = "Pydantic AI"
PACKAGE = "pydantic-ai-slim"
INSTALL = ("pydantic-ai-slim==2.82.0", "pydantic-graph==2.82.0")
IMPORT = "from pydantic_ai import Agent"


def variants(work):
    return styles(work) if isinstance(work, Turns) else storeless(work, [("async",)])


@contextlib.asynccontextmanager
async def loop(work, variant, database):
    from pydantic_graph import GraphBuilder

    def count_on(context):
        return work.update(context.inputs)["count"]

    builder = GraphBuilder(input_type=int, output_type=int)
    tick = builder.step(in_style(count_on, variant, work.wait_seconds))
    again = builder.match(int, matches=lambda count: count < work.steps).to(tick)
    router = builder.decision().branch(again).branch(builder.match(int).to(builder.end_node))
    builder.add_edge(builder.start_node, tick)
    builder.add_edge(tick, router)
    graph = builder.build()

    async def run():
        return await graph.run(inputs=0), []

    yield Prepared(run)


@contextlib.asynccontextmanager
async def fan_out(work, variant, database):
    from pydantic_graph import GraphBuilder, reduce_list_append

    async def echo(context):
        return context.inputs

    builder = GraphBuilder(input_type=list, output_type=list)
    branch, numbers = builder.step(echo), builder.join(reduce_list_append, initial_factory=list)
    builder.add_mapping_edge(builder.start_node, branch)
    builder.add_edge(branch, numbers)
    builder.add_edge(numbers, builder.end_node)
    graph = builder.build()
    yield Prepared(lambda: graph.run(inputs=list(range(work.branches))))


@contextlib.asynccontextmanager
async def agent(script, variant):
    from pydantic_ai import Agent, ModelResponse, RequestUsage, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    async def turn(_messages, _info):
        call = script.next_call()
        part = ToolCallPart("add", call[1], call[0]) if call else TextPart(Script.ANSWER)
        # Given no usage, this model would spend time on estimating one.
        return ModelResponse([part], usage=RequestUsage(input_tokens=10, output_tokens=5))

    adder = Agent(FunctionModel(turn), tools=[script.tool(variant)])

    async def run():
        return (await adder.run("Add.")).output

    yield Prepared(run)
