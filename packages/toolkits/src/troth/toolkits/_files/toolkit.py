"""`Files`: the file tools, and the evidence that they record."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from troth.core import current, stable, tool
from troth.core.diagnostics import check_count
from troth.core.errors import UsageError
from troth.core.evidence import FileChanged, FileRead, attach
from troth.toolkits._errors import ToolkitError
from troth.toolkits._files import disk, views
from troth.toolkits._files.root import Root
from troth.toolkits._files.text import TextFile, decode
from troth.toolkits._files.walk import files_below
from troth.toolkits._toolkit import Toolkit, check_encoding, check_flag, existing_folder

_MAX_SEARCH_LENGTH = 1000


@stable
class Files(Toolkit):
    """Tools for the text files in one folder. No path or link leads them out of it.

    >>> [tool.name for tool in Files(".", read_only=True)]
    ['read_file', 'list_files', 'search_files']

    Args:
        read_only: Leaves out `write_file` and `edit_file`.
        max_file_bytes: The largest file that is read, searched or written.
        max_output_chars: The most of a file or a listing that one call shows.
        legacy_encoding: The encoding of text files that are not Unicode.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        *,
        read_only: bool = False,
        max_file_bytes: int = 5_000_000,
        max_output_chars: int = 30_000,
        legacy_encoding: str = "cp1252",
    ) -> None:
        check_flag("read_only", read_only)
        check_count("max_file_bytes", max_file_bytes)
        check_count("max_output_chars", max_output_chars)
        check_encoding(legacy_encoding)
        self._root = Root(existing_folder("The root of Files", root))
        self._max_bytes, self._max_chars = max_file_bytes, max_output_chars
        self._legacy_encoding = legacy_encoding
        reading = [
            tool(self._read, name="read_file", idempotent=True),
            tool(self._list, name="list_files", idempotent=True),
            tool(self._search, name="search_files", idempotent=True),
        ]
        writing = [tool(self._write, name="write_file"), tool(self._edit, name="edit_file")]
        super().__init__(reading if read_only else reading + writing)

    @property
    def root(self) -> Path:
        """The folder, as an absolute path with links resolved."""
        return self._root.folder

    def _read(self, path: str, start_line: int = 1, end_line: int | None = None) -> str:
        """Read a text file, or a range of its lines.

        Args:
            path: The file, relative to the project folder.
            start_line: The first line to show, counting from 1.
            end_line: The last line to show.
        """
        with self._located(path) as place:
            data, file = self._load(place, path)
        shown = views.excerpt(file.text, start_line, end_line, self._max_chars)
        attach(_read_of(place, data))
        if file.guessed:
            shown = shown.removesuffix("\n") + f"\n[Not UTF-8, so read as {file.encoding}.]"
        return shown

    def _write(self, path: str, content: str) -> str:
        """Create a text file, or replace all that it holds. Missing folders are created.

        Args:
            path: The file, relative to the project folder.
            content: The whole text of the file.
        """
        with self._located(path) as place:
            if path.endswith("/") or place.is_dir():
                raise ToolkitError(f"{path!r} is a folder. Add the name of a file.")
            disk.check_fits(path, len(content), self._max_bytes)
            place.parent.mkdir(parents=True, exist_ok=True)
            with disk.sole_writer(place.parent):
                before, file = self._load(place, path) if place.exists() else (None, TextFile())
                return self._save(place, path, before, file.rewritten(content))

    def _edit(self, path: str, old: str, new: str) -> str:
        """Replace one passage of a text file.

        Args:
            path: The file, relative to the project folder.
            old: The exact text to replace. It must be in the file exactly once.
            new: The text to put in its place.
        """
        with self._located(path) as place, disk.sole_writer(place.parent):
            before, file = self._load(place, path)
            return self._save(place, path, before, file.edited(old, new))

    def _list(self, path: str = ".", glob: str | None = None) -> str:
        """List the files in a folder and all folders inside it, except those that git ignores.

        Args:
            path: The folder, relative to the project folder.
            glob: List only files that match, such as `*.py`.
        """
        with self._located(path) as place:
            names = map(self._root.name_of, files_below(self._root, place, glob))
            return views.listing(names, self._max_chars, if_empty="[No files.]")

    def _search(
        self, text: str, path: str = ".", glob: str | None = None, ignore_case: bool = False
    ) -> str:
        """Find the lines that hold some text. Each is shown as `file:line:text`.

        Args:
            text: The exact text to find within one line. It is not a regular expression.
            path: The folder or file to search, relative to the project folder.
            glob: Search only files that match, such as `*.py`.
            ignore_case: Whether upper and lower case count as the same.
        """
        if not 0 < len(text) <= _MAX_SEARCH_LENGTH or "\n" in text:
            raise ToolkitError(f"`text` must be one line of 1 to {_MAX_SEARCH_LENGTH} characters.")
        sought = re.compile(re.escape(text), re.IGNORECASE if ignore_case else 0)
        skipped: list[str] = []

        def matches(start: Path) -> Iterator[str]:
            for found in files_below(self._root, start, glob):
                name = self._root.name_of(found)
                try:
                    data, file = self._load(found.resolve(), name)
                except (OSError, ToolkitError):
                    if found == start:
                        raise
                    skipped.append(name)
                else:
                    lines = views.matching_lines(name, file.text, sought)
                    if (first := next(lines, None)) is not None:
                        yield first
                        # Reached only if the listing had room for that line.
                        attach(_read_of(found.resolve(), data))
                        yield from lines

        with self._located(path) as place:
            shown = views.listing(matches(place), self._max_chars, if_empty="[No matches.]")
        if skipped:
            shown += (
                f"\n[Skipped as binary, too large or unreadable: {len(skipped)}, "
                f"such as {skipped[0]!r}.]"
            )
        return shown

    @contextlib.contextmanager
    def _located(self, path: str) -> Iterator[Path]:
        """Give the real place, and put the system's errors about it in a model's terms."""
        try:
            yield self._root.locate(path)
        except FileNotFoundError:
            raise ToolkitError(f"{path!r} does not exist. See what does with list_files.") from None
        except (NotADirectoryError, FileExistsError):
            raise ToolkitError(f"{path!r} uses a file as a folder. Check the path.") from None
        except OSError as error:
            raise ToolkitError(
                f"Cannot use {path!r}: {error.strerror}. No file was changed."
            ) from error

    def _load(self, place: Path, name: str) -> tuple[bytes, TextFile]:
        data = disk.read_bytes(place, name, self._max_bytes)
        return data, decode(data, name, self._legacy_encoding)

    def _save(self, place: Path, name: str, before: bytes | None, after: bytes) -> str:
        """Called under the lock, so that evidence is in the order of the writes."""
        if after == before and not _is_second_attempt():
            return f"{name} holds that already. Nothing was changed."
        disk.check_fits(name, len(after), self._max_bytes)
        decode(after, name, self._legacy_encoding)  # Refuses what could not be read again.
        disk.replace_bytes(place, name, after)
        change: Literal["create", "modify"] = "create" if before is None else "modify"
        attach(FileChanged(str(place), change, hashlib.sha256(after).hexdigest()))
        return f"Created {name}." if before is None else f"Changed {name}."


def _read_of(place: Path, data: bytes) -> FileRead:
    return FileRead(str(place), hashlib.sha256(data).hexdigest(), len(data))


def _is_second_attempt() -> bool:
    """After a crash, the first attempt may have written the file and lost its evidence."""
    try:
        run = current()
    except UsageError:
        return False
    return run.call_key is not None and run.journal.calls[run.call_key].entries > 1
