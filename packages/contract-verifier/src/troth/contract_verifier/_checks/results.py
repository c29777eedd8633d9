"""Decides how one run of a check went, from the exit status and the runner's report."""

import re
from typing import Literal

from msgspec import Struct

from troth.contract_verifier._checks import signs
from troth.contract_verifier._checks.filters import Shown, is_roomy, is_trusted
from troth.contract_verifier._checks.runners import PYTEST
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._checks.spec import Runner, pattern
from troth.contract_verifier._checks.summaries import Summary, plain, shows_idle, summary_of
from troth.contract_verifier._output import ends
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._story import Command, Moment

# An `unproven` run is no evidence at all. An `unclear` one may well have passed.
# A `broken` one could not get as far as a test, and a `faltered` one showed a failure but no end.
Result = Literal[
    "passed", "failed", "faltered", "broken", "idle", "unfinished", "unproven", "unclear"
]
_Outcome = tuple[Result, str]
_PASSED: _Outcome = "passed", "passed"
NOT_LOADED = "could not load some of its tests"
HIDDEN = "had its exit status hidden by a pipe or another command"
_NO_TEST_SHOWN = "exited with 0, but its output does not show that any test ran"

_PREPARING = {"cd", "source", ".", "export", "echo"}
_FAIL_FAST = re.compile(r"-[a-z]*[fx][a-z]*|--(?:failfast|exitfirst|maxfail.*|bail.*|fail-fast)")
_UNLOADED = re.compile(r"\nERROR: \S++ \(unittest\.loader\._FailedTest")
_TIMED_OUT = (124, 137, 143, -9, -15)
_NOT_STARTED = (126, 127)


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
        self._of_tests = {step.order for step, by in runs if by and by.counts == "always"}
        self._last_of_tests = max(self._of_tests, default=0)
        self._summaries: dict[tuple[Runner | None, bool], Summary | None] = {}
        self._trusted: dict[Runner | None, bool] = {}
        self._signs: dict[str, bool] = {}
        self._ends = ends(self.output)
        self.has_tests = self._last_of_tests > 0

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
        elif self._is_misuse(step, runner, summary):
            outcome = "broken", "could not start its tests"
        elif summary and summary.failed and (alone or not step.fate.passed or self._all_passed()):
            outcome = self._at_failure(step, runner)
        else:
            outcome = self._without_tests(step, runner, summary)
        result, how = outcome or self._by_status(step, runner, summary, vouched=vouched)
        is_open = result in ("unfinished", "unproven", "unclear") and not step.place.background
        is_unread = runner and runner.counts != "never" and not (summary or step.fate.passed)
        if is_open and is_unread and self.shows(signs.FAILURE):
            result, how = "faltered", "showed failures"
        return Check(self.moment(step), step, selection, result, how, summary if alone else None)

    def moment(self, step: Step) -> Moment:
        at = self.command.when
        return Moment(at.step, at.start, at.end, at.within, step.order, at.where, at.observed)

    def shows(self, sign: str) -> bool:
        """Whether a line near either end of the output starts so."""
        if sign not in self._signs:
            self._signs[sign] = signs.shows(sign, self._ends)
        return self._signs[sign]

    def reports_failure_of(self, step: Step) -> bool:
        """Whether the output reports failed tests, and no other step is known to run any."""
        summary = self._summary(None, last_only=False) if self._of_tests <= {step.order} else None
        return summary is not None and summary.failed and not summary.brief

    def never_started(self, step: Step, runner: Runner | None) -> bool:
        is_missing = self.command.exit_code in _NOT_STARTED and not step.fate.may_pass
        return is_missing or shows_idle(runner, step.program.name, self._ends, self._table)

    def _is_misuse(self, step: Step, runner: Runner | None, summary: Summary | None) -> bool:
        """Whether a wrong command or a lack in its surroundings kept every test from running."""
        if step.fate.passed or runner is None or runner.counts != "always":
            return False
        # unittest counts a label that it could not load as a test.
        if summary and summary.ran > len(_UNLOADED.findall(self._ends)):
            return False
        if summary and summary.skipped and not summary.failed:
            return False
        if self.command.exit_code in _NOT_STARTED and not step.fate.may_pass:
            return True
        # In `build && test`, the build's failure leaves no trace of the tests.
        if step.fate.may_skip and not (step.fate.may_pass or summary) and self.command.output:
            began = (signs.BEGAN, signs.TEST_FAILURE, signs.TEST_TASK, signs.ASSERTION)
            earlier = {other.program.name for other in self.steps if other.order < step.order}
            if earlier - _PREPARING or self.shows(signs.NO_SUCH_FILE):
                return not any(map(self.shows, began))
        # pytest keeps the status 1 for tests that ran and failed, unless Python itself gave up.
        if runner is PYTEST and self.command.exit_code == 1 and not self.shows(signs.GAVE_UP):
            return False
        is_direct = not (runner.defined_in or runner.name in ("script", "test file"))
        key = f"misused {is_direct}"
        if key not in self._signs:
            self._signs[key] = signs.says_misused(self._ends, shows_progress=is_direct)
        return self._signs[key] and not (self.shows(signs.TEST_FAILURE) and not summary)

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
            is_idle = not (runner and runner.spec) and signs.says_nothing_ran(self._ends)
            return ("idle", "found no tests to run") if is_idle and step.fate.may_pass else None
        is_filtered = any(p.name not in ("tee", "cat") for p in step.place.piped_to)
        if not summary.whole and (self.command.cut or (is_filtered and self._may_be_cut(step))):
            return "unclear", "ran no test in the part of its output that was kept"
        return "idle", "skipped every test" if summary.skipped else "found no tests to run"

    def _may_be_cut(self, step: Step) -> bool:
        lines = self.output.count("\n") - 1
        return not all(is_roomy(program, lines) for program in step.place.piped_to)

    def _by_status(
        self, step: Step, runner: Runner | None, summary: Summary | None, *, vouched: bool
    ) -> _Outcome:
        if not step.fate.may_pass and self.command.exit_code in _TIMED_OUT and not summary:
            return "unfinished", "timed out or was killed"
        if not step.fate.may_pass:
            return "failed", "failed or never started" if step.fate.may_skip else "failed"
        if summary and summary.cut_short:
            return "unfinished", "stopped before the end"
        if not step.fate.passed:
            return self._by_report(step, runner, summary)
        if summary and not summary.brief:
            return _PASSED
        if self.shows(signs.FAILURE):
            return "failed", "exited with 0, but its output shows a failure"
        return _PASSED if summary else self._without_report(step, runner, vouched=vouched)

    def _without_report(self, step: Step, runner: Runner | None, *, vouched: bool) -> _Outcome:
        """It exited with 0, and nothing in its output says how many tests ran."""
        args, output = step.program.args, self.command.output
        if runner and any(map(pattern(runner.forgiving).fullmatch, args)):
            return "unclear", "exited with 0, as it would with these options had no test passed"
        if runner is None or output is None:
            return _PASSED
        if self.shows(signs.TROUBLE):
            return "unclear", "exited with 0, but its output shows an error"
        if runner.status_suffices or self.shows(runner.progress):
            return _PASSED
        saved = step.place.stdout not in (None, "/dev/null") and runner.fails_when_empty
        if saved or not {*runner.quiet.split()}.isdisjoint(args):
            return _PASSED
        if self.command.cut and not self.shows(runner.last_words):
            return _PASSED
        return _PASSED if vouched and not self.shows(signs.BEGAN) else ("unclear", _NO_TEST_SHOWN)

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
            is_calm = not self.shows(signs.TROUBLE)
            shown = Shown(
                summary, lines, runner.failure_line if runner else "", self._ends, is_calm
            )
            self._trusted[runner] = (
                (summary.whole or not self.command.cut)
                and is_trusted(shown, self._runs, self.steps)
                and not signs.shows(signs.OTHER_FAILURE, self.output)
                and (is_calm or not summary.brief)
            )
        return self._trusted[runner]
