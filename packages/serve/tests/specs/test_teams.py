"""Team specs, on scripted models."""

import json

import pytest

from troth.contract_verifier import ExecutionContract
from troth.supervisors import SupervisorAgent

PLAN = json.dumps({"subtasks": [{"id": 1, "agent": "clerk", "instruction": "Look it up."}]})
CLERK = '[[Call("get_order", {"number": n}) for n in range(10)], "Found."]'


def team(clerk="", options=""):
    member = f"{{model: {{python: models.py:clerk}}, tools: shop.py, {clerk}}}"
    return f"team: {{members: {{clerk: {member}}}, {options}}}\n"


@pytest.mark.parametrize(
    ("lead", "clerk", "calls"),
    [
        ("", "", 5),
        ("limits: {max_tries: 7}", "", 7),
        ("limits: {max_tries: 7}", "limits: {max_tries: 2}", 2),
        ("", "limits: {max_tries: false}", 10),
        ("approvals: {deny: get_order}", "", 0),
    ],
)
def test_members_have_the_leads_guards_unless_they_set_their_own(
    project, runner, lead, clerk, calls
):
    project.script(model=repr([PLAN, "All done."]), clerk=CLERK)
    result = runner.run_sync(project.load(team(clerk) + lead), "Go")
    assert (result.output.answer, len(project.get("shop.py:looked_up"))) == ("All done.", calls)


def test_a_plan_waits_for_approval_and_the_answer_keeps_to_the_schema(project, runner):
    project.script(model=repr([PLAN, '{"n": "one"}', '{"n": 1}']), clerk='["Found."]')
    output = "output: {type: object, properties: {n: {type: integer}}}\ncontract: text_answer"
    spec = project.load(team(options="approve: true") + output)
    paused = runner.run_sync(spec, "Go")
    result = runner.resume_sync(spec, paused.run_id, answers={paused.pending[0].id: "yes"})
    assert (result.error, result.output.answer) == (None, {"n": 1})
    assert ExecutionContract.recorded_in(runner.journal_sync(result.run_id)) == spec.contract


def test_the_executor_stands_in_for_members_that_name_no_model(project, runner):
    subtasks = [{"id": n, "agent": who, "instruction": "Go."} for n, who in enumerate("ab", 1)]
    script = repr([json.dumps({"subtasks": subtasks}), "Done."])
    project.script(model=script, cheap='["Cheap."]', own='["Own."]')
    spec = project.load("""
        team:
          executor: {python: models.py:cheap}
          members: {a: {}, b: {model: {python: models.py:own}}}
    """)
    assert [turn.text for turn in runner.run_sync(spec, "Go").output.turns] == ["Cheap.", "Own."]


@pytest.mark.parametrize("strategy", ["round_robin", "dynamic", "magentic"])
def test_each_strategy_asks_what_it_does_in_python(project, runner, strategy):
    project.script(model='lambda request: "{}"', clerk='lambda request: "Found."')
    spec = project.load(team(options=f"strategy: {strategy}, max_rounds: 4"))
    model, members = spec.model, spec.runnable.members.values()
    runner.run_sync(SupervisorAgent(model, members, strategy=strategy, max_rounds=4), "Go")
    expected, model.requests = model.requests, []
    runner.run_sync(spec, "Go")
    assert (model.requests[0], spec.runnable.max_rounds) == (expected[0], 4)


def test_a_debate(project, runner):
    project.script(model='lambda request: "Buy."')
    spec = project.load("team: {strategy: debate, max_rounds: 1, members: {build: {}, buy: {}}}")
    output = runner.run_sync(spec, "Build or buy?").output
    assert (output.answer, [turn.agent for turn in output.turns]) == ("Buy.", ["build", "buy"])


def test_reflection_has_its_member_as_the_critic(project, runner):
    marks = json.dumps({"feedback": "Fine.", "score": 6})
    project.script(model='["A draft."]', critic=repr([marks]))
    members = "{critic: {model: {python: models.py:critic}}}"
    spec = project.load(f"team: {{strategy: reflect, threshold: 0.5, members: {members}}}")
    output = runner.run_sync(spec, "Write.").output
    assert (output.answer, output.met, output.score) == ("A draft.", True, 0.6)


def test_a_team_lead_assigns_by_skill(project, runner):
    project.script(model=repr([PLAN.replace("clerk", "sql"), "Done."]), clerk='["Found."]')
    spec = project.load(team("skills: [sql]", "strategy: team_lead"))
    assert [turn.agent for turn in runner.run_sync(spec, "Go").output.turns] == ["clerk"]
