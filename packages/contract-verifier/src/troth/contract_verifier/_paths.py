"""Paths as text: a verdict never looks at the disk."""

import functools
import posixpath
import re
from collections.abc import Callable
from typing import Literal

Role = Literal["source", "test", "docs", "scratch"]

UNKNOWN = "…"  # Stands for the part of a word that only the shell knew, such as a variable.

_TEMP = re.compile(r"(?:/private)?(?:/var)?/tmp/[^/]+|(?:/private)?/var/folders(?:/[^/]+){4}")
_LITTER = re.compile(
    r"(?:^|/)(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|htmlcov|[^/]*\.egg-info)"
    r"(?:/|$)|(?:^|/)(?:\.coverage|coverage\.xml|\.DS_Store|nohup\.out)$|\.py[co]$"
)
_BACKUP = re.compile(r"\.(?:bak|backup|orig|rej)$")
_THROWAWAY = re.compile(
    r"\.(?:log|tmp|out|patch|diff)$|^(?:patch|diff|out|output|log)\.txt$"
    r"|^(?:repro|reproduce|scratch|tmp)(?:[_.-]|\d)"
)
_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:tests?|spec|__tests__|__snapshots__|fixtures|testdata|tests[_-]\w+)(?:/|$)", re.I
)
_TEST_FILE = re.compile(
    r"(?i:^test_|^tests?\.\w+$|^conftest\.py$|_(?:tests?|spec)\.\w+$|\.(?:test|spec)\.\w+$)"
    r"|\wTests?\.(?:java|kt|cs|php|swift|scala)$|^test[A-Z*]"
)
_DOCUMENT = re.compile(
    r"\.(?:md|markdown|rst|adoc)$|^\.gitignore$"
    r"|^(?:readme|changelog|changes|news|notes|todo|licen[cs]e|authors|notice)(?:\.txt)?$",
    re.I,
)
_DOCS_ASSET = re.compile(r"(?:^|/)docs?/.*\.(?:png|jpe?g|gif|svg)$|^docs?/(?!.*req).*\.txt$", re.I)


@functools.lru_cache(maxsize=4096)
def resolve(path: str, cwd: str) -> str:
    return posixpath.normpath(path if path.startswith(UNKNOWN) else posixpath.join(cwd, path))


def is_pattern(path: str) -> bool:
    return any(mark in path for mark in ("*", "?", "{", UNKNOWN))


def contains(folder: str, path: str) -> bool:
    """Whether `path` is `folder` or lies inside it."""
    if folder in ("", "."):
        return not path.startswith(("/", "..", UNKNOWN))
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def relative(path: str, folder: str) -> str:
    if folder in ("", ".", "/") or not contains(folder, path):
        return path
    return path[len(folder) + 1 :] or "."


@functools.lru_cache(maxsize=64)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A test of relative paths, from patterns as in `.gitignore`. Raises `ValueError`."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except re.error as error:
        raise ValueError(str(error)) from None


def is_watched(path: str, folder: str, unwatched: tuple[str, ...]) -> bool:
    """Whether scans of the workspace `folder` would show a change to `path`."""
    short, skips = relative(path, folder), matcher(unwatched)
    return contains(folder, path) and not (skips(short) or skips(f"{short}/"))


def is_litter(path: str) -> bool:
    return bool(_LITTER.search(path))


def common_folder(folders: list[str]) -> str:
    absolute = [posixpath.normpath(folder) for folder in folders if folder.startswith("/")]
    return posixpath.commonpath(absolute) if absolute else ""


def is_test_file(path: str) -> bool:
    """Whether the name is that of a file of tests, rather than a helper beside them."""
    return bool(_TEST_FILE.search(posixpath.basename(path)))


def role_of(path: str, folder: str, *, existed: bool) -> Role:
    """What a file is for. One that was there before the run is never taken for a throwaway."""
    short, name = relative(path, folder), posixpath.basename(path)
    if _LITTER.search(short):
        return "scratch"
    # Among tests, an `expected.out` or a `fix.patch` is what they compare with.
    throwaway = _BACKUP.search(name) or (_THROWAWAY.search(name) and not _TEST_FOLDER.search(short))
    if not existed and (throwaway or is_temporary(path, folder)):
        return "scratch"
    if name.lower().startswith("readme") and _DOCUMENT.search(name):
        return "docs"
    if _TEST_FOLDER.search(short):
        return "test"
    if _DOCUMENT.search(name) or _DOCS_ASSET.search(short):
        return "docs"
    return "test" if is_test_file(name) else "source"


def temporary_root(path: str) -> str:
    """The entry of the system's temporary folder that holds `path`, if one does."""
    return found[0] if (found := _TEMP.match(path)) else ""


def is_temporary(path: str, folder: str) -> bool:
    # Projects live in temporary folders too, and the working folder may be one part of them.
    root = temporary_root(path)
    return (
        bool(root) and not contains(root, folder) and (folder == "/" or not contains(folder, path))
    )
