"""What each command says to a slip, or when there is nothing to do."""

import json
import re

import pytest

from troth.core import Runner

FLOWS = """
from troth.core import ask

async def pick(text: str = "") -> str:
    return await ask("Which?", choices=["Red", "Blue"])
"""


@pytest.fixture
def question(in_process, tmp_path):
    (tmp_path / "flows.py").write_text(FLOWS)
    paused = in_process("troth run flows.py:pick --run-id r --json", 3)
    return json.loads(paused.stdout)["pending"][0]["id"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("resume flows.py:pick r --answer Red", "Write --answer ID=ANSWER"),
        ("resume flows.py:pick r --answer Q=Red --answer Q=Blue", "is given two answers"),
        ("run flows.py:pick --input-file nul.txt", "holds NUL bytes"),
        ("chat flows.py:pick --conversation ada", "Only an agent or a team keeps"),
        ("stats r --last 1", "and not both"),
        ("eval suite", "is no suite"),
    ],
)
def test_a_slip_is_named_and_changes_nothing(in_process, tmp_path, question, line, said):
    (tmp_path / "nul.txt").write_bytes(b"a\0b")
    assert said in in_process(f"troth {line.replace('Q=', f'{question}=')}", 2).stderr
    assert "paused" in in_process("troth runs").stdout


def test_a_choice_may_have_another_letter_case(in_process, question):
    assert in_process(f"troth resume flows.py:pick r --answer {question}=bLUE").stdout == "Blue\n"


@pytest.mark.parametrize(
    "line",
    [
        "stats --store sqlite:///a.db",
        "store copy sqlite:///a.db sqlite:///b.db",
        "store prune --older-than 1d --store sqlite:///a.db",
    ],
)
def test_an_empty_store_is_said_to_be_empty(in_process, line):
    with Runner("sqlite:///a.db") as runner:
        runner.delete_sync(runner.run_sync(lambda: 1).run_id)
    assert re.search(
        "(No runs|no run at all) in sqlite:///a.db", in_process(f"troth {line}").output
    )
