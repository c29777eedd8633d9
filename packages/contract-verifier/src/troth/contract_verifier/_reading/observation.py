"""Sets what a scan saw against what was reported since the scan before. The scan wins."""

import math
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._file_kinds import is_built, is_code
from troth.contract_verifier._paths import contains, is_watched, relative
from troth.contract_verifier._story import Change, Moment

_STATE = (".db", ".sqlite", ".sqlite3", ".lock", ".prof", ".lcov")


@dataclass(slots=True)
class Window:
    """What was reported between two scans.

    Attributes:
        call: The command or tool call that ended it, if one did.
    """

    opened: float = -math.inf
    changes: list[Change] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    call: Moment | None = None


def reconcile(
    window: Window, seen: Sequence[Change], facts: Facts, *, tight: bool
) -> tuple[list[Change], list[Change]]:
    """The changes that stand, and the reported ones that were not made."""
    by_path = {change.path: change for change in seen}
    reported: dict[str | None, list[Change]] = {}
    for change in window.changes:
        reported.setdefault(change.path, []).append(change)
    standing, refuted = [], []
    hidden = _may_hide_a_round_trip(window)
    for change in window.changes:
        if found := by_path.get(change.path):
            standing.append(_confirmed(change, found, reported[change.path]))
        elif hidden or _is_unwatched(change, facts) or change.when.start < window.opened:
            standing.append(change)  # This scan could not have seen it.
        elif change.certain and change.exact and change.path and change.cause == "edit":
            refuted.append(change)
    vague = [c for c in window.changes if c.path not in by_path]
    standing += [
        _unreported(c, vague, window, facts, tight=tight) for c in seen if c.path not in reported
    ]
    standing.sort(key=lambda change: (change.when.step, change.when.part))
    return standing, refuted


def _is_unwatched(change: Change, facts: Facts) -> bool:
    path = change.path if change.exact else None
    return bool(path and not is_watched(path, facts.folder, facts.unwatched))


def _may_hide_a_round_trip(window: Window) -> bool:
    """In `edit && test && undo` the tree ends as it began, but other code was tested."""
    return any(
        any(change.certain and change.when.before(check.when) for change in window.changes)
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
        suspect = suspects[-1]
        when = _observed(suspect.when, seen.when)
        return replace(seen, when=when, cause=suspect.cause, by=suspect.by)
    if window.call is None:
        return seen
    before = replace(window.call, part=-1, observed=True)
    is_known = path in facts.files and facts.files[path][-1].by_product
    if is_built(relative(path, facts.folder)) and (is_known or seen.kind == "create"):
        return replace(seen, when=before, cause="tool", by_product=True)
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


def _is_written_by(check: Check, path: str, facts: Facts) -> bool:
    """A database, a lock, a build product, or the report that an option names."""
    is_named = re.search(rf"=\S*{re.escape(posixpath.basename(path))}", check.text)
    is_its_kind = path.endswith(_STATE) or is_built(relative(path, facts.folder))
    return bool(is_named or is_its_kind) and not is_code(path)
