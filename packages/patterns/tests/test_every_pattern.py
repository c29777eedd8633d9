"""What all patterns promise. The models are scripted."""

import json
import re

import pytest

import troth.patterns
from troth.core import START, Agent, AgentGraph, Budget, Middleware, Runner, ask, step
from troth.core.errors import DefinitionError, MemberFailed, ModelError
from troth.core.models import ToolCall, UserMessage
from troth.core.testing import ScriptedModel, check_crashes
from troth.patterns import (
    DebateAgent,
    PlanAndExecuteAgent,
    ReflectiveAgent,
    SearchPlanner,
    TeamLeadAgent,
)

MODEL = ScriptedModel(["Final."])
WORKER = Agent(MODEL, name="worker")
SEARCHES = ScriptedModel([json.dumps({"searches": [{"reason": "Why.", "query": "Final."}]})])
TEAMS = {
    "plan": lambda lead, one, **more: PlanAndExecuteAgent(one, planner=lead, **more),
    "reflect": lambda lead, one, **more: ReflectiveAgent(one, critic=lead, **more),
    "debate": lambda lead, one, **more: DebateAgent(lead, [one, "No."], **more),
    "delegate": lambda lead, one, **more: TeamLeadAgent(lead, {"worker": one}, **more),
}
ALL = {**TEAMS, "search": lambda lead, one, **more: SearchPlanner(SEARCHES, 1, **more)}


def maker(shapes):
    @pytest.fixture(params=shapes)
    def make(request, lead):
        model = lead([("worker", "Work.")])
        return lambda member=WORKER, **more: shapes[request.param](model, member, **more)

    return make


team, pattern = maker(TEAMS), maker(ALL)


def test_the_exports_are_pinned_and_marked():
    names = """Critique DebateAgent PlanAndExecute PlanAndExecuteAgent Reflection ReflectiveAgent
        SearchPlanner TeamLeadAgent WebSearchItem WebSearchPlan"""
    assert troth.patterns.__all__ == names.split()
    assert all("__stability__" in vars(getattr(troth.patterns, name)) for name in names.split())


async def test_it_runs_wherever_an_agent_does(pattern, lead):
    agent = pattern(name="inner")
    alone = await agent.run("Go.")

    async def awaited():
        return repr(await agent("Go."))

    assert (await Runner().run(awaited)).output == repr(alone.output)
    graph = AgentGraph().add_node("inner", agent).add_edge(START, "inner")
    state = (await Runner().run(graph, {"messages": [UserMessage("Go.")]})).output
    assert "Final." in state["messages"][-1].text
    caller = ScriptedModel([ToolCall("inner", {"task": "Go."}), "Thanks."])
    as_tool = await Agent(caller, tools=[agent]).run("Ask.")
    assert caller.requests[-1].messages[-1].text == state["messages"][-1].text
    assert as_tool.usage.requests == alone.usage.requests + 2
    outer = (await TeamLeadAgent(lead([("any", "Go.")]), {"any": agent}).run("Ask.")).output
    assert outer.turns[0].text == state["messages"][-1].text


async def test_a_conversation_keeps_answers_and_reaches_the_members(team):
    runner, model = Runner(), ScriptedModel(lambda _: "Final.")
    for prompt in ("I am Ada.", "Who am I?"):
        await runner.run(team(Agent(model, name="worker")), prompt, conversation="ada")
    said = [message.text for message in await runner.conversation("ada")]
    assert said == ["I am Ada.", "Final.", "Who am I?", "Final."]
    assert [message.text for message in model.requests[-1].messages[:2]] == said[:2]


@pytest.mark.parametrize("breaks", [False, True])
@pytest.mark.slow
async def test_a_crash_at_any_write_repeats_no_effect(team, breaks):
    paid = []

    @step
    async def transfer() -> None:
        paid.append(5)

    async def pay() -> str:
        if await ask("Pay?", expect=bool):
            await transfer()
        return "Paid."

    model = ScriptedModel([ToolCall("pay"), ModelError("Down.") if breaks else "Final."])
    agent = team(Agent(model, name="worker", tools=[pay]))
    agent.max_rounds = 1
    report = await check_crashes(
        agent, "Go.", answer=lambda _: True, reset=paid.clear, observe=paid.copy, may_fail=breaks
    )
    assert (report.result.status, paid) == ("failed" if breaks else "done", [5])
    assert report.unknown_outcomes > 0


async def test_a_members_failure_fails_the_run_and_a_retry_goes_on(team):
    replies, runner = [ModelError("Down.")], Runner()
    agent = team(Agent(ScriptedModel(lambda _: replies[-1]), name="worker"))
    failed = await runner.run(agent, "Go.")
    assert (failed.status, type(failed.error)) == ("failed", MemberFailed)
    assert "Down." in str(failed.error)
    replies.append("Final.")
    assert (await runner.resume(agent, failed.run_id, retry=True)).output.answer == "Final."


async def test_prompts_can_be_replaced_even_while_a_run_is_stopped(team, read):
    model, runner = ScriptedModel(["Final."]), Runner()
    worker = Agent(model, name="worker")
    before = team(worker)
    after = team(worker, prompts={name: f"<{name}>" for name in before.prompts})
    whole = await after.run("Go.")
    shown = "\n".join(map(read, after.model.requests + model.requests))
    assert "<lead>" in shown
    assert [text for text in before.prompts.values() if text in shown] == []
    stopped = await runner.run(before, "Go.", budget=Budget(tokens=1))
    resumed = await runner.resume(after, stopped.run_id, budget=Budget())
    assert (stopped.status, resumed.status, resumed.usage) == ("limit", "done", whole.usage)


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: PlanAndExecuteAgent("ollama:qwen3"), "an Agent or a Model; got a str"),
        (lambda: PlanAndExecuteAgent(MODEL, planner=WORKER), "`planner` is a Model"),
        (lambda: PlanAndExecuteAgent(MODEL, plan=["Step one."]), "`plan` takes options"),
        (lambda: PlanAndExecuteAgent(MODEL, prompts={"plann": "x"}), "no prompt 'plann'"),
        (lambda: ReflectiveAgent(len), "The writer is an agent, a team or a model"),
        (lambda: ReflectiveAgent(MODEL, threshold=8), "from 0 to 1; got 8"),
        (lambda: ReflectiveAgent(MODEL, threshold=10**400), "from 0 to 1"),
        (lambda: ReflectiveAgent(MODEL, threshold=float("nan")), "from 0 to 1"),
        (lambda: ReflectiveAgent(MODEL, max_rounds=0), "max_rounds"),
        (lambda: ReflectiveAgent(MODEL, critic="Be strict."), "A critic is"),
        (lambda: ReflectiveAgent(MODEL, critic=lambda task, draft: 1), "A critic is"),
        (lambda: ReflectiveAgent(MODEL, critic=SearchPlanner(MODEL)), "a team gives no score"),
        (lambda: ReflectiveAgent(MODEL, critic=Agent(MODEL, tools=[WORKER])), "has tools"),
        (lambda: DebateAgent(MODEL, ["Yes."]), "two or more"),
        (lambda: DebateAgent(MODEL, ["Yes.", " "]), "none blank"),
        (lambda: DebateAgent(MODEL, {"Yes.", "No."}), "in a list; got a set"),
        (lambda: DebateAgent(MODEL, {"pro": WORKER, "con": WORKER}), "in a list; got a dict"),
        (lambda: DebateAgent(MODEL, ["Yes.", "No."], rounds=0), "rounds"),
        (lambda: TeamLeadAgent(MODEL, [WORKER]), "by skill"),
        (lambda: TeamLeadAgent(MODEL, {"sql": []}), "at least one specialist"),
        (lambda: TeamLeadAgent(MODEL, {"sql": {WORKER}}), "a list of them; got a set"),
        (lambda: TeamLeadAgent(MODEL, {"a": Agent(MODEL), "b": Agent(MODEL)}), "Two members"),
        (lambda: SearchPlanner("ollama:qwen3"), "needs a Model"),
        (lambda: SearchPlanner(MODEL, 0), "n must"),
        (lambda: SearchPlanner(MODEL, 51), "at most 50"),
    ],
)
def test_a_bad_definition_fails_at_once(define, message):
    with pytest.raises(DefinitionError, match=re.escape(message)):
        define()


@pytest.mark.parametrize("make", [SearchPlanner, lambda a: ReflectiveAgent(a.model, critic=a)])
def test_a_gate_that_would_never_run_is_refused(make):
    class Gate(Middleware):
        async def on_answer(self, answer):
            return "No."

    with pytest.raises(DefinitionError, match="on_answer"):
        make(Agent(ScriptedModel([]), middleware=[Gate()]))
