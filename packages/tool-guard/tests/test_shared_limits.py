"""`CircuitBreaker` and `RateLimit`, which runs and processes share. The models are scripted."""

import asyncio
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.core import Agent, Budget, Middleware, Runner, ask, tool
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.tool_guard import CircuitBreaker, MaxTries, Policy, RateLimit, Timeout
from troth.tool_guard._rate_limit import with_one_more


@pytest.fixture
def clock(monkeypatch):
    """Add seconds to it, and the time jumps."""
    real, jumps = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(jumps))
    return jumps


class Service:
    def __init__(self, error=None):
        self.error, self.hits = error, 0

    async def ping(self) -> str:
        self.hits += 1
        await asyncio.sleep(0)
        if self.error:
            raise self.error
        return "pong"

    def agent(self, *middleware, calls=1, name="ping"):
        def turn(request):
            said = request.messages[-1]
            return [ToolCall(name)] * calls if len(request.messages) == 1 else said.text

        return Agent(ScriptedModel(turn), tools=[tool(self.ping, name=name)], middleware=middleware)


async def test_a_breaker_opens_lets_one_trial_through_and_closes(clock):
    service, breaker = Service(ConnectionError()), CircuitBreaker(2, cooldown=30)
    once, many = service.agent(breaker), service.agent(breaker, calls=4)
    outputs = [(await once.run("Go")).output for _ in range(3)]
    assert (service.hits, "will not be tried for 30 s" in outputs[-1]) == (2, True)
    clock.append(31)
    await many.run("Go")
    await once.run("Go")
    assert service.hits == 3
    clock.append(31)
    service.error = None
    await once.run("Go")
    await many.run("Go")
    assert service.hits == 3 + 1 + 4


@pytest.mark.parametrize(("error", "hits"), [(KeyError(), 3), (ConnectionResetError(), 1)])
async def test_only_the_chosen_exceptions_open_a_breaker(error, hits):
    service = Service(error)
    agent = service.agent(CircuitBreaker(1, on=(ConnectionError, TimeoutError)))
    for _ in range(3):
        await agent.run("Go")
    assert service.hits == hits


async def test_a_denied_call_is_no_failure_and_a_replayed_one_counts_once():
    class Review(Middleware):
        async def on_tool(self, request, proceed):
            result = await proceed(request)
            await ask("Seen?")
            return result

    service, breaker = Service(ConnectionError()), CircuitBreaker(2)
    await service.agent(breaker, Policy(deny="ping"), calls=3).run("Go")
    async with Runner() as runner:
        agent = service.agent(breaker, Review())
        paused = await runner.run(agent, "Go")
        await runner.resume(agent, paused.run_id, answers={paused.pending[0].id: "yes"})
    for _ in range(2):
        await service.agent(breaker).run("Go")
    assert service.hits == 2


@pytest.mark.parametrize(("service_name", "hits"), [(None, 2), ("shop", 1)])
@pytest.mark.parametrize(
    "make", [lambda s: CircuitBreaker(1, service=s), lambda s: RateLimit(1, max_wait=0, service=s)]
)
async def test_a_database_shares_a_limit_by_tool_or_by_service(store_url, make, service_name, hits):
    service = Service(ConnectionError())
    for name in ("orders", "refunds", "orders"):
        async with Runner(store_url) as runner:
            await runner.run(service.agent(make(service_name), name=name), "Go")
    assert service.hits == hits


async def test_a_call_waits_for_its_turn_or_is_told(clock, monkeypatch):
    waits, real_sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda s: real_sleep(waits.append(s) or 0))
    service, limit = Service(), RateLimit(2, per=60, max_wait=100)
    output = (await service.agent(limit, calls=5).run("Go")).output
    assert (service.hits, [round(wait, -1) for wait in waits if wait]) == (4, [60, 60])
    assert "is over its rate limit" in output
    clock.append(121)
    waits.clear()
    assert ((await service.agent(limit).run("Go")).output, any(waits)) == ("pong", False)


async def test_a_call_takes_its_turn_only_once_it_is_approved():
    service, limit = Service(), RateLimit(1, max_wait=0)
    agent = service.agent(limit, Policy(ask="ping"), calls=3)
    async with Runner() as runner:
        paused = await runner.run(agent, "Go")
        answers = dict(zip([q.id for q in paused.pending], ["no", "yes", "yes"], strict=True))
        await runner.resume(agent, paused.run_id, answers=answers)
    assert [m.refused_by for m in agent.model.requests[-1].messages[2:]] == [
        "approval",
        "",
        "RateLimit",
    ]


async def test_a_turn_that_was_never_used_is_taken_anew_after_a_stop(clock):
    service, limit = Service(), RateLimit(1, max_wait=0)
    async with Runner() as runner:
        stopped = await runner.run(service.agent(limit), "Go", budget=Budget(steps=1))
        clock.append(61)
        await runner.run(service.agent(limit), "Go")
        result = await runner.resume(service.agent(limit), stopped.run_id, budget=Budget())
    assert (service.hits, "over its rate limit" in result.output) == (1, True)


async def test_a_breaker_is_checked_after_the_wait_for_a_turn(monkeypatch):
    async def until_the_others_have_run(seconds):
        for _ in range(100 if seconds else 1):
            await real_sleep(0)

    real_sleep, service = asyncio.sleep, Service(ConnectionError())
    monkeypatch.setattr(asyncio, "sleep", until_the_others_have_run)
    await service.agent(CircuitBreaker(1), RateLimit(1, per=10), calls=4).run("Go")
    assert service.hits == 1


async def test_a_sub_agents_hanging_tool_times_out_and_opens_the_breaker():
    hits = []

    async def hang() -> None:
        hits.append(1)
        await asyncio.Event().wait()

    clerk = Agent(ScriptedModel([ToolCall("hang")] * 4 + ["Sorry."]), name="clerk", tools=[hang])
    model = ScriptedModel([ToolCall("clerk", {"task": "Go"}), "Done."])
    await Agent(model, tools=[clerk], middleware=[Timeout(0.01), CircuitBreaker(2)]).run("Go")
    assert (len(hits), model.requests[-1].messages[-1].text) == (2, "Sorry.")


@pytest.mark.parametrize("how", ["cancelled", "left paused"])
async def test_a_run_that_never_ends_its_call_does_not_lock_the_conversation(clock, how):
    started, modes = asyncio.Event(), [how, "well"]

    async def work() -> str:
        started.set()
        if (mode := modes.pop(0)) != "well":
            await (asyncio.Event().wait() if mode == "cancelled" else ask("Sure?"))
        return "Worked."

    model = ScriptedModel(
        lambda r: r.messages[-1].text if len(r.messages) > 1 else ToolCall("work")
    )
    agent = Agent(
        model, tools=[work], middleware=[MaxTries(1, per="conversation", count="failures")]
    )
    async with Runner() as runner:
        first = asyncio.create_task(runner.run(agent, "Go", run_id="first", conversation="c"))
        await started.wait()
        if how == "cancelled":
            await runner.cancel("first")
        else:
            clock.append(601)
        await first
        assert (await runner.run(agent, "Go", conversation="c")).output == "Worked."


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(
    calls=st.integers(1, 100),
    gaps=st.lists(st.sampled_from([0, 0.0625, 0.25, 3, 70]), min_size=1, max_size=40),
)
def test_no_period_holds_more_calls_than_the_rate(calls, gaps):
    window, now, starts = [], 1000.0, []
    for gap in gaps * 6:
        now += gap
        window, start = with_one_more(window, now, calls, 64)
        earliest = max(now, *starts[-1:], starts[-calls] + 64 if len(starts) >= calls else 0)
        assert earliest <= start <= earliest + 1
        assert len(window) <= 65
        starts.append(start)


RACER = """
import sys
from troth.core import Agent, Runner
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.tool_guard import RateLimit

def ping() -> None:
    sys.stdout.write("x")

model = ScriptedModel([[ToolCall("ping")] * 5] * 4 + ["Done."])
with Runner("sqlite:///runs.db") as runner:
    print(flush=True)
    input()
    limit = RateLimit(25, per=3600, max_wait=0)
    runner.run_sync(Agent(model, tools=[ping], middleware=[limit]), "Go")
"""


def test_processes_that_race_share_one_rate(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path, "bufsize": 0}
    racers = [subprocess.Popen([sys.executable, "-c", RACER], **pipes) for _ in range(3)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.write(b"\n")
    assert b"".join(racer.communicate()[0] for racer in racers) == b"x" * 25


async def test_an_open_breaker_takes_no_turn_of_the_rate():
    agent = Service(ConnectionError()).agent(RateLimit(1, max_wait=0), CircuitBreaker(1))
    await agent.run("Go")
    assert "keeps failing" in (await agent.run("Go")).output
