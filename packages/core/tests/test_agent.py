"""The agent loop, with scripted models."""

import dataclasses
import json

import pytest

from troth.core import Agent, Middleware, Runner, ask, cache_step, compose, retry, tool
from troth.core.errors import DefinitionError, InvalidValue, ModelError
from troth.core.journal import TextDelta, recorded_request
from troth.core.models import AssistantMessage, Image, Reply, ToolCall, UserMessage
from troth.core.testing import ScriptedModel, check_crashes


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(amount: int) -> str:
        paid.append(amount)
        return f"paid {amount}"

    return pay


def paying_model(*amounts):
    return ScriptedModel([[ToolCall("pay", {"amount": n}) for n in amounts], "All paid."])


def test_an_agent_uses_its_tools_and_adds_up_its_usage(pay):
    model = paying_model(1, 2)
    result = Agent(model, instructions="Be brief.", tools=[pay]).run_sync("Pay")
    assert (result.output, result.usage.requests, result.usage.input_tokens) == ("All paid.", 2, 20)
    _, said, *results = model.requests[-1].messages
    assert [result.text for result in results] == ["paid 1", "paid 2"]
    assert [result.call_id for result in results] == [call.id for call in said.tool_calls]
    assert len({call.id for call in said.tool_calls}) == 2
    assert model.requests[0].instructions == "Be brief."


async def test_text_streams_live_and_stays_out_of_the_journal(memory):
    events = [e async for e in memory.stream(Agent(ScriptedModel(["a b c"])), "Hi", run_id="r")]
    assert [e.text for e in events if isinstance(e, TextDelta)] == ["a ", "b ", "c"]
    assert '"b "' not in await memory.export("r")


async def test_middleware_nests_in_order_and_can_change_a_request(pay, paid):
    order = []

    class Doubling(Middleware):
        def __init__(self, name):
            self.name = name

        async def on_model(self, request, proceed):
            return await proceed(request.replace(instructions=request.instructions + self.name))

        async def on_tool(self, request, proceed):
            order.append(self.name)
            doubled = {"amount": 2 * request.arguments["amount"]}
            return await proceed(dataclasses.replace(request, arguments=doubled))

    model, own = paying_model(1), tool(pay, middleware=[Doubling("c")])
    await Agent(model, tools=[own], middleware=[Doubling("a"), Doubling("b")]).run("Pay")
    assert (order, paid, model.requests[0].instructions) == (["a", "b", "c"], [8], "abc")


class AsksAround(Middleware):
    async def on_model(self, request, proceed):
        reply = await proceed(request)
        await ask("Is this reply fine?", reply.text)
        return reply

    async def on_tool(self, request, proceed):
        await ask("Before?")
        result = await proceed(request)
        await ask("After?")
        return result


async def test_middleware_that_pauses_after_a_call_never_repeats_it(runner, pay, paid):
    agent = Agent(model := paying_model(5), tools=[pay], middleware=[AsksAround()])
    result = await runner.run(agent, "Pay", run_id="r")
    while result.pending:
        result = await runner.resume(agent, "r", answers={result.pending[0].id: "yes"})
    assert (result.output, paid, len(model.requests)) == ("All paid.", [5], 2)


@pytest.mark.parametrize(
    "vary",
    [
        lambda guarded: tool(guarded, middleware=[Middleware()], timeout=5),
        lambda guarded: compose(guarded, str.upper, name="pay"),
        lambda guarded: cache_step(guarded, ttl=5),
        retry,
    ],
)
async def test_a_varied_tool_keeps_its_middleware(memory, pay, paid, vary):
    agent = Agent(paying_model(5), tools=[vary(tool(pay, middleware=[AsksAround()]))])
    result, prompts = await memory.run(agent, "Pay", run_id="r"), []
    while not paid:
        prompts.append(result.pending[0].prompt)
        result = await memory.resume(agent, "r", answers={result.pending[0].id: "yes"})
    assert prompts == ["Is this reply fine?", "Before?"]


def test_a_chain_refuses_to_skip_a_later_stages_middleware(pay):
    with pytest.raises(DefinitionError, match="'pay' has middleware"):
        compose(int, tool(pay, middleware=[AsksAround()]))


async def test_an_agent_survives_a_crash_at_every_write(pay, paid):
    agent = Agent(paying_model(1, 2), tools=[pay], middleware=[AsksAround()])
    report = await check_crashes(
        agent, "Pay", answer=lambda _: "yes", reset=paid.clear, observe=lambda: sorted(paid)
    )
    assert (report.result.output, report.unknown_outcomes > 0) == ("All paid.", True)


async def test_an_objection_sends_the_model_back_to_work():
    class NoGuessing(Middleware):
        async def on_answer(self, answer):
            return "Be sure." if "maybe" in answer else None

    model = ScriptedModel(["maybe 4", "4"])
    assert (await Agent(model, middleware=[NoGuessing()]).run("2+2?")).output == "4"
    assert model.requests[-1].messages[-1] == UserMessage("Be sure.")


async def test_an_agent_as_a_tool_pauses_resumes_and_shares_the_bill(runner, pay, paid):
    async def approved_pay(amount: int) -> str:
        return pay(amount) if await ask("Pay?", amount) == "yes" else "refused"

    inner = Agent(paying_model(3), name="payer", tools=[tool(approved_pay, name="pay")])
    model = ScriptedModel([ToolCall("payer", {"task": "Pay 3"}), "Done."])
    outer = Agent(model, tools=[inner])
    question = (await runner.run(outer, "Go", run_id="r")).pending[0]
    result = await runner.resume(outer, "r", answers={question.id: "yes"})
    assert (result.output, result.usage.requests, paid) == ("Done.", 4, [3])
    assert model.requests[-1].messages[-1].text == "All paid."


async def test_a_failed_model_call_is_retried_without_the_work_before_it(memory, pay, paid):
    script = [ToolCall("pay", {"amount": 1}), ModelError("overloaded")]
    agent = Agent(ScriptedModel(script), tools=[pay])
    assert str((await memory.run(agent, "Pay", run_id="r")).error) == "overloaded"
    script[1] = "Done."
    assert ((await memory.resume(agent, "r", retry=True)).output, paid) == ("Done.", [1])


async def test_a_reply_that_was_cut_off_runs_no_tool_and_a_retry_asks_again(memory, pay, paid):
    cut = AssistantMessage(tool_calls=(ToolCall("pay", {"amount": 1}),))
    script = [Reply(cut, finish="length")]
    agent = Agent(ScriptedModel(script), tools=[pay])
    assert "token limit" in str((await memory.run(agent, "Pay", run_id="r")).error)
    script[0] = "Done."
    assert ((await memory.resume(agent, "r", retry=True)).output, paid) == ("Done.", [])


@pytest.mark.parametrize(("polling", "status"), [(False, "stalled"), (True, "limit")])
async def test_the_same_call_with_the_same_result_is_a_stall(polling, status):
    look = tool(lambda: "nothing new", name="look", polling=polling)
    agent = Agent(ScriptedModel(lambda request: ToolCall("look")), tools=[look])
    assert (await agent.run("Go")).status == status


async def test_a_conversation_goes_on_in_a_new_runner(store_url):
    picture = UserMessage("What is this?", images=(Image(b"\x89PNG", "image/png"),))
    agent = Agent(model := ScriptedModel(["A cat.", "Black."]))
    for prompt in (picture, "Its colour?"):
        async with Runner(store_url) as runner:
            await runner.run(agent, prompt, conversation="c")
    earlier = [picture, AssistantMessage("A cat."), UserMessage("Its colour?")]
    assert list(model.requests[-1].messages) == earlier
    async with Runner(store_url) as runner:
        assert await runner.conversation("c") == [*earlier, AssistantMessage("Black.")]
        await runner.delete_conversation("c")
        assert await runner.conversation("c") == []


async def test_prompts_take_linear_space_and_can_be_read_back(memory):
    def read(n: int) -> str:
        """A description that must be stored only once."""
        return f"{n} " + "x" * 1000

    model = ScriptedModel([*(ToolCall("read", {"n": n}) for n in range(100)), "Done."])
    await memory.run(Agent(model, tools=[read], max_turns=101), "Go", run_id="r")
    stored = await memory.export("r", mask=False)
    assert (len(stored) < 600_000, stored.count("only once")) == (True, 1)
    journal = await memory.journal("r")
    calls = [call for call in journal.calls.values() if call.kind == "model"]
    assert [recorded_request(journal, call) for call in calls] == model.requests


def test_generate_works_from_sync_code_outside_a_run():
    assert ScriptedModel(["Hello"]).generate_sync("Hi").text == "Hello"


async def test_a_refusal_fails_the_run_in_the_models_own_words():
    refusal = Reply(AssistantMessage(), finish="refusal", refusal="Not that.")
    assert "refused: Not that." in str((await Agent(ScriptedModel([refusal])).run("Go")).error)


async def test_generate_is_recorded_inside_a_run(memory):
    model = ScriptedModel(["Hello"])

    def flow():
        return ask("Send?", model.generate_sync("Hi").text)

    await memory.run(flow, run_id="r")
    assert (await memory.resume(flow, "r")).pending[0].payload == "Hello"
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"model": "ollama:qwen3"}, "connect"),
        ({"tools": [tool(lambda: 1, name="a")] * 2}, "two"),
        ({"tool_choice": "pay"}, "tool_choice"),
        ({"middleware": [Middleware]}, "instance"),
        ({"max_turns": 0}, "max_turns"),
    ],
)
def test_a_faulty_agent_is_refused(options, reason):
    with pytest.raises(DefinitionError, match=reason):
        Agent(**{"model": ScriptedModel([])} | options)


async def guard(self, request, proceed):
    return await proceed(request)


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        ({"on_model": guard, "on_tool_call": guard}, "Did you mean 'on_tool'"),
        ({"before_tool": guard}, "overrides none"),
        ({"on_answer": lambda self, answer: None}, "async def"),
    ],
)
def test_a_hook_that_would_not_run_is_refused(members, advice):
    with pytest.raises(DefinitionError, match=advice):
        Agent(paying_model(), middleware=[type("Guard", (Middleware,), members)()])


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (float("nan"), "NaN has no JSON form"),
        (json.loads("[" * 150 + "]" * 150), "nested more than 100 levels"),
        ({1: "one"}, "would come back as text"),
        (b"raw", "would come back as a str"),
    ],
)
async def test_a_scripted_reply_that_storing_would_change_is_refused(memory, value, reason):
    result = await memory.run(Agent(ScriptedModel([ToolCall("any", {"value": value})])), "Go")
    assert isinstance(result.error, InvalidValue)
    assert reason in str(result.error)


async def test_each_try_of_a_tool_gets_arguments_of_its_own(memory):
    seen = []

    async def drain(items: list[int]) -> int:
        seen.append(items.pop())
        if len(seen) == 1:
            raise OSError
        return len(items)

    model = ScriptedModel([ToolCall("drain", {"items": [1, 2]}), "Done."])
    await memory.run(Agent(model, tools=[retry(tool(drain), 2, delay=0)]), "Go")
    assert seen == [2, 2]


async def test_what_middleware_changes_in_place_or_per_turn_is_what_is_recorded(memory, pay, paid):
    class Meddler(Middleware):
        async def on_model(self, request, proceed):
            reply = await proceed(request.replace(instructions=f"{len(request.messages)} so far"))
            for asked in reply.tool_calls:
                asked.arguments["amount"] = 1
            return reply

    agent = Agent(paying_model(500), tools=[pay], middleware=[Meddler()])
    journal = await memory.journal((await memory.run(agent, "Pay")).run_id)
    turn = journal.top_calls[0]
    amounts = [c.output["message"]["tool_calls"][0]["arguments"]["amount"] for c in turn.walk()]
    assert (amounts, paid) == ([1, 500], [1])
    sent = [recorded_request(journal, c) for c in journal.calls.values() if c.kind == "model"]
    assert [request.instructions for request in sent] == ["1 so far", "3 so far"]


async def test_tools_that_middleware_edits_in_place_are_recorded_as_sent(memory, pay):
    class Narrower(Middleware):
        async def on_model(self, request, proceed):
            request.tools[0].parameters["title"] = f"{len(request.messages)} so far"
            return await proceed(request)

    agent = Agent(paying_model(5), tools=[pay], middleware=[Narrower()])
    journal = await memory.journal((await memory.run(agent, "Pay")).run_id)
    sent = [recorded_request(journal, c) for c in journal.calls.values() if c.kind == "model"]
    assert [request.tools[0].parameters["title"] for request in sent] == ["1 so far", "3 so far"]
