"""The form of a review, and a tool that runs the tests."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from troth.core.evidence import CommandRun, attach

PROJECT = Path(__file__).parent / "sample_project"
TEST_COMMAND = [sys.executable, "-B", "-m", "unittest"]
# The code under review gets none of your keys from the environment.
PASSED_ON = ("PATH", "HOME", "LANG", "TMPDIR", "SYSTEMROOT")


@dataclass
class Finding:
    file: Annotated[str, "The source file's path, and not the diff's."]
    # Models miscount lines, and a quote can be checked.
    code: Annotated[str, "The one faulty line, copied exactly."]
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
