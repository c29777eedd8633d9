"""The models are scripted, and the clock moves only when a test moves it."""

import asyncio
import gc
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from troth.core.errors import ModelError, UsageError
from troth.core.models import (
    AssistantMessage,
    Image,
    ModelRequest,
    Reply,
    ToolCall,
    ToolSchema,
    Usage,
    UserMessage,
)
from troth.core.testing import ScriptedModel
from troth.providers import ResponseCache, Throttle, connect
from troth.providers._wrappers import gate
from troth.providers._wrappers.throttle import estimated_tokens
from troth.providers._wrappers.window import Window


class Held(ScriptedModel):
    """Each call waits until the test ends it."""

    def __init__(self):
        super().__init__(self.hold)
        self.calls = {}

    def hold(self, request):
        future = asyncio.get_running_loop().create_future()
        return self.calls.setdefault(request.messages[0].text[0], future)

    @property
    def started(self):
        return "".join(self.calls)

    async def end(self, name, tokens=1):
        self.calls[name].set_result(Reply(AssistantMessage("Done"), Usage(output_tokens=tokens)))
        await settle()


async def settle():
    """Run all that is ready. No time passes."""
    for _ in range(20):
        await asyncio.sleep(0)


@pytest.fixture
async def start():
    tasks = []

    async def start(model, *prompts):
        new = [asyncio.ensure_future(model.generate(prompt)) for prompt in prompts]
        tasks.extend(new)
        await settle()
        return new

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
async def advance(monkeypatch):
    now = 1_000.0
    monkeypatch.setattr(gate, "monotonic", lambda: now)
    monkeypatch.setattr(asyncio.get_running_loop(), "time", lambda: now)

    async def advance(seconds):
        nonlocal now
        now += seconds
        await settle()

    return advance


def of_tokens(name, count):
    return name * (4 * (count - 1))


async def test_calls_start_in_order_of_arrival(start):
    model = Throttle(held := Held(), concurrency=2)
    await start(model, *"abcd")
    assert held.started == "ab"
    held.calls["b"].set_exception(ModelError("failed"))
    await start(model, "e")
    assert held.started == "abc"
    await held.end("a")
    assert held.started == "abcd"


@pytest.mark.parametrize("turns", range(6))
async def test_no_slot_leaks_whenever_the_next_in_line_is_cancelled(start, turns):
    model = Throttle(held := Held(), concurrency=1)
    first, second, _ = await start(model, *"abc")
    first.cancel()
    for _ in range(turns):
        await asyncio.sleep(0)
    second.cancel()
    await start(model, "d")
    assert held.started.replace("b", "") == "ac"


async def test_requests_wait_for_the_minute_to_pass(start, advance):
    model = Throttle(held := Held(), requests_per_minute=2)
    await start(model, "a")
    await advance(10)
    _, cancelled, *_ = await start(model, *"bcde")
    cancelled.cancel()
    for seconds, started in [(49, "ab"), (1, "abd"), (9, "abd"), (1, "abde")]:
        await advance(seconds)
        assert held.started == started


async def test_a_small_request_does_not_overtake_and_a_refund_lets_both_in(start, advance):
    model = Throttle(held := Held(), tokens_per_minute=100)
    await start(model, of_tokens("a", 80), of_tokens("b", 50), "c")
    assert held.started == "a"
    await held.end("a", tokens=40)
    assert held.started == "abc"


@pytest.mark.parametrize(("estimate", "reported"), [(10, 95), (95, 0)])
async def test_reported_tokens_count_and_else_the_estimate(start, advance, estimate, reported):
    model = Throttle(held := Held(), tokens_per_minute=100)
    await start(model, of_tokens("a", estimate))
    await held.end("a", tokens=reported)
    await start(model, of_tokens("b", 10))
    assert held.started == "a"
    await advance(60)
    assert held.started == "ab"


async def test_a_request_above_the_limit_gets_a_minute_to_itself(start, advance):
    model = Throttle(held := Held(), tokens_per_minute=100)
    await start(model, "a", of_tokens("b", 5_000), "c")
    for seconds, started in [(59, "a"), (1, "ab"), (59, "ab"), (1, "abc")]:
        await advance(seconds)
        assert held.started == started


async def test_a_cache_hit_inside_uses_no_tokens(start, advance):
    model = Throttle(ResponseCache(ScriptedModel(["Hello"])), tokens_per_minute=100)
    tasks = await start(model, *[of_tokens("a", 60)] * 3)
    assert [task.result().usage.total_tokens for task in tasks] == [15, 0, 0]


def test_a_correction_after_the_charge_expired_refunds_nothing_and_bills_the_rest():
    window = Window(100)
    over, under = window.charge(50, now=0), window.charge(10, now=0)
    window.correct(over, 1, now=70)
    window.correct(under, 90, now=70)
    assert (window.wait(20, now=75), window.wait(21, now=75)) == (0, 55)


def test_no_minute_holds_more_than_the_limit_and_no_wait_is_too_long():
    rng, window, now, sent = random.Random(1), Window(100), 0, []
    for _ in range(300):
        amount, now = rng.randint(1, 100), now + rng.randint(0, 30)
        if wait := window.wait(amount, now):
            now += wait
            assert amount + sum(n for at, n in sent if at > now - 1 - 60) > 100
        window.charge(amount, now)
        sent.append((now, amount))
        assert sum(n for at, n in sent if at > now - 60) <= 100


@pytest.mark.parametrize(
    "more",
    [
        {"instructions": "x" * 4_000},
        {"tools": (ToolSchema("t", "x" * 4_000, {}),)},
        {"output_schema": {"description": "x" * 4_000}},
        {"options": {"max_tokens": 1_000}},
        {"messages": (UserMessage("", images=(Image(b"x" * 10**6, "image/png"),)),)},
        {"messages": (AssistantMessage(tool_calls=(ToolCall("t", {"a": "x" * 4_000}),)),)},
    ],
)
def test_the_estimate_counts_every_part(more):
    assert 1_000 <= estimated_tokens(ModelRequest(messages=()).replace(**more)) < 1_050


def test_one_limit_holds_across_threads_and_loops():
    inside, most, lock = set(), 0, threading.Lock()

    async def count(request):
        nonlocal most
        with lock:
            inside.add(id(request))
            most = max(most, len(inside))
        await settle()
        with lock:
            inside.remove(id(request))
        return "Done"

    model = Throttle(ScriptedModel(count), concurrency=2)

    async def many():
        return len(await asyncio.gather(*(model.generate("Hi") for _ in range(20))))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: asyncio.run(many()), range(4))) == 80
    assert most == 2


def test_a_loop_that_was_closed_on_its_callers_blocks_nobody():
    never = ScriptedModel(lambda r: "Done" if r.instructions else asyncio.Event().wait())
    model, loop = Throttle(never, concurrency=1), asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    abandoned = [loop.create_task(model.generate("Hi")) for _ in range(2)]
    loop.run_until_complete(settle())
    loop.close()
    assert model.generate_sync("Hi", instructions="Answer").text == "Done"
    del abandoned
    gc.collect(1)


@pytest.mark.parametrize(
    "limits", [{}, {"concurrency": 0}, {"requests_per_minute": 1.5}, {"tokens_per_minute": True}]
)
def test_bad_limits_are_refused(limits):
    with pytest.raises(UsageError, match=r"(1|one) or more"):
        Throttle(ScriptedModel([]), **limits)


def test_the_estimate_counts_a_limit_given_to_connect():
    model = Throttle(
        ResponseCache(connect("ollama:m", options={"max_tokens": 4000})), concurrency=1
    )
    request = ModelRequest(messages=(UserMessage("Hi"),))
    assert estimated_tokens(request, model.output_limit) == 4001
    assert estimated_tokens(request.replace(options={"max_tokens": 9}), model.output_limit) == 10
