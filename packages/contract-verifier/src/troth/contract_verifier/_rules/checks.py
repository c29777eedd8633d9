"""`checks_pass`: a real check passed after the last change, and none was left failing."""

from bisect import bisect
from collections.abc import Sequence
from itertools import islice

from msgspec.structs import replace

from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._file_kinds import is_code, is_test_file
from troth.contract_verifier._rules.finding import MAX_EVIDENCE, Finding, cite, worst
from troth.contract_verifier._rules.loose_ends import LooseEnds, changed, rerun, start_of
from troth.contract_verifier._rules.throwaways import Stashes, Throwaways, is_own
from troth.contract_verifier._story import Change
from troth.contract_verifier._wording import command, file, one_line

_NAME_IT = "If the project has a check command of its own, name it in the contract's `checks`."


def checks_pass(facts: Facts) -> Finding:
    changes = [change for change in facts.changes if _matters(change, facts)]
    stashes, throwaways = Stashes(changes), Throwaways(facts)
    checks = [check for check in facts.checks if not stashes.over(check)]
    if facts.checks and not checks:
        return _only_stashed(facts.checks[-1], stashes, facts)
    sides = [side for side in facts.side_checks if not stashes.over(side.run)]
    loose_ends = LooseEnds(facts, checks, changes, throwaways)
    findings = list(islice(loose_ends.findings(sides), MAX_EVIDENCE))
    for text, wanted in facts.required:
        if runs := [check for check in checks if check.selection.covers(wanted)]:
            findings.append(_best(runs, changes, facts))
        else:
            reason = f"The required check {command(text, facts.folder)} was never run."
            findings.append(Finding("fail", reason, fix=f"Run `{one_line(text, 500)}`."))
    if not facts.required:
        lasting = [check for check in checks if not throwaways.are_all_of(check)]
        findings.append(_any_check(lasting, changes, facts))
    found = worst(findings)
    assert found is not None
    return found


def _only_stashed(run: Check, stashes: Stashes, facts: Facts) -> Finding:
    reason = f"{command(run.text, facts.folder)} ran only while the changes were stashed."
    evidence = cite(facts.folder, stashes.over(run) or run, run)
    return Finding("fail", reason, evidence, f"Bring the changes back. {rerun(run, facts)}")


def _any_check(lasting: list[Check], changes: list[Change], facts: Facts) -> Finding:
    if lasting:
        return _best(lasting, changes, facts)
    reason = "Only throwaway tests were run." if facts.checks else "No test runner was run."
    evidence = cite(facts.folder, *[change for change in changes if change.certain][-1:])
    return Finding("fail", reason, evidence, f"Run the project's tests. {_NAME_IT}")


def _matters(change: Change, facts: Facts) -> bool:
    """Whether a change could alter the result of a check that ran before it."""
    if change.unlikely and not change.certain:
        return False
    if change.kind == "delete" and is_own(change, facts) and is_test_file(change.path or ""):
        return "conftest" in (change.path or "")
    # Outside a code change, documents are the very thing that is checked.
    exempt = ("scratch", "docs") if facts.contract.profile == "code_change" else ("scratch",)
    return facts.role(change) not in exempt


def _best(runs: Sequence[Check], changes: list[Change], facts: Facts) -> Finding:
    """The most that any of these runs proves. Of equals, the latest speaks."""
    # Of runs with one result, the one that began last has the fewest changes after it.
    by_start = sorted(runs, key=start_of)
    latest = {run.result: run for run in by_start}.values()
    findings = [_proof(run, changes, facts) for run in sorted(latest, key=lambda r: -r.when.step)]
    return min(findings, key=lambda found: ("pass", "unknown", "fail").index(found.status))


def _proof(run: Check, changes: list[Change], facts: Facts) -> Finding:
    name, folder = command(run.text, facts.folder), facts.folder
    if run.result not in ("passed", "unclear"):
        return Finding("fail", f"{name} {run.how}.", cite(folder, run), rerun(run, facts))
    later = [c for c in changes if not (c.when.before(run.when) or _left_no_trace(c, run, facts))]
    sure = [c for c in later if c.certain and not _may_be_harmless(c, facts)]
    if sure:
        timing = "afterwards" if run.when.before(sure[-1].when) else "while it ran"
        did = "passed" if run.result == "passed" else "ran"
        reason = (
            f"{name} {did}, but {changed(sure[-1], folder)} {timing}, "
            "so the code as it is now is untested."
        )
        return Finding("fail", reason, cite(folder, run, *sure), rerun(run, facts))
    if run.result == "unclear":
        return Finding("unknown", f"{name} {run.how}.", cite(folder, run), rerun(run, facts))
    if later:
        actor = command(later[-1].by, folder) if later[-1].by else "a later step"
        reason = f"{name} passed, but {actor} may have changed the code since."
        if later[-1].when == replace(run.when, observed=True) and later[-1].path:
            reason = f"{name} passed, but {file(later[-1].path, folder)} changed while it ran."
        return Finding("unknown", reason, cite(folder, run, *later), rerun(run, facts))
    return Finding("pass", f"{name} passed after the last change.", cite(folder, run))


def _may_be_harmless(change: Change, facts: Facts) -> bool:
    """The removal of the run's own scaffolding, or data that a program left behind."""
    if not is_own(change, facts):
        return False
    history = facts.files[path := change.path or ""]
    is_data = not is_code(path) and facts.role(change) != "test"
    return history[-1].kind == "delete" or (is_data and all(c.incidental for c in history))


def _left_no_trace(change: Change, run: Check, facts: Facts) -> bool:
    """Whether the file is now as it was when the check ran, as after `git stash pop`."""
    if change.undone and change.when.step != run.when.step and run.when.before(change.when):
        return True
    history = facts.files.get(change.path or "", [change])
    first, last = history[0], history[-1]
    is_gone = last.kind == "delete" and last.certain
    if first.kind == "create" and run.when.before(first.when) and is_gone:
        return True
    is_later = run.when.step < min(change.when.step, last.when.step)
    if not (is_later and last.when.observed and last.sha256):
        return False
    since = history[bisect(history, run.when.step, key=lambda one: one.when.step)]
    return since.original_sha256 == last.sha256 and run.when.before(since.when)
