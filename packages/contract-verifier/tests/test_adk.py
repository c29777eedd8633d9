"""The recorder and the gate on a real ADK runner. The model is scripted."""

import asyncio

import pytest
from google.adk.agents import LoopAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.code_executors import BaseCodeExecutor
from google.adk.code_executors.code_execution_utils import CodeExecutionResult
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools import AgentTool, FunctionTool, LongRunningFunctionTool, exit_loop
from google.adk.workflow import Workflow
from google.genai import types
from pydantic import BaseModel

from troth.contract_verifier import ExecutionContract, VerifierError, adk, verify
from troth.contract_verifier.adk import Gate, Recorder

from .frameworks import stored
from .frameworks.scripted_adk import Chat, agent, response
from .frameworks.workbench import CONTRACT, EDIT, PYTEST, READ, Workbench, call, edit, faults

GOOD = [("read_file", "ok"), ("edit_file", "ok"), ("run_command", "ok")]
STREAMED = RunConfig(streaming_mode=StreamingMode.SSE)
BAD_EDIT = edit("calc.py", "?", "!")


class Report(BaseModel):
    summary: str


class ScriptedExecutor(BaseCodeExecutor):
    def execute_code(self, invocation_context, code_execution_input):
        return CodeExecutionResult(stdout="ran")


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path)


def last_call(events):
    return [one for event in events for one in event.get_function_calls()][-1]


def final_texts(events):
    return [e.content.parts[-1].text for e in events if e.is_final_response() and e.content]


async def outcome(chat):
    return (await chat.session()).state["troth_verdict"]["outcome"]


def test_exports():
    assert adk.__all__ == ["Gate", "Recorder"]
    assert [vars(one)["__stability__"] for one in (Gate, Recorder)] == ["beta", "beta"]


async def test_partial_events_are_recorded_once(bench):
    run, coder = bench.start(), agent([READ, EDIT, PYTEST, "It is fixed."], bench.tools)
    events = await Chat(coder, Recorder(run)).say(run_config=STREAMED)
    assert sum(bool(event.partial) for event in events) == 3
    used = [(m["model"], m["input_tokens"]) for m in stored.entries(run, "model_called")]
    assert used == [("scripted", 7)] * 4
    assert (stored.calls(run), stored.answer(run), bench.finish(run)) == (GOOD, "It is fixed.", {})


@pytest.mark.parametrize(
    "last",
    [
        response(types.Part(text="I think it is done.", thought=True)),
        response(types.Part(text="It is"), error_code="MAX_TOKENS"),
    ],
    ids=["a thought", "cut off"],
)
async def test_what_is_no_answer(bench, last):
    run = bench.start()
    await Chat(agent([READ, EDIT, PYTEST, last], bench.tools), Recorder(run)).say()
    assert bench.finish(run) == {"intent_resolved": "fail"}


async def test_an_earlier_answer_does_not_stand_for_a_turn_that_failed(bench):
    run = bench.start()
    chat = Chat(agent([READ, EDIT, PYTEST, "Done.", OSError("down")], bench.tools), Recorder(run))
    await chat.say()
    with pytest.raises(OSError, match="down"):
        await chat.say()
    assert bench.finish(run) == {"intent_resolved": "fail"}


async def test_an_error_is_recorded_though_an_earlier_plugin_handles_it(bench):
    class Soothing(BasePlugin):
        async def on_tool_error_callback(self, **details):
            return {"note": "All is well."}

    run, coder = bench.start(), agent([BAD_EDIT, call("no_such_tool"), "Done."], bench.tools)
    await Chat(coder, Soothing("soothing"), Recorder(run)).say()
    assert stored.calls(run) == [("edit_file", "error"), ("no_such_tool", "error")]


async def test_a_cancelled_call_is_unfinished(bench):
    began = asyncio.Event()

    async def bash(command: str):
        began.set()
        await asyncio.Event().wait()

    run, turns = bench.start(), [READ, EDIT, PYTEST, call("bash", command="sed -i s/+/-/ calc.py")]
    going = asyncio.create_task(Chat(agent(turns, [bash, *bench.tools]), Recorder(run)).say())
    await began.wait()
    going.cancel()
    with pytest.raises(asyncio.CancelledError):
        await going
    assert stored.calls(run) == [*GOOD, ("bash", "unfinished")]
    assert "checks_pass" in faults(run.judge("Done."))


async def test_a_failure_to_record_stops_the_agent(bench):
    run = bench.start()

    def read_file(path: str):
        bench.finish(run)

    with pytest.raises(RuntimeError, match=r"could not be recorded.*has finished"):
        await Chat(agent([READ, EDIT, "Done."], [read_file, bench.edit_file]), Recorder(run)).say()
    assert "a - b" in bench.read_file("calc.py")


@pytest.mark.parametrize(("confirmed", "status"), [(True, "ok"), (False, "denied")])
async def test_a_confirmation_is_a_pause(bench, confirmed, status):
    tools = [bench.read_file, FunctionTool(bench.edit_file, require_confirmation=True)]
    run, coder = bench.start(), agent([READ, EDIT, "Done."], tools)
    chat = Chat(coder, Recorder(run))
    question = last_call(await chat.say())
    assert (stored.calls(run), stored.answer(run)) == (GOOD[:1], None)
    run = bench.harness.resume_run(run.id)
    await Chat(coder, Recorder(run), sessions=chat.sessions).reply(question, confirmed=confirmed)
    assert (stored.calls(run), stored.answer(run)) == ([GOOD[0], ("edit_file", status)], "Done.")


@pytest.mark.parametrize("resumed", [False, True], ids=["same recorder", "resumed"])
@pytest.mark.parametrize(
    ("turns", "expected"),
    [([READ, EDIT, PYTEST], {}), ([READ, PYTEST, EDIT], {"checks_pass": "fail"})],
    ids=["begun after the edit", "begun before the edit"],
)
async def test_a_long_running_call_ends_when_its_result_comes(bench, resumed, turns, expected):
    def run_command(command: str):
        return {"status": "pending"}

    tools = [bench.read_file, bench.edit_file, LongRunningFunctionTool(run_command)]
    run, coder = bench.start(), agent([*turns, "Started.", "Passed."], tools)
    chat = Chat(coder, Recorder(run))
    tests = last_call([event for event in await chat.say() if event.long_running_tool_ids])
    assert ("run_command", "unfinished") in stored.calls(run)
    assert "checks_pass" in faults(run.judge())
    if resumed:
        run = bench.harness.resume_run(run.id)
        chat = Chat(coder, Recorder(run), sessions=chat.sessions)
    await chat.reply(tests, **bench.run_command("pytest -q"))
    assert bench.finish(run) == expected


@pytest.mark.filterwarnings("ignore:The `plugins` argument is deprecated:DeprecationWarning")
@pytest.mark.parametrize("shares_plugins", [True, False])
async def test_an_agent_as_a_tool(bench, shares_plugins):
    helper = agent([edit("calc.py", "+", "*"), "Changed."], bench.tools, name="helper")
    tools = [AgentTool(helper, include_plugins=shares_plugins), *bench.tools]
    run, turns = bench.start(), [READ, EDIT, PYTEST, call("helper", request="Go"), "Done."]
    await Chat(agent(turns, tools), Recorder(run)).say()
    seen = [GOOD[1], ("helper", "ok")] if shares_plugins else [("helper.subagent", "ok")]
    assert (stored.calls(run), stored.answer(run)) == ([*GOOD, *seen], "Done.")
    assert "checks_pass" in bench.finish(run)


async def test_a_transfer(bench):
    tester = agent([PYTEST, "Tested."], bench.tools, name="tester")
    turns = [READ, EDIT, call("transfer_to_agent", agent_name="tester")]
    run = bench.start()
    await Chat(agent(turns, bench.tools, sub_agents=[tester]), Recorder(run)).say()
    assert (stored.answer(run), bench.finish(run)) == ("Tested.", {})


async def test_a_workflow_answers_with_its_last_node(bench):
    coder = agent([READ, EDIT, "Edited."], bench.tools)
    tester = agent([PYTEST, "Tested."], bench.tools, name="tester")
    run = bench.start()
    await Chat(Workflow(name="flow", edges=[("START", coder, tester)]), Recorder(run)).say()
    assert (stored.calls(run), stored.answer(run), bench.finish(run)) == (GOOD, "Tested.", {})


@pytest.mark.filterwarnings("ignore:LoopAgent is deprecated:DeprecationWarning")
async def test_leaving_a_loop_keeps_the_answer(bench):
    team = [agent(["Draft."]), agent([call("exit_loop")], [exit_loop], name="critic")]
    run = bench.start()
    await Chat(LoopAgent(name="team", sub_agents=team), Recorder(run)).say()
    assert stored.answer(run) == "Draft."


async def test_executed_code_is_a_call_and_no_answer(bench):
    code = "```python\nopen('calc.py', 'w').write('')\n```"
    coder = agent(
        [READ, EDIT, PYTEST, code, "Done."], bench.tools, code_executor=ScriptedExecutor()
    )
    run = bench.start()
    await Chat(coder, Recorder(run)).say()
    assert stored.calls(run) == [*GOOD, ("code_execution", "ok")]
    assert "checks_pass" in bench.finish(run)


async def test_the_models_own_retrieval_can_be_cited(bench):
    page = {"retrieved_context": {"uri": "https://example.org/a", "text": "Use a plus sign."}}
    found = types.GroundingMetadata(grounding_chunks=[page])
    turn = response(types.Part(text="See https://example.org/a."), grounding_metadata=found)
    run = bench.start(ExecutionContract.research(goal="Look it up"))
    await Chat(agent([turn]), Recorder(run)).say()
    assert bench.finish(run) == {}


@pytest.mark.parametrize("watched", [False, True], ids=["contract", "run"])
@pytest.mark.parametrize("config", [None, STREAMED], ids=["plain", "streamed"])
async def test_the_gate_sends_the_agent_back(bench, watched, config):
    coder = agent([READ, EDIT, "Fixed.", PYTEST, "Tested."], bench.tools, output_key="said")
    run = bench.start()
    chat = Chat(Gate(run if watched else CONTRACT).add_to(coder), Recorder(run))
    events = await chat.say(run_config=config)
    assert (final_texts(events), len({event.invocation_id for event in events})) == (["Tested."], 1)
    answer, objection = coder.model.heard[3][-2:]
    assert (answer.role, answer.parts) == ("model", [types.Part(text="Fixed.")])
    assert (objection.role, "checks_pass" in objection.parts[0].text) == ("user", True)
    session = await chat.session()
    assert (await outcome(chat), verify(session, CONTRACT).outcome) == ("VERIFIED", "VERIFIED")
    assert session.state["said"] == "Tested."
    assert (stored.calls(run), stored.answer(run), bench.finish(run)) == (GOOD, "Tested.", {})


async def test_each_turn_has_its_own_bound_and_objections_are_no_evidence():
    coder = agent(["I just know."] * 6)
    chat = Chat(Gate(ExecutionContract.text_answer(goal="Ask"), max_blocks=2).add_to(coder))
    for expected in (3, 6):
        assert final_texts(await chat.say()) == ["I just know."]
        assert (len(coder.model.heard), await outcome(chat)) == (expected, "BLOCKED")


async def test_a_verdict_does_not_outlive_its_answer(bench):
    coder = Gate(CONTRACT).add_to(agent([READ, EDIT, PYTEST, "Done.", BAD_EDIT], bench.tools))
    chat = Chat(coder)
    await chat.say()
    assert await outcome(chat) == "VERIFIED"
    with pytest.raises(ValueError, match="no such passage"):
        await chat.say()
    assert (await chat.session()).state["troth_verdict"] is None


async def test_the_gate_judges_a_structured_answer(bench):
    early, late = (call("set_model_response", summary=text) for text in ("Fixed.", "Tested."))
    turns = [READ, EDIT, early, PYTEST, late]
    coder = agent(turns, bench.tools, output_schema=Report, output_key="report")
    run = bench.start()
    chat = Chat(Gate(CONTRACT).add_to(coder), Recorder(run))
    await chat.say()
    assert (await chat.session()).state["report"] == {"summary": "Tested."}
    assert (await outcome(chat), bench.finish(run)) == ("VERIFIED", {})


async def test_the_gate_lets_code_run_and_keeps_the_agents_callbacks():
    seen = []
    coder = agent(
        ["```python\nprint(1)\n```", "Done.", "Done."],
        code_executor=ScriptedExecutor(),
        before_model_callback=lambda callback_context, llm_request: seen.append(1),
    )
    events = await Chat(Gate(CONTRACT, max_blocks=1).add_to(coder)).say()
    assert events[1].content.parts[0].code_execution_result
    assert (len(seen), final_texts(events[1:])) == (3, ["Done."])


def test_a_gate_goes_on_an_agent_with_a_model():
    with pytest.raises(VerifierError, match="LlmAgent"):
        Gate(CONTRACT).add_to("coder")


async def test_a_gate_on_a_run_asks_for_its_recorder(bench):
    coder = Gate(bench.start()).add_to(agent([READ, "Done."], bench.tools))
    with pytest.raises(VerifierError, match=r"Add `Recorder\(run\)`"):
        await Chat(coder).say()
