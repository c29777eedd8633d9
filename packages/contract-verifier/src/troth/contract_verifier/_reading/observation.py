"""Sets what a scan saw against what was reported since the scan before. The scan wins."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from troth.contract_verifier._facts import Facts
from troth.contract_verifier._file_kinds import is_code, role_of
from troth.contract_verifier._paths import contains, is_watched, resolve
from troth.contract_verifier._reading.attribution import attributed, observed
from troth.contract_verifier._reading.window import Window
from troth.contract_verifier._story import Change, Scan, Scope


def reconcile(
    window: Window, seen: Sequence[Change], facts: Facts, scan: Scan
) -> tuple[list[Change], list[Change]]:
    """The changes that stand, and the reported ones that were not made."""
    scope = scan.scope or Scope(frozenset(), facts.folder, facts.unwatched)
    standing, refuted, is_blind = [], [], False
    if scan.scope:
        standing = [change for change in window.changes if change.when.step not in scope.steps]
        window = window.within(scope)
        is_blind = _misses_the_work(scope, standing, facts)
    by_path = {change.path: change for change in seen}
    reported: dict[str | None, list[Change]] = {}
    for change in window.changes:
        reported.setdefault(change.path, []).append(change)
    hidden = _may_hide_a_round_trip(window)
    for change in window.changes:
        if found := by_path.get(change.path):
            confirmed = _confirmed(change, found, reported[change.path])
            is_shared = change.cause == "tool" and _has_opaque(reported.get(None, []))
            standing.append(replace(confirmed, cause="unseen") if is_shared else confirmed)
        elif not scope.whole:
            standing.append(_unvouched(change))
        elif hidden and scan.scope and change.path is None and by_path.keys() & reported.keys():
            # The scan cannot show whether this program had a hand in a file that was edited too.
            standing.append(replace(change, unlikely=False))
        elif is_blind and not (change.path and change.exact):
            standing.append(change if change.path else replace(change, unlikely=False))
        elif _is_unwatched(change, scope) or change.when.start < window.opened:
            standing.append(change)  # This scan could not have seen it.
        elif hidden:
            is_over = len(scope.steps) == 1 and math.isfinite(change.when.end)
            standing.append(replace(change, undone=is_over))
        elif change.certain and change.exact and change.path and change.cause == "edit":
            refuted.append(change)
    if is_blind or not scope.whole:
        standing += [task for task in window.trusted if task.cause == "unseen"]
    vague = [c for c in window.changes if c.path not in by_path]
    unreported = (change for change in seen if change.path not in reported)
    standing += [attributed(c, vague, window, facts, tight=scan.tight) for c in unreported]
    standing.sort(key=lambda change: (change.when.step, change.when.part))
    return standing, refuted


def _unvouched(change: Change) -> Change:
    """With no scan to clear it, a program of unknown effect may have done anything."""
    if change.path is not None or change.cause != "unseen":
        return change
    return replace(change, unlikely=False) if change.unlikely else replace(change, cause="edit")


def _misses_the_work(scope: Scope, recent: list[Change], facts: Facts) -> bool:
    """Whether the run's results, or code that it has edited, lie where the scan does not look."""
    firsts = (changes[0] for changes in facts.files.values())
    edited = (c.path for c in (*firsts, *recent) if c.path and c.exact and not c.when.observed)
    work = [
        path
        for path in edited
        if is_code(path) and role_of(path, facts.folder, existed=False) in ("source", "test")
    ]
    work += [resolve(path, facts.folder) for path in facts.contract.artifacts]
    return not all(is_watched(path, scope.folder, scope.unwatched) for path in work)


def _is_unwatched(change: Change, scope: Scope) -> bool:
    if not change.exact and change.path:
        return change.path.startswith("/") and not contains(scope.folder, change.path)
    return bool(change.path and not is_watched(change.path, scope.folder, scope.unwatched))


def _has_opaque(changes: list[Change]) -> bool:
    return any(change.cause == "unseen" and not change.unlikely for change in changes)


def _may_hide_a_round_trip(window: Window) -> bool:
    """In `edit && test && undo` the tree ends as it began, but other code was tested."""
    return any(
        any(c.when.before(check.when) for c in window.changes if c.certain or _has_opaque([c]))
        and not all(change.when.before(check.when) for change in window.changes)
        for check in window.checks
    )


def _confirmed(change: Change, seen: Change, reports: list[Change]) -> Change:
    """The first report of a file learns what was there, and the last what is there now."""
    change = replace(change, when=observed(change.when, seen.when), certain=True)
    if change.when.step == reports[0].when.step and change.when.part == reports[0].when.part:
        change = replace(change, kind="create" if seen.kind == "create" else "modify")
        change = replace(change, original=seen.original, original_sha256=seen.original_sha256)
    if change.when.step != reports[-1].when.step or change.when.part != reports[-1].when.part:
        return change
    if seen.kind == "delete" or change.kind not in ("create", "modify"):
        change = replace(change, kind="delete" if seen.kind == "delete" else "modify")
    change = replace(change, sha256=seen.sha256, if_present=False)
    return change if seen.text is None else replace(change, text=seen.text, replaced=None)
