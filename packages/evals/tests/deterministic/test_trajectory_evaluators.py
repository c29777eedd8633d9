import pytest

from troth.core import Agent, Middleware, Retry, ask, parallel, step, tool
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.evals import EvalError
from troth.evals.deterministic import (
    NoRepeatedCalls,
    ToolArguments,
    ToolCallCount,
    ToolNotCalled,
    ToolOrder,
    ToolSucceeded,
)
from troth.tool_guard import Policy

LOOK, MISS = ToolCall("get_order", {"id": 1}), ToolCall("get_order", {"id": -1})
REFUND, SEND = ToolCall("refund", {"id": 1}), ToolCall("send", {"text": "Hi"})


class Stub(Middleware):
    async def on_tool(self, request, proceed):
        return request.result("shipped")


class Rejecting(Middleware):
    async def on_tool(self, request, proceed):
        await proceed(request)
        return request.result("The result is unfit.", is_error=True)


class Twice(Middleware):
    async def on_tool(self, request, proceed):
        await proceed(request)
        return await proceed(request)


@pytest.mark.parametrize(
    ("turn", "middleware", "found", "runs"),
    [
        (MISS, [], "failed with LookupError", 1),
        (LOOK, [Policy(deny="get_order")], "was refused by", 0),
        (LOOK, [Policy(ask="get_order")], "has not run", 0),
        (ToolCall("get_order", {"id": "x"}), [], "malformed", 0),
        (LOOK, [Stub()], "without running", 0),
        (LOOK, [Rejecting()], "result rejected", 1),
    ],
)
async def test_a_call_that_went_wrong_is_an_attempt_and_no_success(
    shop, turn, middleware, found, runs
):
    sample = await shop(turn, middleware=middleware)
    for evaluator in ToolSucceeded("get_order"), ToolArguments("get_*", arguments=turn.arguments):
        assert not evaluator.score(sample)
        assert found in evaluator.score(sample).reason
    assert not ToolNotCalled("get_order").score(sample)
    assert ToolNotCalled("get_order", allow_refused=True).score(sample).passed == (runs == 0)
    assert ToolCallCount(at_most=9).score(sample).value == runs


async def test_one_good_call_will_do_unless_every_one_must_be(shop):
    sample = await shop(MISS, LOOK)
    assert ToolSucceeded("get_order").score(sample)
    assert not ToolSucceeded("get_order", every=True).score(sample)
    assert not ToolSucceeded(["get_order", "refund"]).score(sample)
    assert not ToolSucceeded("refund", every=True).score(sample)
    assert ToolArguments("get_order", arguments={"id": 1}).score(sample)
    assert not ToolArguments("get_order", arguments={"id": 1}, every=True).score(sample)


async def test_arguments_are_compared_as_json_and_as_they_ran(shop):
    sample = await shop(ToolCall("get_order", {"id": 1, "detail": {"a": 1, "b": [1, 2]}}))
    assert ToolArguments("get_order", arguments={"detail": {"a": 1.0}}).score(sample)
    for wrong in {"id": True}, {"id": "1"}, {"detail": {"b": [1]}}, {"other": None}:
        assert not ToolArguments("get_order", arguments=wrong).score(sample)
    assert not ToolArguments("get_order", arguments={"id": 1}, exact=True).score(sample)
    edit = {"arguments": {"id": 2}}
    edited = await shop(REFUND, middleware=[Policy(ask="refund")], answers=[edit])
    assert ToolArguments("refund", arguments={"id": 2}, exact=True).score(edited)
    assert not ToolArguments("refund", arguments={"id": 1}).score(edited)


async def test_a_retried_resumed_or_wrapped_call_counts_once(shop):
    entries = []

    @tool(retry=Retry(2, delay=0))
    @step
    async def book() -> str:
        entries.append(1)
        if len(entries) == 1:
            raise ConnectionError
        return await ask("Which seat?")

    sample = await shop(ToolCall("book"), tools=[book], answers=["4A"])
    assert len(entries) == 3
    assert ToolCallCount("book", at_least=1, at_most=1).score(sample)
    assert ToolSucceeded("book", every=True).score(sample)
    assert NoRepeatedCalls().score(sample)


async def test_middleware_that_tries_again_makes_one_call_unless_both_took_effect(shop):
    assert ToolCallCount(at_most=9).score(await shop(MISS, middleware=[Twice()])).value == 1
    assert ToolCallCount(at_most=9).score(await shop(LOOK, middleware=[Twice()])).value == 2


async def test_the_calls_of_a_sub_agent_count(shop):
    async def wipe() -> None: ...

    helper = Agent(ScriptedModel([ToolCall("wipe"), "Wiped."]), name="helper", tools=[wipe])
    sample = await shop(LOOK, ToolCall("helper", {"task": "Go"}), SEND, tools=[helper.as_tool()])
    assert not ToolNotCalled("wipe").score(sample)
    assert ToolOrder(["get_order", "wipe", "send"]).score(sample)
    assert not ToolOrder(["helper", "wipe"]).score(sample)
    assert ToolCallCount(at_most=9).score(sample).value == 4


async def test_a_misspelt_tool_is_an_error_and_an_absent_one_is_not(shop):
    sample = await shop(LOOK)
    for evaluator in ToolNotCalled("refnud"), ToolCallCount("getOrder", at_most=0):
        with pytest.raises(EvalError, match="Did you mean"):
            evaluator.score(sample)
    assert ToolNotCalled(["set_order", "delete_*"]).score(sample)


@pytest.mark.parametrize(
    ("turns", "passes"),
    [
        ([LOOK, SEND, REFUND], True),
        ([MISS, LOOK, REFUND, LOOK], True),
        ([[SEND, LOOK], [REFUND, SEND]], True),
        ([REFUND, LOOK], False),
        ([REFUND, LOOK, REFUND], False),
        ([MISS, REFUND], False),
        ([[LOOK, REFUND]], False),
        ([LOOK], False),
    ],
)
async def test_order(shop, turns, passes):
    assert ToolOrder(["get_order", "refund"]).score(await shop(*turns)).passed == passes


async def test_order_with_repeats_and_with_nothing_else(shop):
    sample = await shop(LOOK, REFUND, LOOK)
    assert ToolOrder(["get_order", "refund", "get_order"], exact=True).score(sample)
    assert not ToolOrder(["get_order", "refund"], exact=True).score(sample)
    assert not ToolOrder(["refund", "refund"]).score(sample)


async def test_branches_have_no_order_even_when_they_run_one_at_a_time(ran):
    @step
    async def first() -> None: ...

    @step
    async def second() -> None: ...

    @step
    async def last() -> None: ...

    async def flow(_: str) -> None:
        await parallel(first, second, concurrency=1)
        await last()

    sample = await ran(flow)
    assert not ToolOrder(["first", "second"]).score(sample)
    assert ToolOrder(["second", "last"]).score(sample)
    assert not ToolNotCalled("last").score(sample)


async def test_repeats_go_by_arguments_and_include_refused_requests(shop):
    one, swapped = {"id": 1, "amount": 2}, {"amount": 2, "id": 1}
    turns = ToolCall("refund", one), LOOK, ToolCall("refund", swapped)
    sample = await shop(*turns, middleware=[Policy(deny="refund")])
    assert NoRepeatedCalls().score(sample).value == 2
    assert not NoRepeatedCalls().score(sample)
    assert NoRepeatedCalls(2).score(sample)
    assert NoRepeatedCalls(ignore_tools="refund").score(sample)
    assert NoRepeatedCalls().score(await shop([LOOK, MISS], middleware=[Policy(deny="get_order")]))
