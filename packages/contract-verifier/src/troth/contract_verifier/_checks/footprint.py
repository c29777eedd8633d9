"""Where a run's changes lie so far, for asking whether a check has to do with them."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise

from troth.contract_verifier import _paths as paths
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._checks.spec import pattern
from troth.contract_verifier._file_kinds import role_of
from troth.contract_verifier._shell.programs import operands
from troth.contract_verifier._shell.wrappers import IN_CONTAINER, Invocation
from troth.contract_verifier._story import Change

# Folders that serve the project around them, and those that hold one project each.
_OF_THE_PROJECT = re.compile(
    r"(?i)[\w.-]*(?:tests?|testing|specs?)|tests?[\w.-]*|__tests__|t|it|e2e|integration|unit|qa"
    r"|functional|acceptance|checks|features|cypress|src|lib|app|build[\w.-]*|bin"
)
_OF_PROJECTS = {"packages", "apps", "services", "libs", "crates", "modules", "projects", "plugins"}
_MANIFEST = re.compile(
    r"go\.(?:mod|sum|work)|package\.json|pyproject\.toml|Cargo\.toml|pom\.xml|setup\.(?:py|cfg)"
    r"|requirements.*\.txt|.*[.-]lock(?:\.\w+)?|tsconfig.*\.json"
)
_PACKAGE_OPTION = re.compile(r"(?:-w|-F|-pl?|--(?:workspace|package|projects|scope))=([\w@/:.-]+)")
_ENDINGS = {
    "python": r".*\.py[ix]?",
    "javascript": r".*\.(?:[cm]?[jt]sx?|vue|svelte)",
    "go": r".*\.go",
    "rust": r".*\.rs",
    "java": r".*\.(?:java|kt|scala|groovy)",
}
_WORDS = re.compile(r"[a-z0-9]+")


class Footprint:
    """An index of `files`, which grows. Each file is looked at once, however many checks ask."""

    def __init__(self, folder: str, files: Mapping[str, Sequence[Change]]) -> None:
        self._folder, self._files = folder or ".", files
        self._names: list[str] = []
        self._created: set[str] = set()  # Names of new files, without their endings.
        self._by_name: dict[str, list[str]] = {}
        self._homes: set[str] = set()  # The folders of new files.
        self._built: set[str] = set()  # Programs compiled from new files.
        self._is_central = False  # Some changed code lies in no folder that could be a project.
        self._searched: dict[str, tuple[int, bool]] = {}
        # The rest are of source and tests alone.
        self._above: set[str] = set()  # Every folder above one.
        self._governed: set[str] = set()  # The folders with a changed manifest.
        self._stems: set[str] = set()
        self._words: set[str] = set()  # The words in the names of `_above`.

    def has_file_named(self, names: str) -> bool:
        """Whether the name of some changed file matches this pattern."""
        if not names:
            return False
        self._catch_up()
        start, found = self._searched.get(names, (0, False))
        found = found or any(map(pattern(names).fullmatch, self._names[start:]))
        self._searched[names] = len(self._names), found
        return found

    def has_code(self) -> bool:
        self._catch_up()
        return bool(self._above)

    def has_removed(self, modules: set[str]) -> bool:
        self._catch_up()
        names = (module + ending for module in modules for ending in ("", ".py", ".js", ".ts"))
        found = (path for name in names for path in self._by_name.get(name, ())[:50])
        return any(self._files[path][-1].kind == "delete" for path in found)

    def is_own(self, program: Invocation) -> bool:
        """Whether the run wrote or changed the program's file, however its path is spelt."""
        file = program.file
        if file is None or file in self._files or file in self._built:
            return file is not None
        self._catch_up()
        if any(file + ending in self._files for ending in (".js", ".ts", ".mjs", ".cjs")):
            return True
        tail = "/" + file.rpartition(paths.UNKNOWN)[2].lstrip("/")
        return any(
            (paths.UNKNOWN in file and f"/{path}".endswith(tail))
            or (path[0] != file[0] and (file.endswith(f"/{path}") or path.endswith(f"/{file}")))
            for path in self._by_name.get(posixpath.basename(file), ())[:50]
        )

    def note_build(self, program: Invocation) -> None:
        """A program that is compiled from a file of the run's is the run's own too."""
        if self.has_created(program):
            outputs = [after for flag, after in pairwise(program.args) if flag == "-o"]
            stems = [posixpath.splitext(posixpath.basename(arg))[0] for arg in program.args[:9]]
            self._built |= {paths.resolve(n, program.cwd) for n in outputs or ["a.out", *stems]}

    def has_created(self, program: Invocation) -> bool:
        """Whether one of the program's operands is a file or a class that the run made."""
        self._catch_up()
        given = operands(program.args)
        if program.name == "java":
            return any(word.rpartition(".")[2] in self._created for word in given)
        named = [paths.resolve(word, program.cwd) for word in given[:3]]
        if given[:1] == ["run"] and program.name in ("go", "cargo", "dotnet"):
            is_new = [path in self._homes and path != program.cwd for path in named]
            if any(is_new) or not self._created.isdisjoint(given[1:2]):
                return True
        changes = map(self._files.get, named)
        return any(found and found[0].may_create for found in changes)

    def is_outside(self, selection: Selection, program: Invocation) -> bool:
        """Whether the tests lie wholly outside the working folder."""
        by_path = selection.is_python and IN_CONTAINER not in program.env
        places = selection.targets if by_path else [selection.cwd]
        if any(_overlap(self._folder, place) for place in places):
            return False
        if self._folder == "." and selection.cwd == paths.UNKNOWN:
            return False  # As in `cd $REPO`, where nothing else says where the project is.
        self._catch_up()
        home = self._home(selection.cwd)
        return not (home in self._above and any(_overlap(home, place) for place in places))

    def is_beside(self, selection: Selection, program: Invocation) -> bool:
        """Whether the tests are those of another part of the project than any changed file."""
        if not self.has_code() or IN_CONTAINER in program.env or selection.cwd == paths.UNKNOWN:
            return False
        home = self._home(selection.cwd)
        is_below = home != self._folder and paths.contains(self._folder, home)
        if is_below and not self._is_touched(home):
            if self._is_central and self.has_file_named(_ENDINGS.get(selection.language, ".*")):
                return False
            return not any(self._is_touched(self._part(selection, t)) for t in _paths(selection))
        if packages := _packages(selection):
            in_parts = not self._words.isdisjoint(_OF_PROJECTS)
            return in_parts and all(name not in self._words for name in packages)
        targets = _paths(selection)
        return bool(targets) and not any(
            _subject(target) in self._stems or self._is_touched(self._part(selection, target))
            for target in targets
        )

    def _home(self, folder: str) -> str:
        """The project that a folder belongs to: `a` for `a/tests/unit`."""
        if folder == self._folder:
            return folder
        parts = paths.relative(folder, self._folder).split("/")
        own = next((i for i, part in enumerate(parts) if _OF_THE_PROJECT.fullmatch(part)), None)
        if own is None or not parts[0]:
            return folder
        return paths.resolve("/".join(parts[:own]) or ".", self._folder)

    def _part(self, selection: Selection, target: str) -> str:
        """The folder whose code the tests at `target` are there for."""
        if selection.is_go:
            folder = posixpath.dirname(target) if target.endswith(("...", ".go")) else target
            if paths.relative(folder, self._folder) == "cmd":
                return self._folder  # The commands import the rest.
            is_suite = _OF_THE_PROJECT.fullmatch(posixpath.basename(folder))
            return self._home(folder) if is_suite else folder or "."
        base = self._home(selection.cwd)
        base = base if paths.contains(base, target) else self._folder
        if target == base or not paths.contains(base, target):
            return base
        first, *rest = paths.relative(target, base).split("/")
        if _OF_THE_PROJECT.fullmatch(first) or "." in first or first.startswith("test"):
            return base
        return paths.resolve(
            f"{first}/{rest[0]}" if first in _OF_PROJECTS and rest else first, base
        )

    def _is_touched(self, folder: str) -> bool:
        if folder in self._above or folder in self._files or paths.contains(folder, self._folder):
            return True
        return bool(self._governed) and any(above in self._governed for above in _upwards(folder))

    def _catch_up(self) -> None:
        if (count := len(self._files) - len(self._names)) > 0:
            for path in islice(reversed(self._files.keys()), count):  # type: ignore[call-overload]
                self._add(path)

    def _add(self, path: str) -> None:
        folder, name = posixpath.split(path)
        stem, is_new = name.partition(".")[0], self._files[path][0].may_create
        self._names.append(name)
        self._by_name.setdefault(name, []).append(path)
        if is_new:
            self._created.add(stem)
            self._homes.add(folder)
        if role_of(path, self._folder, existed=not is_new) not in ("source", "test"):
            return
        self._stems.add(stem)
        top, is_deep, _ = paths.relative(path, self._folder).partition("/")
        self._is_central |= not is_deep or bool(_OF_THE_PROJECT.fullmatch(top))
        if _MANIFEST.fullmatch(name) or paths.is_pattern(folder):
            self._governed.add(folder.partition("/*")[0].strip("*") or ".")
        for above in _upwards(folder) if folder not in self._above else ():
            if above not in self._above:
                self._above.add(above)
                self._words.update(_WORDS.findall(posixpath.basename(above).lower()))


def _upwards(folder: str) -> list[str]:
    parts = folder.split("/")[:50]
    below = ["/".join(parts[:end]) for end in range(len(parts), 0, -1)]
    return [*filter(None, below), "/" if folder.startswith("/") else "."]


def _paths(selection: Selection) -> list[str]:
    """The targets, if all of them are known to be paths."""
    if selection.is_python or selection.is_go:
        found = list(selection.targets)
        # Only an import path has a dot in its first part, and its folder is not known.
        named = (paths.relative(target, selection.cwd).partition("/")[0] for target in found)
        return [] if selection.is_go and any("." in name.strip(".") for name in named) else found
    if all("/" in target for target in selection.targets):
        return [paths.resolve(target, selection.cwd) for target in selection.targets]
    return []


def _packages(selection: Selection) -> list[str]:
    """The last word in the name of each workspace member that is chosen."""
    options = (*selection.options, *selection.filters)
    if selection.runner and selection.runner.name == "task":
        options = tuple(option.replace("--filter=", "-F=") for option in options)
    elif selection.is_python or selection.is_go:
        return []
    names = (found[1] for option in options if (found := _PACKAGE_OPTION.fullmatch(option)))
    return [
        word for name in names if "..." not in name for word in _WORDS.findall(name.lower())[-1:]
    ]


def _subject(target: str) -> str:
    """`calc` for `test_calc.py` and `calc.test.js`."""
    name = posixpath.basename(target.partition(".py")[0])
    return name.partition(".")[0].removeprefix("test_").removesuffix("_test").removesuffix("_spec")


def _overlap(one: str, other: str) -> bool:
    return paths.contains(one, other) or paths.contains(other, one)
