"""Faults that people have met in other agent frameworks. The models are scripted."""

import asyncio
import enum
import itertools
from datetime import UTC, datetime
from typing import Annotated, TypedDict

import pydantic
import pytest

from troth.core import START, Agent, AgentGraph, MergePolicy, Runner, ask, tool
from troth.core.errors import AnswerRejected, LimitReached
from troth.core.models import ToolCall, ToolResult
from troth.core.testing import ScriptedModel


def confirming_agent(delays):
    @tool(idempotent=True)
    async def confirm(name: str) -> str:
        await asyncio.sleep(delays[name])
        return f"{name}={await ask('Confirm?')}"

    calls = [ToolCall("confirm", {"name": name}) for name in delays]
    return Agent(ScriptedModel([calls, "Done."]), tools=[confirm])


@pytest.mark.parametrize("delays", list(itertools.permutations([0, 0.005, 0.01])))
async def test_three_calls_pause_in_any_order_and_each_gets_its_own_answer(store_url, delays):
    agent = confirming_agent(dict(zip("abc", delays, strict=True)))
    async with Runner(store_url) as runner:
        ids = [question.id for question in (await runner.run(agent, "Go", run_id="r")).pending]
    async with Runner(store_url) as runner:
        assert [question.id for question in (await runner.resume(agent, "r")).pending] == ids
        await runner.resume(agent, "r", answers=dict(zip(ids, "ABC", strict=True)))
    assert [m.text for m in agent.model.requests[-1].messages[2:]] == ["a=A", "b=B", "c=C"]


async def test_a_late_pause_is_listed_with_an_early_one(runner):
    result = await runner.run(confirming_agent({"a": 0, "b": 0.05}), "Go")
    assert len(result.pending) == 2


async def test_an_unknown_id_changes_nothing_and_the_right_one_then_works(runner):
    agent = confirming_agent({"a": 0})
    question = (await runner.run(agent, "Go", run_id="r")).pending[0]
    before = await runner.export("r")
    with pytest.raises(AnswerRejected, match=f"no question 'q-0'.*{question.id}"):
        await runner.resume(agent, "r", answers={"q-0": "yes"})
    assert await runner.export("r") == before
    assert (await runner.resume(agent, "r", answers={question.id: "yes"})).output == "Done."


class Level(enum.Enum):
    HIGH = 2


class Ticket(pydantic.BaseModel):
    levels: dict[str, list[Level]]
    opened: datetime


class Desk(TypedDict, total=False):
    ticket: Ticket
    level: Level
    due: datetime
    log: Annotated[list[str], MergePolicy.APPEND]


async def test_rich_state_is_reloaded_with_its_types(store_url):
    due = datetime(2027, 1, 2, tzinfo=UTC)
    ticket = Ticket(levels={"a": [Level.HIGH]}, opened=due)
    written, seen = {"ticket": ticket, "level": Level.HIGH, "due": due}, []

    async def read(state):
        await ask("Go?")
        seen.append(dict(state))

    graph = AgentGraph(Desk).add_node("write", lambda state: written).add_node("read", read)
    graph.add_edge(START, "write").add_edge("write", "read")
    async with Runner(store_url) as runner:
        question = (await runner.run(graph, {}, run_id="r")).pending[0]
    async with Runner(store_url) as runner:
        result = await runner.resume(graph, "r", answers={question.id: "yes"})
    assert seen == [written] == [result.output]


@pytest.mark.parametrize("slow", "ab")
async def test_appends_keep_their_order_whichever_branch_ends_first(runner, slow):
    graph, other_ended = AgentGraph(Desk), asyncio.Event()
    for name in "ab":

        async def node(state, name=name):
            await other_ended.wait() if name == slow else other_ended.set()
            return {"log": [name]}

        graph.add_node(name, node).add_edge(START, name)
    assert (await runner.run(graph, {})).output == {"log": ["a", "b"]}


def counter():
    numbers = itertools.count()
    return tool(lambda: next(numbers), name="count")


@pytest.mark.parametrize("choice", ["required", "count"])
async def test_forcing_a_tool_ends_after_the_first_round(choice):
    model = ScriptedModel(lambda r: "Done." if r.tool_choice == "auto" else ToolCall("count"))
    assert (await Agent(model, tools=[counter()], tool_choice=choice).run("Go")).output == "Done."
    assert [request.tool_choice for request in model.requests] == [choice, "auto"]


@pytest.mark.parametrize(("rounds", "status"), [(4, "done"), (5, "limit")])
async def test_typed_output_stays_reachable_beside_tools(rounds, status):
    model = ScriptedModel([*[ToolCall("count")] * rounds, "[1]"])
    result = await Agent(model, tools=[counter()], output=list[int], max_turns=5).run("Go")
    assert result.status == status
    assert result.output == [1] or isinstance(result.error, LimitReached)


async def test_history_has_each_call_and_result_once_after_a_pause(store_url):
    agent = confirming_agent({"a": 0, "b": 0})
    async with Runner(store_url) as runner:
        pending = (await runner.run(agent, "Go", run_id="r", conversation="c")).pending
    for question in (*pending, pending[0]):
        async with Runner(store_url) as runner:
            await runner.resume(agent, "r", answers={question.id: "yes"})
            history = await runner.conversation("c")
    assert [message.text for message in history] == ["Go", "", "a=yes", "b=yes", "Done."]


async def test_800_calls_keep_to_the_cap_and_to_their_order():
    running = peak = 0

    async def echo(n: int) -> int:
        nonlocal running, peak
        running += 1
        peak = max(peak, running)
        for _ in range(1 + n % 7):
            await asyncio.sleep(0)
        running -= 1
        return n

    model = ScriptedModel([[ToolCall("echo", {"n": n}) for n in range(800)], "Done."])
    await Agent(model, tools=[echo], tool_concurrency=5).run("Go")
    results = [m.text for m in model.requests[-1].messages if isinstance(m, ToolResult)]
    assert (peak, results) == (5, [str(n) for n in range(800)])


async def test_a_limit_of_three_turns_is_three_requests():
    model = ScriptedModel(lambda request: ToolCall("count"))
    result = await Agent(model, tools=[counter()], max_turns=3).run("Go")
    assert (result.status, len(model.requests)) == ("limit", 3)
