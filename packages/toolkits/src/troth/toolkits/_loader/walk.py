"""Which files of a folder are loaded. Nothing runs until all are known."""

import os
import re
from pathlib import Path

from troth.core.errors import DefinitionError

_MAX_FILES = 1_000
_MAX_ENTRIES = 100_000
_MAX_DEPTH = 20
_SKIPPED_FOLDER = re.compile(r"(?is)[._].*|tests?|venv|site-packages|node_modules")
_SKIPPED_FILE = re.compile(r"(?is)[._].*|test_.*|.*_test|tests?|conftest|setup")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def real(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links.


def is_source(path: Path) -> bool:
    return path.suffix.lower() == ".py"


class Walk:
    """What a folder holds, by paths relative to it.

    Attributes:
        files: In order of name, and `__init__.py` first in its folder.
        outside: The links that were passed over, since they lead out.
    """

    def __init__(self, root: Path) -> None:
        self.files: list[Path] = []
        self.outside: list[Path] = []
        self._root, self._entries = root, 0
        self._seen = {root}
        self._links: list[Path] = []
        self._enter(root)
        for link in self._links:  # Last, so that what has a path of its own is known by that.
            self._take(link)
        self.files.sort(key=lambda file: file.parent.parts if _is_init(file) else file.parts)
        self._refuse_namesakes()

    def _enter(self, folder: Path) -> None:
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            raise DefinitionError(
                f"Cannot list {folder}: {error.strerror}. Allow it, or start its name with '_'."
            ) from error
        self._entries += len(paths)
        if self._entries > _MAX_ENTRIES:
            raise self._too_much(f"{_MAX_ENTRIES:,} files and folders")
        if len(folder.relative_to(self._root).parts) > _MAX_DEPTH:
            raise self._too_much(f"{_MAX_DEPTH} levels of folders")
        for path in filter(_is_wanted, paths):
            if real(path) == real(folder) / path.name:
                self._take(path)
            elif real(path).is_relative_to(self._root):
                self._links.append(path)
            else:
                self.outside.append(path.relative_to(self._root))

    def _take(self, path: Path) -> None:
        if real(path) in self._seen:
            return
        self._seen.add(real(path))
        if os.path.isfile(path):
            self.files.append(path.relative_to(self._root))
            if len(self.files) > _MAX_FILES:
                raise self._too_much(f"{_MAX_FILES:,} Python files")
        elif os.path.isdir(path) and not any(os.path.lexists(path / m) for m in _ENVIRONMENT_MARKS):
            self._enter(path)

    def _too_much(self, limit: str) -> DefinitionError:
        return DefinitionError(
            f"{self._root} has over {limit}. Give the tools a folder of their own."
        )

    def _refuse_namesakes(self) -> None:
        known = {folder: folder for file in self.files for folder in file.parents}
        for file in self.files:
            if (other := known.setdefault(file.with_suffix(""), file)) != file:
                raise DefinitionError(
                    f"In {self._root}, {file} and {other} would be one module. Rename one."
                )


def _is_init(path: Path) -> bool:
    return path.name == "__init__.py"


def _is_wanted(path: Path) -> bool:
    if os.path.isdir(path):
        return not _SKIPPED_FOLDER.fullmatch(path.name)
    return _is_init(path) or (is_source(path) and not _SKIPPED_FILE.fullmatch(path.stem))
