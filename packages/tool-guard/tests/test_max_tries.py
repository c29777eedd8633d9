"""Scripted models that will not give up on a real HTTP server that always fails."""

import asyncio
import json
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from troth.core import Agent, Middleware, Runner, ask, parallel, tool
from troth.core.errors import DefinitionError, LimitReached, StoreError
from troth.core.models import ToolCall
from troth.core.stores import MemoryStore
from troth.core.testing import ScriptedModel, check_crashes
from troth.tool_guard import MaxTries, TriesExhausted

ORDER = ToolCall("get_order", {"number": 7})


class AskAround(Middleware):
    async def on_tool(self, request, proceed):
        await ask("Call it?")
        result = await proceed(request)
        await ask("Show it?")
        return result


def persistent(calls=(ORDER,)):
    """Asks for the order whenever the request lets it."""

    def turn(request):
        offered = any(schema.name == "get_order" for schema in request.tools)
        return list(calls) if offered and request.tool_choice != "none" else "Sorry."

    return ScriptedModel(turn)


def weather() -> str:
    return "Sunny"


def offers(model):
    return [([tool.name for tool in r.tools], r.tool_choice) for r in model.requests]


@pytest.mark.parametrize(
    "options",
    [{"limit": n} for n in (0, 2.5, "3", True)]
    + [{"on_limit": 1}, {"per": "day"}, {"count": "errors"}],
)
def test_bad_options_fail_at_construction(options):
    with pytest.raises(DefinitionError, match="got"):
        MaxTries(**options)


async def test_five_calls_by_default_then_an_answer_and_a_new_count_for_each_run(shop):
    agent = Agent(persistent(), tools=[shop.get_order], middleware=[MaxTries()])
    for runs in (1, 2):
        assert (await agent.run("Where is order 7?")).output == "Sorry."
        assert len(shop.hits) == 5 * runs
    *_, failure, _, refusal = agent.model.requests[-1].messages
    assert failure.text == "ConnectionError: HTTP 500"
    assert refusal.is_error
    assert "'get_order' is unavailable" in refusal.text


async def test_each_tool_has_its_own_count_and_bad_arguments_cost_nothing(shop):
    model = ScriptedModel([ToolCall("get_order"), ORDER, ToolCall("weather"), "Done."])
    await Agent(model, tools=[shop.get_order, weather], middleware=[MaxTries(1)]).run("Go")
    assert (len(shop.hits), model.requests[-1].messages[-1].text) == (1, "Sunny")


@pytest.mark.parametrize("own", [1, 4])
@pytest.mark.parametrize("on_agent", [[], [MaxTries(2, on_limit="stop")]])
async def test_the_tools_own_setting_wins(shop, own, on_agent):
    limited = tool(shop.get_order, middleware=[MaxTries(own)])
    agent = Agent(ScriptedModel([ORDER] * 6 + ["Sorry."]), tools=[limited], middleware=on_agent)
    assert ((await agent.run("Go")).output, len(shop.hits)) == ("Sorry.", own)


async def test_one_object_on_both_agent_and_tool_counts_once(shop):
    limit = [MaxTries(3)]
    agent = Agent(persistent(), tools=[tool(shop.get_order, middleware=limit)], middleware=limit)
    assert ((await agent.run("Go")).output, len(shop.hits)) == ("Sorry.", 3)


async def test_two_on_one_agent_are_refused(shop):
    agent = Agent(persistent(), tools=[shop.get_order], middleware=[MaxTries(2), MaxTries(3)])
    assert "Two MaxTries" in str((await agent.run("Go")).error)
    assert shop.hits == []


async def test_each_retry_by_an_outer_middleware_counts(shop):
    class Insist(Middleware):
        async def on_tool(self, request, proceed):
            return [await proceed(request) for _ in range(5)][-1]

    await Agent(persistent(), tools=[shop.get_order], middleware=[Insist(), MaxTries(2)]).run("Go")
    assert len(shop.hits) == 2


async def test_a_spent_tool_is_withdrawn_and_the_others_stay(shop):
    model = persistent([ORDER] * 30)
    await Agent(model, tools=[shop.get_order, weather], middleware=[MaxTries(3)]).run("Go")
    assert len(shop.hits) == 3
    assert offers(model) == [(["get_order", "weather"], "auto"), (["weather"], "auto")]


async def test_a_model_that_insists_is_left_no_tools(shop):
    model = ScriptedModel(lambda request: ORDER if request.tools else "Sorry.")
    agent = Agent(model, tools=[shop.get_order, weather], middleware=[MaxTries(1)])
    assert ((await agent.run("Go")).output, len(shop.hits)) == ("Sorry.", 1)
    assert offers(model)[2:] == [
        (["weather"], "auto"),
        (["weather"], "auto"),
        (["weather"], "none"),
        ([], "none"),
    ]


async def test_an_earlier_run_of_a_conversation_withdraws_nothing(shop):
    agent = Agent(persistent(), tools=[shop.get_order], middleware=[MaxTries(2)])
    async with Runner() as runner:
        for _ in range(2):
            await runner.run(agent, "Go", conversation="c")
    assert len(shop.hits) == 4


async def test_stop_gives_a_typed_error_and_a_higher_limit_goes_on(shop):
    def agent(limit):
        model = ScriptedModel([ORDER] * 3 + ["Sorry."])
        return Agent(model, tools=[shop.get_order], middleware=[MaxTries(limit, on_limit="stop")])

    async with Runner() as runner:
        live = await runner.run(agent(2), "Go", run_id="r")
        for result in (live, await runner.resume(agent(2), "r")):
            assert (result.status, type(result.error)) == ("limit", TriesExhausted)
            assert (result.error.tool_name, result.error.count) == ("get_order", 2)
            assert "'get_order' was asked for again after call 2" in str(result.error)
        assert isinstance(live.error, LimitReached)
        assert len(shop.hits) == 2
        assert (await runner.resume(agent(3), "r", retry=True)).output == "Sorry."
    assert len(shop.hits) == 3


async def test_sub_agents_share_the_count(shop):
    def clerk(name):
        return Agent(persistent(), name=name, tools=[shop.get_order], middleware=[MaxTries(4)])

    turns = [ORDER, [ToolCall(name, {"task": "Find it"}) for name in "ab"], ORDER, "Sorry."]
    tools = [shop.get_order, clerk("a"), clerk("b")]
    boss = Agent(ScriptedModel(turns), tools=tools, middleware=[MaxTries(4)])
    report = await check_crashes(boss, "Go", reset=shop.hits.clear, observe=lambda: len(shop.hits))
    assert (report.result.output, len(shop.hits)) == ("Sorry.", 4)


async def test_a_refusal_withdraws_nothing_from_an_agent_with_a_higher_limit(shop):
    def clerk(limit):
        return Agent(persistent(), tools=[shop.get_order], middleware=[MaxTries(limit)])

    async def both(_):
        return [await clerk(1)("First"), *await parallel(lambda: clerk(3)("Second"))]

    async with Runner() as runner:
        assert (await runner.run(both)).output == ["Sorry.", "Sorry."]
    assert len(shop.hits) == 3


async def test_a_stop_in_a_sub_agent_stops_the_run(shop):
    stop = [MaxTries(2, on_limit="stop")]
    clerk = Agent(persistent(), name="clerk", tools=[shop.get_order], middleware=stop)
    model = ScriptedModel([ToolCall("clerk", {"task": "Find it"}), "Sorry."])
    result = await Agent(model, tools=[clerk], middleware=[MaxTries()]).run("Go")
    assert (result.status, result.error.tool_name, result.error.count) == ("limit", "get_order", 2)


async def test_a_sub_agent_with_no_limit_gets_its_callers_at_any_depth(shop):
    agent = Agent(persistent(), name="clerk", tools=[shop.get_order])
    for name, middleware in [("manager", []), ("boss", [MaxTries(2)])]:
        model = ScriptedModel([ToolCall(agent.name, {"task": "Find it"}), "Sorry."])
        agent = Agent(model, name=name, tools=[agent], middleware=middleware)
    report = await check_crashes(agent, "Go", reset=shop.hits.clear, observe=lambda: len(shop.hits))
    assert (report.result.output, len(shop.hits)) == ("Sorry.", 2)


async def test_a_sub_agents_own_limit_wins_and_a_sibling_inherits_nothing(shop):
    clerk = Agent(persistent(), name="clerk", tools=[shop.get_order], middleware=[MaxTries(3)])
    model = ScriptedModel([ToolCall("clerk", {"task": "Find it"}), "Sorry."])
    boss = Agent(model, tools=[clerk], middleware=[MaxTries(1)])
    free = Agent(ScriptedModel([ORDER, ORDER, "Sorry."]), name="free", tools=[shop.get_order])

    async def both(_):
        return [await boss("Go"), await free("Go")]

    await Runner().run(both)
    assert len(shop.hits) == 3 + 2


async def test_a_newer_limit_on_a_tool_replaces_the_older(shop):
    twice = tool(tool(shop.get_order, middleware=[MaxTries(1)]), middleware=[MaxTries(3)])
    await Agent(persistent(), tools=[twice]).run("Go")
    assert len(shop.hits) == 3


@pytest.mark.parametrize("count", ["calls", "failures"])
async def test_a_conversations_count_outlasts_its_runs_and_ends_with_it(shop, tmp_path, count):
    limit = MaxTries(3, per="conversation", count=count)
    agent = Agent(persistent(), tools=[shop.get_order], middleware=[limit])

    async def hits_after(conversation):
        async with Runner(f"sqlite:///{tmp_path}/runs.db") as runner:
            assert (await runner.run(agent, "Go", conversation=conversation)).output == "Sorry."
        return len(shop.hits)

    assert [await hits_after(name) for name in ("a", "a", "b", None)] == [3, 3, 6, 9]
    async with Runner(f"sqlite:///{tmp_path}/runs.db") as runner:
        await runner.delete_conversation("a")
    assert await hits_after("a") == 12


@pytest.mark.parametrize("count", ["calls", "failures"])
async def test_runs_of_one_conversation_at_once_share_the_count(shop, tmp_path, count):
    limit = MaxTries(3, per="conversation", count=count)
    agent = Agent(persistent([ORDER] * 2), tools=[shop.get_order], middleware=[limit])
    async with Runner(f"sqlite:///{tmp_path}/runs.db") as runner:
        results = await asyncio.gather(
            *(runner.run(agent, "Go", conversation="c") for _ in range(6))
        )
    assert ({result.output for result in results}, len(shop.hits)) == ({"Sorry."}, 3)


async def test_a_limit_for_each_run_and_one_for_the_conversation_both_hold(shop):
    limits = [MaxTries(2), MaxTries(3, per="conversation")]
    agent, hits = Agent(persistent(), tools=[shop.get_order], middleware=limits), []
    async with Runner() as runner:
        for conversation in ("c", "c", "c", None):
            await runner.run(agent, "Go", conversation=conversation)
            hits.append(len(shop.hits))
    assert hits == [2, 3, 3, 5]


async def test_a_success_starts_the_failures_at_zero():
    outcomes, ran = "FFSFFSFFFS", []

    async def flaky() -> None:
        ran.append(outcomes[len(ran)])
        if ran[-1] == "F":
            raise ConnectionError

    model = ScriptedModel([ToolCall("flaky")] * 10 + ["Sorry."])
    await Agent(model, tools=[flaky], middleware=[MaxTries(3, count="failures")]).run("Go")
    assert "".join(ran) == outcomes[:-1]
    assert "3 failures in a row" in model.requests[-1].messages[-1].text


async def test_counting_failures_refuses_no_parallel_call_of_a_healthy_tool():
    async def lookup(n: int) -> int:
        await asyncio.sleep(0)
        return n

    model = ScriptedModel([[ToolCall("lookup", {"n": n}) for n in range(12)], "Done."])
    await Agent(model, tools=[lookup], middleware=[MaxTries(2, count="failures")]).run("Go")
    assert [m.text for m in model.requests[-1].messages[2:]] == list(map(str, range(12)))


async def test_a_success_forgets_no_call_that_is_under_way():
    ran = []

    async def lookup(n: int) -> None:
        ran.append(n)
        for _ in range(20 if n else 1):
            await asyncio.sleep(0)
        if n:
            raise ConnectionError

    model = ScriptedModel([[ToolCall("lookup", {"n": n}) for n in range(16)], "Sorry."])
    await Agent(model, tools=[lookup], middleware=[MaxTries(5, count="failures")]).run("Go")
    assert len(ran) == 1 + 5


async def test_sub_agents_that_need_each_others_tries_do_not_wait_for_ever():
    async def nothing() -> None:
        await asyncio.sleep(0)

    def member(name, needs):
        model = ScriptedModel([ToolCall("nothing"), ToolCall(needs), "Done."])
        return Agent(model, name=name, tools=[nothing, tool(nothing, name=needs)])

    model = ScriptedModel([[ToolCall(name, {"task": "Go"}) for name in "xy"], "Done."])
    tools, limit = [member("x", "y"), member("y", "x")], MaxTries(1, count="failures")
    assert (await Agent(model, tools=tools, middleware=[limit]).run("Go")).output == "Done."


async def test_a_fork_spends_none_of_the_conversations_tries(shop):
    model = ScriptedModel([ORDER, "Sorry."] * 2)
    agent = Agent(model, tools=[shop.get_order], middleware=[MaxTries(2, per="conversation")])
    async with Runner() as runner:
        await runner.run(agent, "Go", run_id="r", conversation="c")
        first_turn = (await runner.journal("r")).top_calls[0].key
        await runner.resume(agent, await runner.fork("r", at=first_turn))
        await runner.run(agent, "Again", conversation="c")
    assert len(shop.hits) == 3


@pytest.mark.parametrize(("name", "status"), [("get_order", "done"), ("weather", "limit")])
async def test_the_last_turn_is_kept_for_an_answer_only_after_an_error(shop, name, status):
    call = ORDER if name == "get_order" else ToolCall(name)
    model = ScriptedModel(lambda request: "Sorry." if request.tool_choice == "none" else call)
    agent = Agent(model, tools=[shop.get_order, weather], middleware=[MaxTries()], max_turns=3)
    assert (await agent.run("Go")).status == status


async def test_a_call_behind_a_paused_one_is_told_to_come_again():
    async def confirm(n: int) -> str:
        return await ask("Sure?", n)

    calls = [ToolCall("confirm", {"n": n}) for n in (1, 2)]
    model = ScriptedModel([calls, calls[1], "Done."])
    agent = Agent(model, tools=[confirm], middleware=[MaxTries(1, count="failures")])
    assert (await check_crashes(agent, "Go", answer=lambda _: "yes")).result.output == "Done."
    first, second, _, third = model.requests[-1].messages[2:]
    assert (first.text, third.text) == ("yes", "yes")
    assert "Call it again" in second.text


async def test_a_call_never_waits_for_the_call_that_it_is_inside():
    inner = Agent(
        ScriptedModel([ToolCall("helper"), "Inner."]),
        name="helper",
        tools=[tool(weather, name="helper")],
    )
    model = ScriptedModel([ToolCall("helper", {"task": "Go"}), "Done."])
    outer = Agent(model, tools=[inner], middleware=[MaxTries(1, count="failures")])
    assert (await outer.run("Go")).output == "Done."


@pytest.mark.parametrize("count", ["calls", "failures"])
@pytest.mark.parametrize("per", ["run", "conversation"])
@settings(
    derandomize=True,
    database=None,
    max_examples=25 if os.environ.get("CI") else 10,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    limit=st.integers(1, 4),
    widths=st.lists(st.integers(1, 5), min_size=1, max_size=3),
    pause_at=st.sampled_from([None, 0, 1]),
    delegated=st.booleans(),
    crashes=st.dictionaries(st.integers(1, 30), st.booleans(), max_size=6),
    answered_at_once=st.integers(1, 3),
)
async def test_the_count_holds_over_any_mix_of_parallel_calls_pauses_and_restarts(
    shop, count, per, limit, widths, pause_at, delegated, crashes, answered_at_once
):
    middleware = [MaxTries(limit, per=per, count=count)]
    if pause_at is not None:
        middleware.insert(pause_at, AskAround())
    script = [*([ORDER] * width for width in widths), "Sorry."]
    tools = [shop.get_order]
    if delegated:
        tools = [Agent(ScriptedModel(script), name="clerk", tools=tools)]
        script = [ToolCall("clerk", {"task": "Find it"}), "Sorry."]
    agent = Agent(ScriptedModel(script), tools=tools, middleware=middleware)
    shop.hits.clear()
    store, result, answers = CrashingStore(crashes), None, None
    while result is None or result.status == "paused":
        store.dead = False
        async with Runner(store) as runner:
            try:
                if answers is None:
                    answers, result = (
                        {},
                        await runner.run(agent, "Go", run_id="r", conversation="c"),
                    )
                else:
                    pending = (await runner.journal("r")).pending[:answered_at_once]
                    answers = {question.id: store.answer(question) for question in pending}
                    result = await runner.resume(agent, "r", answers=answers)
            except StoreError:
                answers, result = {}, None
    assert (result.output, len(shop.hits)) == ("Sorry.", min(limit, sum(widths)))


class CrashingStore(MemoryStore):
    """Dies just before or after chosen writes. It knows which calls had really ended."""

    def __init__(self, crashes):
        super().__init__()
        self.crashes, self.writes, self.dead, self.failed = crashes, 0, False, set()

    async def append(self, lease, position, entries, **options):
        records = map(json.loads, entries)
        self.failed |= {record["key"] for record in records if record["type"] == "call_failed"}
        self.writes += 1
        if not self.dead and self.crashes.get(self.writes, True):
            await super().append(lease, position, entries, **options)
        self.dead |= self.writes in self.crashes
        if self.dead:
            raise StoreError("A simulated crash.")

    def answer(self, question):
        if question.kind != "outcome_unknown":
            return "yes"
        return "fail" if question.payload["key"] in self.failed else "retry"


@pytest.mark.parametrize("count", ["calls", "failures"])
@pytest.mark.parametrize(("on_limit", "status"), [("tell", "done"), ("stop", "limit")])
@pytest.mark.slow
async def test_the_count_holds_after_a_crash_at_every_write(shop, count, on_limit, status):
    middleware = [MaxTries(3, count=count, on_limit=on_limit), AskAround()]
    model = ScriptedModel([[ORDER] * 2, [ORDER] * 2, ORDER, "Sorry."])
    report = await check_crashes(
        Agent(model, tools=[shop.get_order], middleware=middleware),
        "Go",
        may_fail=True,
        answer=lambda _: "yes",
        reset=shop.hits.clear,
        observe=lambda: len(shop.hits),
    )
    assert (len(shop.hits), report.result.status) == (3, status)


KILLED_AT_EACH_TURN = """
import http.client, os, signal, sys
from troth.core import Agent, Runner
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.tool_guard import MaxTries

def get_order() -> int:
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    connection.request("GET", "/")
    return connection.getresponse().status

def turn(request):
    if len(model.requests) > 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return "Sorry." if request.tool_choice == "none" else ToolCall("get_order")

model = ScriptedModel(turn)
agent = Agent(model, tools=[get_order], middleware=[MaxTries(2)])
with Runner("sqlite:///runs.db") as runner:
    if runner.list_sync():
        print(runner.resume_sync(agent, "r").output)
    else:
        runner.run_sync(agent, "Go", run_id="r")
"""


def test_the_count_holds_when_each_turn_has_a_new_process(shop, tmp_path):
    command = [sys.executable, "-c", KILLED_AT_EACH_TURN, str(shop.server_port)]
    ended = [subprocess.run(command, cwd=tmp_path, capture_output=True) for _ in range(4)]
    assert [process.returncode for process in ended] == [-9, -9, -9, 0]
    assert (ended[-1].stdout, len(shop.hits)) == (b"Sorry.\n", 2)
