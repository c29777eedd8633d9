"""`troth show` and `troth runs`, on a run of a scripted model."""

import pytest

from troth.core import Agent, Runner, step
from troth.core import evidence as e
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

FACTS = {
    "read a.py": e.FileRead("a.py"),
    "create b.py": e.FileChanged("b.py", "create"),
    "exit 1 from make": e.CommandRun("make", 1),
    "no exit status from sleep 9": e.CommandRun("sleep 9", None),
    "scan: delete c.py": e.FolderScanned(".", {"c.py": e.FileDifference("delete")}),
    "scan: gave up, as it is huge": e.FolderScanned(".", gave_up="it is huge"),
    "status 404 from https://a.example": e.Fetched("https://a.example", 404),
    "results for tides from sea.md": e.Retrieved("tides", ("sea.md",)),
    "artifact out.csv": e.Artifact("out.csv"),
}


@pytest.fixture
def shown(in_process):
    def show(workflow, *given):
        with Runner("sqlite:///runs.db") as runner:
            run_id = runner.run_sync(workflow, *given).run_id
        return in_process(f"troth show {run_id} --store sqlite:///runs.db").stdout

    return show


def test_each_kind_of_evidence_has_a_line(shown):
    @step
    def work() -> None:
        for fact in FACTS.values():
            e.attach(fact)

    lines = [line.strip() for line in shown(work).splitlines() if "evidence" in line]
    assert lines == [f"evidence: {text}" for text in FACTS]


def test_a_failure_is_shown_at_its_call_and_at_the_end(shown):
    @step
    def divide() -> float:
        return 1 / 0

    assert shown(divide).count("ZeroDivisionError: division by zero") == 2


def test_a_refused_call_says_what_refused_it(shown):
    agent = Agent(ScriptedModel([ToolCall("absent"), "Sorry."]))
    assert "refused (bad call): There is no tool 'absent'" in shown(agent, "Go.")


def test_a_list_says_that_there_are_more(shown, in_process):
    shown(lambda: 1), shown(lambda: 2)
    assert (
        "more than these 1" in in_process("troth runs --limit 1 --store sqlite:///runs.db").stderr
    )
