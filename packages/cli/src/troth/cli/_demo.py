"""An agent fixes a broken project, is BLOCKED for claiming success early, and ends VERIFIED.

Run it with `troth demo`. The tools, the tests and the SQLite journal are real, and so is the
second process that resumes the run. Without `--model`, only the model's turns are scripted.
"""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from troth.contract_verifier import ExecutionContract, Gate, verify
from troth.core import Agent, Runner, ask, tool
from troth.core.journal import CallFinished, CallStarted, Question
from troth.core.models import Model, ToolCall
from troth.core.testing import ScriptedModel
from troth.providers import connect
from troth.tool_guard import MaxTries
from troth.toolkits import Files, Shell

TASK = "A test fails. Fix cart.py, check that the tests pass, then release."
CONTRACT = ExecutionContract.code_change(goal=TASK)
TROTH = [sys.executable, "-m", "troth.cli"]

PROJECT = {
    "cart.py": "def total(prices, discount):\n    return sum(prices) + discount\n",
    "test_cart.py": (
        "import unittest\n\nfrom cart import total\n\n\n"
        "class CartTest(unittest.TestCase):\n"
        "    def test_a_discount_lowers_the_total(self):\n"
        "        self.assertEqual(total([20, 10], discount=5), 25)\n"
    ),
}

SCRIPT: list[ToolCall | str] = [
    ToolCall("run_tests"),
    ToolCall("read_file", {"path": "cart.py"}),
    ToolCall("edit_file", {"path": "cart.py", "old": "+ discount", "new": "- discount"}),
    "Fixed. The tests pass.",  # Too early: no test has run since the edit.
    ToolCall("run_tests"),
    ToolCall("release", {"version": "1.0.1"}),
    "total() added the discount instead of subtracting it. It is fixed, and the tests pass.",
]


def build_agent(folder: Path, model: Model) -> Agent:
    project = folder / "project"
    shell = Shell(project, ask=False)

    @tool(idempotent=True)
    async def run_tests() -> str:
        """Run the project's tests."""
        return str(await shell.run_command(f"{shlex.quote(sys.executable)} -B -m unittest"))

    @tool
    def release(version: str) -> str:
        """Package the project, once a person has approved."""
        if ask("Release this version?", payload=version, choices=["yes", "no"]) == "no":
            return "The release was declined. Do not ask again."
        shutil.make_archive(str(folder / "release"), "zip", project)
        return "Wrote release.zip."

    return Agent(
        model,
        name="fixer",
        tools=[Files(project), run_tests, release],
        middleware=[MaxTries(5), Gate(CONTRACT)],  # The gate sends a BLOCKED answer back.
    )


def main(model_name: str | None, folder: Path | None, answer: str | None, *, yes: bool) -> int:
    """Start the demo, or go on with the one in `folder`. Gives the exit status."""
    model = connect(model_name) if model_name else ScriptedModel(SCRIPT)
    if answer is None:
        say(f"Model: {model_name or 'scripted (pass --model to use a real one)'}")
    starting, folder = folder is None, folder or broken_project()
    store, narrator = f"sqlite:///{folder / 'runs.db'}", Narrator()

    with Runner(store) as runner:
        if starting:
            say(f"Task: {TASK}\nProcess {os.getpid()} starts the run in {folder}\n")
            agent = build_agent(folder, model)
            result = runner.run_sync(agent, TASK, run_id="demo", on_event=narrator)
        else:
            calls = runner.journal_sync("demo").calls.values()
            done = {c.key for c in calls if c.kind in ("model", "tool") and c.state == "finished"}
            say(f"\nProcess {os.getpid()} resumes it, with {len(done)} finished calls on record\n")
            id, _, text = (answer or "").partition("=")
            agent, answers = build_agent(folder, model), {id: text.lower()} if answer else {}
            result = runner.resume_sync(agent, "demo", answers=answers, on_event=narrator)
            say(f"\nFinished calls that ran again: {len(done & narrator.started.keys())}")
        journal = runner.journal_sync("demo")

    if result.pending:
        return hand_over(result.pending[0], folder, model_name, yes=yes)
    if result.error is not None:
        say(f"\nThe run stopped with the status {result.status}: {result.error}")
    verdict = verify(journal, CONTRACT)
    say(f"\nIts journal: {shlex.join([*TROTH, 'show', 'demo', '--store', store])}")
    say(f"Its trace: {shlex.join([*TROTH, 'trace', 'demo', '--store', store])}\n\n{verdict}")
    return verdict.exit_code


def hand_over(question: Question, folder: Path, model_name: str | None, *, yes: bool) -> int:
    """Get the answer, and leave the rest to a new process, which has only the journal."""
    options = ["--resume", str(folder), *(["--model", model_name] if model_name else [])]
    command = [*TROTH, "demo", *options]
    say(f"\nPAUSED: {question.prompt} {json.dumps(question.payload)}")
    answer = None if question.kind == "outcome_unknown" else "yes" if yes else typed_answer()
    if answer is None:
        answer = "retry" if question.kind == "outcome_unknown" else "yes"
        say(f"To go on: {shlex.join([*command, '--answer', f'{question.id}={answer}'])}")
        return 0
    say(f"Answer: {answer}")
    command += ["--answer", f"{question.id}={answer}", *(["--yes"] if yes else [])]
    return subprocess.run(command, check=False).returncode


def typed_answer() -> str | None:
    """None leaves the question open."""
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        if sys.stdin.isatty():
            return "yes" if input("[y/N] ").strip().lower() in ("y", "yes") else "no"
    return None


def broken_project() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="troth-demo-"))
    (folder / "project").mkdir()
    for name, source in PROJECT.items():
        (folder / "project" / name).write_text(source)
    return folder


class Narrator:
    """Tells the story from the journal's records, as each is committed."""

    def __init__(self) -> None:
        self.started: dict[str, CallStarted] = {}

    def __call__(self, event: object) -> None:
        if isinstance(event, CallStarted):
            self.started[event.key] = event
        elif isinstance(event, CallFinished) and event.output:
            call = self.started[event.key]
            if call.kind == "tool_request":
                last_line = event.output["text"].strip().rpartition("\n")[2]
                say(f"  tool   {call.name}: {last_line.strip()[:100]}")
            elif call.kind == "model" and (text := event.output["message"].get("text")):
                say(f"  agent  {text}")
            elif call.kind == "answer_check":
                say("  gate   " + event.output.replace("\n", "\n         "))


def say(text: str) -> None:
    """A model's text must not be able to drive the terminal."""
    print("".join(c if c.isprintable() or c == "\n" else " " for c in text), flush=True)
