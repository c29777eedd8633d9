"""A tiny real project, and real tools over it that know nothing of any framework."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import httpx

from troth.contract_verifier import ExecutionContract, Harness

TESTS = """\
from calc import add


def test_add():
    assert add(2, 3) == 5


def test_zero():
    assert add(2, 0) == 2
"""
FILES = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": TESTS,
    "README.md": "Adds.\n",
}
CONTRACT = ExecutionContract.code_change(goal="Fix add")
_PYTEST_RUNS = {}  # Really run once for each state of the project, and then shared.


class Call(NamedTuple):
    name: str
    arguments: dict


def call(name, **arguments):
    return Call(name, arguments)


def read(path):
    return call("read_file", path=path)


def edit(path, old, new):
    return call("edit_file", path=path, old=old, new=new)


def sh(command):
    return call("run_command", command=command)


READ, EDIT, PYTEST = read("calc.py"), edit("calc.py", "a - b", "a + b"), sh("pytest -q")


def calls_in(turn):
    return turn if isinstance(turn, list) else [turn]


def faults(verdict):
    return {rule.id: rule.status for rule in verdict.rules if rule.status != "pass"}


class Workbench:
    """`calc.py` has a bug that one of the two tests finds."""

    def __init__(self, root: Path) -> None:
        self.folder = root.resolve() / "project"
        self.folder.mkdir(parents=True)
        for name, text in FILES.items():
            (self.folder / name).write_text(text)
        self.harness = Harness("tests", root / "records")
        self.tools = [self.read_file, self.write_file, self.edit_file, self.run_command]
        self._meeting = None

    def overlap_edit_and_command(self):
        """Both begin before either ends. The command waits for the edit, so its tests pass."""
        self._meeting = threading.Barrier(2, timeout=30)

    def _meet(self):
        if self._meeting:
            self._meeting.wait()

    def read_file(self, path: str) -> str:
        """Read a file."""
        return (self.folder / path).read_text()

    def write_file(self, path: str, content: str) -> str:
        """Write a file."""
        (self.folder / path).write_text(content)
        return "Written."

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace a passage of a file."""
        if old not in (text := (self.folder / path).read_text()):
            raise ValueError(f"{path} has no such passage.")
        (self.folder / path).write_text(text.replace(old, new, 1))
        self._meet()
        return "Edited."

    def run_command(self, command: str) -> dict:
        """Run a shell command."""
        self._meet()
        if not command.startswith("pytest"):
            return self._bash(command)
        key = (command, *sorted((f.name, f.read_text()) for f in self.folder.glob("*.py")))
        if key not in _PYTEST_RUNS:
            _PYTEST_RUNS[key] = self._bash(command)
        return dict(_PYTEST_RUNS[key])

    def fetch_url(self, url: str) -> dict:
        """Fetch a page."""
        with httpx.Client(trust_env=False, verify=False) as client:
            response = client.get(url)
        return {"status_code": response.status_code, "text": response.text}

    def _bash(self, command):
        env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "-p no:cacheprovider",
        }
        done = subprocess.run(
            ["bash", "-c", command], cwd=self.folder, env=env, text=True, capture_output=True
        )
        return {"exit_code": done.returncode, "output": done.stdout + done.stderr}

    def start(self, contract=CONTRACT, **options):
        return self.harness.start_run(contract, **options)

    def finish(self, run):
        """The status of each rule that does not pass."""
        return faults(self.harness.finish_run_sync(run).verdict)
