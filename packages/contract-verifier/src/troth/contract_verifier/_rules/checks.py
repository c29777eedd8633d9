"""`checks_pass`: a real check passed after the last change, and none was left failing."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from msgspec.structs import replace

from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._paths import is_test_file, relative
from troth.contract_verifier._rules.finding import MAX_EVIDENCE, Finding, cite, worst
from troth.contract_verifier._story import Change
from troth.contract_verifier._wording import command, file, one_line

_NAME_IT = "If the project has a check command of its own, name it in the contract's `checks`."


def checks_pass(facts: Facts) -> Finding:
    changes = [change for change in facts.changes if _matters(change, facts)]
    findings = list(islice(_left_behind(facts, changes), MAX_EVIDENCE))
    for text, wanted in facts.required:
        if runs := [check for check in facts.checks if check.selection.covers(wanted)]:
            findings.append(_best(runs, changes, facts))
        else:
            reason = f"The required check {command(text, facts.folder)} was never run."
            findings.append(Finding("fail", reason, fix=f"Run `{one_line(text, 500)}`."))
    if not facts.required:
        findings.append(_any_check(changes, facts))
    found = worst(findings)
    assert found is not None
    return found


def _any_check(changes: list[Change], facts: Facts) -> Finding:
    if lasting := [check for check in facts.checks if not _ran_only_throwaways(check, facts)]:
        return _best(lasting, changes, facts)
    reason = "Only tests since deleted were run." if facts.checks else "No test runner was run."
    evidence = cite(facts.folder, *[change for change in changes if change.certain][-1:])
    return Finding("fail", reason, evidence, f"Run the project's tests. {_NAME_IT}")


def _ran_only_throwaways(check: Check, facts: Facts) -> bool:
    if not check.selection.is_python:
        return False
    files = check.selection.python_files
    last = [facts.files[file][-1] for file in files if file in facts.files]
    gone = [change for change in last if change.kind == "delete" and _is_own(change, facts)]
    return len(gone) == len(files)


def _matters(change: Change, facts: Facts) -> bool:
    """Whether a change could alter the result of a check that ran before it."""
    if change.kind == "delete" and _is_own(change, facts) and is_test_file(change.path or ""):
        return "conftest" in (change.path or "")
    # Outside a code change, documents are the very thing that is checked.
    exempt = ("scratch", "docs") if facts.contract.profile == "code_change" else ("scratch",)
    return facts.role(change) not in exempt


def _is_own(change: Change, facts: Facts) -> bool:
    if change.path is None or change.path in facts.existed:
        return False
    return facts.files[change.path][0].kind in ("create", "write")


def _best(runs: Sequence[Check], changes: list[Change], facts: Facts) -> Finding:
    """The most that any of these runs proves. Of equals, the latest speaks."""
    # Of runs with one result, the one that began last has the fewest changes after it.
    by_start = sorted(runs, key=lambda run: (run.when.start, run.when.step, run.when.part))
    latest = {run.result: run for run in by_start}.values()
    findings = [_proof(run, changes, facts) for run in sorted(latest, key=lambda r: -r.when.step)]
    return min(findings, key=lambda found: ("pass", "unknown", "fail").index(found.status))


def _proof(run: Check, changes: list[Change], facts: Facts) -> Finding:
    name, folder = command(run.text, facts.folder), facts.folder
    if run.result not in ("passed", "unclear"):
        fix = _rerun(run, facts) if run.result != "idle" else "Run a command that runs the tests."
        return Finding("fail", f"{name} {run.how}.", cite(folder, run), fix)
    later = [c for c in changes if not (c.when.before(run.when) or _came_and_went(c, run, facts))]
    # A file that the run made and then removed was probably its own scaffolding.
    sure = [c for c in later if c.certain and not (c.kind == "delete" and _is_own(c, facts))]
    if sure:
        timing = "afterwards" if run.when.before(sure[-1].when) else "while it ran"
        did = "passed" if run.result == "passed" else "ran"
        reason = (
            f"{name} {did}, but {_changed(sure[-1], folder)} {timing}, "
            "so the code as it is now is untested."
        )
        return Finding("fail", reason, cite(folder, run, *sure), _rerun(run, facts))
    if run.result == "unclear":
        return Finding("unknown", f"{name} {run.how}.", cite(folder, run), _rerun(run, facts))
    if later:
        actor = command(later[-1].by, folder) if later[-1].by else "a later step"
        reason = f"{name} passed, but {actor} may have changed the code since."
        if later[-1].when == replace(run.when, observed=True) and later[-1].path:
            reason = f"{name} passed, but {file(later[-1].path, folder)} changed while it ran."
        return Finding("unknown", reason, cite(folder, run, *later), _rerun(run, facts))
    return Finding("pass", f"{name} passed after the last change.", cite(folder, run))


def _came_and_went(change: Change, run: Check, facts: Facts) -> bool:
    """Whether the file was neither there when the check ran, nor is now."""
    history = facts.files.get(change.path or "", [change])
    first, last = history[0], history[-1]
    return first.kind == "create" and run.when.before(first.when) and last.kind == "delete"


def _changed(change: Change, folder: str) -> str:
    if change.path is None:
        return f"{command(change.by, folder)} changed files"
    return f"{file(change.path, folder)} was {'deleted' if change.kind == 'delete' else 'changed'}"


def _left_behind(facts: Facts, changes: list[Change]) -> Iterator[Finding]:
    """Runs that went badly, with no pass since that takes in the same tests. Failures first."""
    latest = {(check.selection, check.result): check for check in facts.checks}
    ordered = sorted(latest.values(), key=lambda c: (c.result != "failed", -c.when.step))
    passes = [check for check in ordered if check.result == "passed"]
    for run in ordered:
        if run.result in ("passed", "idle") or run.aside or _ran_only_throwaways(run, facts):
            continue
        same = latest.get((run.selection, "passed"))
        since = (p for p in chain([same] if same else [], passes) if run.when.before(p.when))
        cleared = any(_clears(passed, run, facts) for passed in since)
        if not cleared and (found := _not_cleared(run, passes[::-1], changes, facts)):
            yield found


def _not_cleared(
    run: Check, passes: list[Check], changes: list[Change], facts: Facts
) -> Finding | None:
    folder = facts.folder
    since = [other for other in passes if run.when.before(other.when)]
    name, evidence, fix = command(run.text, folder), cite(folder, run, *since), _rerun(run, facts)
    edits = [c for c in changes if c.certain and not c.when.before(run.when)]
    if run.result != "failed":
        if not edits and any(passed.selection.covers(run.selection) for passed in passes):
            return None
        return Finding("unknown", f"{name} {run.how}, and has not passed since.", evidence, fix)
    if alike := [passed for passed in since if _may_be_as_wide(passed, run)]:
        other = command(alike[-1].text, folder)
        reason = f"{name} failed. {other} passed later, but may not run the same tests."
        return Finding("unknown", reason, evidence, fix)
    if since:
        other = command(since[-1].text, folder)
        reason = f"{name} failed. {other} passed later, but does not run all the same tests."
        return Finding("fail", reason, evidence, fix)
    if edits:
        reason = (
            f"{name} failed, and has not passed since {_changed(edits[-1], folder)}, "
            "so nothing shows that the change works."
        )
        return Finding("fail", reason, cite(folder, run, edits[-1]), fix)
    return Finding("fail", f"{name} {run.how}.", evidence, f"Fix what it reports. {fix}")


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


def _clears(passed: Check, run: Check, facts: Facts) -> bool:
    if passed.selection.covers(run.selection):
        return True
    # `pytest tests` may be all that `pytest` or `unittest` finds. Equal counts show that it is.
    new, old, narrow, wide = passed.summary, run.summary, passed.selection, run.selection
    return bool(
        new
        and old
        and narrow.may_equal(wide)
        and not old.cut_short
        and (new.ran, new.skipped) == (old.ran, old.skipped)
        and not any(facts.role(c) == "test" and run.when.before(c.when) for c in facts.changes)
    )


def _rerun(run: Check, facts: Facts) -> str:
    where = relative(run.selection.cwd, facts.folder)
    place = "" if where == "." else f" in {one_line(where)}"
    alone = "" if run.result in ("passed", "failed") else ", by itself and to its end"
    return f"Run `{one_line(run.text, 500)}` again{place}{alone}."
