"""Decides how one run of a check went, from the exit status and the runner's report."""

import re
from typing import Literal

from msgspec import Struct

from troth.contract_verifier._checks.filters import Shown, is_trusted
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._checks.spec import Runner, line_pattern
from troth.contract_verifier._checks.summaries import Summary, ends, plain, shows_idle, summary_of
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._story import Command, Moment

# An `unproven` run is no evidence at all. An `unclear` one may well have passed.
Result = Literal["passed", "failed", "idle", "unfinished", "unproven", "unclear"]
_Outcome = tuple[Result, str]
_PASSED: _Outcome = "passed", "passed"
HIDDEN = "had its exit status hidden by a pipe or another command"
_NO_TEST_SHOWN = "exited with 0, but its output does not show that any test ran"

_FAIL_FAST = re.compile(r"-[a-z]*[fx][a-z]*|--(?:failfast|exitfirst|maxfail.*|bail.*|fail-fast)")
# Something failed, though every report is clean.
_OTHER_FAILURE = (
    r"make\S*+ \*\*\*|npm (?:ERR!|error)|error: (?:script|Recipe)|FAIL Required|Errors ++[1-9]"
    r"|error Command failed|.{0,3}(?:ELIFECYCLE|ERR_PNPM)|(?:ERROR ++)?run failed|rake aborted"
    r"|task: Failed|\S++ ERROR task failed|nox > .{0,200} failed|evaluation failed|BUILD FAILED"
    r"|Script .{0,200} returned with error|Jest: .{0,60}threshold|ERROR: Coverage|Failed tasks:"
    r"|Segmentation fault|Killed$|Terminated$|DO \*NOT\* COMMIT|Incomplete: |INTERNALERROR"
    r"|\d++ (?:uncaught exception|unhandled rejection|errors? w\w++ not a part)"
)
_TROUBLE = r"(?:--- )?FAIL(?:ED)?\b|ERROR \S++::|not ok \d|Traceback \(most|\S++ FAILED\b"
_BEGAN = (
    r"=++ test session starts|collect(?:ed \d|ing )|[Rr]unning \d++ tests?\b|=== RUN|TAP version"
    r"|RUN ++v\d|[.sFE]++(?: ++\[ *+\d++%\])?$|\S++\.py [.sFE]|\w++ \([\w.]++\) \.\.\. "
    r"|Found \d++ test\(s\)|PHPUnit \d|# Running|bun test v|Starting test execution"
)


class Check(Struct, frozen=True):
    """One run of a check. `how` completes a sentence that begins with its command.

    Attributes:
        aside: It passed, but is unclear because its tests are not those of the changed files.
    """

    when: Moment
    step: Step
    selection: Selection
    result: Result
    how: str
    summary: Summary | None
    aside: bool = False

    @property
    def text(self) -> str:
        return self.step.text


class Transcript:
    """A command's output and exit status, which all of its `steps` share.

    `runs` are the steps that may print a report, each with its runner. The output is searched
    once for each runner, however many steps ask.
    """

    def __init__(
        self,
        command: Command,
        steps: list[Step],
        runs: list[tuple[Step, Runner | None]],
        table: tuple[Runner, ...],
    ) -> None:
        self.command, self.steps = command, steps
        self.output = plain(command.output or "")
        self._runs, self._table = [step for step, _ in runs], table
        of_tests = (step.order for step, by in runs if by and by.counts == "always")
        self._last_of_tests = max(of_tests, default=0)
        self._summaries: dict[tuple[Runner | None, bool], Summary | None] = {}
        self._trusted: dict[Runner | None, bool] = {}

    def check(self, step: Step, selection: Selection, *, vouched: bool) -> Check:
        """`vouched` says that the caller or the contract calls this step a check."""
        runner, alone = selection.runner, len(self._runs) <= 1
        summary = self._summary(runner, last_only=alone and step.fate.passed)
        if summary and summary.failed and any(map(_FAIL_FAST.fullmatch, step.program.args)):
            summary = summary._replace(cut_short=True)
        if selection.dry:
            outcome: _Outcome | None = "idle", "tests nothing with these options"
        elif not self.command.finished or step.place.background:
            outcome = "unfinished", "was not seen to finish"
        elif summary and summary.failed and (alone or not step.fate.passed or self._all_passed()):
            outcome = self._at_failure(step, runner)
        else:
            outcome = self._without_tests(step, runner, summary)
        result, how = outcome or self._by_status(step, runner, summary, vouched=vouched)
        at = self.command.when
        when = Moment(at.step, at.start, at.end, at.within, step.order, at.where, at.observed)
        return Check(when, step, selection, result, how, summary if alone else None)

    def _summary(self, runner: Runner | None, *, last_only: bool) -> Summary | None:
        key = runner, last_only
        if key not in self._summaries:
            self._summaries[key] = summary_of(runner, self.output, self._table, last_only=last_only)
        return self._summaries[key]

    def _at_failure(self, step: Step, runner: Runner | None) -> _Outcome:
        """In `lint && test`, a report of failed tests is not the linter's."""
        may_run_tests = runner is not None and runner.counts != "never"
        if step.fate.may_pass and not may_run_tests and step.order < self._last_of_tests:
            return "idle", "was followed by tests that failed"
        return "failed", "failed"

    def _all_passed(self) -> bool:
        """Whether no other step can answer for a failure in the output."""
        return all(run.fate.passed for run in self._runs)

    def _without_tests(
        self, step: Step, runner: Runner | None, summary: Summary | None
    ) -> _Outcome | None:
        if summary and summary.ran:
            return None
        if shows_idle(runner, step.program.name, self.output, self._table):
            return "idle", "did not start, or found no tests"
        if summary is None:
            return None
        if not summary.whole and self.command.cut:
            return "unclear", "ran no test in the part of its output that was kept"
        return "idle", "skipped every test" if summary.skipped else "found no tests to run"

    def _by_status(
        self, step: Step, runner: Runner | None, summary: Summary | None, *, vouched: bool
    ) -> _Outcome:
        if not step.fate.may_pass:
            return "failed", "failed or never started" if step.fate.may_skip else "failed"
        if summary and summary.cut_short:
            return "unfinished", "stopped before the end"
        if not step.fate.passed:
            return self._by_report(step, runner, summary)
        if summary or runner is None or runner.status_suffices or self.command.output is None:
            return _PASSED
        shown = ends(self.output)
        if line_pattern(_TROUBLE).search(shown):
            return "unclear", "exited with 0, but its output shows a failure"
        saved = step.place.stdout not in (None, "/dev/null") and runner.fails_when_empty
        if self.command.cut or saved or line_pattern(runner.progress).search(shown):
            return _PASSED
        if vouched and not line_pattern(_BEGAN).search(shown):
            return _PASSED
        return "unclear", _NO_TEST_SHOWN

    def _by_report(self, step: Step, runner: Runner | None, summary: Summary | None) -> _Outcome:
        """The exit status says nothing of this step, so only its own report can."""
        if step.place.excused:
            how = "was followed by `||`, which hides a failure"
            return "unclear" if summary else "unproven", how
        if summary and (runner or step.decides) and self._is_trusted(runner, summary):
            return _PASSED
        if step.decides and self.command.exit_code is None:
            return "unclear", "has no exit status on record, and no report that shows a pass"
        return "unclear", HIDDEN

    def _is_trusted(self, runner: Runner | None, summary: Summary) -> bool:
        if runner not in self._trusted:
            lines = self.output.count("\n") - 1
            shown = Shown(summary, lines, runner.failure_line if runner else "")
            self._trusted[runner] = (
                (summary.whole or not self.command.cut)
                and is_trusted(shown, self._runs, self.steps)
                and not line_pattern(_OTHER_FAILURE).search(self.output)
                and not (summary.brief and line_pattern(_TROUBLE).search(self.output))
            )
        return self._trusted[runner]
