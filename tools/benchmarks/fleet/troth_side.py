"""Troth, with the store's default settings."""

import contextlib
from typing import TypedDict

from benchmarks.fleet.side import serve
from troth.core import END, START, AgentGraph, Runner, step


class _State(TypedDict):
    count: int
    steps: int


async def tick(state):
    return {"count": state["count"] + 1}


async def add_one(count: int) -> int:
    return count + 1


def _graph():
    graph = AgentGraph(_State, max_steps=100_000).add_node("tick", tick)
    graph.add_edge(START, "tick")
    graph.add_router("tick", lambda state: "tick" if state["count"] < state["steps"] else END)
    return graph


def _function(add):
    async def count_up(state: _State) -> _State:
        count = state["count"]
        while count < state["steps"]:
            count = await add(count)
        return {"count": count, "steps": state["steps"]}

    return count_up


class _Troth:
    def __init__(self, runner, unit):
        self._runner, self._is_graph = runner, unit == "node"
        add = step(idempotent=unit == "idempotent")(add_one)
        self._workflow = _graph() if self._is_graph else _function(add)

    async def count(self, run_id, steps):
        result = await self._runner.run(self._workflow, {"count": 0, "steps": steps}, run_id=run_id)
        if result.status != "done":
            raise RuntimeError(f"The run ended as {result.status}.") from result.error
        return result.output["count"]

    async def stored(self, run_id):
        calls = (await self._runner.journal(run_id)).calls.values()
        outputs = [call.output for call in calls if call.name in ("tick", "add_one")]
        return [output["count"] for output in outputs] if self._is_graph else outputs


@contextlib.asynccontextmanager
async def opened(url, unit, durability):
    async with Runner(url, durability=durability) as runner:
        yield _Troth(runner, unit)


if __name__ == "__main__":
    serve(opened)
