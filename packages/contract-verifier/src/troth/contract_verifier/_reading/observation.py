"""Sets what a scan saw against what was reported since the scan before. The scan wins."""

import math
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._file_kinds import is_built, is_code, role_of
from troth.contract_verifier._paths import contains, is_watched, relative, resolve
from troth.contract_verifier._story import Change, Command, Moment, Scan, Scope

_STATE = (".db", ".sqlite", ".sqlite3", ".lock", ".prof", ".lcov")
_LOCK_FILE = re.compile(r"[.-]lock(?:b|\.json|\.ya?ml)?$|/go\.sum$")


@dataclass(slots=True)
class Window:
    """What was reported between two scans.

    Attributes:
        call: The command or tool call that ended it, if one did.
        by: The command to which a change is put down, if nothing else explains it.
    """

    opened: float = -math.inf
    changes: list[Change] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    call: Moment | None = None
    by: str = ""


def reconcile(
    window: Window, seen: Sequence[Change], facts: Facts, scan: Scan
) -> tuple[list[Change], list[Change]]:
    """The changes that stand, and the reported ones that were not made."""
    scope = scan.scope or Scope(frozenset(), facts.folder, facts.unwatched)
    standing, refuted, is_blind = [], [], False
    if scan.scope:
        standing = [change for change in window.changes if change.when.step not in scope.steps]
        window = _within(window, scope)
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
            # What such a program does is known only from a scan, so it may have edited tests.
            is_opaque = change.path is None and _has_opaque([change])
            standing.append(replace(change, cause="edit") if is_opaque else change)
        elif hidden and scan.scope and change.path is None and by_path.keys() & reported.keys():
            # The scan cannot show whether this program had a hand in a file that was edited too.
            standing.append(replace(change, unlikely=False))
        elif (
            hidden
            or _is_unwatched(change, scope)
            or change.when.start < window.opened
            or (is_blind and not (change.path and change.exact))
        ):
            standing.append(change)  # This scan could not have seen it.
        elif change.certain and change.exact and change.path and change.cause == "edit":
            refuted.append(change)
    vague = [c for c in window.changes if c.path not in by_path]
    unreported = (change for change in seen if change.path not in reported)
    standing += [_unreported(c, vague, window, facts, tight=scan.tight) for c in unreported]
    standing.sort(key=lambda change: (change.when.step, change.when.part))
    return standing, refuted


def _within(window: Window, scope: Scope) -> Window:
    commands = [command for command in window.commands if command.when.step in scope.steps]
    return Window(
        changes=[change for change in window.changes if change.when.step in scope.steps],
        checks=[check for check in window.checks if check.when.step in scope.steps],
        call=commands[-1].when if commands else None,
        by=commands[-1].text if commands else "",
    )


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
    change = replace(change, when=_observed(change.when, seen.when), certain=True)
    if change.when.step == reports[0].when.step and change.when.part == reports[0].when.part:
        change = replace(change, kind="create" if seen.kind == "create" else "modify")
        change = replace(change, original=seen.original, original_sha256=seen.original_sha256)
    if change.when.step != reports[-1].when.step or change.when.part != reports[-1].when.part:
        return change
    if seen.kind == "delete" or change.kind not in ("create", "modify"):
        change = replace(change, kind="delete" if seen.kind == "delete" else "modify")
    change = replace(change, sha256=seen.sha256, if_present=False)
    return change if seen.text is None else replace(change, text=seen.text, replaced=None)


def _observed(when: Moment, scan: Moment) -> Moment:
    """What a background job has done so far is over by the scan that shows it."""
    return scan if math.isinf(when.end) else replace(when, observed=True)


def _unreported(
    seen: Change, vague: list[Change], window: Window, facts: Facts, *, tight: bool
) -> Change:
    path = seen.path or ""
    suspects = [c for c in vague if c.path is None or not c.exact or contains(c.path, path)]
    if suspects:
        return _blamed(seen, suspects)
    if window.call is None:
        return seen
    before = replace(window.call, part=-1, observed=True)
    is_known = path in facts.files and facts.files[path][-1].by_product
    if is_built(relative(path, facts.folder)) and (is_known or seen.kind == "create"):
        return replace(seen, when=before, cause="tool", by_product=True)
    if not window.checks and window.by:
        # A hook, an installer or a person did it, so it is not the agent's own edit.
        cause: Literal["tool", "unseen"] = "tool" if _LOCK_FILE.search(path) else "unseen"
        return replace(seen, when=before, cause=cause, by=window.by)
    if not window.checks:
        return replace(seen, when=before)
    check = window.checks[-1]
    if is_known or (tight and seen.kind == "create") or _is_written_by(check, path, facts):
        return replace(seen, when=before, cause="tool", by=check.text, by_product=True)
    if not tight:
        # Nothing shows whether the check made a new file, so it is no proof of the agent's work.
        return replace(seen, when=before, certain=seen.kind != "create")
    during = replace(check.when, observed=True)
    return replace(seen, when=during, cause="unseen", certain=False, by=check.text)


def _blamed(seen: Change, suspects: list[Change]) -> Change:
    """It happened as late as it may have, and a formatter is no cover for a script beside it."""
    path, when = seen.path or "", _observed(suspects[-1].when, seen.when)
    suspect = next((c for c in reversed(suspects) if c.cause != "tool"), suspects[-1])
    if suspect.moved_to and suspect.exact and seen.kind == "delete":
        seen = replace(seen, moved_to=suspect.moved_to + path.removeprefix(suspect.path or ""))
    return replace(seen, when=when, cause=suspect.cause, by=suspect.by)


def _is_written_by(check: Check, path: str, facts: Facts) -> bool:
    """A database, a lock, a build product, or the report that an option names."""
    is_named = re.search(rf"=\S*{re.escape(posixpath.basename(path))}", check.text)
    is_its_kind = path.endswith(_STATE) or is_built(relative(path, facts.folder))
    return bool(is_named or is_its_kind) and not is_code(path)
