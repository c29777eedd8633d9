"""The recorder and the gate on real hand-built graphs. The model is scripted."""

from typing import TypedDict

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from troth.contract_verifier import VerifierError, langgraph, verify
from troth.contract_verifier.langgraph import Gate, Recorder

from .frameworks import stored
from .frameworks.scripted_langchain import ASK, loop
from .frameworks.workbench import CONTRACT, EDIT, PYTEST, READ, Workbench, call, faults

THREAD = {"configurable": {"thread_id": "t"}}
GOOD = [("read_file", "ok"), ("edit_file", "ok"), ("run_command", "ok")]


class Judged(MessagesState):
    troth_verdict: dict


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path)


def recording(run):
    return {"callbacks": [Recorder(run)], **THREAD}


def gated(turns, tools, gate, state=Judged):
    graph = loop(turns, tools, end="gate", state=state)
    gate.add_to(graph, back_to="model")
    return graph.compile(InMemorySaver())


def objections(state):
    return [m.text for m in state["messages"] if m.type == "human" and "BLOCKED" in m.text]


def own_tool_node(run_call):
    def node(state):
        calls = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage(str(run_call(c)), tool_call_id=c["id"]) for c in calls]}

    return node


def test_exports():
    assert langgraph.__all__ == ["Gate", "Recorder"]
    assert [vars(one)["__stability__"] for one in (Gate, Recorder)] == ["beta", "beta"]


@pytest.mark.parametrize("as_tools", [True, False], ids=["tools without ids", "plain functions"])
def test_a_hand_written_tool_node_is_recorded_once(bench, as_tools):
    def run_call(asked):
        function = getattr(bench, asked["name"])
        return tool(function).invoke(asked["args"]) if as_tools else function(**asked["args"])

    run = bench.start()
    graph = loop([READ, EDIT, PYTEST, "Done."], own_tool_node(run_call)).compile()
    graph.invoke(ASK, recording(run))
    assert (stored.calls(run), bench.finish(run)) == (GOOD, {})


def test_plain_functions_of_one_turn_may_have_overlapped(bench):
    run, node = bench.start(), own_tool_node(lambda c: getattr(bench, c["name"])(**c["args"]))
    loop([READ, [EDIT, PYTEST], "Done."], node).compile().invoke(ASK, recording(run))
    assert bench.finish(run) == {"checks_pass": "fail"}


def test_a_subgraph_and_earlier_turns_are_recorded_once(bench):
    outer = StateGraph(MessagesState)
    outer.add_node("inner", loop([READ, "Read.", EDIT, PYTEST, "Done."], bench.tools).compile())
    outer.add_edge(START, "inner")
    run, graph = bench.start(), outer.compile(InMemorySaver())
    graph.invoke(ASK, recording(run))
    graph.invoke(ASK, recording(run))
    assert (stored.calls(run), stored.answer(run), bench.finish(run)) == (GOOD, "Done.", {})


def test_a_provider_may_reuse_its_ids(bench):
    turns = [
        AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "call_0"}])
        for name, arguments in (READ, call("no_such_tool"), EDIT)
    ]
    run = bench.start()
    loop([*turns, "Done."], bench.tools).compile().invoke(ASK, recording(run))
    assert stored.calls(run) == [GOOD[0], ("no_such_tool", "error"), GOOD[1]]


def pausing_graph(bench, *turns):
    def write_file(path: str, content: str) -> str:
        """Write a file, if a person agrees."""
        interrupt("May I?")
        return bench.write_file(path, content)

    write = call("write_file", path="two.py", content="TWO = 2\n")
    tools = [write_file, bench.read_file, bench.edit_file, bench.run_command]
    return loop([READ, EDIT, write, *turns], tools).compile(InMemorySaver())


def test_a_pause_is_no_error_and_no_end(bench):
    run, graph = bench.start(), pausing_graph(bench, PYTEST, "Done.")
    assert "__interrupt__" in graph.invoke(ASK, recording(run))
    assert (stored.calls(run), stored.answer(run)) == (GOOD[:2], None)
    assert faults(verify(run.path))["intent_resolved"] == "unknown"
    run = bench.harness.resume_run(run.id)
    graph.invoke(Command(resume="yes"), recording(run))
    assert stored.calls(run)[2:] == [("write_file", "ok"), GOOD[2]]
    assert bench.finish(run) == {}


def test_a_paused_call_that_is_never_resumed_is_unfinished(bench):
    run, graph = bench.start(), pausing_graph(bench, PYTEST, "Done.")
    graph.invoke(ASK, recording(run))
    graph.invoke({"messages": ["Never mind that file."]}, recording(run))
    assert stored.calls(run)[2:] == [("write_file", "unfinished"), GOOD[2]]


def test_a_breakpoint_takes_no_answer_for_final(bench):
    graph = loop([READ, EDIT, PYTEST, "Draft."], bench.tools, end="review")
    graph.add_node("review", lambda state: None)
    run = bench.start()
    graph.compile(InMemorySaver(), interrupt_before=["review"]).invoke(ASK, recording(run))
    assert bench.finish(run) == {"intent_resolved": "fail"}


def test_an_earlier_answer_does_not_stand_for_a_turn_that_failed(bench):
    run = bench.start()
    graph = loop([READ, EDIT, PYTEST, "Done."], bench.tools).compile(InMemorySaver())
    graph.invoke(ASK, recording(run))
    with pytest.raises(IndexError):
        graph.invoke(ASK, recording(run))
    assert bench.finish(run) == {"intent_resolved": "fail"}


def test_a_failure_to_record_stops_a_graph_that_handles_tool_errors(bench):
    run = bench.start()

    def read_file(path: str) -> str:
        """Read a file."""
        bench.finish(run)
        return "text"

    graph = loop([READ, EDIT, "Done."], [read_file, bench.edit_file]).compile()
    with pytest.raises(VerifierError, match=r"could not be recorded.*has finished"):
        graph.invoke(ASK, recording(run))
    assert "a - b" in bench.read_file("calc.py")


@pytest.mark.parametrize("watched", [False, True], ids=["contract", "run"])
async def test_the_gate_sends_the_agent_back(bench, watched):
    run, turns = bench.start(), [READ, EDIT, "Fixed.", PYTEST, "Tested."]
    graph = gated(turns, bench.tools, Gate(run if watched else CONTRACT))
    state = await graph.ainvoke(ASK, recording(run))
    assert ["checks_pass" in text for text in objections(state)] == [True]
    assert state["troth_verdict"]["outcome"] == "VERIFIED"
    assert (stored.answer(run), bench.finish(run)) == ("Tested.", {})


def test_a_gate_on_a_run_asks_for_its_recorder(bench):
    with pytest.raises(VerifierError, match=r"Add `Recorder\(run\)`"):
        gated([READ, "Done."], bench.tools, Gate(bench.start())).invoke(ASK, THREAD)
    state = gated(["Done."] * 2, bench.tools, Gate(bench.start(), max_blocks=1)).invoke(ASK, THREAD)
    assert state["troth_verdict"]["outcome"] == "BLOCKED"


def test_a_snapshot_a_run_and_its_result_can_be_verified(bench):
    graph = loop([READ, EDIT, PYTEST, "Done."], bench.tools, end="review")
    graph.add_node("review", lambda state: None)
    graph = graph.compile(InMemorySaver(), interrupt_before=["review"])
    with bench.start() as run:
        graph.invoke(ASK, recording(run))
        assert verify(graph.get_state(THREAD), CONTRACT).outcome == "PARTIAL"
        graph.invoke(None, recording(run))
    assert verify(graph.get_state(THREAD), CONTRACT).outcome == "VERIFIED"
    assert verify(run) == verify(run.result) == verify(run.path)


def test_each_turn_has_its_own_bound(bench):
    graph = gated([READ, EDIT, *["Done."] * 6], bench.tools, Gate(CONTRACT, max_blocks=2))
    for expected in (2, 4):
        state = graph.invoke(ASK, THREAD)
        assert len(objections(state)) == expected
        assert state["troth_verdict"]["outcome"] == "BLOCKED"


def test_what_cannot_be_cured_is_said_once(bench):
    graph = gated([EDIT, PYTEST, *["Done."] * 3], bench.tools, Gate(CONTRACT), MessagesState)
    graph.invoke(ASK, THREAD)
    state = graph.invoke(ASK, THREAD)
    assert ["read_before_write" in text for text in objections(state)] == [True]
    assert faults(verify(state, CONTRACT)) == {"read_before_write": "fail"}


def test_a_gate_needs_messages_that_it_can_add_to():
    class Replaced(TypedDict):
        messages: list

    with pytest.raises(VerifierError, match="needs a reducer"):
        Gate(CONTRACT).add_to(StateGraph(Replaced), back_to="model")
    with pytest.raises(VerifierError, match="not yet compiled"):
        Gate(CONTRACT).add_to(loop([], []).compile(), back_to="model")
    with pytest.raises(VerifierError, match="found none"):
        Gate(CONTRACT)({"history": []})
