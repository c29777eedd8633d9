"""What a rule gives back, and how it cites its evidence."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from troth.contract_verifier import _story as s
from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._facts import Call
from troth.contract_verifier._verdict import Status
from troth.contract_verifier._wording import command, file, one_line

MAX_EVIDENCE = 20
_VERBS = {"create": "created", "modify": "changed", "delete": "deleted", "write": "wrote"}
_FETCH_VERBS = {True: "fetched", False: "failed to fetch", None: "requested"}

Cited = s.Effect | Check | Call | s.Approval | s.Probe | s.Gap


class Finding(Struct, frozen=True):
    status: Status
    reason: str
    evidence: tuple[str, ...] = ()
    fix: str = ""


def worst(findings: Iterable[Finding]) -> Finding | None:
    """The first of the gravest findings, with the evidence of all that are as grave."""
    ranked = sorted(findings, key=lambda found: ("fail", "unknown", "pass").index(found.status))
    if not ranked:
        return None
    lines = (
        line for found in ranked if found.status == ranked[0].status for line in found.evidence
    )
    return replace(ranked[0], evidence=tuple(dict.fromkeys(lines))[:MAX_EVIDENCE])


def listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - 5} more" if len(unique) > 5 else ""
    return ", ".join(map(one_line, unique[:5])) + more


def cite(folder: str, *events: Cited) -> tuple[str, ...]:
    lines = (f"{_place(event.when)}: {_what(event, folder)}" for event in events[:MAX_EVIDENCE])
    return tuple(dict.fromkeys(lines))


def _place(when: s.Moment) -> str:
    notes = filter(None, [one_line(when.where), "observed" if when.observed else "reported"])
    return f"step {when.step} ({', '.join(notes)})"


def _what(event: Cited, folder: str) -> str:
    match event:
        case Check():
            return f"{command(event.text, folder)} {event.how}"
        case s.Change():
            verb = _VERBS[event.kind] if event.certain else "may have changed"
            actor = f"{command(event.by, folder)} " if event.by else ""
            return f"{actor}{verb} {file(event.path, folder)}"
        case s.Read():
            return f"{'read' if event.certain else 'may have read'} {file(event.path, folder)}"
        case s.Command(exit_code=code):
            ended = "ran" if code is None else f"exited with {code}"
            return f"{command(event.text, folder)} {ended if event.finished else 'did not finish'}"
        case s.Fetch(status_code=status):
            return f"{_FETCH_VERBS[event.ok]} {one_line(event.url)}" + f" ({status})" * bool(status)
        case s.Retrieval():
            return f"looked up {one_line(event.query)!r}"
        case s.Product():
            verb = {True: "found", False: "did not find", None: "produced"}[event.exists]
            return f"{verb} {file(event.path, folder)}"
        case Call(use=use):
            ended = "succeeded" if event.succeeded else "failed"
            ended = "did not finish" if use.status == "unfinished" else ended
            return f"the tool {one_line(use.name)} {ended}"
        case s.Approval():  # Only a refusal is ever cited.
            return f"{one_line(event.action)} was refused"
        case s.Probe():
            return f"{one_line(event.subject)} {event.fault or 'was as expected'}"
        case s.Gap():
            return one_line(event.what, 300)
