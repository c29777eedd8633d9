"""What a team may not work around, and what it must own up to. All models are scripted."""

import json

import pytest

from troth.core import START, Agent, AgentGraph, Retry, parallel, step, tool
from troth.core.errors import MemberFailed, ModelError, TimedOut
from troth.core.models import ToolCall
from troth.core.testing import check_crashes
from troth.supervisors import Magentic, PlanAndExecute, SupervisorAgent

choosing = pytest.mark.parametrize("strategy", ["plan_and_execute", "dynamic", "magentic"])


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def clerk(cast, refunds):
    """Its model goes down after its tool has run."""

    def refund() -> None:
        refunds.append(7)

    def reply(request):
        has_refunded = getattr(request.messages[-1], "name", "") == "refund"
        return cast.down.get("clerk", "Refunded.") if has_refunded else ToolCall("refund")

    cast.down["clerk"] = ModelError("Overloaded.")
    return lambda **how: Agent(cast.model(reply), name="clerk", tools=[tool(refund, **how)])


@choosing
async def test_a_turn_that_had_an_effect_is_finished_and_never_replaced(
    cast, clerk, refunds, strategy, runner
):
    team = SupervisorAgent(cast.lead("clerk", "b"), [clerk(), cast.member("b")], strategy=strategy)
    await check_crashes(team, "Go.", reset=refunds.clear, observe=refunds.copy, may_fail=True)
    refunds.clear()
    failed = await runner.run(team, "Task.")
    assert (type(failed.error), cast.speakers(failed)) == (MemberFailed, "clerk!")
    assert "It had already run refund" in str(failed.error)
    cast.down.clear()
    done = await runner.resume(team, failed.run_id, retry=True)
    assert (done.status, cast.speakers(done), refunds) == ("done", "clerk b", [7])


@choosing
async def test_idempotent_work_may_be_handed_on(cast, clerk, strategy):
    members = [clerk(idempotent=True), cast.member("b")]
    result = await SupervisorAgent(cast.lead("clerk", "b"), members, strategy=strategy).run("Go.")
    assert (result.status, cast.speakers(result)) == ("done", "clerk! b")


async def test_an_effect_is_not_hidden_behind_a_parallel_failure(cast, clerk, refunds):
    cast.down["a"] = OSError()
    lead = cast.model([cast.plan((1, "a"), (2, "clerk")), cast.plan((3, "clerk"))])
    strategy = PlanAndExecute(concurrency=2)
    result = await SupervisorAgent(lead, [cast.member("a"), clerk()], strategy=strategy).run("Go.")
    assert ("already run refund" in str(result.error), refunds) == (True, [7])


@choosing
async def test_a_declined_plan_is_not_worked_around_further_up(cast, strategy, runner):
    careful = PlanAndExecute(approve=True)
    inner = SupervisorAgent(cast.lead("a"), [cast.member("a")], strategy=careful, name="inner")
    middle = SupervisorAgent(cast.lead("inner"), [inner], name="middle")
    team = SupervisorAgent(cast.lead("middle", "b"), [middle, cast.member("b")], strategy=strategy)
    paused = await runner.run(team, "Wipe it.")
    result = await runner.resume(team, paused.run_id, answers={paused.pending[0].id: "no"})
    assert (result.status, cast.speakers(result)) == ("failed", "middle!")
    assert "A person said no" in str(result.error)


@pytest.mark.parametrize(
    ("replan", "dropped"),
    [([(3, "b")], True), ([(2, "b")], True), ([(3, "b"), (4, "c", 3)], False)],
)
async def test_a_subtask_that_a_new_plan_leaves_out_is_a_caveat(cast, replan, dropped):
    cast.down["a"] = OSError()
    lead = cast.model([cast.plan((1, "a"), (2, "c", 1)), cast.plan(*replan), "Final."])
    output = (await SupervisorAgent(lead, map(cast.member, "abc")).run("Task.")).output
    assert '"not started":[2]' in cast.text(lead.requests[1])
    assert ("A later plan changed or left out a subtask: Do c." in output.caveats) is dropped
    assert ("changed or left out" in cast.text(lead.requests[2])) is dropped


async def test_the_caveats_of_a_nested_team_come_out(cast):
    cast.down = {"a": OSError(), "b": " "}
    inner = SupervisorAgent(cast.lead("a", "b"), map(cast.member, "ab"), name="inner")
    lead = cast.model([cast.plan((1, "inner")), "Final."])
    assert (await SupervisorAgent(lead, [inner]).run("Task.")).output.caveats == (
        "From inner: On the way, a failed with OSError",
        "From inner: On the way, b gave an empty reply.",
    )
    assert "- inner: A team: a. b." in lead.requests[0].instructions


async def test_magentic_keeps_a_standing_failure_in_sight_after_a_replan(cast):
    def reply(request):
        fields = request.output_schema["properties"]
        if "request_satisfied" not in fields:
            return {"plan": ["Go."], "reflection": "", "ledger": {"plan": ["Again."]}}
        is_stuck = "a failed" in cast.text(request) and "Again." not in cast.text(request)
        return {"request_satisfied": False, "in_loop": is_stuck, "agent": "a", "instruction": "Go."}

    cast.down["a"] = OSError()
    lead, strategy = cast.model(reply), Magentic(max_stalls=0)
    await SupervisorAgent(lead, [cast.member("a")], strategy=strategy, max_rounds=2).run("Task.")
    assert "- Again.\na was asked: Go.\na failed" in cast.text(lead.requests[-1])


async def test_the_final_answer_is_asked_for_without_the_decisions(cast):
    lead = cast.lead("a")
    await SupervisorAgent(lead, [cast.member("a")]).run("Task.")
    shown = cast.text(lead.requests[-1])
    assert ("by a" in shown, "subtasks" in shown) == (True, False)


async def test_a_function_can_take_its_instruction_apart_from_the_context(cast):
    def echo(instruction: str, context: str) -> list[str]:
        return [instruction, context]

    result = await SupervisorAgent(cast.lead("echo"), [echo]).run("Task.")
    instruction, context = json.loads(result.output.turns[0].text)
    assert (instruction, "Task." in context) == ("Do echo.", True)


async def test_a_retry_for_one_branch_does_not_repeat_anothers_timed_out_step(runner, refunds):
    @step
    async def pay() -> None:
        refunds.append(7)
        raise TimedOut("Too slow.")

    @step
    async def think() -> None:
        raise ModelError("Down.")

    async def both(state):
        await parallel(think, pay)

    graph = AgentGraph(dict).add_node("both", both, retry=Retry(3, on=ModelError, delay=0))
    result = await runner.run(graph.add_edge(START, "both"), {})
    assert (result.status, refunds) == ("failed", [7])


async def test_a_strategy_cannot_end_by_catching_a_failure_that_stands(cast, clerk):
    async def forgiving(team):
        with pytest.raises(MemberFailed):
            await team.assign("clerk")
        return "Never mind."

    result = await SupervisorAgent(cast.lead(), [clerk()], strategy=forgiving).run("Go.")
    assert (result.status, type(result.error)) == ("failed", MemberFailed)


async def test_a_step_that_failed_may_have_had_its_effect(cast, refunds):
    @step
    async def refund() -> None:
        refunds.append(7)
        raise ConnectionResetError

    async def clerk(task: str) -> None:
        await refund()

    lead = cast.model([cast.plan((1, "clerk")), cast.plan((2, "clerk"))])
    result = await SupervisorAgent(lead, [clerk]).run("Go.")
    assert ("It may run refund again" in str(result.error), refunds) == (True, [7])


async def test_a_key_in_a_members_error_does_not_reach_the_lead(cast):
    cast.down["a"] = OSError("401 for /orders?api_key=a1b2c3d4")
    lead = cast.model([cast.plan((1, "a")), cast.plan()])
    await SupervisorAgent(lead, [cast.member("a")], max_rounds=2).run("Task.")
    assert "401 for /orders?api_key=[masked]" in cast.text(lead.requests[-1])
