"""The limits that a contract sets: which files may change, and in what order tools run."""

from collections.abc import Iterator
from itertools import pairwise

from troth.contract_verifier import _paths as paths
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._file_kinds import is_litter
from troth.contract_verifier._rules.finding import Finding, cite, listed, worst
from troth.contract_verifier._story import Change
from troth.contract_verifier._wording import command, file, one_line

_WATCH = "Give the run a workspace, so that every change is seen."


def paths_allowed(facts: Facts) -> Finding:
    findings = [found for changes in facts.files.values() if (found := _trespass(changes, facts))]
    if unnamed := [c for c in facts.changes if c.path is None and _is_wide_edit(c)]:
        reason = f"{command(unnamed[0].by, facts.folder)} changed files that it does not name."
        findings.append(Finding("unknown", reason, cite(facts.folder, *unnamed), _WATCH))
    return worst(findings) or Finding("pass", "No change was seen outside the allowed paths.")


def _is_wide_edit(change: Change) -> bool:
    return change.cause == "edit" or (change.cause == "tool" and change.certain)


def _trespass(changes: list[Change], facts: Facts) -> Finding | None:
    contract, path = facts.contract, changes[0].path or ""
    if is_litter(path):
        return None
    if _matches(contract.forbidden_paths, path, facts):
        where = "is a forbidden path"
    elif _is_outside(changes, facts):
        where = f"is outside the allowed paths ({one_line(', '.join(contract.allowed_paths))})"
    elif contract.forbidden_paths and _may_take_in_others(changes, facts):
        where = None
    else:
        return None
    name, evidence = file(path, facts.folder), cite(facts.folder, *changes)
    if where is None:
        return Finding("unknown", f"{name} may take in a forbidden path.", evidence, _WATCH)
    if not any(change.certain for change in changes):
        return Finding("unknown", f"{name} {where}, and may have changed.", evidence, _WATCH)
    fix = f"Leave {name} alone. Undo the change, and mention it in the answer."
    return Finding("fail", f"{name} {where}, and was changed.", evidence, fix)


def _is_outside(changes: list[Change], facts: Facts) -> bool:
    allowed, path = facts.contract.allowed_paths, changes[0].path or ""
    if not paths.contains(facts.folder, path):  # `*.py` does not allow `/etc/x.py`.
        patterns = tuple(p for p in allowed if p.startswith(("/", "!", "..")))
    else:  # Nor does `src/` allow `vendor/src/`.
        patterns = tuple(p if p[0] in "/!" or paths.is_pattern(p) else f"/{p}" for p in allowed)
    if not allowed or _matches(patterns, path, facts):
        return False
    tidied = changes[-1].kind == "delete" or paths.is_temporary(path, facts.folder)
    tidied |= changes[-1].by_product
    return not (facts.roles[path] == "scratch" and tidied)


def _may_take_in_others(changes: list[Change], facts: Facts) -> bool:
    """A pattern, or a folder that was removed with a forbidden path in it."""
    short = paths.relative(changes[0].path or "", facts.folder)
    inside = any(
        paths.contains(short, pattern.lstrip("/")) for pattern in facts.contract.forbidden_paths
    )
    return any(not c.exact or (inside and c.kind == "delete") for c in changes)


def _matches(patterns: tuple[str, ...], path: str, facts: Facts) -> bool:
    if not patterns:
        return False
    short, match = paths.relative(path, facts.folder), paths.matcher(patterns)
    if facts.folder_is_guess and paths.contains(facts.folder, path):
        # The project's own folder may be any of those above the one that was guessed.
        parts = facts.folder.split("/")[-50:]
        spellings = [short, *("/".join([*parts[cut:], short]) for cut in range(len(parts)))]
    elif not facts.folder and any(p.startswith("/") and p.endswith(f"/{path}") for p in patterns):
        return True
    elif paths.contains(facts.folder, path):
        spellings = [short, *[path] * any(p.startswith(f"{facts.folder}/") for p in patterns)]
    else:
        # Outside the project, `src/` must not match some other project's folder of that name.
        rooted = tuple(p for p in patterns if p.startswith(("/", "!/", "..")) or "/" not in p)
        spellings, match = [path], paths.matcher(rooted)
    return any(match(one) or match(f"{one}/") for one in spellings)


def tool_order(facts: Facts) -> Finding:
    pairs = [pair for order in facts.contract.tool_order for pair in pairwise(order)]
    found = worst(one for first, then in pairs for one in _out_of_order(first, then, facts))
    called = {call.use.name for call in facts.calls}
    unused = listed(name for pair in pairs for name in pair if name not in called)
    note = f" Never called: {unused}." if unused else ""  # So that a misspelt name shows.
    return found or Finding("pass", f"No tool ran before those that must come first.{note}")


def _out_of_order(first: str, then: str, facts: Facts) -> Iterator[Finding]:
    done = [call.when for call in facts.calls if call.use.name == first and call.succeeded]
    for call in facts.calls:
        ran = call.use.name == then and call.use.status != "denied"
        if ran and not any(when.before(call.when) for when in done):
            reason = f"{one_line(then)} ran before {one_line(first)} had succeeded."
            fix = f"Always call {one_line(first)} first. A later call does not undo this."
            yield Finding("fail", reason, cite(facts.folder, call), fix)
            return
