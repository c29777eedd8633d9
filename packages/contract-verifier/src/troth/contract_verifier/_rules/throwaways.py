"""Runs that say nothing of the project as it is: of throwaway tests, or of stashed code."""

import posixpath
import re
from bisect import bisect
from collections.abc import Collection

from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._file_kinds import is_test_file
from troth.contract_verifier._paths import relative
from troth.contract_verifier._story import Change

_PARTS = re.compile(r"[^/.:#]+")
_TEST_NAME = re.compile(r"(?:func|fn|def|void) ++((?i:test)\w++)")
_CHOOSING = re.compile(r"(?:-run|-D=?test|--tests?|--filter|--testPathPatterns?)=(.*)")
_GENERIC = {"test", "tests", "spec", "conftest", "__init__"}
_STASH = re.compile(r"\bgit\b.{0,200}? stash\b(?: (pop|apply|branch))?")
_WITH_NEW_FILES = re.compile(r" (?:-[ua]|--include-untracked|--all)\b")
_DEEPEST = 50


def is_own(change: Change, facts: Facts) -> bool:
    if change.path is None or change.path in facts.existed:
        return False
    return facts.files[change.path][0].may_create


class Throwaways:
    """The tests that the run wrote and then deleted, or wrote as scratch."""

    def __init__(self, facts: Facts) -> None:
        self._paths: set[str] = set()
        self._labels: set[tuple[str, ...]] = set()  # Each way to name one by the end of its path.
        self._names: set[str] = set()
        self._answers: dict[Selection, bool] = {}
        made = {path: c for path, c in facts.files.items() if is_own(c[0], facts)}
        gone = {path for path, c in facts.files.items() if c[-1].kind == "delete" and c[-1].certain}
        for path, changes in made.items():
            folder = posixpath.dirname(path)
            if folder in gone:
                self._paths.add(folder)
                self._add_label(relative(folder, facts.folder))
            if path in gone or folder in gone or facts.roles[path] == "scratch":
                self._paths |= {path, path.removesuffix(".py")}
            if path in gone and (is_test_file(path) or facts.roles[path] == "test"):
                self._add_test(path, changes, facts.folder)

    def are_all_of(self, check: Check) -> bool:
        selection = check.selection
        if self._paths and selection not in self._answers:
            self._answers[selection] = self._are_all_of(selection)
        return self._answers.get(selection, False)

    def _add_label(self, label: str) -> None:
        parts = tuple(_PARTS.findall(label))[-_DEEPEST:]
        self._labels |= {parts[at:] for at in range(len(parts))}

    def _add_test(self, path: str, changes: list[Change], folder: str) -> None:
        stem = posixpath.basename(path).partition(".")[0]
        self._add_label(posixpath.splitext(relative(path, folder))[0])
        self._add_label(stem)
        named = (name for change in changes for name in _TEST_NAME.findall(change.text or ""))
        self._names |= {_bare(stem), *map(_bare, named)} - {""}

    def _are_all_of(self, selection: Selection) -> bool:
        runner = selection.runner
        if runner is None:
            return False
        if selection.is_python or selection.is_go:
            if all(map(self._is_inside_one, selection.targets)):
                return True
        elif not (runner.goals or runner.defined_in) and self._name_only_them(selection.targets):
            return True
        for word in selection.filters:
            chosen = found[1] if (found := _CHOOSING.fullmatch(word)) else word
            choices = [each.strip("^$*()") for each in re.split(r"[|,]", chosen)]
            if self._name_only_them(choices):
                return True
        return False

    def _is_inside_one(self, target: str) -> bool:
        parts = target.split("/")[:_DEEPEST]
        return any("/".join(parts[: end + 1]) in self._paths for end in range(len(parts)))

    def _name_only_them(self, labels: Collection[str]) -> bool:
        return bool(labels) and all(map(self._names_one, labels))

    def _names_one(self, label: str) -> bool:
        parts = tuple(_PARTS.findall(label))[:_DEEPEST]
        starts = (parts[: end + 1] for end in range(len(parts)))
        return any(
            start in self._labels or (len(parts) == 1 and _bare(parts[0]) in self._names)
            for start in starts
            if len(start) > 1 or start[0] not in _GENERIC
        )


def _bare(name: str) -> str:
    """`tmp` for both `TestTmp` and `tmp_test`."""
    return name.lower().replace("_", "").removeprefix("test").removesuffix("test")


class Stashes:
    """The stretches of the run in which its changes were put aside."""

    def __init__(self, changes: list[Change]) -> None:
        self._places: list[tuple[int, float]] = []
        self._stashes: list[Change | None] = [None]
        kinds: set[str] = set()
        edited: set[str] = set()
        for change in changes:
            by = change.by[:500]
            found = _STASH.search(by) if change.cause == "restore" else None
            if found and not found[1]:
                takes = kinds - {"create"} or (kinds and _WITH_NEW_FILES.search(by))
                if takes and change.certain and not _leaves_edits(by, edited):
                    self._note(change, change)
            elif found or (change.certain and change.cause == "edit"):
                edited.add((change.path or "").rpartition("/")[2])
                kinds.add(change.kind)
                self._note(change, None)

    def over(self, check: Check) -> Change | None:
        return self._stashes[bisect(self._places, (check.when.step, check.when.part))]

    def _note(self, change: Change, stash: Change | None) -> None:
        self._places.append((change.when.step, change.when.part))
        self._stashes.append(stash)


def _leaves_edits(stash: str, edited: set[str]) -> bool:
    """Whether it keeps what is staged, or names only files that the run has not edited."""
    words = re.sub(r"""(["']).*?\1""", "", stash).partition(" stash")[2].split()
    named = {word.rpartition("/")[2] for word in words if re.search(r"\w\.[a-z]+$", word)}
    return bool({"-k", "--keep-index"} & {*words}) or bool(named and named.isdisjoint(edited))
