"""Generated graphs are crashed at every journal write, and must end as they do with no crash."""

import asyncio
import contextlib
import itertools
import os
from typing import Annotated, TypedDict

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from troth.core import (
    END,
    START,
    Agent,
    AgentGraph,
    InterruptRequest,
    MergePolicy,
    Retry,
    ask,
    parallel,
    step,
    tool,
)
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel, check_crashes


def longest(old: str, new: str) -> str:
    return max(old, new, key=len)


class State(TypedDict, total=False):
    log: Annotated[list[str], MergePolicy.APPEND]
    longest: Annotated[str, longest]


class Nodes:
    """Kinds of node. Every effect goes into `world`, so a repeat or a loss shows."""

    def __init__(self):
        self.world = []

    @step
    async def effect(self, label: str, fails: bool = False) -> str:
        self.world.append(label)
        await asyncio.sleep(0)
        if fails:
            raise ValueError(label)
        return label

    def plain(self, name):
        async def node(state):
            return {"log": [name], "longest": name * len(state.get("log", []))}

        return node

    def twice(self, name):
        async def node(state):
            return {"log": [await self.effect(name), await self.effect(name)]}

        return node

    def threaded(self, name):
        def node(state):
            answer = yield InterruptRequest(name, self.effect(name))
            yield {"log": [self.effect(answer)]}

        return node

    def yielding(self, name):
        async def node(state):
            yield {"log": [await self.effect((yield InterruptRequest(name)))]}
            yield {"log": [(yield InterruptRequest(name))]}

        return node

    def branching(self, name):
        async def asking():
            return await self.effect(await ask(name))

        async def node(state):
            return {"log": await parallel(asking, lambda: self.effect(name), asking)}

        return node

    def recovering(self, name):
        async def node(state):
            with contextlib.suppress(ValueError):
                await self.effect(name, fails=True)

        return node

    def failing(self, name):
        @step(retry=Retry(2, delay=0))
        async def stubborn() -> str:
            return await self.effect(name) + await self.effect(name, fails=True)

        async def node(state):
            await stubborn()

        return node

    def agent(self, name):
        async def act() -> str:
            self.world.append(name)
            return name

        agent = Agent(ScriptedModel([[ToolCall("act")] * 2, name]), tools=[tool(act)])

        async def node(state):
            return {"log": [await agent("Go")]}

        return node

    def fanned(self, name):
        async def node(state, item):
            return {"log": [await self.effect(item)]}

        graph = AgentGraph(State).add_node("each", node)
        return graph.add_fan_out(START, "each", lambda state: [name, name, "x"], concurrency=2)


KINDS = [
    "plain",
    "twice",
    "threaded",
    "yielding",
    "branching",
    "recovering",
    "failing",
    "agent",
    "fanned",
]


@st.composite
def plans(draw, depth=0):
    """For each node: its kind or a subgraph's plan, its parents, and whether it loops once."""
    kinds = st.sampled_from(KINDS) if depth else st.sampled_from([*KINDS, "subgraph"])
    plan = []
    for index in range(draw(st.integers(1, 2 if depth else 4))):
        kind = draw(kinds)
        parents = draw(st.sets(st.integers(-1, index - 1), min_size=1, max_size=2))
        loops = draw(st.booleans())
        plan.append((draw(plans(1)) if kind == "subgraph" else kind, sorted(parents), loops))
    return plan


def build(plan, nodes, prefix="n"):
    graph = AgentGraph(State)
    for index, (kind, parents, loops) in enumerate(plan):
        name = f"{prefix}{index}"
        node = build(kind, nodes, name) if isinstance(kind, list) else getattr(nodes, kind)(name)
        graph.add_node(name, node)
        for parent in parents:
            graph.add_edge(START if parent < 0 else f"{prefix}{parent}", name)
        if loops:
            again = f"{name}-again"
            graph.add_node(again, nodes.plain(again)).add_edge(again, name)
            graph.add_router(name, lambda s, n=again: END if n in s.get("log", []) else n)
    return graph


@settings(
    derandomize=True,
    database=None,
    max_examples=10 if os.environ.get("CI") else 6,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
@given(plans())
@pytest.mark.slow
def test_a_generated_graph_ends_the_same_after_any_crash(plan):
    nodes = Nodes()
    report = asyncio.run(
        check_crashes(
            build(plan, nodes),
            {},
            may_fail=True,
            answer=lambda question: f"{question.prompt}!",
            reset=nodes.world.clear,
            observe=lambda: sorted(nodes.world),
        )
    )
    assert report.result.status == ("failed" if "failing" in str(plan) else "done")


async def test_the_check_catches_an_effect_outside_a_step():
    world, nodes = [], Nodes()

    async def flow():
        world.append("email")
        await nodes.effect("a")

    with pytest.raises(AssertionError, match=r"write 1 of 3, the world differs"):
        await check_crashes(flow, reset=world.clear, observe=lambda: world)


async def test_the_check_catches_an_unrecorded_value():
    numbers = itertools.count()

    async def flow():
        return next(numbers)

    with pytest.raises(AssertionError, match="the output differs"):
        await check_crashes(flow)


async def test_the_check_does_not_pass_a_workflow_that_always_fails():
    with pytest.raises(AssertionError, match=r"With no crash.*ZeroDivisionError"):
        await check_crashes(lambda: 1 / 0)
