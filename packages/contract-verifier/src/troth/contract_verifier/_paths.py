"""Paths as text: a verdict never looks at the disk."""

import functools
import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Literal

Role = Literal["source", "test", "docs", "scratch"]

UNKNOWN = "…"  # Stands for the part of a word that only the shell knew, such as a variable.

_TEMP = re.compile(r"(?:/private)?(?:/var)?/tmp/[^/]+|(?:/private)?/var/folders(?:/[^/]+){4}")
_LITTER = re.compile(
    r"(?:^|/)(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|htmlcov|[^/]*\.egg-info)"
    r"(?:/|$)|(?:^|/)(?:\.coverage|coverage\.xml|\.DS_Store|nohup\.out)$|\.(?:py[co]|class|o)$"
)
_BUILT = re.compile(
    r"(?:(?:packages|apps|crates)/[^/]+/)?(?:_?build|dist|target|out|obj|coverage|\.next|\.cache)/"
)
_CODE = r"(?:py|[cm]?[jt]sx?|rb|go|rs|php|java|kt|cs|fs|c|cc|cpp|sh|swift|scala|exs?|lua|dart|r|\*)"
_IS_CODE = re.compile(rf"\.{_CODE}$", re.I)
_BACKUP = re.compile(r"\.(?:bak|backup|orig|rej)$")
_LOG = re.compile(r"\.(?:log|tmp)$")
_THROWAWAY = re.compile(
    r"\.(?:out|patch|diff)$|(?:^|/)(?:patch|diff|out|output|log|te?mp)\.txt$"
    r"|^(?:repro|reproduce|reproduction|scratch|scratchpad)(?:[_.-]|\d)[^/]*$|^te?mp\d*\.\w+$"
    r"|^\.?(?:scratch|scratchpad|te?mp)(?:/|$)",
    re.I,
)
_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:(?i:tests?|specs?(?!/.*\.(?:py|ya?ml|json|md)$)|__tests__|__snapshots__|fixtures|testdata|tests[_-]\w+|e2e"
    r"|cypress|(?:unit|integration|functional|android)[_-]?tests?)|[\w.]+\.\w*Tests?|\w+Tests)(?:/|$)"
)
_TEST_FILE = re.compile(
    rf"(?i:^test_.*(?:\.{_CODE}|\*)$|^tests?\.{_CODE}$|^conftest\.py$|\.feature$"
    rf"|[._-](?:tests?|spec|cy|e2e)\.{_CODE}$)"
    r"|\w(?:Tests?|IT|Spec)\d*\.(?:java|kt|cs|fs|php|swift|scala)$"
    rf"|^test(?:\*|[A-Z].*\.{_CODE}$)"
)
_NAMED_DOCUMENT = re.compile(
    r"^(?:readme|changelog|changes|news|notes|todo|licen[cs]e|authors|notice|\w*summary)"
    r"(?:\.(?:txt|md|rst))?$|^readme\..*\.md$",
    re.I,
)
_DOCUMENT = re.compile(r"\.(?:mdx?|markdown|rst|adoc)$|^\.gitignore$", re.I)
_DOCS_ASSET = re.compile(
    r"(?:^|/)docs?/.*\.(?:png|jpe?g|gif|svg)$|^docs?/(?!.*req).*\.(?:txt|html|css)$"
    r"|^(?:docs?/)?(?:whatsnew|changelog(?:\.d)?|news(?:fragments)?|release-?notes)/",
    re.I,
)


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


def is_code(path: str) -> bool:
    return bool(_IS_CODE.search(path))


def matches(path: str, pattern: str) -> bool:
    """As the shell would expand `pattern`: only `**` crosses folders."""
    if braces := re.search(r"\{([^{}]*,[^{}]*)\}", pattern):
        start, rest = pattern[: braces.start()], pattern[braces.end() :]
        rest = re.sub(r"\{[^{}]*\}", "*", rest)  # Each further pair would multiply the work.
        return any(matches(path, start + one + rest) for one in braces[1].split(","))
    is_level = "**" in pattern or path.count("/") == pattern.count("/")
    return is_level and fnmatchcase(path, pattern)


def is_built(path: str) -> bool:
    """Whether a project's path lies where builds write. Deeper down, `build/` is source."""
    return bool(_BUILT.match(path))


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
    if _LITTER.search(short) or is_temporary(path, folder):
        return "scratch"
    # Among tests, an `expected.out` or a `fix.patch` is what they compare with.
    among_tests = _TEST_FOLDER.search(short)
    if not among_tests and (_LOG.search(name) or (not existed and _THROWAWAY.search(short))):
        return "scratch"
    if not existed and _BACKUP.search(name):
        return "scratch"
    if _NAMED_DOCUMENT.search(name) and not (among_tests and name.endswith(".txt")):
        return "docs"
    is_document = _DOCUMENT.search(name) or (_DOCS_ASSET.search(short) and not is_code(name))
    if among_tests:
        return "test"
    return "docs" if is_document else "test" if is_test_file(name) else "source"


def temporary_root(path: str) -> str:
    """The entry of the system's temporary folder that holds `path`, if one does."""
    return found[0] if (found := _TEMP.match(path)) else ""


def is_temporary(path: str, folder: str) -> bool:
    # Projects live in temporary folders too, and the working folder may be one part of them.
    root = temporary_root(path)
    return (
        bool(root) and not contains(root, folder) and (folder == "/" or not contains(folder, path))
    )
