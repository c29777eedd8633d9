"""`troth chat`, and what `troth builder`, `schema` and `serve` do short of listening."""

import json
import shlex

import pytest

AGENTS = """
from troth.core import START, Agent, AgentGraph
from troth.core.models import ToolCall, ToolResult
from troth.core.testing import ScriptedModel
from troth.tool_guard import Policy


def refund(order: int) -> str:
    return "Paid."


def script(request):
    last = request.messages[-1]
    if isinstance(last, ToolResult):
        return last.text
    special = {"refund": ToolCall("refund", {"order": 7}), "break": RuntimeError("It is down.")}
    return special.get(last.text, f"{last.text} is message {len(request.messages)}.")


model = ScriptedModel(script)
agent = Agent(model, tools=[refund], middleware=[Policy(ask="refund")])
graph = AgentGraph(dict).add_node("add", lambda state: {"output": state["n"] + 1})
graph.add_edge(START, "add")
"""


@pytest.fixture(autouse=True)
def agents(tmp_path):
    (tmp_path / "agents.py").write_text(AGENTS)
    (tmp_path / "agent.yaml").write_text("name: scripted\nmodel: {python: agents.py:model}\n")


@pytest.mark.parametrize("target", ["agent.yaml", "agents.py:agent"])
def test_a_chat_keeps_its_history_and_can_be_taken_up_again(in_process, target):
    ran = in_process(f"troth chat {target}", stdin="\ufeffone\r\n\r\n42\r\n/exit\r\nunread\r\n")
    assert ran.stdout == "one is message 1.\n42 is message 3.\n"
    assert in_process(ran.stderr.splitlines()[-1], stdin="more").stdout == "more is message 5.\n"


def test_an_approval_is_asked_in_the_chat_or_left_for_later(in_process):
    ran = in_process("troth chat agents.py:agent", stdin="refund\nmaybe\nyes\nrefund\n", status=3)
    assert ran.stdout == "Paid.\n"
    assert '  tool refund {"order": 7}' in ran.stderr
    resume = ran.stderr.splitlines()[-1]
    (question,) = json.loads(in_process(f"{resume} --json", status=3).stdout)["pending"]
    assert in_process(f"{resume} --answer {question['id']}=yes").stdout == "Paid.\n"


def test_a_turn_that_fails_does_not_end_the_chat(in_process):
    ran = in_process("troth chat agents.py:agent", stdin="break\nhi\n", status=1)
    assert "It is down." in ran.stderr
    assert ran.stdout == "hi is message 1.\n"
    ran = in_process("troth chat agents.py:graph", stdin='words\n{"n": 2}\n', status=1)
    assert ("not valid JSON" in ran.stderr, ran.stdout) == (True, "3\n")


def test_input_in_another_encoding_is_named(shell):
    ran = shell("sh -c \"printf 'caf\\351' | troth chat agents.py:agent\"", status=2)
    assert "Send it as UTF-8" in ran.stderr


def test_a_spec_s_warning_names_its_line_and_none_of_troth_s(shell, tmp_path):
    with (tmp_path / "agent.yaml").open("a") as spec:
        spec.write("approvals: {deny: delete_*}\n")
    said = shell("troth chat agent.yaml").stderr
    assert said == "Warning: agent.yaml:3: approvals.deny: No tool fits 'delete_*'.\n"


def test_a_turn_s_verdict_is_one_line(in_process, tmp_path):
    with (tmp_path / "agent.yaml").open("a") as spec:
        spec.write("contract: text_answer\n")
    *_, verdict, go_on, _ = in_process("troth chat agent.yaml", stdin="hi").stderr.splitlines()
    assert (verdict.startswith("Verdict: BLOCKED. Nothing was read"), go_on) == (True, "To go on:")


def test_the_builder_is_one_file_that_holds_the_spec_as_text(in_process, tmp_path):
    (tmp_path / "draft.yaml").write_text("name: </script><b>\r\n", encoding="utf-8-sig")
    assert "troth-builder.html" in in_process("troth builder draft.yaml").stderr
    page = (tmp_path / "troth-builder.html").read_text(encoding="utf-8")
    assert '"yaml": "name: \\u003c/script>\\u003cb>\\n"' in page
    assert "connect-src" not in page
    assert " src=" not in page
    assert "-o FILE.html" in in_process("troth builder -o draft.yaml", status=2).stderr


def test_the_schema_is_printed(in_process):
    assert "instructions" in json.dumps(json.loads(in_process("troth schema").stdout))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--host", "0.0.0.0"], "Set TROTH_TOKEN"),
        (["--token", "a b"], "no spaces"),
        (["--allow-origin", "*"], "no origin"),
        (["--store", "sqlite:///agents.py"], "agents.py"),
    ],
)
def test_serve_refuses_to_start_on_a_bad_setting(in_process, monkeypatch, options, words):
    monkeypatch.delenv("TROTH_TOKEN", raising=False)
    line = f"troth serve agent.yaml --port 0 {shlex.join(options)}"
    assert words in in_process(line, status=2).stderr
