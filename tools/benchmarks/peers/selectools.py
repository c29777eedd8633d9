"""Selectools. Its nodes change the state in place, and its fan-out is a fixed group of nodes.

Its loops have `enable_loop_detection=False`, which saves it a hash of the state at each step.
"""

import contextlib
import functools

from benchmarks.work import Prepared, Script, committed, in_style, styles

NAME = "Selectools"
PACKAGE = "selectools"
INSTALL = ("selectools==1.3.0",)
IMPORT = "from selectools import Agent, AgentGraph, tool"

_COUNTS = "SELECT json_extract(state_json, '$.data.count') FROM checkpoints"

variants = styles


@contextlib.contextmanager
def _store(work, database):
    from selectools.orchestration.checkpoint import InMemoryCheckpointStore, SQLiteCheckpointStore

    if not work.on_disk:
        yield InMemoryCheckpointStore() if work.store == "memory" else None
        return
    store = SQLiteCheckpointStore(str(database))
    # It has no public way to set syncing. This thread's connection is the one that it saves with.
    with contextlib.closing(store._conn()) as db:
        db.execute(f"PRAGMA synchronous = {work.synchronous}")
        yield store


@contextlib.asynccontextmanager
async def loop(work, variant, database):
    from selectools import AgentGraph, GraphState, Message, Role

    def tick(state):
        update = work.update(state.data["count"])
        state.data["count"] = update["count"]
        for note in update.get("notes", ()):
            state.messages.append(Message(role=Role.ASSISTANT, content=note))
        return state

    def route(state):
        return "tick" if state.data["count"] < work.steps else AgentGraph.END

    run_ids = []
    graph = AgentGraph(max_steps=work.steps + 1, enable_loop_detection=False)
    graph.add_node("tick", in_style(tick, variant, work.wait_seconds))
    graph.add_conditional_edge("tick", route)
    graph.set_entry("tick")

    async def run():
        result = await graph.arun(GraphState(data={"count": 0}), checkpoint_store=store)
        run_ids.append(result.trace.run_id)
        return result.state.data["count"], [message.content for message in result.state.messages]

    async def stored():
        if work.on_disk:
            return committed(database, _COUNTS)
        saved = (entry for run_id in run_ids for entry in store.list(run_id))
        return [store.load(entry.checkpoint_id)[0].data["count"] for entry in saved]

    with _store(work, database) as store:
        yield Prepared(run, stored)


@contextlib.asynccontextmanager
async def fan_out(work, variant, database):
    from selectools import AgentGraph, GraphState, MergePolicy

    def branch(number, state):
        state.data["numbers"] = [number]
        return state

    graph, names = AgentGraph(), [f"branch {number}" for number in range(work.branches)]
    for number, name in enumerate(names):
        graph.add_node(name, in_style(functools.partial(branch, number), variant))
    graph.add_parallel_nodes("branches", names, merge_policy=MergePolicy.APPEND)
    graph.set_entry("branches")
    graph.add_edge("branches", AgentGraph.END)

    async def run():
        return (await graph.arun(GraphState())).state.data["numbers"]

    yield Prepared(run)


@contextlib.asynccontextmanager
async def agent(script, variant):
    from selectools import Agent, AgentConfig, Message, Role, ToolCall, UsageStats, tool

    class Scripted:
        name = "scripted"
        supports_async = True
        supports_streaming = False

        def complete(self, **_):
            if (call := script.next_call()) is None:
                return Message(role=Role.ASSISTANT, content=Script.ANSWER), UsageStats()
            asked = ToolCall(tool_name="add", parameters=call[1], id=call[0])
            return Message(role=Role.ASSISTANT, content="", tool_calls=[asked]), UsageStats()

        async def acomplete(self, **_):
            return self.complete()

    config = AgentConfig(max_iterations=script.turns + 1)
    adder = Agent(tools=[tool()(script.tool(variant))], provider=Scripted(), config=config)

    async def run():
        return (adder.run("Add.") if "sync" in variant else await adder.arun("Add.")).content

    yield Prepared(run)
