"""`troth stats`, and approvals on the command line. The model is scripted."""

import contextlib
import json
import sqlite3

import pytest
from click.testing import CliRunner

from troth.cli import main
from troth.core import Agent, Runner
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.tool_guard import CircuitBreaker, MaxTries


def get_order() -> str:
    raise ConnectionError("HTTP 500")


@pytest.fixture
def troth(tmp_path):
    store = f"sqlite:///{tmp_path}/runs.db"
    with Runner(store) as runner:
        for name, calls in [("sales", 1), ("support", 4)]:
            model = ScriptedModel([ToolCall("get_order")] * calls + ["Sorry."])
            guards = [MaxTries(2, count="failures"), CircuitBreaker()]
            agent = Agent(model, name=name, tools=[get_order], middleware=guards)
            runner.run_sync(agent, "Go", run_id=name)
    return lambda line: CliRunner().invoke(main, [*line.split(), "--store", store])


def test_the_table_has_each_tool_and_who_refused_it(troth):
    header, row, *_, refusals = troth("stats").stdout.splitlines()
    assert header.split()[:4] == ["TOOL", "RUNS", "CALLS", "FAILED"]
    assert " ".join(row.split()).startswith("get_order 2 3 3 2 2 1 / 2 / 2 ")
    assert refusals == "Refused get_order: MaxTries 2."


@pytest.mark.parametrize(
    ("choice", "calls"), [("", 3), ("sales sales", 1), ("--workflow sales", 1), ("--last 1", 2)]
)
def test_runs_can_be_chosen(troth, choice, calls):
    row = json.loads(troth(f"stats --json {choice}").stdout)
    assert (row["tool"], row["calls"], list(row["seconds"])) == (
        "get_order",
        calls,
        ["median", "p95", "max"],
    )


def test_what_is_absent_or_damaged_is_said(troth, tmp_path):
    assert "No tool calls by 'nobody'" in troth("stats --workflow nobody").stderr
    assert "There is no run 'nothing'" in troth("stats nothing").stderr
    with contextlib.closing(sqlite3.connect(tmp_path / "runs.db")) as db, db:
        db.execute("DELETE FROM records WHERE rowid = (SELECT min(rowid) + 1 FROM records)")
    ran = troth("stats --json")
    assert (ran.exit_code, json.loads(ran.stdout)["calls"]) == (2, 2)
    assert "left out" in ran.stderr


def test_show_has_refusals_and_no_bookkeeping(troth):
    shown = troth("show support").stdout
    assert (shown.count("-> refused (MaxTries)"), "guard" in shown) == (2, False)


TILL = """
from troth.core import Agent
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.tool_guard import Policy

def refund(cents: int) -> str:
    return f"Paid {cents}."

def turn(request):
    results = " ".join(message.text for message in request.messages[2:])
    return results or [ToolCall("refund", {"cents": 900})] * 3

agent = Agent(ScriptedModel(turn), tools=[refund], middleware=[Policy(ask="refund")])
"""


def test_a_person_approves_rejects_and_edits_on_a_terminal(shell):
    (shell.folder / "till.py").write_text(TILL)
    typed = 'Y\nlater\n{"reject": "Too much."}\n{"arguments": {"cents": 5}}\n'
    ran = shell.on_terminal("troth run till.py:agent Go", typed)
    for expected in ("Paid 900.", "Their reason: Too much.", "Paid 5."):
        assert expected in ran.stdout
    assert "does not fit" in ran.stderr
