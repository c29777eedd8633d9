"""A real MCP server's tools run under a limit and an approval, across a restart.

The model is scripted. Run as a script, this file is the agent's process.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from troth.core import Agent, Runner
from troth.core.models import ToolCall, ToolResult
from troth.core.testing import ScriptedModel
from troth.tool_guard import MaxTries, Policy
from troth.toolkits import MCP

pytestmark = pytest.mark.slow

SERVER = Path(__file__).parent.parent / "packages/toolkits/tests/mcp_server.py"


def agent_process(address, answer, question=None):
    """Gives one answer and reports. If the run has paused again, the process is killed."""
    if address == "stdio":
        server = MCP.stdio(sys.executable, SERVER, "stdio")
    else:
        server = MCP.http(address, headers={"Authorization": "Bearer opensesame"})
    payments = [ToolCall("pay", {"ledger": "ledger", "cents": cents}) for cents in (1, 2, 3)]
    model = ScriptedModel([*payments, "Done."])
    with server as tools, Runner("sqlite:///runs.db") as runner:
        agent = Agent(model, tools=[tools], middleware=[MaxTries(2), Policy(ask=["pay"])])
        if question is None:
            question = runner.run_sync(agent, "Pay.", run_id="r").pending[0].id
            assert not Path("ledger").exists()
        result = runner.resume_sync(agent, "r", answers={question: json.loads(answer)})
        report = {
            "status": result.status,
            "pending": {question.id: question.payload for question in result.pending},
            "model_calls": len(model.requests),
            "told": [m.text for m in model.requests[-1].messages if isinstance(m, ToolResult)],
        }
        print(json.dumps(report), flush=True)
        if result.status == "paused":
            os.kill(os.getpid(), signal.SIGKILL)


def pay_across_a_restart(address, folder):
    def process(answer, *question, status):
        command = [sys.executable, "-W", "error", __file__, address, json.dumps(answer), *question]
        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert (ran.returncode, ran.stderr) == (status, "")
        return json.loads(ran.stdout)

    paused = process("yes", status=-signal.SIGKILL)
    ((question, payload),) = paused["pending"].items()
    assert payload == {"tool": "pay", "arguments": {"ledger": "ledger", "cents": 2}}
    assert (folder / "ledger").read_text() == "1\n"

    done = process({"arguments": {"ledger": "ledger", "cents": 20}}, question, status=0)
    assert (done["status"], done["model_calls"]) == ("done", 2)
    first, second, third = done["told"]
    assert (first, "Paid 20" in second, "Paid" in third) == ("Paid 1", True, False)
    assert (folder / "ledger").read_text() == "1\n20\n"


def test_over_stdio(tmp_path):
    pay_across_a_restart("stdio", tmp_path)


def test_over_http(tmp_path):
    command = [sys.executable, SERVER, "http"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            pay_across_a_restart(server.stdout.readline().strip(), tmp_path)
        finally:
            server.kill()


if __name__ == "__main__":
    agent_process(*sys.argv[1:])
