"""LangGraph with `AsyncPostgresSaver`."""

import contextlib
from typing import TypedDict

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, START, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from benchmarks.fleet.side import serve

_AS_DOCUMENTED = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
_COUNTS = """SELECT checkpoint->'channel_values'->'count' AS count FROM checkpoints
    WHERE thread_id = %s AND (metadata->'step')::integer > 0 ORDER BY checkpoint_id"""


class _State(TypedDict):
    count: int
    steps: int


async def _tick(state):
    return {"count": state["count"] + 1}


async def _route(state):
    """Async, since a plain function would be sent to a thread."""
    return "tick" if state["count"] < state["steps"] else END


class _LangGraph:
    def __init__(self, pool, saver, durability):
        graph = StateGraph(_State).add_node("tick", _tick).add_edge(START, "tick")
        self._graph = graph.add_conditional_edges("tick", _route).compile(checkpointer=saver)
        self._pool, self._durability = pool, durability

    async def count(self, run_id, steps):
        config = {"configurable": {"thread_id": run_id}, "recursion_limit": steps + 1}
        state = {"count": 0, "steps": steps}
        return (await self._graph.ainvoke(state, config, durability=self._durability))["count"]

    async def stored(self, run_id):
        async with self._pool.connection() as db:
            return [row["count"] async for row in await db.execute(_COUNTS, [run_id])]


@contextlib.asynccontextmanager
async def opened(url, durability, pool_size):
    async with AsyncConnectionPool(url, min_size=pool_size, kwargs=_AS_DOCUMENTED) as pool:
        await (saver := AsyncPostgresSaver(pool)).setup()
        yield _LangGraph(pool, saver, durability)


if __name__ == "__main__":
    serve(opened)
