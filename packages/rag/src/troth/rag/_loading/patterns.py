"""Patterns in the style of `.gitignore`, matched against names such as `a/b.md` and `a/c/`."""

import contextlib
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from troth.rag._errors import RagError, UnreadableFile
from troth.rag._loading.decoding import decode
from troth.rag._loading.files import read_bytes
from troth.rag._loading.parsed import Unreadable

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns:
    """A caller's `include` or `exclude`. Letter case is ignored, so `*.pdf` finds `SCAN.PDF`."""

    def __init__(self, option: str, given: Sequence[str]) -> None:
        lines = [given] if isinstance(given, str) else list(given)
        self._is_empty = not lines
        try:
            lines = [re.sub(r"^(!?)\./", r"\1/", str.lower(line)) for line in lines]
            self._spec = _compile(lines)
            self._file_spec = _compile([line for line in lines if not line.endswith("/")])
        except (TypeError, ValueError) as error:
            raise RagError(
                f"`{option}` takes patterns as in .gitignore, such as ['*.md', 'drafts/']; "
                f"got {given!r:.200}."
            ) from error

    def __bool__(self) -> bool:
        return not self._is_empty

    def match(self, name: str) -> bool:
        return self._spec.match_file(name.lower())

    def names_file(self, name: str) -> bool:
        """Whether it matches for more than being in a folder such as `docs/`."""
        return self._file_spec.match_file(name.lower())


class Ignores(msgspec.Struct, frozen=True):
    """The `.gitignore` files that hold in one folder, nearest first, each with its prefix."""

    specs: tuple[tuple[str, "GitIgnoreSpec"], ...] = ()

    def with_file(self, path: Path, prefix: str) -> "Ignores":
        if os.path.islink(path) or not os.path.isfile(path):  # Git follows no such link either.
            return self
        try:
            lines = decode(read_bytes(path), None).splitlines()
        except (UnreadableFile, Unreadable) as error:
            # Going on would index the very files that were meant to be left out.
            raise OSError(None, "its .gitignore is unreadable") from error
        spec = _compile([])
        for line in lines:
            with contextlib.suppress(ValueError):  # Git passes over a line that makes no sense.
                spec += _compile([line])
        return Ignores(((prefix, spec), *self.specs))

    def match(self, name: str) -> bool:
        for prefix, spec in self.specs:
            if (is_ignored := spec.check_file(name.removeprefix(prefix)).include) is not None:
                return is_ignored
        return False


def _compile(lines: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(unicodedata.normalize("NFC", line) for line in lines)
