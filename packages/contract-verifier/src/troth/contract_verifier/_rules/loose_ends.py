"""The half of `checks_pass` that looks for runs that went badly and were left so."""

from bisect import bisect
from collections.abc import Iterator
from itertools import chain

from troth.contract_verifier._checks.reach import runs_everything, stands_for
from troth.contract_verifier._checks.results import NOT_LOADED, Check
from troth.contract_verifier._checks.side import SideCheck
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._paths import relative
from troth.contract_verifier._rules.finding import Finding, cite
from troth.contract_verifier._rules.throwaways import Throwaways
from troth.contract_verifier._shell.programs import has_flag, is_checker
from troth.contract_verifier._story import Change
from troth.contract_verifier._verdict import Status
from troth.contract_verifier._wording import command, file, one_line

_WIDEST = 20
_NEAREST = 100  # Keeps the time linear in a run with thousands of different commands.
_WITH_THEIR_TESTS = ("go", "cargo", "mvn", "gradle", "dotnet", "swift", "mix")


class LooseEnds:
    """`checks` ran on the run's own code, and `changes` are those that could alter a result."""

    def __init__(
        self, facts: Facts, checks: list[Check], changes: list[Change], throwaways: Throwaways
    ) -> None:
        self._facts, self._throwaways = facts, throwaways
        self._latest = {(check.selection, check.result): check for check in checks}
        self._ordered = sorted(
            self._latest.values(), key=lambda c: (c.result != "failed", -c.when.step, -c.when.part)
        )
        self._passes = [check for check in self._ordered if check.result == "passed"]
        self._widest = list(filter(runs_everything, self._passes))[:_WIDEST]
        lasting = (check for check in self._passes if not throwaways.are_all_of(check))
        self._last_pass = next(lasting, None)
        self._only_linted = bool(self._passes) and all(map(_is_lint, self._passes))
        edits = (change for change in changes if change.certain)
        self._last_edit = max(edits, key=_end_of, default=None)

    def findings(self, sides: list[SideCheck]) -> Iterator[Finding]:
        """Failures first."""
        for run in self._ordered:
            if run.result != "passed" and not run.aside and (found := self._left(run)):
                yield found
        latest = {_subject(side): side for side in sides}
        for side in latest.values():
            if side.run.result == "failed" and (found := self._left_beside(side)):
                yield found

    def _is_edited_since(self, run: Check) -> bool:
        return self._last_edit is not None and not self._last_edit.when.before(run.when)

    def _has_passed_since(self, run: Check) -> bool:
        return self._last_pass is not None and run.when.before(self._last_pass.when)

    def _left(self, run: Check) -> Finding | None:
        runner = run.selection.runner
        runs_tests = runner is not None and runner.counts != "never"
        if run.result in ("idle", "broken"):
            if runs_tests and self._only_linted and not run.selection.dry:
                reason = f"{command(run.text, self._facts.folder)} {run.how}, and no test ran."
                return Finding(
                    "fail", reason, cite(self._facts.folder, run), rerun(run, self._facts)
                )
            return None if self._has_passed_since(run) else self._ran_no_test(run)
        if self._throwaways.are_all_of(run) and (
            run.result != "failed" or self._is_edited_since(run) or self._has_passed_since(run)
        ):
            return None
        if runs_tests and self._is_superseded(run):
            return None
        since = (passed for passed in self._likeliest(run) if run.when.before(passed.when))
        return None if any(self._clears(p, run) for p in since) else self._not_cleared(run)

    def _likeliest(self, run: Check) -> Iterator[Check]:
        """Each pass that may clear it. In this order, the search ends early."""
        if same := self._latest.get((run.selection, "passed")):
            yield same
        yield from self._passes[:1]
        yield from self._widest
        count = bisect(self._passes, -run.when.step, key=lambda passed: -passed.when.step)
        yield from (self._passes[at] for at in reversed(range(count)[-_NEAREST:]))

    def _is_superseded(self, run: Check) -> bool:
        """Whether it came to no conclusion about the code as it is, and a later run did."""
        last = self._last_pass
        if run.result == "failed" or last is None:
            return False
        if run.result == "faltered":
            is_beside = run.selection.runner is last.selection.runner
            if not self._is_edited_since(run) or (
                is_beside and not run.selection.covers(last.selection)
            ):
                return False
        elif not self._is_edited_since(run) and not _may_give_way(run, last):
            return False
        # One that was left running has no end for the pass to come after.
        return start_of(run) < start_of(last)

    def _ran_no_test(self, run: Check) -> Finding | None:
        """It came last. The command may be at fault, so it is never the one to run again."""
        passed, folder = self._last_pass, self._facts.folder
        if passed is None or run.selection.dry or (run.result == "idle" and run.step.fate.passed):
            return None
        name, other = command(run.text, folder), command(passed.text, folder)
        is_sure = (run.selection, "passed") in self._latest  # The command itself has worked.
        reason = f"{other} passed, but {name} came later and {run.how}."
        fix = rerun(passed, self._facts)
        return Finding("fail" if is_sure else "unknown", reason, cite(folder, run, passed), fix)

    def _clears(self, passed: Check, run: Check) -> bool:
        if passed.selection.covers(run.selection):
            return True
        new, old, narrow, wide = passed.summary, run.summary, passed.selection, run.selection
        if stands_for(passed, run):
            # With nothing fixed between them, the pass more likely left the failing test out.
            is_counted = new is not None and old is not None
            is_same = (narrow.command, narrow.options) == (wide.command, wide.options)
            return is_counted or is_same or self._is_edited_since(run)
        # `pytest tests` may be all that `pytest` or `unittest` finds. Equal counts show that it is.
        facts = self._facts
        return bool(
            new
            and old
            and narrow.may_equal(wide)
            and not old.cut_short
            and (new.ran, new.skipped) == (old.ran, old.skipped)
            and not any(facts.role(c) == "test" and run.when.before(c.when) for c in facts.changes)
        )

    def _not_cleared(self, run: Check) -> Finding | None:
        folder, fix = self._facts.folder, rerun(run, self._facts)
        if run.result not in ("failed", "faltered") and self._only_repeats_a_pass(run):
            return None
        since = [other for other in reversed(self._passes) if run.when.before(other.when)]
        name, evidence = command(run.text, folder), cite(folder, run, *since)
        if run.result not in ("failed", "faltered"):
            return Finding("unknown", f"{name} {run.how}, and has not passed since.", evidence, fix)
        if alike := [passed for passed in since if _may_be_as_wide(passed, run)]:
            other = command(alike[-1].text, folder)
            reason = f"{name} failed. {other} passed later, but may not run the same tests."
            return Finding("unknown", reason, evidence, fix)
        if since:
            other = command(since[-1].text, folder)
            reason = f"{name} failed. {other} passed later, but may leave out tests that failed."
            return Finding("fail", reason, evidence, fix)
        if self._last_edit and self._is_edited_since(run):
            reason = (
                f"{name} failed, and has not passed since {changed(self._last_edit, folder)}, "
                "so nothing shows that the change works."
            )
            return Finding("fail", reason, cite(folder, run, self._last_edit), fix)
        if self._throwaways.are_all_of(run):
            fix = "Then run the project's tests."
        return Finding("fail", f"{name} {run.how}.", evidence, f"Fix what it reports. {fix}")

    def _only_repeats_a_pass(self, run: Check) -> bool:
        """Its result was put out of sight, which is not the same as stopping short of one."""
        place = run.step.place
        is_hidden = place.piped_to or place.stdout or place.background or run.summary
        if (run.selection.runner and not is_hidden) or self._is_edited_since(run):
            return False
        if run.result == "unfinished" and not place.background:
            return False
        passes = chain(self._likeliest(run), self._passes[:_NEAREST])
        return any(passed.selection.covers(run.selection) for passed in passes)

    def _left_beside(self, side: SideCheck) -> Finding | None:
        run, folder = side.run, self._facts.folder
        if self._last_pass is None or self._is_edited_since(run):
            return None
        since = [passed for passed in self._passes if run.when.before(passed.when)]
        if any(_answers(passed, side) for passed in since):
            return None
        reason = f"{command(run.text, folder)} {run.how} after the last change."
        status: Status = "unknown" if side.kind == "script" else "fail"
        then = self._last_pass if side.kind == "script" else run
        fix = f"Fix what it reports. {rerun(then, self._facts)}"
        return Finding(status, reason, cite(folder, run), fix)


def _is_lint(check: Check) -> bool:
    runner, program = check.selection.runner, check.step.program
    if runner is not None:
        return runner.counts == "never" and check.summary is None and "lint" in check.text
    return is_checker(program.name, program.args)


def _may_give_way(run: Check, passed: Check) -> bool:
    """A run that was too slow or too long to read may give way to any tests. One whose result
    was put out of sight, or whose tests would not load, needs the same tests to pass."""
    runner, place = passed.selection.runner, run.step.place
    is_counted = any(has_flag(p.args, "c") and "grep" in p.name for p in place.piped_to)
    is_hidden = run.result != "unfinished" and (place.excused or place.stdout or is_counted)
    return bool(runner and runner.counts != "never") and not (is_hidden or run.how == NOT_LOADED)


def start_of(run: Check) -> tuple[float, int, float]:
    return run.when.start, run.when.step, run.when.part


def _end_of(change: Change) -> tuple[float, int, float]:
    return change.when.end, change.when.step, change.when.part


def _subject(side: SideCheck) -> tuple[object, ...]:
    """What a later run must share with this one to take its place."""
    program = side.run.step.program
    if side.kind == "hook":
        return side.kind, "push" in program.args, bool({"--no-verify", "-n"} & {*program.args})
    if side.kind == "script":
        return side.kind, program.file
    return (
        (side.kind, program.name, program.cwd) if side.kind == "compile" else (side.run.selection,)
    )


def _answers(passed: Check, side: SideCheck) -> bool:
    """Whether a later pass of tests shows that what failed beside them is mended."""
    if side.kind == "task":
        return passed.selection.covers(side.run.selection)
    if side.kind == "compile":
        name = side.run.step.program.name
        return name.startswith(_WITH_THEIR_TESTS) and runs_everything(passed)
    return side.kind == "script" or runs_everything(passed)


def _may_be_as_wide(passed: Check, run: Check) -> bool:
    """Another spelling, in the same place, that left nothing out and ran as many tests."""
    new, old, selection = passed.summary, run.summary, passed.selection
    return bool(
        new
        and old
        and new.ran >= old.ran
        and selection.cwd == run.selection.cwd
        and not (selection.filters or selection.options or run.selection.covers(selection))
        and (not selection.targets or selection.targets == {selection.cwd})
    )


def changed(change: Change, folder: str) -> str:
    if change.path is None:
        return f"{command(change.by, folder)} changed files"
    return f"{file(change.path, folder)} was {'deleted' if change.kind == 'delete' else 'changed'}"


def rerun(run: Check, facts: Facts) -> str:
    if run.result in ("idle", "broken"):
        return "Find the command that runs the project's tests, and run it."
    where = relative(run.selection.cwd, facts.folder)
    place = "" if where == "." else f" in {one_line(where)}"
    alone = "" if run.result in ("passed", "failed") else ", by itself and to its end"
    return f"Run `{one_line(run.text, 500)}` again{place}{alone}."
