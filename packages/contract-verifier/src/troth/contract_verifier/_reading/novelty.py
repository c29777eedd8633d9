"""Tells a new file from an overwritten one, where a redirect or a tool does not say.

An agent can overwrite only a file whose name it was shown or could guess.
"""

import posixpath
import re

from msgspec.structs import replace

from troth.contract_verifier import _paths as paths
from troth.contract_verifier._file_kinds import is_test_file, role_of
from troth.contract_verifier._shell.programs import has_flag, operands
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._story import Change, Command, Read

# Each look searches all that the run was shown, so their number has to be bounded.
_MAX_LOOKS = 40
_USUAL = re.compile(
    r"(?i)readme|changelog|license|makefile|dockerfile|justfile|gemfile|rakefile|setup|conftest"
    r"|__\w+__|main|app|index|lib|mod|utils?|helpers?|config|settings|models|views|urls|types"
    r"|server|cli|core|tests?|pyproject|package|requirements|tsconfig|cargo|go|pom|build|tox|pytest"
    r"|jest|vitest|ci|"
)
_USUAL_FOLDERS = (
    "src",
    "pkg",
    "cmd",
    "api",
    "services",
    "components",
    "packages",
    "internal",
    "docs",
    "doc",
    "scripts",
    "spec",
    "bin",
    "data",
)
_TEST_AFFIX = re.compile(r"^test_?|_(?:tests?|spec)$|Tests?$")


class Novelty:
    """`folders` are those that the run is known to have made."""

    def __init__(self, project: str, task: str) -> None:
        self.folders: set[str] = set()
        self._project = project
        self._shown: list[object] = [task]
        self._read: set[str] = set()
        self._listings: dict[str, set[str]] = {}
        self._looks = 0
        self._has_looked_around = False

    def show(self, text: object, *, of_project: bool = False) -> None:
        """Note what the agent saw. `of_project` text came from its files or their listing."""
        if text:
            self._shown.append(text)
            self._has_looked_around |= of_project

    def note_read(self, read: Read) -> None:
        if read.certain:
            self._read.add(read.path)
        self.show(read.path, of_project=True)
        self.show(read.text)

    def note_listing(self, steps: list[Step], command: Command) -> None:
        if command.output and not command.cut and (folder := _folder_listed(steps)):
            self._listings[folder] = {word.rstrip("*@") for word in command.output.split()}

    def note_folders(self, mkdir: Step) -> None:
        """`mkdir -p` is content with a folder that is there."""
        is_strict = mkdir.fate.passed and not has_flag(mkdir.program.args, "p", "--parents")
        for name in operands(mkdir.program.args, "-m"):
            folder = paths.resolve(name, mkdir.program.cwd)
            parts = paths.relative(folder, self._project).split("/")[:10]
            unheard = (
                depth
                for depth, part in enumerate(parts, 1)
                if part not in _USUAL_FOLDERS and self._is_unheard_of(f"{part}.py")
            )
            if depth := len(parts) if is_strict else next(unheard, 0):
                self.folders |= {folder, paths.resolve("/".join(parts[:depth]), self._project)}

    def settled(self, first: Change) -> Change:
        """A file's first change, as a creation or a modification where the run shows which."""
        if not (first.path and first.exact and first.cause == "edit"):
            return first
        if first.kind == "create" and first.path in self._read:
            return replace(first, kind="modify")
        if first.kind != "write":
            return first
        folder, name = posixpath.split(first.path)
        # A listing leaves out dot files, and a name without an ending may be a folder's.
        listing = self._listings.get(folder or ".") if name.find(".") > 0 else None
        if listing and name in listing:
            return replace(first, kind="modify")
        is_new = first.certain and (
            folder in self.folders
            or (listing and " " not in name)
            # Nobody creates a file by emptying it.
            or (
                (first.text is None or first.text.strip())
                and self._is_unheard_of(paths.relative(first.path, self._project))
            )
        )
        return replace(first, kind="create") if is_new else first

    def _is_unheard_of(self, path: str) -> bool:
        stem = posixpath.basename(path).partition(".")[0]
        if not self._has_looked_around or self._looks >= _MAX_LOOKS or _USUAL.fullmatch(stem):
            return False
        if role_of(path, "", existed=True) == "test" and not is_test_file(path):
            return False  # Expected results often follow a pattern of names.
        self._looks += 1
        # Whoever has seen `calc.py` can guess `test_calc.py`.
        names = [stem, _TEST_AFFIX.sub("", stem) + "."] if is_test_file(path) else [stem]
        self._shown = [shown := "\n".join(map(str, self._shown))]
        return not any(_has_word(shown, name) for name in names)


def _folder_listed(steps: list[Step]) -> str | None:
    """The folder of a command whose whole output is one plain listing."""
    shown = [step for step in steps if step.program.name != "cd"]
    if len(shown) != 1 or shown[0].program.name != "ls" or not shown[0].fate.passed:
        return None
    program = shown[0].program
    names = operands(program.args) or ["."]
    if len(names) > 1 or paths.is_pattern(names[0]) or has_flag(program.args, "RdImQ", "--"):
        return None
    return paths.resolve(names[0], program.cwd)


def _has_word(text: str, name: str) -> bool:
    if name not in text:
        return False
    end = r"[a-z]{1,4}\b(?![.(])" if name.endswith(".") else r"(?!\w)"
    return bool(re.search(rf"{re.escape(name)}(?<!\w{re.escape(name)}){end}", text))
