"""LangGraph, through `invoke` or `ainvoke`.

Variants beyond sync and async:
    waiting     durability="sync": a checkpoint is stored before the next step, as Troth's is.
                Without it, LangGraph's default stores one while the next step runs.
    delta       A growing list is a DeltaChannel, with its snapshots off, which is quicker and
                smaller. So it never stores the whole list, as Troth never does.
    plain-reducer
                Its default: the whole list at each step. This is measured for its size alone.
"""

import contextlib
import itertools
import operator
import sqlite3
import warnings
from typing import Annotated, TypedDict

from benchmarks.work import Loop, Prepared, Script, connect, in_style, styles

NAME = "LangGraph"
PACKAGE = "langgraph"
INSTALL = ("langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2")
IMPORT = "from langgraph.graph import StateGraph"
AS_SHIPPED = ("sync", "plain-reducer")

_ROOM = {"recursion_limit": 100_000}


def variants(work):
    if not isinstance(work, Loop) or work.store == "none":
        return styles(work)
    channels = [("delta",)] if work.note_bytes else [()]
    return [
        sum(words, ()) for words in itertools.product(styles(work), [(), ("waiting",)], channels)
    ]


async def _invoke(graph, variant, input, config):
    options = {"durability": "sync"} if "waiting" in variant else {}
    if "sync" in variant:
        return graph.invoke(input, _ROOM | config, **options)
    return await graph.ainvoke(input, _ROOM | config, **options)


def _loop_state(work, variant):
    from langgraph.channels.delta import DeltaChannel

    fields = {"count": int}
    if "delta" in variant:
        channel = DeltaChannel(
            lambda old, new: [*old, *itertools.chain(*new)], snapshot_frequency=work.steps + 1
        )
        fields["notes"] = Annotated[list, channel]
    elif work.note_bytes:
        fields["notes"] = Annotated[list, operator.add]
    return TypedDict("State", fields)


@contextlib.asynccontextmanager
async def _checkpointer(work, variant, database):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    if work.store == "none":
        yield None
    elif work.store == "memory":
        yield InMemorySaver()
    elif "sync" in variant:
        with contextlib.closing(connect(work, database)) as db:
            saver = SqliteSaver(db)
            saver.setup()
            yield saver
    else:
        async with AsyncSqliteSaver.from_conn_string(str(database)) as saver:
            await saver.setup()
            await saver.conn.execute(f"PRAGMA synchronous = {work.synchronous}")
            yield saver


def _counts(saver):
    states = (saved.checkpoint["channel_values"] for saved in saver.list(None))
    return [state["count"] for state in states if state.get("count")]  # The input is saved too.


@contextlib.asynccontextmanager
async def loop(work, variant, database):
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    def route(state):
        return "tick" if state["count"] < work.steps else END

    builder, threads = StateGraph(_loop_state(work, variant)), itertools.count()
    builder.add_node(
        "tick", in_style(lambda s: work.update(s["count"]), variant, work.wait_seconds)
    )
    builder.add_edge(START, "tick")
    builder.add_conditional_edges("tick", in_style(route, variant))

    async def run():
        thread = {"configurable": {"thread_id": str(next(threads))}}
        state = await _invoke(graph, variant, {"count": 0}, thread)
        return state["count"], state.get("notes", [])

    async def stored():
        if not work.on_disk:
            return _counts(checkpointer)
        with contextlib.closing(sqlite3.connect(database)) as db:
            return _counts(SqliteSaver(db))

    async with _checkpointer(work, variant, database) as checkpointer:
        graph = builder.compile(checkpointer=checkpointer)
        yield Prepared(run, stored)


@contextlib.asynccontextmanager
async def fan_out(work, variant, database):
    from langgraph.graph import START, StateGraph
    from langgraph.types import Send

    class State(TypedDict):
        numbers: Annotated[list[int], operator.add]

    def scatter(_):
        return [Send("branch", number) for number in range(work.branches)]

    builder = StateGraph(State).add_node("branch", in_style(lambda n: {"numbers": [n]}, variant))
    graph = builder.add_conditional_edges(START, in_style(scatter, variant)).compile()

    async def run():
        return (await _invoke(graph, variant, {"numbers": []}, {}))["numbers"]

    yield Prepared(run)


@contextlib.asynccontextmanager
async def agent(script, variant):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, HumanMessage, ToolCall
    from langchain_core.outputs import ChatGeneration, ChatResult
    from langgraph.prebuilt import create_react_agent

    def turn():
        message = (
            AIMessage(Script.ANSWER)
            if (call := script.next_call()) is None
            else (AIMessage("", tool_calls=[ToolCall(name="add", args=call[1], id=call[0])]))
        )
        return ChatResult(generations=[ChatGeneration(message=message)])

    class Scripted(BaseChatModel):
        @property
        def _llm_type(self):
            return "scripted"

        def bind_tools(self, *_, **__):
            return self

        def _generate(self, *_, **__):
            return turn()

        async def _agenerate(self, *_, **__):  # The inherited one would hop to a thread.
            return turn()

    with warnings.catch_warnings(action="ignore"):  # Its successor is in another package.
        graph = create_react_agent(Scripted(), [script.tool(variant)])

    async def run():
        state = await _invoke(graph, variant, {"messages": [HumanMessage("Add.")]}, {})
        return state["messages"][-1].content

    yield Prepared(run)
