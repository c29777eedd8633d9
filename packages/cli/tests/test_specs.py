"""Commands take a spec wherever they take FILE.py:OBJECT. Every model is scripted."""

import importlib.metadata
import json
import os
import sys

import pytest

MODELS = """
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

model = ScriptedModel([ToolCall("read_file", {"path": "fact.txt"}), "Otters hold hands."])
guesser = ScriptedModel(["A guess."])
"""
AGENT = """
name: reader
model: {python: models.py:model}
toolkits: {files: .}
contract: text_answer
"""
SERVER = """
import os, pathlib
from mcp.server import MCPServer

pathlib.Path("pid").write_text(str(os.getpid()))
server = MCPServer("idle")
server.tool(name="ping")(lambda: "pong")
server.run()
"""
SUITE = "target: agent.yaml\ncases: [{input: Otters, expected: hands}]\n"
SUITE += "evaluators: [contains, contract_verdict]"


@pytest.fixture(autouse=True)
def app(tmp_path):
    folder = tmp_path / "app"
    folder.mkdir()
    files = {"models.py": MODELS, "agent.yaml": AGENT, "suite.yaml": SUITE, "fact.txt": "Hands."}
    files["guess.YML"] = AGENT.replace("py:model", "py:guesser")
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_a_spec_is_run_resumed_and_judged_with_no_spec_at_hand(in_process, app):
    (app / "agent.yaml").write_text(AGENT + "approvals: {ask: read_file}")
    paused = json.loads(in_process("troth run app/agent.yaml Hi --run-id r --json", 3).stdout)
    done = in_process(paused["command"].replace("=ANSWER", "=yes"))
    assert (done.stdout, "Verdict: VERIFIED" in done.stderr) == ("Otters hold hands.\n", True)
    (app / "agent.yaml").unlink()
    assert "VERIFIED" in in_process("troth trace r").output
    exported = in_process("troth show r --json").stdout
    assert "VERIFIED" in in_process("troth verify -", stdin=exported).stdout


def test_a_blocked_run_says_why(in_process):
    assert "fail     grounded" in in_process("troth run app/guess.YML Hi").stderr


def test_a_flag_changes_one_limit_of_the_budget(in_process, app):
    (app / "agent.yaml").write_text(AGENT + "limits: {budget: {tokens: 1}}")
    assert "limit" in in_process("troth run app/agent.yaml Hi --run-id r --max-steps 9", 1).stderr
    assert "hands" in in_process("troth resume app/agent.yaml r --max-tokens 99").stdout


def test_a_graph_takes_text_or_json_but_not_broken_json(in_process, app):
    (app / "g.yaml").write_text("name: g\ngraph: {start: a, nodes: {a: {type: router}}}")
    for given, state in [("42", {"input": "42"}), ("""'{"n": 1}'""", {"n": 1})]:
        assert json.loads(in_process(f"troth run app/g.yaml {given}").stdout) == state
    assert "not valid JSON" in in_process("""troth run app/g.yaml '{"n": 1'""", 2).stderr


def test_faults_name_the_line_of_the_spec_and_of_the_code(in_process, app):
    (app / "agent.yaml").write_text(AGENT + "tool: []")
    told = in_process("troth run app/agent.yaml Hi", 2).stderr
    assert "app/agent.yaml:6: tool: There is no such key. Did you mean 'tools'?" in told
    (app / "broken.py").write_text("\n1 / 0")
    (app / "agent.yaml").write_text(AGENT + "tools: broken.py")
    told = in_process("troth run app/agent.yaml Hi", 2).stderr
    assert ("agent.yaml:6: tools" in told, 'broken.py", line 2' in told) == (True, True)
    assert "without ':agent'" in in_process("troth run app/agent.yaml:agent Hi", 2).stderr


def test_without_the_serve_package_the_error_says_so(in_process, monkeypatch):
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda **_: [])
    assert "troth-serve, which reads them" in in_process("troth run app/agent.yaml Hi", 2).stderr


def test_a_suite_tests_a_spec_by_its_own_contract(in_process):
    assert json.loads(in_process("troth eval app/suite.yaml --json").stdout)["summary"]["passed"]
    assert (
        "found BLOCKED" in in_process("troth eval app/suite.yaml --target app/guess.YML", 1).stdout
    )


def test_a_spec_and_a_suite_are_not_taken_for_each_other(in_process):
    assert "`target: agent.yaml`" in in_process("troth eval app/agent.yaml", 2).stderr
    assert "Run it with `troth eval`" in in_process("troth run app/suite.yaml Hi", 2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run app/agent.yaml Hi", "eval app/suite.yaml"])
def test_a_command_ends_the_servers_that_it_started(in_process, app, command):
    (app / "server.py").write_text(SERVER)
    server = {"idle": {"command": [sys.executable, "server.py"]}}
    (app / "agent.yaml").write_text(f"{AGENT}mcp: {json.dumps(server)}")
    in_process(f"troth {command}")
    with pytest.raises(ProcessLookupError):
        os.kill(int((app / "pid").read_text()), 0)


def test_a_suite_selects_a_graphs_output(in_process, app):
    graph = "graph: {start: a, nodes: {a: {type: agent, model: {python: models.py:guesser}}}}"
    (app / "agent.yaml").write_text(f"name: g\n{graph}")
    suite = "target: agent.yaml\nselect: output\ncases: [{input: Hi, expected: A guess.}]\n"
    (app / "suite.yaml").write_text(suite + "evaluators: [exact_match]")
    assert json.loads(in_process("troth eval app/suite.yaml --json").stdout)["summary"]["passed"]
    (app / "suite.yaml").write_text(suite + "evaluators: [contract_verdict]")
    assert "holds no contract" in in_process("troth eval app/suite.yaml", 1).stdout


def test_a_trace_is_judged_by_a_spec_s_own_rules_if_it_is_given_them(in_process, app):
    (app / "own_rules.py").write_text("def is_short(run): return len(run.final_output) < 99")
    contract = "{profile: text_answer, rules: own_rules.py:is_short}"
    (app / "agent.yaml").write_text(AGENT.replace("text_answer", contract))
    in_process("troth run app/agent.yaml Otters --run-id r")
    assert "PARTIAL" in in_process("troth trace r").stderr
    assert "VERIFIED" in in_process("troth trace r --rules app/own_rules.py").stderr
    assert "no function named is_short" in in_process("troth trace r --rules app/models.py").stderr
