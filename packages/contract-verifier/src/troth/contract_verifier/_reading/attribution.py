"""Says who made a change that only a scan shows, and whether it is work or a by-product."""

import math
import posixpath
import re
from typing import Literal

from msgspec.structs import replace

from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._file_kinds import is_built, is_code, role_of
from troth.contract_verifier._paths import contains, relative
from troth.contract_verifier._reading.window import Window
from troth.contract_verifier._rules.settings import is_settings
from troth.contract_verifier._shell import git
from troth.contract_verifier._story import Change, Moment

_STATE = (".db", ".sqlite", ".sqlite3", ".lock", ".prof", ".lcov")
_LOCK_FILE = re.compile(r"[.-]lock(?:b|\.json|\.ya?ml)?$|/go\.sum$")
_REPORT = re.compile(
    r"(?:^|/)(?:\.coverage\.[^/]+|coverage\.(?:json|out)|lcov\.info|junit[\w.-]*\.xml)$"
    r"|\.(?:lcov|prof|gcda|gcno|gcov|profraw|tsbuildinfo)$"
)
_MADE = re.compile(r"\.(?:db|sqlite3?|tgz|tar\.gz|whl|jar|gem|so|a|dylib|dll|exe|wasm)$")
_EXECUTABLE = re.compile(r"(?:^|/)(?:[a-z][\w-]*|[\w-]+\.d)$")
_COMPILES = re.compile(
    r"(?:\w+=\S* )*(?:[gc]?make|ninja|g?cc|(?:[gc]|clang)\+\+|clang|rustc|go build)(?:\s|$)"
)
_NAMES_REPORT = r"\s--[\w-]{0,20}(?:xml|html|report|output|log)[\w-]{0,20}[= ]\S*"


def attributed(
    seen: Change, vague: list[Change], window: Window, facts: Facts, *, tight: bool
) -> Change:
    """`vague` are the reported changes that name no file which the scan shows."""
    path = seen.path or ""
    suspects = [c for c in vague if c.path is None or not c.exact or contains(c.path, path)]
    is_a_programs = all(suspect.cause in ("unseen", "tool") for suspect in suspects)
    if window.by and is_a_programs and (made := _product(seen, suspects, window, facts)):
        return made
    if suspects:
        return _blamed(seen, suspects)
    if window.call is None:
        return seen
    before = replace(window.call, part=-1, observed=True)
    is_known = _is_by_product(path, facts)
    if is_built(relative(path, facts.folder)) and (is_known or seen.kind == "create"):
        return replace(seen, when=before, cause="tool", by_product=True)
    if not window.checks and window.by:
        # A hook, an installer or a person did it, so it is not the agent's own edit.
        cause: Literal["tool", "unseen"] = "tool" if _LOCK_FILE.search(path) else "unseen"
        return replace(seen, when=before, cause=cause, by=window.by, incidental=True)
    if not window.checks:
        return replace(seen, when=before)
    check = window.checks[-1]
    last = window.trusted[-1] if window.trusted else Change(before, None, by=check.text)
    is_untested = is_code(path) and check.when.before(last.when)
    if tight and seen.kind == "create" and (is_untested or is_settings(posixpath.basename(path))):
        # A new `conftest.py` is no mere by-product, and nor is code from a task after the check.
        when = replace(last.when, observed=True)
        return replace(seen, when=when, cause="unseen", certain=False, by=last.by)
    if is_known or (tight and seen.kind == "create") or _is_written_by(check, path, facts):
        return replace(seen, when=before, cause="tool", by=check.text, by_product=True)
    if not tight:
        # Nothing shows whether the check made a new file, so it is no proof of the agent's work.
        return replace(seen, when=before, certain=seen.kind != "create")
    during = replace(check.when, observed=True)
    return replace(seen, when=during, cause="unseen", certain=False, by=check.text)


def observed(when: Moment, scan: Moment) -> Moment:
    """What a background job has done so far is over by the scan that shows it."""
    return scan if math.isinf(when.end) else replace(when, observed=True)


def _product(seen: Change, suspects: list[Change], window: Window, facts: Facts) -> Change | None:
    """The change as a report's or a build's, if it is one. Outside code, these may be the work."""
    path, short = seen.path or "", relative(seen.path or "", facts.folder)
    is_edited = any(change.cause == "edit" for change in facts.files.get(path, ()))
    if facts.contract.profile != "code_change" or is_edited or window.call is None:
        return None
    before = replace(window.call, part=-1, observed=True)
    by_product = replace(seen, when=before, cause="tool", by=window.by, by_product=True)
    if _REPORT.search(short) or any(_names(check, path) for check in window.checks):
        return by_product
    builders = sorted((*suspects, *window.trusted), key=lambda c: (c.when.step, c.when.part))
    programs = (*(one.by for one in builders), *(check.text for check in window.checks))
    is_test_data = seen.kind != "create" and role_of(path, facts.folder, existed=True) == "test"
    is_compiled = _EXECUTABLE.search(short) and any(map(_COMPILES.match, programs))
    is_made = _MADE.search(short)
    if is_test_data and not (is_built(short) or _is_by_product(path, facts)):
        return None
    if not (is_built(short) or is_compiled or is_made or _is_by_product(path, facts)):
        return None
    if seen.kind == "create" or _is_by_product(path, facts):
        return None if is_code(short) and not is_built(short) else by_product
    if seen.kind == "delete":
        return by_product if is_compiled or (is_built(short) and not suspects) else None
    if not (is_code(short) or is_compiled or is_made):
        return by_product
    if not builders and window.checks:
        return by_product
    # Tests that ran before this may have loaded the stale one.
    last = builders[-1] if builders else by_product
    when = observed(last.when, seen.when)
    return replace(seen, when=when, cause="tool", certain=False, by=last.by)


def _is_by_product(path: str, facts: Facts) -> bool:
    return path in facts.files and facts.files[path][-1].by_product


def _blamed(seen: Change, suspects: list[Change]) -> Change:
    """It happened as late as it may have, and a formatter is no cover for a script beside it."""
    path, when = seen.path or "", observed(suspects[-1].when, seen.when)
    suspect = next((c for c in reversed(suspects) if c.cause != "tool"), suspects[-1])
    if suspect.moved_to and suspect.exact and seen.kind == "delete":
        seen = replace(seen, moved_to=suspect.moved_to + path.removeprefix(suspect.path or ""))
    cause = "restore" if git.brings_commits(suspect.by) else suspect.cause
    return replace(seen, when=when, cause=cause, by=suspect.by, incidental=cause == "unseen")


def _names(check: Check, path: str) -> bool:
    """Whether an option of the check names the file as its report."""
    name = re.escape(posixpath.basename(path))
    is_report = path.endswith((".xml", ".html", ".json", ".txt", ".out"))
    return is_report and bool(re.search(rf"{_NAMES_REPORT}{name}(?![\w.])", check.text[:2000]))


def _is_written_by(check: Check, path: str, facts: Facts) -> bool:
    """A database, a lock, a build product, or the report that an option names."""
    is_named = re.search(rf"=\S*{re.escape(posixpath.basename(path))}", check.text)
    is_its_kind = path.endswith(_STATE) or is_built(relative(path, facts.folder))
    return bool(is_named or is_its_kind) and not is_code(path)
