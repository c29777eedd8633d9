"""`troth trace`, on runs of a scripted model in SQLite."""

import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from troth.cli import main
from troth.contract_verifier import ExecutionContract, Gate
from troth.core import Agent, Runner
from troth.core.testing import ScriptedModel
from troth.trace import Trace

STORE = "sqlite:///runs.db"
KEY = "sk-" + "a1B2" * 8


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(run_id="r1", *middleware):
    with Runner(STORE) as runner:
        runner.run_sync(Agent(ScriptedModel("Hế."), middleware=middleware), KEY, run_id=run_id)


def trace(*arguments, status=0):
    ran = CliRunner().invoke(main, ["trace", "--store", STORE, *arguments])
    assert ran.exit_code == status, ran.output
    return ran


def rules(*arguments):
    verdict = Trace.from_json(trace("r1", "--json", *arguments).stdout).verdict
    return verdict and {rule["id"] for rule in verdict["rules"]}


def test_the_page_is_masked_and_private_unless_told_otherwise():
    record()
    assert trace("r1").stderr == "Wrote trace-r1.html: done, no verdict.\n"
    page = Path("trace-r1.html")
    assert "Hế." in page.read_text(encoding="utf-8")
    assert KEY.encode() not in page.read_bytes()
    assert page.stat().st_mode & 0o077 == 0
    assert KEY in trace("r1", "-o", "-", "--no-mask").stdout


def test_any_run_id_gives_a_file_of_its_own_in_this_folder():
    ids = ["../up", "..\\up", "a", "A", "é" * 200, "con:"]
    for run_id in ids:
        record(run_id)
        trace(run_id)
    names = [path.name for path in Path().glob("trace-*.html")]
    assert len({name.lower() for name in names}) == len(ids)
    assert all(name.isascii() and not {":", "\\"} & set(name) for name in names)


def test_there_is_a_verdict_only_if_one_is_asked_for():
    record()
    assert rules() is None
    assert "citations_fetched" in rules("--profile", "Research")
    assert "Use one of code_change" in trace("r1", "--profile", "x", status=2).stderr
    assert "none.yaml" in trace("r1", "--contract", "none.yaml", status=2).stderr


def test_a_gates_contract_applies_until_it_is_amended_or_replaced():
    record("r1", Gate(ExecutionContract.text_answer("Say", artifacts=["a.md"]), max_blocks=0))
    assert rules() >= {"grounded", "artifact_exists"}
    assert rules("--profile", "code_change") >= {"checks_pass", "artifact_exists"}
    Path("c.yaml").write_text("profile: research\ngoal: Find it\n")
    assert "artifact_exists" not in rules("--contract", "c.yaml")


def test_a_failed_write_leaves_what_was_there(monkeypatch):
    record()
    Path("old.html").write_text("old")
    assert "a SQLite database" in trace("r1", "-o", "runs.db", status=2).stderr
    assert "Cannot write no/x.html" in trace("r1", "-o", "no/x.html", status=2).stderr
    assert "Is a directory" in trace("r1", "-o", ".", status=2).stderr
    assert "r2" in trace("r2", "-o", "old.html", status=2).stderr

    def full_disk(handle):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    assert "No space left" in trace("r1", "-o", "old.html", status=2).stderr
    assert (Path("old.html").read_text(), list(Path().glob(".trace-*"))) == ("old", [])


def test_a_run_with_two_contracts_has_a_page_and_no_verdict():
    record(
        "r1", *(Gate(ExecutionContract.text_answer(goal), max_blocks=0) for goal in ("Say", "Tell"))
    )
    assert "holds 2 contracts" in trace("r1").stderr
    assert Path("trace-r1.html").exists()
    assert rules() is None
    assert "holds 2 contracts" in trace("r1", "--profile", "research", status=2).stderr
