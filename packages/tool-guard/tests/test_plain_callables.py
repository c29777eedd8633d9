"""`Limits` around every kind of callable, and calls that are nested or cut short."""

import asyncio
import functools
import inspect
from dataclasses import dataclass

import pytest

from troth.core import Agent
from troth.core.errors import DefinitionError, UsageError
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.tool_guard import (
    CircuitBreaker,
    Limits,
    MaxTries,
    Policy,
    RateLimit,
    Rule,
    TriesExhausted,
)

FAILED = "ConnectionError: HTTP 500"


def one_scope(*guards, **options):
    return Limits(*guards, scope=lambda _: "all", **options)


async def test_methods_hide_self_and_count_by_name(shop):
    asked = []
    limits = one_scope(
        MaxTries(1), Policy(default="ask"), ask=lambda q: asked.append(q["arguments"]) or "yes"
    )

    class Orders:
        @limits
        def get(self, number):
            return shop.get_order(number)

        @classmethod
        @limits
        async def get_later(cls, number):
            return shop.get_order(number)

    assert [Orders().get(1), await Orders.get_later(2)] == [FAILED] * 2
    assert "is unavailable" in Orders().get(3)
    assert asked == [{"number": 1}, {"number": 2}]
    for method in (staticmethod, classmethod):
        with pytest.raises(DefinitionError, match=f"below `@{method.__name__}`"):
            limits(method(shop.get_order))


def test_a_policy_sees_arguments_that_only_look_like_a_frameworks():
    @dataclass
    class InjectedDose:
        __module__ = "agents.models"
        units: int

    @Limits(Policy(deny=Rule("give", {"cls": "A", "dose": lambda dose: dose["units"] > 5})))
    def give(cls: str, dose: InjectedDose):
        return "Given."

    assert give("A", InjectedDose(5)) == "Given."
    assert "not allowed" in give("A", InjectedDose(6))


async def test_partials_and_objects_keep_a_name_a_docstring_and_their_kind(shop):
    class Lookup:
        async def __call__(self, number: int):
            """Look up an order."""
            return shop.get_order(number)

    for function in (Lookup(), functools.partial(Lookup(), number=7)):
        guarded = one_scope(MaxTries(1))(function)
        assert (guarded.__name__, guarded.__doc__) == ("Lookup", "Look up an order.")
        assert inspect.signature(guarded) == inspect.signature(function)
        assert await guarded(number=7) == FAILED
        assert "'Lookup' is unavailable" in await guarded(number=7)


async def test_a_sync_wrapper_around_an_async_function(shop):
    async def get_order(number):
        return shop.get_order(number)

    def logged(number):
        return get_order(number)

    with pytest.raises(UsageError, match="returned a coroutine"):
        one_scope(MaxTries(1))(logged)(7)
    guarded = one_scope(MaxTries(1, count="failures"))(functools.wraps(get_order)(logged))
    assert await guarded(7) == FAILED
    assert ("is unavailable" in await guarded(7), len(shop.hits)) == (True, 1)


async def cancel(call, waiting):
    task = asyncio.create_task(call)
    await waiting.wait()
    waiting.clear()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@pytest.mark.parametrize("store", ["memory:", "sqlite:///{}/limits.db"])
async def test_a_cancelled_call_is_a_call_and_no_failure(shop, tmp_path, store):
    waiting, guards = asyncio.Event(), [MaxTries(2), MaxTries(1, count="failures")]

    async def get_order(number):
        if not number:
            waiting.set()
            await asyncio.Event().wait()
        return shop.get_order(number)

    with one_scope(guards, CircuitBreaker(1), store=store.format(tmp_path)) as limits:
        await cancel(limits(get_order)(0), waiting)
        assert await limits(get_order)(7) == FAILED
        assert "call limit of 2" in await limits(get_order)(7)


async def test_a_call_cancelled_before_it_runs_gives_its_try_back():
    waiting = asyncio.Event()

    async def person(question):
        waiting.set()
        await asyncio.Event().wait()

    async def ping(how="now"):
        return "pong"

    async def over_the_rate():
        waiting.set()
        await slow()

    limits = one_scope(MaxTries(2), Policy(ask=Rule("ping", {"how": "ask"})), ask=person)
    slow = limits(ping, RateLimit(1, per=30))
    await cancel(slow("ask"), waiting)
    assert await slow() == "pong"
    await cancel(over_the_rate(), waiting)
    assert await limits(ping)() == "pong"


def test_a_sync_function_whose_ask_awaits_keeps_its_try():
    limits = one_scope(MaxTries(1), ask=lambda question: asyncio.sleep(0))
    with pytest.raises(UsageError, match="Make both async"):
        limits(lambda: "pong", Policy(default="ask"), name="ping")()
    assert limits(lambda: "pong", name="ping")() == "pong"


async def test_a_function_that_calls_another_counts_apart_and_lets_a_stop_through(shop):
    inner = Limits(MaxTries(2, on_limit="stop"))(shop.get_order)

    @one_scope(MaxTries(9))
    async def get_both(number):
        return [inner(number), inner(number + 1)]

    with pytest.raises(UsageError, match="get_order was called outside any scope"):
        await get_both(1)
    with Limits.scope():
        assert await get_both(1) == [FAILED] * 2
        with pytest.raises(TriesExhausted, match="'get_order'"):
            await get_both(3)


def test_a_function_that_calls_itself_does_not_wait_for_itself():
    @one_scope(MaxTries(2, count="failures"))
    def dig(depth):
        return dig(depth - 1) if depth else "bottom"

    assert dig(1) == "bottom"
    assert "have not ended" in dig(2)


def test_code_gets_the_real_value_after_an_edit():
    @Limits(Policy(default="ask"), ask=lambda _: {"arguments": {"n": 2, "b": 3}}, tell=False)
    def numbers(n: int, **more):
        return {n, *more.values()}

    assert numbers(1, a=5) == {2, 3}


def test_a_guarded_function_works_inside_a_troth_tool(shop):
    guarded = one_scope(MaxTries(1))(shop.get_order)

    async def look() -> str:
        return guarded(7)

    Agent(ScriptedModel([ToolCall("look")] * 2 + ["Done."]), tools=[look]).run_sync("Go")
    assert shop.hits == ["/orders/7"]
