"""Decides how one run of a check went, from the exit status and the runner's report."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from troth.contract_verifier._checks.runners import RunnerSpec, is_dry, pattern, runner_of
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._checks.summaries import Summary, plain, shows_idle, summary_of
from troth.contract_verifier._shell import programs as known
from troth.contract_verifier._shell.effects import files_given
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._shell.wrappers import Invocation
from troth.contract_verifier._story import Command, Moment

# An `unproven` run is no evidence at all. An `unclear` one may well have passed.
Result = Literal["passed", "failed", "idle", "unfinished", "unproven", "unclear"]
_Outcome = tuple[Result, str]
HIDDEN = "had its exit status hidden by a pipe or another command"

_SUMMARY_WORDS = re.compile(r"(?i)\d+ pass|pass \d|\bRan \d|test result|^ok\s|%|\\")
_FAIL_FAST = re.compile(r"-[a-z]*[fx][a-z]*|--(?:failfast|exitfirst|maxfail.*)")
_OTHER_FAILURE = re.compile(
    r"^(?:make\S*: \*\*\*|npm (?:ERR!|error)|error: script|FAIL Required| +Errors +[1-9])",
    re.MULTILINE,
)
_CHANGING_FILES = {"rm", "mv", "cp", "touch", "git", "ruff", "black", "pip", "source", "."}


@dataclass(frozen=True, slots=True)
class Check:
    """One run of a check. `how` completes a sentence that begins with its command."""

    when: Moment
    step: Step
    selection: Selection
    result: Result
    how: str
    summary: Summary | None

    @property
    def text(self) -> str:
        return self.step.text


def check_of(step: Step, selection: Selection, steps: list[Step], command: Command) -> Check:
    """`steps` are all those of the command, which share its output and its exit status."""
    output = plain(command.output or "")
    alone = sum(runner_of(other.program) is not None for other in steps) <= 1
    summary = summary_of(selection.runner, output, last_only=alone and step.fate.passed)
    if summary and summary.failed and any(map(_FAIL_FAST.fullmatch, step.program.args)):
        summary = replace(summary, cut_short=True)
    if (found := runner_of(step.program)) and is_dry(*found):
        outcome: _Outcome | None = "idle", "tests nothing with these options"
    elif command.exit_code is None or step.place.background:
        outcome = "unfinished", "was not seen to finish"
    elif summary and summary.failed and (alone or not step.fate.passed):
        outcome = "failed", "failed"
    else:
        outcome = _without_tests(step, selection.runner, summary, output)
    result, how = outcome or _by_status(step, steps, selection.runner, summary, output)
    when = replace(command.when, part=step.order)
    return Check(when, step, selection, result, how, summary if alone else None)


def _without_tests(
    step: Step, runner: RunnerSpec | None, summary: Summary | None, output: str
) -> _Outcome | None:
    if runner is None or (summary and summary.ran):
        return None
    if shows_idle(runner, step.program.name, output):
        return "idle", "did not start, or found no tests"
    if summary is None:
        return None
    return "idle", "skipped every test" if summary.skipped else "found no tests to run"


def _by_status(
    step: Step, steps: list[Step], runner: RunnerSpec | None, summary: Summary | None, output: str
) -> _Outcome:
    if not step.fate.may_pass:
        return "failed", "failed or never started" if step.fate.may_skip else "failed"
    if summary and summary.cut_short:
        return "unfinished", "stopped before the end"
    if not step.fate.passed:
        trusted = runner is not None and not _OTHER_FAILURE.search(output)
        return _when_hidden(step, steps, summary if trusted else None)
    if runner and runner.summary and not summary and not pattern(runner.progress).search(output):
        return "unclear", "exited with 0, but its output does not show that any test ran"
    return "passed", "passed"


def _when_hidden(step: Step, steps: list[Step], summary: Summary | None) -> _Outcome:
    """The exit status says nothing of this step, so only its own report can."""
    if step.place.excused:
        how = "was followed by `||`, which hides a failure"
        return "unclear" if summary else "unproven", how
    runs = [other for other in steps if runner_of(other.program)]
    if (
        summary
        and summary.reports >= len(runs)
        and (summary.whole or len(runs) == 1)
        and all(_reaches_output(run, steps, whole=summary.whole) for run in runs)
        and not any(_could_pose(other, runs, whole=summary.whole) for other in steps)
    ):
        return "passed", "passed"
    return "unclear", HIDDEN


def _reaches_output(run: Step, steps: list[Step], *, whole: bool) -> bool:
    if run.place.obscured or not all(_keeps_report(p, whole=whole) for p in run.place.piped_to):
        return False
    return run.place.stdout is None or any(
        other.order > run.order and run.place.stdout in files_given(other.program)
        for other in steps
    )


def _keeps_report(program: Invocation, *, whole: bool) -> bool:
    """Whether a filter that lets a clean report through would have let a bad one through."""
    if program.name in ("cat", "tee"):
        return True
    if program.name in ("head", "tail"):
        by_lines = not known.has_flag(program.args, "c", "--bytes")
        return by_lines and (whole or program.name == "tail")
    is_grep = program.name in ("grep", "egrep", "rg")
    return whole and is_grep and not known.has_flag(program.args, "or", "--only", "--replace")


def _could_pose(step: Step, runs: list[Step], *, whole: bool) -> bool:
    """Whether this step might have printed what looks like a runner's report."""
    program = step.program
    if step in runs or program.name in known.QUIET | _CHANGING_FILES:
        return False
    logs = {run.place.stdout for run in runs if not run.appends}
    if step.place.stdout is not None and step.place.stdout not in logs:
        return False
    if program.name in ("echo", "printf"):
        return bool(_SUMMARY_WORDS.search(" ".join(program.args)))
    if program.name == "sed" and known.has_flag(program.args, "i"):
        return False
    if step.stdin is not None or not _keeps_report(program, whole=whole):
        return True
    return program.name != "tee" and not {*files_given(program), *step.reads} <= logs
