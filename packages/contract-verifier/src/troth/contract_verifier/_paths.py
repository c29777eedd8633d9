"""Paths as text: a verdict never looks at the disk."""

import functools
import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase

UNKNOWN = "…"  # Stands for the part of a word that only the shell knew, such as a variable.

_TEMP = re.compile(r"(?:/private)?(?:/var)?/tmp/[^/]+|(?:/private)?/var/folders(?:/[^/]+){4}")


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


@functools.lru_cache(maxsize=4096)
def is_watched(path: str, folder: str, unwatched: tuple[str, ...]) -> bool:
    """Whether scans of the workspace `folder` would show a change to `path`."""
    short, skips = relative(path, folder), matcher(unwatched)
    return contains(folder, path) and not (skips(short) or skips(f"{short}/"))


def matches(path: str, pattern: str) -> bool:
    """As the shell would expand `pattern`: only `**` crosses folders."""
    if braces := re.search(r"\{([^{}]*,[^{}]*)\}", pattern):
        start, rest = pattern[: braces.start()], pattern[braces.end() :]
        rest = re.sub(r"\{[^{}]*\}", "*", rest)  # Each further pair would multiply the work.
        return any(matches(path, start + one + rest) for one in braces[1].split(","))
    is_level = "**" in pattern or path.count("/") == pattern.count("/")
    return is_level and fnmatchcase(path, pattern)


def common_folder(folders: list[str]) -> str:
    absolute = [posixpath.normpath(folder) for folder in folders if folder.startswith("/")]
    return posixpath.commonpath(absolute) if absolute else ""


def temporary_root(path: str) -> str:
    """The entry of the system's temporary folder that holds `path`, if one does."""
    return found[0] if (found := _TEMP.match(path)) else ""


def is_temporary(path: str, folder: str) -> bool:
    # Projects live in temporary folders too, and the working folder may be one part of them.
    root = temporary_root(path)
    return (
        bool(root) and not contains(root, folder) and (folder == "/" or not contains(folder, path))
    )
