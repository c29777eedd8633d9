"""What a tool returns gets one verdict in every framework. Models and results are scripted."""

from dataclasses import dataclass

import pytest
from pydantic import BaseModel

from troth.contract_verifier import ExecutionContract, adk, langgraph, verify
from troth.core import Agent, Runner
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

from .frameworks import scripted_adk, scripted_langchain
from .frameworks.workbench import CONTRACT, EDIT, READ, Workbench, call

PASSED, FAILED = "2 passed in 0.01s\n", "1 failed, 1 passed in 0.01s\n"


class Ran(BaseModel):
    exit_code: int
    stdout: str


@dataclass
class Outcome:
    ok: bool
    error: str | None = None


async def outcomes(bench, contract, turns, tool):
    tools, turns = [bench.edit_file, tool], [*turns, "Done."]
    tools += [] if tool.__name__ == "read_file" else [bench.read_file]
    original = bench.read_file("calc.py")
    with bench.start(contract) as graphed:
        graph = scripted_langchain.loop(turns, tools).compile()
        state = graph.invoke(scripted_langchain.ASK, {"callbacks": [langgraph.Recorder(graphed)]})
    bench.write_file("calc.py", original)
    with bench.start(contract) as plugged:
        chat = scripted_adk.Chat(scripted_adk.agent(turns, tools), adk.Recorder(plugged))
        await chat.say()
    bench.write_file("calc.py", original)
    async with Runner() as runner:
        model = ScriptedModel([*(ToolCall(*one) for one in turns[:-1]), turns[-1]])
        await runner.run(Agent(model, tools=tools), "Fix add", run_id="r")
        journal = await runner.journal("r")
    sources = (graphed, state, plugged, await chat.session(), journal)
    return [verify(source, contract).outcome for source in sources]


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (Ran(exit_code=0, stdout=PASSED), "VERIFIED"),
        (Ran(exit_code=1, stdout=FAILED), "BLOCKED"),
        (Outcome(True), "VERIFIED"),
        (Outcome(False), "BLOCKED"),
        ((0, PASSED), "VERIFIED"),
        ((1, FAILED), "BLOCKED"),
        (True, "VERIFIED"),
        (1, "BLOCKED"),
        ({"success": True, "data": Ran(exit_code=1, stdout=FAILED)}, "BLOCKED"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_checks_result(tmp_path, result, outcome):
    def run_tests():
        """Run the tests."""
        return result

    turns = [READ, EDIT, call("run_tests")]
    assert await outcomes(Workbench(tmp_path), CONTRACT, turns, run_tests) == [outcome] * 5


@pytest.mark.parametrize("result", [None, Outcome(False, "no such file")], ids=str)
async def test_a_read_that_gave_no_file(tmp_path, result):
    def read_file(path: str):
        """Read a file."""
        return result

    contract = ExecutionContract.text_answer(goal="Say what add does")
    assert await outcomes(Workbench(tmp_path), contract, [READ], read_file) == ["BLOCKED"] * 5
