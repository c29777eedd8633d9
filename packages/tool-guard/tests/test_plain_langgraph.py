"""`Limits` in real LangGraph graphs. The model is scripted."""

from __future__ import annotations

import asyncio
import functools
import os
import uuid
from dataclasses import dataclass
from typing import Annotated, Literal

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolCallId, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime, tools_condition
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field

from troth.core.errors import AnswerRejected, DefinitionError
from troth.tool_guard import (
    Checks,
    CircuitBreaker,
    Limits,
    MaxResult,
    MaxTries,
    NoLoops,
    Policy,
    RateLimit,
    Rule,
    Timeout,
    TriesExhausted,
    mask_personal_data,
)

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
State = Annotated[dict, InjectedState]
GO = {"messages": ["Go"]}
FAILED = "ConnectionError: HTTP 500"


class Address(BaseModel):
    city: str


class ScriptedChat(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


def by_hand(model, tools, checkpointer):
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer)


@dataclass
class Way:
    """How a graph is built and run, and whether its tools are async."""

    build: object
    method: str
    async_tools: bool

    def function(self, function):
        @functools.wraps(function)
        async def run(*args, **kwargs):
            await asyncio.sleep(0)
            return function(*args, **kwargs)

        return run if self.async_tools else function

    def start(self, tool, *turns):
        """A turn is the `number` of each of its calls."""
        calls = [
            [{"name": tool.name, "args": {"number": n}, "id": uuid.uuid4().hex} for n in turn]
            for turn in turns
        ]
        script = [*(AIMessage("", tool_calls=turn) for turn in calls), AIMessage("Done.")]
        self.graph = self.build(
            ScriptedChat(responses=script), [tool], checkpointer=InMemorySaver()
        )

    async def run(self, input=GO, thread="t"):
        state = getattr(self.graph, self.method)(input, {"configurable": {"thread_id": thread}})
        state = await state if self.method == "ainvoke" else state
        self.asked = state.get("__interrupt__", [])
        self.messages = [m for m in state["messages"] if isinstance(m, ToolMessage)]
        return [message.text for message in self.messages]

    async def answer(self, answer):
        return await self.run(Command(resume={self.asked[0].id: answer}))


def ways(*builds):
    modes = [("invoke", False), ("ainvoke", False), ("ainvoke", True)]
    return pytest.mark.parametrize(
        "way",
        [Way(build, *mode) for build in builds for mode in modes],
        ids=lambda way: f"{way.build.__name__}-{way.method}-{'a' * way.async_tools}sync",
    )


def thread_id(arguments):
    return get_config()["configurable"]["thread_id"]


def order_tool(way, limits, lookup, **options):
    @tool(**options)
    @limits
    @way.function
    def get_order(number: int):
        """Look up an order."""
        return lookup(number)

    return get_order


@ways(create_agent, by_hand)
async def test_parallel_calls_share_a_scopes_count_and_fail_as_errors(way, shop):
    way.start(order_tool(way, Limits(MaxTries(2)), shop.get_order), [1, 2, 3], [4])
    with Limits.scope():
        said = await way.run()
    assert (said.count(FAILED), len(shop.hits)) == (2, 2)
    assert "is unavailable" in said[-1]
    assert {(m.name, m.status) for m in way.messages} == {("get_order", "error")}


@ways(create_agent)
async def test_a_threads_count_holds_in_a_new_limits_on_the_same_file(way, shop, tmp_path):
    for thread, total in [("a", 2), ("a", 3), ("b", 5)]:
        with Limits(MaxTries(3), store=f"sqlite:///{tmp_path}/l.db", scope=thread_id) as limits:
            way.start(order_tool(way, limits, shop.get_order), [1, 2])
            await way.run(thread=thread)
        assert len(shop.hits) == total


@ways(by_hand)
async def test_a_limit_can_stop_the_graph(way, shop):
    limits = Limits(MaxTries(1, on_limit="stop"), scope=thread_id)
    way.start(order_tool(way, limits, shop.get_order), [1], [2])
    with pytest.raises(TriesExhausted):
        await way.run()


def ship(
    to: Address,
    state: State,
    runtime: ToolRuntime,
    config: RunnableConfig,
    speed: Annotated[Literal["slow", "fast"], Field(description="How soon")] = "slow",
) -> str:
    """Ship a parcel."""


class Shipper:
    async def __call__(self, to: Address, speed: int = 1) -> str:
        """Ship a parcel."""


def test_the_model_sees_the_same_schema():
    def schema(function):
        return convert_to_openai_tool(tool(function))["function"]

    limits = Limits(MaxTries(1))
    assert schema(limits(ship)) == schema(limits(functools.partial(ship))) == schema(ship)
    assert list(schema(ship)["parameters"]["properties"]) == ["to", "speed"]
    assert schema(limits(Shipper(), name="__call__")) == schema(Shipper().__call__)
    with pytest.raises(DefinitionError, match="below a framework's `@tool`"):
        limits(tool(ship))


@ways(create_agent)
async def test_injected_arguments_reach_the_tool_and_no_guard(way):
    asked = []
    limits = Limits(
        NoLoops(2),
        Policy(default="ask"),
        scope=lambda arguments: arguments["runtime"].config["configurable"]["thread_id"],
        ask=lambda question: asked.append(question["arguments"]) or "yes",
    )

    @tool
    @limits
    @way.function
    def look(
        number: Annotated[int, Field(description="Injected units")],
        state: State,
        runtime: ToolRuntime,
        config: RunnableConfig,
        id: Annotated[str, InjectedToolCallId],
    ):
        """Look."""
        assert id == runtime.tool_call_id
        text = f"{state['messages'][0].text} {config['configurable']['thread_id']}"
        return Command(update={"messages": [ToolMessage(text, tool_call_id=id)]})

    way.start(look, [7], [7], [7])
    *results, refusal = await way.run()
    assert (results, asked) == (["Go t"] * 2, [{"number": 7}] * 2)
    assert "keep giving the same results" in refusal


SHAPES = {
    "message": lambda message: message,
    "command": lambda message: Command(update={"messages": [message]}),
    "list": lambda message: [Command(update={"messages": []}), message],
}


@pytest.mark.parametrize("shape", SHAPES)
async def test_a_guard_changes_only_the_text_of_a_message(shape):
    @tool
    @Limits(Checks(tool_results=mask_personal_data))
    def look(number: int, runtime: ToolRuntime):
        """Look."""
        id = runtime.tool_call_id
        return SHAPES[shape](ToolMessage("ada@example.com", tool_call_id=id, artifact=[number]))

    way = Way(by_hand, "invoke", False)
    way.start(look, [7])
    assert (await way.run(), way.messages[0].artifact) == (["[email]"], [7])


@ways(by_hand)
async def test_content_and_artifact_stays_a_pair(way, shop):
    def lookup(number):
        return shop.get_order(number) if number else ("ada@example.com", b"ada@example.com")

    limits = Limits(MaxTries(2), Checks(tool_results=mask_personal_data), scope=thread_id)
    way.start(
        order_tool(way, limits, lookup, response_format="content_and_artifact"), [0], [1], [2]
    )
    *results, refusal = await way.run()
    assert (results, "is unavailable" in refusal) == (["[email]", FAILED], True)
    assert [message.artifact for message in way.messages] == [b"ada@example.com", None, None]


def test_a_pair_that_the_model_reads_is_checked_whole(shop):
    way, limits = Way(None, "", False), Limits(Checks(tool_results=mask_personal_data))
    pair = order_tool(way, limits, lambda number: ("Ada", "ada@example.com"))
    assert pair.invoke({"number": 1}) == ["Ada", "[email]"]
    assert order_tool(way, limits, shop.get_order).invoke({"number": 1}) == FAILED


def asking(*guards):
    return Limits(*guards, Policy(default="ask"), ask=interrupt, scope=thread_id)


@ways(create_agent, by_hand)
async def test_approve_reject_and_edit_and_a_pause_costs_nothing(way, shop):
    limits = asking(
        MaxTries(3), MaxTries(2, count="failures"), CircuitBreaker(2), RateLimit(2, max_wait=0)
    )
    way.start(order_tool(way, limits, shop.get_order), [1], [2], [3])
    await way.run()
    question = {"prompt": "Run get_order?", "tool": "get_order", "arguments": {"number": 1}}
    assert (way.asked[0].value, shop.hits) == (question, [])
    await way.answer("yes")
    await way.answer({"reject": "Not that one."})
    approved, rejected, edited = await way.answer({"arguments": {"number": 9}})
    assert shop.hits == ["/orders/1", "/orders/9"]
    assert (approved, rejected[-13:]) == (FAILED, "Not that one.")
    assert edited == f'[The user changed the arguments to {{"number":9}}.]\n{FAILED}'


@ways(by_hand)
async def test_an_answer_that_does_not_fit_is_asked_again(way, shop):
    way.start(order_tool(way, asking(MaxTries(1), RateLimit(1, max_wait=0)), shop.get_order), [1])
    await way.run()
    for answer, reason in [("maybe", "does not fit"), ({"arguments": {"number": "x"}}, "'number'")]:
        await way.answer(answer)
        assert reason in way.asked[0].value["error"]
    assert (await way.answer("yes"), shop.hits) == ([FAILED], ["/orders/1"])


async def test_an_ask_that_is_always_wrong_raises(shop):
    way, limits = Way(by_hand, "invoke", False), Limits(Policy(default="ask"), ask=lambda _: "y")
    way.start(order_tool(way, limits, shop.get_order), [1])
    with pytest.raises(AnswerRejected, match="does not fit"):
        await way.run()


@ways(create_agent, by_hand)
async def test_of_parallel_calls_only_those_shown_run_and_each_once(way, shop):
    way.start(order_tool(way, asking(MaxTries(9)), shop.get_order), [1, 2, 3])
    shown, said = [], await way.run()
    while way.asked:
        shown.append(f"/orders/{way.asked[0].value['arguments']['number']}")
        said = await way.answer("yes")
        assert shop.hits == shown
    # A lone ToolNode runs all its calls in one task, and `create_agent` each in its own.
    put_off = [text for text in said if text.endswith("Make it again.")]
    assert (len(shown), len(put_off)) == ((1, 2) if way.build is by_hand else (3, 0))


async def test_a_lone_tool_node_repeats_the_calls_beside_a_paused_one(shop):
    limits = Limits(Policy(ask=Rule("get_order", {"number": 2})), ask=interrupt)
    for build, repeats in [(by_hand, 2), (create_agent, 1)]:
        shop.hits.clear()
        way = Way(build, "invoke", False)
        way.start(order_tool(way, limits, shop.get_order), [1, 2])
        await way.run()
        await way.answer("yes")
        assert sorted(shop.hits) == ["/orders/1"] * repeats + ["/orders/2"]


@ways(create_agent)
async def test_an_interrupt_inside_the_tool_is_no_try_and_no_failure(way, shop):
    counts = [MaxTries(1), MaxTries(1, count="failures"), CircuitBreaker(1)]
    limits = Limits(counts, Timeout(30), scope=thread_id)
    way.start(order_tool(way, limits, lambda _: shop.get_order(interrupt("Which?"))), [1], [2])
    await way.run()
    first, second = await way.answer(8)
    assert (first, shop.hits, "is unavailable" in second) == (FAILED, ["/orders/8"], True)


@ways(create_agent)
async def test_guards_read_the_text_beside_an_image_and_leave_the_image(way):
    image = {"type": "image", "base64": "A" * 5000, "mime_type": "image/png"}
    limits = Limits(MaxResult(200), Checks(tool_results=mask_personal_data))
    blocks = [{"type": "text", "text": "From ada@example.com"}, image]
    way.start(order_tool(way, limits, lambda _: blocks), [7])
    await way.run()
    assert way.messages[0].content == [{"type": "text", "text": "From [email]"}, image]
