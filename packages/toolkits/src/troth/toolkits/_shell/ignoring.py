"""What the scans of a folder leave out, as one list of patterns that a verifier can apply too."""

import functools
import re
from collections.abc import Callable, Collection, Iterator

from pathspec import GitIgnoreSpec

from troth.toolkits._files.root import Root
from troth.toolkits._files.walk import ignore_lines

_NEVER_SOURCE = (
    *(".git", ".hg", ".svn", ".venv/", "node_modules/", "__pycache__/", ".tox/", ".nox/"),
    *(".gradle/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", "*.egg-info/"),
    ".troth-*.tmp",  # The draft of a write that `Files` is making.
)
_SPECIAL = re.compile(r"\[.*\]|[\s!*?/\\\[]")


class Ignoring:
    """Takes in each folder's `.gitignore` as a walk from the top reaches it, or is fixed already.

    Args:
        distrusted: Absolute paths of files that are not followed.
    """

    def __init__(
        self, root: Root, fixed: tuple[str, ...] | None, distrusted: Collection[str] = ()
    ) -> None:
        self._root, self._fixed, self._distrusted = root, fixed, distrusted
        self._own: dict[str, tuple[str, ...]] = {}

    @property
    def patterns(self) -> tuple[str, ...]:
        if self._fixed is not None:
            return self._fixed
        return (*(line for lines in self._own.values() for line in lines), *_NEVER_SOURCE)

    def enter(self, prefix: str, *, has_rules: bool) -> Callable[[str], bool]:
        """A test for the entries of a folder, such as `src/`. A folder's path ends in a slash."""
        if self._fixed is not None:
            return _matcher(self._fixed)
        folder = self._root.folder / prefix
        if has_rules and str(folder / ".gitignore") not in self._distrusted:
            self._own[prefix] = tuple(_placed(ignore_lines(self._root, folder), prefix))
        above = ["", *(prefix[: slash.end()] for slash in re.finditer("/", prefix))]
        return _matcher((*(line for at in above for line in self._own.get(at, ())), *_NEVER_SOURCE))


def _placed(lines: list[str], prefix: str) -> Iterator[str]:
    """The patterns of an inner folder, as they would be written at the top."""
    literal = re.sub(r"[\\*?\[]", r"\\\g<0>", prefix)
    for line in lines:
        if line.strip("!/ \t") and line[0] != "#":
            negation, pattern = ("!", line[1:]) if line[0] == "!" else ("", line)
            anywhere = "" if "/" in pattern.rstrip().rstrip("/") else "**/"
            yield f"{negation}/{literal}{anywhere}{pattern.lstrip('/')}" if prefix else line


@functools.lru_cache(maxsize=8)
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Matching a path costs far more than its `stat`, so the answers are kept."""
    spec = GitIgnoreSpec.from_lines(patterns)
    # A path can match a pattern only if it holds that pattern's longest plain piece.
    pieces = [(max(_SPECIAL.split(line), key=len), _alone(line)) for line in patterns]

    @functools.lru_cache(maxsize=200_000)
    def is_ignored(path: str) -> bool:
        is_named = any(alone.match_file(path) for piece, alone in pieces if piece in path)
        return is_named and spec.match_file(path)

    return is_ignored


@functools.lru_cache(maxsize=4096)
def _alone(line: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines([line])
