"""Finds the files below a folder that a person would count as the project's."""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from troth.toolkits._errors import ToolkitError
from troth.toolkits._files.disk import read_bytes
from troth.toolkits._files.root import Root
from troth.toolkits._files.text import decode

_SKIPPED = frozenset({".git", ".hg", ".svn", ".venv", "__pycache__", "node_modules"})
_MAX_IGNORE_BYTES = 200_000
_MAX_GLOB_LENGTH = 200
_MAX_GLOB_STARS = 8  # Matching backtracks at each one.

_Rules = tuple[tuple[Path, GitIgnoreSpec], ...]


def files_below(root: Root, start: Path, glob: str | None) -> Iterator[Path]:
    """In order of name, a folder's own files first. `start` itself is never skipped."""
    wanted = _glob_spec(glob) if glob else None
    for path in _walk(root, start) if stat.S_ISDIR(start.stat().st_mode) else [start]:
        if wanted is None or wanted.match_file(root.name_of(path)):
            yield path


def _walk(root: Root, start: Path) -> Iterator[Path]:
    waiting = [(start, _rules_above(root, start))]
    while waiting:
        folder, rules = waiting.pop()
        rules += _rules_in(root, folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            if folder == start:
                raise
            continue
        inner = []
        for entry in entries:
            path, is_folder = folder / entry.name, entry.is_dir(follow_symlinks=False)
            if entry.name in _SKIPPED or _is_ignored(path, rules, is_folder=is_folder):
                continue
            if is_folder:
                inner.append((path, rules))
            elif (not entry.is_symlink() or root.follow(path)) and entry.is_file():
                yield path
        waiting += reversed(inner)


def _rules_above(root: Root, start: Path) -> _Rules:
    above = [folder for folder in reversed(start.parents) if folder.is_relative_to(root.folder)]
    rules = tuple(rule for folder in above for rule in _rules_in(root, folder))
    return () if _is_ignored(start, rules, is_folder=True) else rules


def _rules_in(root: Root, folder: Path) -> _Rules:
    lines = ignore_lines(root, folder)
    return ((folder, GitIgnoreSpec.from_lines(lines)),) if lines else ()


def ignore_lines(root: Root, folder: Path) -> list[str]:
    """The lines of the folder's own `.gitignore`, if it has one."""
    file = folder / ".gitignore"
    if os.path.isfile(file) and root.follow(file):
        with contextlib.suppress(OSError, ToolkitError):
            text = decode(read_bytes(file, file.name, _MAX_IGNORE_BYTES), file.name, "latin-1").text
            return list(_valid_patterns(text.split("\n")))
    return []


def _valid_patterns(lines: Iterable[str]) -> Iterator[str]:
    """Git passes over a line that it cannot read, and keeps the rest."""
    for line in lines:
        with contextlib.suppress(ValueError, re.error):
            GitIgnoreSpec.from_lines([line])
            yield line


def _is_ignored(path: Path, rules: _Rules, *, is_folder: bool) -> bool:
    for folder, spec in reversed(rules):
        name = path.relative_to(folder).as_posix() + ("/" if is_folder else "")
        if (ignored := spec.check_file(name).include) is not None:
            return ignored
    return False


def _glob_spec(glob: str) -> GitIgnoreSpec:
    simple = len(glob) <= _MAX_GLOB_LENGTH and glob.count("*") <= _MAX_GLOB_STARS
    # In a .gitignore these would quietly match nothing.
    if simple and "{" not in glob and glob[0] not in "!#":
        with contextlib.suppress(ValueError, re.error):
            return GitIgnoreSpec.from_lines(["/" + glob[2:] if glob.startswith("./") else glob])
    raise ToolkitError(
        f"{glob[:80]!r} is not a usable glob. Give one pattern such as '*.py' or 'src/**/*.ts', "
        f"without braces, of at most {_MAX_GLOB_LENGTH} characters and {_MAX_GLOB_STARS} stars."
    )
