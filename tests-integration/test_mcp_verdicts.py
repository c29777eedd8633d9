"""The verifier judges an agent whose file tools are a real MCP server's. The model is scripted."""

import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

from troth.contract_verifier import ExecutionContract, verify
from troth.core import Agent, Runner
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.toolkits import MCP

pytestmark = pytest.mark.slow

SERVER = Path(__file__).parent.parent / "packages/toolkits/tests/mcp_server.py"
TEST = """import unittest, app
class Test(unittest.TestCase):
    def test_answer(self):
        self.assertEqual(app.ANSWER, 42)
"""
READ = ("read_file", {"path": "app.py"})
FIX = ("write_file", {"path": "app.py", "content": "ANSWER = 42\n"})
MISFIX = ("write_file", {"path": "app.py", "content": "ANSWER = 41\n"})
CHECK = ("run_command", {"command": f"{sys.executable} -B -m unittest"})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def kits(folder):
    command, headers = [sys.executable, SERVER, "http"], {"Authorization": "Bearer opensesame"}
    with contextlib.ExitStack() as stack:
        server = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        stack.enter_context(server)
        stack.callback(server.kill)
        url = server.stdout.readline().strip()
        yield {
            "": stack.enter_context(MCP.http(url, headers=headers)),
            "box__": stack.enter_context(MCP.http(url, headers=headers, prefix="box")),
        }


async def judged(folder, tools, calls):
    (folder / "app.py").write_text("ANSWER = 0\n")
    (folder / "test_app.py").write_text(TEST)
    agent = Agent(ScriptedModel([*(ToolCall(*call) for call in calls), "Fixed."]), tools=tools)
    async with Runner() as runner:
        await runner.run(agent, "Fix the answer.", run_id="r")
        verdict = verify(await runner.journal("r"), ExecutionContract.code_change(goal="Fix it"))
    return verdict.outcome, [rule.id for rule in verdict.rules if rule.status != "pass"]


@pytest.mark.parametrize("prefix", ["", "box__"])
@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([READ, FIX, CHECK], ("VERIFIED", [])),
        ([READ, MISFIX, CHECK], ("BLOCKED", ["checks_pass"])),
        ([READ, FIX, CHECK, MISFIX], ("BLOCKED", ["checks_pass"])),
        ([FIX, CHECK], ("PARTIAL", ["read_before_write"])),  # The file may have been new.
    ],
    ids=["fixed", "tests fail", "edit after tests", "unread"],
)
async def test_verdict(folder, kits, prefix, calls, expected):
    calls = [(prefix + name, arguments) for name, arguments in calls]
    assert await judged(folder, [kits[prefix]], calls) == expected


async def test_a_write_whose_server_died_may_have_undone_the_tests(folder, kits):
    async with MCP.stdio(sys.executable, SERVER, "scripted", cwd=folder, prefix="frail") as frail:
        calls = [READ, FIX, CHECK, ("frail__write_file", MISFIX[1]), READ]
        outcome, doubted = await judged(folder, [kits[""], frail], calls)
    assert (folder / "app.py").read_text() == "ANSWER = 41\n"
    assert outcome != "VERIFIED"
    assert "checks_pass" in doubted
