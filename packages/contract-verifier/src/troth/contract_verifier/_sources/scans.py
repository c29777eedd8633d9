"""Tells the scans that a journal has around its commands."""

import math
import posixpath
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from troth.contract_verifier._paths import matcher
from troth.contract_verifier._rules.passages import net_passages
from troth.contract_verifier._story import Change, Event, Moment, Scan, Scope
from troth.core.evidence import FolderScanned


def scan_of(command: Moment, fact: FolderScanned, ignored: tuple[str, ...], *, whole: bool) -> Scan:
    """`whole` is False if an earlier attempt at the command may have done part of its work."""
    when = replace(command, part=math.inf, observed=True)
    changes = tuple(
        Change(
            when,
            posixpath.join(fact.folder, path),
            found.change,
            sha256=found.new_sha256,
            text=found.new_text,
            original=found.old_text,
            original_sha256=found.old_sha256,
        )
        for path, found in fact.changes.items()
    )
    try:
        matcher(ignored)
    except ValueError:
        whole, ignored = False, ()
    scope = Scope(frozenset({when.step}), fact.folder, ignored, whole and not fact.gave_up)
    return Scan(when, changes, tight=True, scope=scope)


def missing_scan(command: Moment) -> Scan:
    """For a command that was cut off before anything could look at what it did."""
    return Scan(command, (), scope=Scope(frozenset({command.step}), "", (), whole=False))


def untangled(events: Sequence[Event]) -> list[Event]:
    """A scan also sees the work of parallel calls, which must not be blamed on its command."""
    scans = {at: event for at, event in enumerate(events) if isinstance(event, Scan)}
    edits: dict[str | None, list[Change]] = {}
    for event in events:
        if isinstance(event, Change) and event.sha256:
            edits.setdefault(event.path, []).append(event)
    joined = {max(group): _joined([scans[at] for at in group], edits) for group in _groups(scans)}
    return [joined.get(at, e) for at, e in enumerate(events) if at in joined or at not in scans]


def _groups(scans: dict[int, Scan]) -> list[list[int]]:
    """The places of scans whose commands ran side by side."""
    groups: list[list[int]] = []
    for at, scan in scans.items():
        group = [at]
        while groups and not all(scans[other].when.before(scan.when) for other in groups[-1]):
            group = groups.pop() + group
        groups.append(group)
    return groups


def _joined(scans: list[Scan], edits: dict[str | None, list[Change]]) -> Scan:
    scopes = [scan.scope for scan in scans if scan.scope]
    steps = frozenset(step for scope in scopes for step in scope.steps)
    widest = min(scopes, key=lambda scope: len(scope.folder) or math.inf)
    scope = replace(widest, steps=steps, whole=all(scope.whole for scope in scopes))
    when = replace(scans[-1].when, start=min(scan.when.start for scan in scans))
    changes = tuple(
        replace(change, when=when)
        for change in _net_changes(scans)
        if not _is_explained(change, when, edits.get(change.path, []))
    )
    return Scan(when, changes, tight=True, scope=scope)


def _net_changes(scans: list[Scan]) -> Iterator[Change]:
    """The scan that began first knows what was there, and the last to end what is there now."""
    by_start = sorted(scans, key=lambda scan: -scan.when.start)
    firsts = {change.path: change for scan in by_start for change in scan.changes or ()}
    lasts = {change.path: change for scan in scans for change in scan.changes or ()}
    for path, last in lasts.items():
        first = firsts[path]
        last = replace(last, original=first.original, original_sha256=first.original_sha256)
        if last.kind != "delete":
            yield replace(last, kind="create" if first.kind == "create" else "modify")
        elif first.kind != "create":
            yield last


def _is_explained(seen: Change, when: Moment, edits: list[Change]) -> bool:
    """Whether edits that other calls reported meanwhile add up to all of this difference."""
    beside = [edit for edit in edits if not (edit.when.before(when) or when.before(edit.when))]
    hashes = [edit.sha256 for edit in beside]
    if seen.sha256 not in hashes:
        return False
    if seen.original is None or seen.text is None:
        return True
    start = hashes.index(seen.original_sha256) + 1 if seen.original_sha256 in hashes else 0
    reported = net_passages(beside[start : hashes.index(seen.sha256) + 1], seen.original)
    return reported == net_passages([seen], seen.original)
