"""The strategy `plan_and_execute`. All models are scripted."""

import asyncio

import pytest

from troth.core import Agent, ask
from troth.core.errors import AnswerRejected, GaveUp, MemberFailed
from troth.supervisors import PlanAndExecute, SupervisorAgent


@pytest.fixture
def planned(cast):
    """A team of a, b and c, whose lead writes these plans in turn."""

    def team(*plans, members="abc", max_rounds=None, **options):
        return SupervisorAgent(
            cast.model([*plans, "Final."]),
            [cast.member(one) if isinstance(one, str) else one for one in members],
            strategy=PlanAndExecute(**options),
            max_rounds=max_rounds,
        )

    return team


@pytest.fixture
def answer(runner):
    return lambda team, paused, given: runner.resume(
        team, paused.run_id, answers={paused.pending[0].id: given}
    )


async def test_a_subtask_follows_and_sees_only_what_it_depends_on(cast, planned):
    team = planned(cast.plan((1, "c", 3), (2, "a"), (3, "b")))
    assert cast.speakers(await team.run("Task.")) == "a b c"
    heard = cast.text(team.members["c"].model.requests[0])
    assert ("Task." in heard, "by b" in heard, "by a" in heard) == (True, True, False)
    assert all(f"by {name}" in cast.text(team.model.requests[-1]) for name in "abc")


async def test_a_subtask_starts_as_soon_as_it_can(cast, planned):
    c_ran = asyncio.Event()

    async def a(text: str) -> None:
        await c_ran.wait()

    async def c(text: str) -> None:
        c_ran.set()

    team = planned(cast.plan((1, "a"), (2, "b"), (3, "c", 2)), members=[a, "b", c], concurrency=2)
    assert cast.speakers(await asyncio.wait_for(team.run("Task."), 30)) == "a b c"


@pytest.mark.parametrize("limit", [1, 2])
async def test_no_more_run_at_once_than_allowed(cast, planned, limit):
    running, counts = [], []

    async def a(text: str) -> None:
        running.append(text)
        counts.append(len(running))
        await asyncio.sleep(0)
        running.pop()

    plan = cast.plan(*((id, "a") for id in range(5)))
    await planned(plan, members=[a], concurrency=limit).run("Task.")
    assert (len(counts), max(counts)) == (5, limit)


@pytest.mark.parametrize(("limit", "turns"), [(1, "a!"), (3, "a! c")])
async def test_a_failure_holds_back_what_waits_for_it(cast, planned, limit, turns):
    cast.down["a"] = OSError()
    team = planned(cast.plan((1, "a"), (2, "b", 1), (3, "c")), concurrency=limit, max_rounds=1)
    result = await team.run("Task.")
    assert (type(result.error), cast.speakers(result)) == (MemberFailed, turns)


async def test_a_retry_redoes_every_failed_branch(cast, planned, runner):
    cast.down = {"a": OSError(), "c": OSError()}
    team = planned(cast.plan((1, "a"), (2, "b"), (3, "c")), cast.plan(), concurrency=3)
    failed = await runner.run(team, "Task.")
    cast.down.clear()
    assert cast.speakers(await runner.resume(team, failed.run_id, retry=True)) == "a b c"
    assert [len(member.model.requests) for member in team.members.values()] == [2, 1, 2]


async def test_another_round_lets_a_failed_team_replan(cast, planned, runner):
    cast.down["a"] = OSError()
    plans = cast.plan((1, "a")), cast.plan((2, "b"))
    failed = await runner.run(planned(*plans, max_rounds=1), "Task.")
    done = await runner.resume(planned(*plans, max_rounds=2), failed.run_id)
    assert (failed.status, done.status, cast.speakers(done)) == ("failed", "done", "a! b")


@pytest.mark.parametrize(
    ("replan", "turns"),
    [
        ([(4, "d", 2)], "a b c! d"),
        ([(1, "a"), (2, "b", 1), (3, "d", 2)], "a b c! d"),
        ([(2, "b"), (3, "d", 2)], "a b c! d"),
        ([(4, "d"), (2, "b", 4)], "a b c! d b"),
        ([(1, "b")], "a b c!"),  # The id of finished work is not for other work.
        ([(4, "d"), (5, "b", 4)], "a b c! d b"),
        ([(1, "a"), (2, "b", 1)], "a b c!"),
    ],
)
async def test_finished_work_is_redone_only_on_new_input(cast, planned, replan, turns):
    cast.down["c"] = OSError()
    first = cast.plan((1, "a"), (2, "b", 1), (3, "c"))
    result = await planned(first, cast.plan(*replan), members="abcd").run("Task.")
    assert (cast.speakers(result), result.status) == (turns, "done" if "d" in turns else "failed")


async def test_finished_work_under_a_new_id_is_sent_back(cast, planned):
    cast.down["b"] = OSError()
    plans = [(1, "a"), (2, "b")], [(3, "a"), (4, "c", 3)], [(4, "c", 1)]
    team = planned(*(cast.plan(*plan) for plan in plans))
    assert cast.speakers(await team.run("Task.")) == "a b! c"
    assert "Subtask 3 repeats 1, which is finished." in team.model.requests[2].messages[-1].text
    assert "by a" in cast.text(team.members["c"].model.requests[0])


@pytest.mark.parametrize(
    ("subtasks", "complaint"),
    [
        ([], "at least one subtask"),
        ([{}, {}], "Two subtasks have the id 1"),
        ([{"depends_on": [1]}], "circle"),
        ([{"depends_on": [2]}, {"id": 2, "depends_on": [1]}], "circle"),
        ([{"depends_on": [0]}], "depends on 0, which is neither planned nor finished"),
        ([{}, {"id": 2, "dependencies": [1]}], "dependencies"),
        ([{"instruction": " "}], "no instruction"),
        ([{"agent": "z"}], "There is no agent 'z'"),
        ([{"id": id} for id in range(4)], "The most is 3"),
    ],
)
async def test_an_unsound_plan_is_sent_back(cast, planned, subtasks, complaint):
    bad = {"subtasks": [{"id": 1, "agent": "a", "instruction": "Go."} | s for s in subtasks]}
    team = planned(bad, cast.plan((1, "b")), max_subtasks=3)
    assert cast.speakers(await team.run("Task.")) == "b"
    assert complaint in team.model.requests[1].messages[-1].text


async def test_parallel_subtasks_pause_together_and_resume_apart(cast, planned, runner, answer):
    async def a(text: str) -> str:
        return await ask("Go on?")

    plan = cast.plan((1, "a"), (2, "a"), (3, "b", 1))
    team = planned(plan, members=[a, "b"], concurrency=2)
    both = await runner.run(team, "Task.")
    one = await answer(team, both, "first")
    assert (len(both.pending), len(one.pending), cast.speakers(one)) == (2, 1, "a b")
    done = await answer(planned(plan, members=[a, "b"]), one, "second")
    assert [turn.text for turn in done.output.turns] == ["first", "second", "by b"]


async def test_one_member_need_not_be_named(cast):
    lead = cast.model([{"subtasks": [{"id": 1, "instruction": "Go."}]}, "Final."])
    assert (
        cast.speakers(await SupervisorAgent(lead, [Agent(cast.model(["Hi."]))]).run("T")) == "agent"
    )


@pytest.mark.parametrize("yes", ["yes", True])
async def test_nothing_runs_until_the_plan_is_approved(cast, planned, runner, answer, yes):
    team = planned(cast.plan((1, "a")), approve=True)
    paused = await runner.run(team, "Task.")
    assert (paused.pending[0].payload["subtasks"][0]["instruction"], cast.calls) == ("Do a.", 1)
    for unclear in ["maybe", {}, {"reject": "Too long.", "subtasks": []}]:
        with pytest.raises(AnswerRejected):
            await answer(team, paused, unclear)
    assert cast.speakers(await answer(team, paused, yes)) == "a"


@pytest.mark.parametrize("no", ["no", False])
async def test_a_declined_plan_fails_the_run(cast, planned, runner, answer, no):
    team = planned(cast.plan((1, "a")), cast.plan((1, "b")), approve=True)
    declined = await answer(team, await runner.run(team, "Task."), no)
    assert (type(declined.error), cast.calls) == (GaveUp, 1)
    again = await runner.resume(team, declined.run_id, retry=True)
    assert cast.speakers(await answer(team, again, "yes")) == "b"


async def test_each_rejection_takes_a_round(cast, planned, runner, answer):
    team = planned(*[cast.plan((1, "a"))] * 2, approve=True, max_rounds=2)
    second = await answer(team, await runner.run(team, "Task."), {"reject": "Use b."})
    assert "Use b." in cast.text(team.model.requests[1])
    assert ((await answer(team, second, {"reject": "No."})).status, cast.calls) == ("limit", 2)


async def test_a_bad_edit_is_asked_again_and_a_good_one_runs(cast, planned, runner, answer):
    team = planned(cast.plan((1, "a")), approve=True)
    result = await runner.run(team, "Task.")
    for _ in range(2):
        result = await answer(team, result, cast.plan((1, "z")))
        assert "There is no agent 'z'" in result.pending[0].prompt
    done = await answer(team, result, cast.plan((1, "C", 2), (2, "b")))
    assert (cast.speakers(done), done.output.rounds) == ("b c", 1)
