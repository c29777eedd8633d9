"""The gate, around a scripted model with real tools, real tests and SQLite."""

import json

import pytest
from click.testing import CliRunner

from troth.contract_verifier import (
    ExecutionContract,
    Gate,
    Harness,
    VerifierError,
    command,
    verify,
)
from troth.core import Agent, Middleware, Runner, ask
from troth.core.journal import ValueRecorded
from troth.core.models import ToolCall, UserMessage
from troth.core.testing import ScriptedModel

REPORT = ExecutionContract.file_task("Write it", artifacts=["report.md"], tools={"peek": "read"})


async def publish() -> str:
    return str(await ask("Publish?"))


def objections(agent):
    said = [m.text for m in agent.model.requests[-1].messages if isinstance(m, UserMessage)]
    return said[1:]


async def test_an_early_claim_is_blocked_and_the_resumed_run_is_verified(project, tmp_path):
    test = project.sh(f"{project.python} -m unittest")
    read, edit = project.fix
    turns = [read, test, edit, "Fixed.", test, project.call("publish"), "Fixed and tested."]
    agent = project.agent(turns, tools=[publish], middleware=[Gate(project.contract)])
    store = f"sqlite:///{tmp_path}/runs.db"
    async with Runner(store) as runner:
        paused = await runner.run(agent, "Fix add", run_id="r")
        assert verify(await runner.journal("r"), project.contract).outcome == "PARTIAL"
    async with Runner(store) as runner:
        result = await runner.resume(agent, "r", answers={paused.pending[0].id: "yes"})
        verdict = verify(await runner.journal("r"), project.contract)

    assert (result.output, verdict.outcome) == ("Fixed and tested.", "VERIFIED")
    [objection] = objections(agent)
    assert objection.startswith("BLOCKED")
    assert "checks_pass: `python" in objection
    assert "-m unittest` failed, and has not passed since calc.py was changed" in objection
    assert f"Fix: Run `{project.python} -m unittest` again." in objection


async def test_the_limit_holds_across_a_resume(project, tmp_path):
    turns = ["Done.", project.call("publish"), "Really.", "Truly.", "Never asked for."]
    store = f"sqlite:///{tmp_path}/runs.db"

    def agent():
        return project.agent(
            turns, tools=[publish], middleware=[Gate(project.contract, max_blocks=2)]
        )

    async with Runner(store) as runner:
        paused = await runner.run(agent(), "Fix add", run_id="r")
    async with Runner(store) as runner:
        resumed = agent()
        result = await runner.resume(resumed, "r", answers={paused.pending[0].id: "yes"})
        journal = await runner.journal("r")

    assert result.output == "Truly."
    assert len(objections(resumed)) == 2
    assert sum(map(bool, journal.values_named("gate objection"))) == 2
    assert len(journal.values_named("gate contract")) == 1
    assert verify(journal, project.contract).outcome == "BLOCKED"


async def test_a_partial_verdict_goes_through(project):
    turns = [*project.fix, project.sh("pytest | head -1"), "Done."]
    agent = project.agent(turns, middleware=[Gate(project.contract)])
    assert (await agent.run("Fix add")).output == "Done."
    assert objections(agent) == []


async def test_an_empty_answer_is_sent_back(project):
    turns = [*project.fix, project.sh("pytest"), " ", "Done."]
    agent = project.agent(turns, middleware=[Gate(project.contract)])
    assert (await agent.run("Fix add")).output == "Done."
    assert "intent_resolved: The final answer is empty." in objections(agent)[0]


async def test_the_call_around_a_gated_agent_is_no_unfinished_effect(project):
    turns = [*project.fix, "Done.", project.sh("pytest"), "Tested."]
    coder = project.agent(turns, name="coder", middleware=[Gate(project.contract)])
    lead = project.agent([project.call("coder", task="Fix add"), "Done."], tools=[coder])
    async with Runner() as runner:
        await runner.run(lead, "Fix add", run_id="r")
        assert verify(await runner.journal("r"), project.contract).outcome == "VERIFIED"
    assert len(objections(coder)) == 1


def gated(*gates, turns=("Done.",), name="writer"):
    return Agent(ScriptedModel(list(turns)), name=name, tools=[publish], middleware=gates)


async def journal_of(workflow):
    async with Runner() as runner:
        await runner.run(workflow, "Go", run_id="r")
        return await runner.journal("r")


async def test_a_journal_and_its_export_are_judged_by_the_gates_contract(tmp_path):
    async with Runner() as runner:
        await runner.run(gated(Gate(REPORT, max_blocks=0)), "Go", run_id="r")
        journal = await runner.journal("r")
        (tmp_path / "r.jsonl").write_text(await runner.export("r"))
    assert ExecutionContract.recorded_in(journal) == REPORT
    assert verify(journal) == verify(journal, REPORT)
    printed = CliRunner().invoke(command.main, [str(tmp_path / "r.jsonl"), "--json"]).stdout
    assert json.loads(printed)["rules"] == verify(journal, REPORT).to_dict()["rules"]


async def test_a_run_that_has_given_no_answer_holds_its_contract():
    journal = await journal_of(gated(Gate(REPORT), turns=[ToolCall("publish")]))
    assert (journal.stopped.status, ExecutionContract.recorded_in(journal)) == ("paused", REPORT)


@pytest.mark.parametrize(("whole_run", "recorded"), [(False, None), (True, REPORT)])
async def test_a_sub_agents_contract_is_the_runs_only_if_it_says_so(whole_run, recorded):
    writer = gated(Gate(REPORT, max_blocks=0, whole_run=whole_run))
    lead = Agent(ScriptedModel([ToolCall("writer", {"task": "Go"}), "Done."]), tools=[writer])
    assert ExecutionContract.recorded_in(await journal_of(lead)) == recorded


async def test_of_two_contracts_neither_is_picked():
    lenient = ExecutionContract.text_answer("Say \udc80")
    journal = await journal_of(gated(Gate(lenient, max_blocks=0), Gate(REPORT, max_blocks=0)))
    with pytest.raises(VerifierError, match="holds 2 contracts"):
        verify(journal)
    assert verify(journal, REPORT).outcome == "BLOCKED"


async def test_a_run_from_before_contracts_were_recorded_resumes_with_the_same_calls():
    class EarlierGate(Gate):
        on_model = Middleware.on_model

        def _record_contract(self):
            pass

    turns, journals = ["Done.", ToolCall("publish"), "Really.", "Truly."], []
    for first in (EarlierGate, Gate):
        async with Runner() as runner:
            paused = await runner.run(
                gated(first(REPORT, max_blocks=2), turns=turns), "Go", run_id="r"
            )
            agent = gated(Gate(REPORT, max_blocks=2), turns=turns)
            result = await runner.resume(agent, "r", answers={paused.pending[0].id: "yes"})
            assert (result.output, len(agent.model.requests)) == ("Truly.", 2)
            journals.append(await runner.journal("r"))
    earlier, now = journals
    assert (list(earlier.calls), earlier.usage) == (list(now.calls), now.usage)
    for journal in journals:
        names = [r.name for r in journal.records if isinstance(r, ValueRecorded)]
        assert (names.count("gate contract"), names.count("gate objection")) == (1, 3)


async def test_a_script_that_is_resumed_as_a_module_still_has_one_contract():
    def polite(run):
        return True

    def agent_in(module):
        polite.__module__ = module
        contract = ExecutionContract.text_answer("Say", rules=[polite])
        return gated(Gate(contract, max_blocks=0), turns=[ToolCall("publish"), "Done."])

    async with Runner() as runner:
        (question,) = (await runner.run(agent_in("__main__"), "Go", run_id="r")).pending
        await runner.resume(agent_in("app"), "r", answers={question.id: "yes"})
        assert ExecutionContract.recorded_in(await runner.journal("r")).goal == "Say"


async def test_a_block_with_a_tool_that_is_not_understood_is_logged_for_the_developer(caplog):
    def frobnicate() -> str:
        return "Done."

    gate = Gate(ExecutionContract.code_change("Fix it"), max_blocks=1)
    model = ScriptedModel([ToolCall("frobnicate"), "Fixed.", "Fixed."])
    await Agent(model, tools=[frobnicate], middleware=[gate]).run("Fix it")
    (warning,) = caplog.messages
    assert "Tools not understood: frobnicate; name them in the contract's `tools`" in warning


def test_a_recorded_run_is_sent_to_its_frameworks_gate(tmp_path):
    harness = Harness("app", tmp_path)
    run = harness.start_run(REPORT)
    with pytest.raises(VerifierError, match=r"troth\.contract_verifier\.langgraph"):
        Gate(run)
    harness.finish_run_sync(run)
