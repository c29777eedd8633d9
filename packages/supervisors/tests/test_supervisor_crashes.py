"""A crash at every write of every strategy. All models are scripted."""

import pytest

from troth.core import Agent
from troth.core.models import ToolCall
from troth.core.testing import check_crashes
from troth.supervisors import Magentic, PlanAndExecute, SupervisorAgent


async def hand_over(team):
    return (await team.assign("crew")).text


async def b(text: str) -> str:
    return "by b"


@pytest.fixture
def paid():
    return []


@pytest.fixture
def payer(cast, paid):
    async def pay() -> None:
        paid.append("paid")

    return Agent(cast.model([ToolCall("pay", {}), "Paid."]), name="payer", tools=[pay])


@pytest.fixture
def crash(cast, paid):
    """Member `a` is down, and the payer must pay once."""
    cast.down["a"] = OSError("no disk")

    async def check(team, **options):
        report = await check_crashes(team, "Task.", reset=paid.clear, observe=paid.copy, **options)
        assert (paid, report.unknown_outcomes > 0) == (["paid"], True)
        return report.result.status, cast.speakers(report.result)

    return check


@pytest.mark.slow
async def test_each_strategy_with_an_effect_and_a_failure(cast, strategy, payer, crash):
    if strategy == "round_robin":
        team = SupervisorAgent(cast.lead(), [payer], strategy=strategy)
        assert await crash(team) == ("done", "payer")
    else:
        team = SupervisorAgent(
            cast.lead("a", "payer"), [cast.member("a"), payer], strategy=strategy
        )
        assert await crash(team) == ("done", "a! payer")


async def test_a_team_that_fails(cast, payer, crash):
    team = SupervisorAgent(cast.lead(), [payer, cast.member("a")], strategy="round_robin")
    assert await crash(team, may_fail=True) == ("failed", "payer a!")


@pytest.mark.slow
async def test_parallel_subtasks_with_an_edit_a_replan_and_an_approval(cast, payer, crash):
    def answer(question):
        is_first = question.payload["subtasks"][0]["id"] == 1
        return cast.plan((1, "a"), (2, "payer"), (3, "b", 1)) if is_first else "yes"

    lead = cast.model([cast.plan((1, "a")), cast.plan((2, "payer"), (3, "b", 2)), "Final."])
    options = PlanAndExecute(concurrency=2, approve=True)
    team = SupervisorAgent(lead, [payer, cast.member("a"), b], strategy=options)
    assert await crash(team, answer=answer) == ("done", "a! payer b")


async def test_a_nested_magentic_team_that_replans(cast, payer, crash):
    def decide(request):
        heard = cast.text(request)
        return {
            "plan": ["Old."],
            "reflection": "Stuck.",
            "ledger": {"plan": ["New."]},
            "request_satisfied": "Paid." in heard,
            "in_loop": "New." not in heard,
            "agent": "payer",
            "instruction": "Pay.",
        }

    crew = SupervisorAgent(
        cast.model(decide), [payer], strategy=Magentic(max_stalls=0), name="crew"
    )
    assert await crash(SupervisorAgent(cast.lead(), [crew], strategy=hand_over)) == ("done", "crew")
