"""A story with its shell commands understood: the reads, changes and checks that rules judge."""

import math
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from troth.contract_verifier import _paths as paths
from troth.contract_verifier._checks.finder import CheckFinder
from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._checks.runners import PYTEST
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._shell import effects
from troth.contract_verifier._shell.steps import steps_run
from troth.contract_verifier._shell.syntax import Unreadable
from troth.contract_verifier._story import Change, Command, Ending, Read, Story

_IMPORT = re.compile(r"\b(?:from|import|require)\b.{0,200}")
_MODULES = (".py", ".js", ".mjs", ".ts", ".rb")


@dataclass(frozen=True, slots=True)
class Facts:
    """Sequences are in the order of reporting, and paths are resolved.

    Attributes:
        folder: The working folder, or nothing when the story does not show one.
        files: Each changed file's changes.
        existed: Those of them that are known to be older than the run.
        required: The contract's checks, each with its text.
    """

    ending: Ending
    folder: str
    reads: Sequence[Read]
    changes: Sequence[Change]
    checks: Sequence[Check]
    files: dict[str, list[Change]]
    existed: set[str]
    roles: dict[str, paths.Role]
    required: Sequence[tuple[str, Selection]]

    def role(self, change: Change) -> paths.Role:
        return "source" if change.path is None else self.roles[change.path]


def gather_facts(story: Story, checks: Sequence[str]) -> Facts:
    folder = _working_folder(story)
    reader = _Reader(folder, checks)
    for event in story.events:
        match event:
            case Read():
                reader.reads.append(replace(event, path=paths.resolve(event.path, folder)))
            case Change():
                reader.add(replace(event, path=event.path and paths.resolve(event.path, folder)))
            case Command():
                reader.follow(event)
    return reader.facts(story.ending)


def _working_folder(story: Story) -> str:
    folders = [e.cwd for e in story.events if isinstance(e, Command) and e.cwd]
    files = [e.path for e in story.events if isinstance(e, Read | Change) and e.path]
    return paths.common_folder(folders or [posixpath.dirname(path) for path in files])


def _imported_words(code: str) -> set[str]:
    return set(re.findall(r"[\w-]+", " ".join(_IMPORT.findall(code))))


class _Reader:
    def __init__(self, folder: str, checks: Sequence[str]) -> None:
        self.reads: list[Read] = []
        self.changes: list[Change] = []
        self.checks: list[Check] = []
        self.files: dict[str, list[Change]] = {}
        self._logs: set[str] = set()  # Files that hold a check's output.
        self._folder, self._finder = folder, CheckFinder(folder, checks, (), self.files)

    def facts(self, ending: Ending) -> Facts:
        first_read = {read.path: read.when for read in reversed(self.reads)}
        existed = {
            path
            for path, (first, *_) in self.files.items()
            if first.kind == "modify"
            or (path in first_read and first_read[path].before(first.when))
        }
        return Facts(
            ending=ending,
            folder=self._folder,
            reads=self.reads,
            changes=self.changes,
            checks=self.checks,
            files=self.files,
            existed=existed,
            roles=self._roles(existed),
            required=self._finder.required,
        )

    def _roles(self, existed: set[str]) -> dict[str, paths.Role]:
        """By name, except where the run shows what a file is for."""
        roles = {p: paths.role_of(p, self._folder, existed=p in existed) for p in self.files}
        for log in self._logs - existed:
            is_data = roles[log] == "test" and not paths.is_test_file(log)
            if not is_data and posixpath.splitext(log)[1] in ("", ".txt", ".xml"):
                roles[log] = "scratch"
        code = [c.text for c in self.changes if c.path and roles[c.path] in ("source", "test")]
        imported = _imported_words("\n".join(filter(None, code)))
        for path, role in roles.items():
            stem = posixpath.basename(path).rpartition(".")[0]
            if role == "scratch" and path.endswith(_MODULES) and stem in imported:
                roles[path] = "source"
        for selection in (check.selection for check in self.checks):
            if selection.runner is PYTEST and not any("doctest" in o for o in selection.options):
                roles |= {f: "test" for f in selection.python_files if roles.get(f) == "source"}
        return roles

    def add(self, change: Change) -> None:
        self.changes.append(change)
        if change.path is not None:
            self.files.setdefault(change.path, []).append(change)

    def follow(self, command: Command) -> None:
        cwd = paths.resolve(command.cwd or ".", self._folder)
        try:
            steps = steps_run(command, cwd)
        except Unreadable:
            self.add(Change(command.when, None, certain=False, by=command.text))
            return
        logged = set()
        for step in steps:
            when = replace(command.when, part=step.order)
            self.reads += effects.reads_of(step, when, command.output or "")
            changes = list(effects.redirected_changes(step, when))
            if check := self._finder.check(step, steps, command):
                self.checks.append(check)
                logged.add(step.order)
            else:
                own = self.files.get(step.program.file or "", [])
                script = "\n".join(change.text or "" for change in own)
                changes += effects.program_changes(step, when, script)
            for change in changes:
                if step.order in logged and change.kind == "write" and change.path:
                    self._logs.add(change.path)
                if step.place.background and change.cause != "unseen":
                    forever = replace(when, part=math.inf, end=math.inf)
                    change = replace(change, when=forever, certain=False)
                self.add(change)
