"""`Limits` in a real ADK runner. The model is scripted."""

from __future__ import annotations

import asyncio
import functools
from typing import Literal

import pytest
from google.adk.agents import LlmAgent
from google.adk.features._feature_registry import FeatureName, temporary_feature_override
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools import FunctionTool, ToolContext
from google.genai import types
from pydantic import BaseModel

from troth.core.errors import AnswerRejected, DefinitionError, UsageError
from troth.tool_guard import CircuitBreaker, Limits, MaxTries, NoLoops, Policy, RateLimit, Rule

pytestmark = pytest.mark.filterwarnings(r"ignore:\[EXPERIMENTAL\]:UserWarning")
FAILED = {"error": "ConnectionError: HTTP 500"}
CONFIRM = "adk_request_confirmation"


class Address(BaseModel):
    city: str


class ScriptedLlm(BaseLlm):
    """A turn is the `number` of each of its calls. An empty one is an answer."""

    model: str = "scripted"
    turns: list

    async def generate_content_async(self, llm_request, stream=False):
        calls = [
            types.Part.from_function_call(name="get_order", args={"number": number})
            for number in (self.turns.pop(0) if self.turns else [])
        ]
        yield LlmResponse(content=types.ModelContent(calls or "Done."))


class Chat:
    def __init__(self, tool, *turns, method="run_async"):
        agent = LlmAgent(name="support", model=ScriptedLlm(turns=list(turns)), tools=[tool])
        sessions, self._method = InMemorySessionService(), method
        self._runner = Runner(
            app_name="app", agent=agent, session_service=sessions, auto_create_session=True
        )

    async def say(self, message="Go", session="s"):
        run = getattr(self._runner, self._method)
        events = run(user_id="u", session_id=session, new_message=types.UserContent(message))
        events = list(events) if self._method == "run" else [event async for event in events]
        self.asked = [c for e in events for c in e.get_function_calls() if c.name == CONFIRM]
        return [r.response for event in events for r in event.get_function_responses()]

    async def answer(self, *answers):
        replies = [
            types.FunctionResponse(id=asked.id, name=CONFIRM, response=answer)
            for asked, answer in zip(self.asked, answers, strict=True)
        ]
        return await self.say([types.Part(function_response=reply) for reply in replies])


@pytest.fixture(params=["sync", "async"])
def kind(request):
    def as_async(function):
        @functools.wraps(function)
        async def run(*args, **kwargs):
            return await asyncio.to_thread(function, *args, **kwargs)

        return run

    return as_async if request.param == "async" else lambda function: function


@pytest.fixture
def get_order(kind, shop):
    @kind
    def get_order(number: int, tool_context: ToolContext) -> dict:
        """Look up an order."""
        tool_context.state["last"] = number
        return shop.get_order(number)

    return get_order


def session_id(arguments):
    return arguments["tool_context"].session.id


@pytest.mark.parametrize("method", ["run", "run_async"])
async def test_parallel_calls_share_a_scopes_count_and_fail_as_errors(shop, kind, method):
    chat = Chat(Limits(MaxTries(2))(kind(shop.get_order)), [1, 2, 3], [4], method=method)
    with Limits.scope():
        said = await chat.say()
    assert (said.count(FAILED), len(shop.hits)) == (2, 2)
    assert "is unavailable" in said[-1]["error"]


@pytest.mark.parametrize(
    ("scope", "totals"),
    [(session_id, [2, 3, 5]), (lambda given: given["tool_context"].invocation_id, [2, 4, 6])],
)
async def test_scope_by_session_or_invocation(shop, get_order, scope, totals):
    chat = Chat(Limits(MaxTries(3), scope=scope)(get_order), *[[1, 2], []] * 3)
    for session, total in zip("aab", totals, strict=True):
        await chat.say(session=session)
        assert len(shop.hits) == total


async def test_a_scope_that_needs_the_context_says_so(shop):
    with pytest.raises(UsageError, match="found no 'tool_context' for get_order"):
        await Chat(Limits(MaxTries(1), scope=session_id)(shop.get_order), [1]).say()


async def test_the_context_hides_no_loop(get_order):
    said = await Chat(Limits(NoLoops(2), scope=session_id)(get_order), [7], [7], [7]).say()
    assert "keep giving the same results" in said[2]["error"]


def ship(to: Address, context: ToolContext, speed: Literal["slow", "fast"] = "slow") -> dict:
    """Ship a parcel."""


class Shipper:
    async def __call__(self, to: Address, tool_context: ToolContext) -> dict:
        """Ship a parcel."""


@pytest.mark.parametrize("json_schema", [True, False])
@pytest.mark.parametrize("function", [ship, functools.partial(ship, speed="fast"), Shipper()])
def test_the_declaration_is_the_same(function, json_schema):
    plain, limits = FunctionTool(function), Limits(MaxTries(1))
    with temporary_feature_override(FeatureName.JSON_SCHEMA_FOR_FUNC_DECL, json_schema):
        assert FunctionTool(limits(function))._get_declaration() == plain._get_declaration()
    with pytest.raises(DefinitionError, match="wraps a plain function"):
        limits(plain)


@pytest.mark.parametrize("tell", [True, False])
async def test_a_policy_asks_through_adks_confirmation(shop, get_order, tell):
    limits = Limits(Policy(default="ask"), tell=tell)
    chat = Chat(limits(get_order), [1])
    await chat.say()
    shown = chat.asked[0].args["toolConfirmation"]
    assert (shown["hint"], shown["payload"]) == ("Run get_order?", {"arguments": {"number": 1}})
    assert shop.hits == []


async def test_approve_reject_and_edit_and_a_pause_costs_nothing(shop, get_order):
    counts = [MaxTries(4), MaxTries(2, count="failures"), CircuitBreaker(2)]
    limits = Limits(counts, RateLimit(2, max_wait=0), Policy(default="ask"), scope=session_id)
    chat = Chat(limits(get_order), [1, 2, 3, 4])
    await chat.say()
    said = await chat.answer(
        {"confirmed": True, "payload": {"arguments": {"number": 1}}},
        {"confirmed": False, "payload": {"arguments": {"number": 2}}},
        {"confirmed": False, "payload": {"reject": "Not that one."}},
        {"confirmed": True, "payload": {"arguments": {"number": 9}}},
    )
    approved, rejected, with_reason, edited = (result["error"] for result in said)
    assert sorted(shop.hits) == ["/orders/1", "/orders/9"]
    assert (approved, with_reason[-13:]) == (FAILED["error"], "Not that one.")
    assert "declined" in rejected
    assert edited.startswith('[The user changed the arguments to {"number":9}.]')


async def test_a_bad_edit_raises_and_can_be_answered_again(shop, get_order):
    chat = Chat(Limits(Policy(default="ask"))(get_order), [1])
    await chat.say()
    with pytest.raises(AnswerRejected, match="'number'"):
        await chat.answer({"confirmed": True, "payload": {"arguments": {"number": "x"}}})
    assert (await chat.answer({"confirmed": True}), shop.hits) == ([FAILED], ["/orders/1"])


async def test_one_confirmation_never_approves_two_calls(shop):
    @Limits(Policy(default="ask"))
    def lookup(number: int, tool_context: ToolContext):
        return shop.get_order(number)

    def get_order(number: int, tool_context: ToolContext):
        return [lookup(n, tool_context) for n in (number, number + 1)]

    with pytest.raises(UsageError, match="has asked already"):
        await Chat(get_order, [1]).say()


async def test_a_tools_own_confirmation_is_no_try(shop, kind):
    @Limits(MaxTries(1), scope=session_id)
    @kind
    def get_order(number: int, tool_context: ToolContext):
        if tool_context.tool_confirmation:
            return shop.get_order(number)
        tool_context.request_confirmation(hint="Sure?")
        tool_context.actions.skip_summarization = True
        return {"status": "waiting"}

    chat = Chat(get_order, [1])
    assert await chat.say() == [{"status": "waiting"}]
    assert await chat.answer({"confirmed": True}) == [FAILED]


async def test_a_no_holds_when_the_rule_has_stopped_fitting(get_order, shop):
    fits = iter([True, False])
    chat = Chat(Limits(Policy(ask=Rule("get_order", when=lambda _: next(fits))))(get_order), [7])
    await chat.say()
    (said,) = await chat.answer({"confirmed": False})
    assert ("declined" in said["error"], shop.hits) == (True, [])


async def test_a_rule_never_sees_an_argument_of_the_wrong_type(get_order, shop):
    policy = Policy(deny=Rule("get_order", {"number": lambda number: number > 100}))
    (said,) = await Chat(Limits(policy)(get_order), ["500"]).say()
    assert ("does not fit int" in said["error"], shop.hits) == (True, [])
