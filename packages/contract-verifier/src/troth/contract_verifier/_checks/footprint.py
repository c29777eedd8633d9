"""Where a run's changes lie so far, for asking whether a check has to do with them."""

import posixpath
from collections.abc import Mapping, Sequence
from itertools import islice

from troth.contract_verifier import _paths as paths
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._checks.spec import pattern
from troth.contract_verifier._shell.programs import operands
from troth.contract_verifier._shell.wrappers import IN_CONTAINER, Invocation
from troth.contract_verifier._story import Change


class Footprint:
    """An index of `files`, which grows. Each file is looked at once, however many checks ask."""

    def __init__(self, folder: str, files: Mapping[str, Sequence[Change]]) -> None:
        self._folder, self._files = folder, files
        self._names: list[str] = []
        self._folders: set[str] = set()  # Every folder above a changed file.
        self._created: set[str] = set()  # Names of new files, without their endings.
        self._searched: dict[str, tuple[int, bool]] = {}

    def has_file_named(self, names: str) -> bool:
        """Whether the name of some changed file matches this pattern."""
        self._catch_up()
        start, found = self._searched.get(names, (0, False))
        found = found or any(map(pattern(names).fullmatch, self._names[start:]))
        self._searched[names] = len(self._names), found
        return found

    def has_created(self, program: Invocation) -> bool:
        """Whether one of the program's operands is a file or a class that the run made."""
        self._catch_up()
        given = operands(program.args)
        if program.name == "java":
            return any(word.rpartition(".")[2] in self._created for word in given)
        changes = (self._files.get(paths.resolve(word, program.cwd)) for word in given[:2])
        return any(found and found[0].kind in ("create", "write") for found in changes)

    def is_outside(self, selection: Selection, program: Invocation) -> bool:
        """Whether the tests lie wholly outside the working folder."""
        by_path = selection.is_python and IN_CONTAINER not in program.env
        places = selection.targets if by_path else [selection.cwd]
        if any(_overlap(self._folder, place) for place in places):
            return False
        self._catch_up()
        at_changes = selection.cwd in self._folders
        return not (at_changes and any(_overlap(selection.cwd, place) for place in places))

    def _catch_up(self) -> None:
        if count := len(self._files) - len(self._names):
            for path in islice(reversed(self._files.keys()), count):  # type: ignore[call-overload]
                self._add(path)

    def _add(self, path: str) -> None:
        folder, name = posixpath.split(path)
        self._names.append(name)
        if self._files[path][0].kind in ("create", "write"):
            self._created.add(name.partition(".")[0])
        while (folder or ".") not in self._folders:
            self._folders.add(folder or ".")
            folder = posixpath.dirname(folder)


def _overlap(one: str, other: str) -> bool:
    return paths.contains(one, other) or paths.contains(other, one)
