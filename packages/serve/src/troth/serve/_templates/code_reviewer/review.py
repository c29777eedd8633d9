"""The form of a review, a tool that runs the tests, and a check of one against the other."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from troth.core import current
from troth.core.evidence import CommandRun, FileRead, attach
from troth.tool_guard import CheckFailed

PROJECT = Path(__file__).parent / "sample_project"
TEST_COMMAND = [sys.executable, "-B", "-m", "unittest"]
# The code under review gets none of your keys from the environment.
PASSED_ON = ("PATH", "HOME", "LANG", "TMPDIR", "SYSTEMROOT")


@dataclass
class Finding:
    file: Annotated[str, "The source file's path, and not the diff's."]
    code: Annotated[str, "The one faulty line, copied exactly."]
    line: Annotated[int, "Its number in that file."]
    problem: Annotated[str, "What goes wrong, and for which input."]
    fix: str
    severity: Literal["high", "medium", "low"]


@dataclass
class Review:
    tests: Literal["passed", "failed"]
    findings: list[Finding]
    summary: Annotated[str, "One or two sentences."]


def run_tests() -> str:
    """Run the project's tests, and show the end of their output."""
    done = subprocess.run(
        TEST_COMMAND,
        cwd=PROJECT,
        env={name: os.environ[name] for name in PASSED_ON if name in os.environ},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=120,
    )
    output = done.stdout[-8000:]
    attach(CommandRun(shlex.join(TEST_COMMAND), done.returncode, output, str(PROJECT)))
    return f"The tests {'failed' if done.returncode else 'passed'}.\n{output}"


def rests_on_evidence(reply: str) -> str | None:
    """The tests ended as the review says, and each finding quotes a file that was read."""
    facts = [record.evidence for record in current().journal.evidence]
    test_runs = [fact for fact in facts if isinstance(fact, CommandRun)]
    if not test_runs:
        raise CheckFailed("Call run_tests before you answer.")
    read = {Path(fact.path) for fact in facts if isinstance(fact, FileRead)}
    outcome = "failed" if test_runs[-1].exit_code else "passed"
    try:
        review = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
        if review["tests"] != outcome:
            raise CheckFailed(f"The tests {outcome}. Say so.")
        for finding in review["findings"]:
            finding["line"] = _true_line(finding, read)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise CheckFailed("Answer with one JSON object that has every field asked for.") from None
    return json.dumps(review)


def _true_line(finding: dict[str, Any], read: set[Path]) -> int:
    """Models miscount lines, so the quoted code decides."""
    name, code, claimed = finding["file"], finding["code"].strip(), int(finding["line"])
    if (file := (PROJECT / name).resolve()) not in read:
        raise CheckFailed(f"You have not read {name}. Read it, or drop the finding.")
    lines = file.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    places = [number for number, line in enumerate(lines, 1) if code and code in line]
    if not places:
        raise CheckFailed(f"No line of {name} has {code!r}. Copy one line exactly.")
    return min(places, key=lambda number: abs(number - claimed))
