"""One look at a folder, and the differences between two. A file is read only if its stat is new."""

import contextlib
import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from troth.core.evidence import FileDifference
from troth.toolkits._errors import ToolkitError
from troth.toolkits._files.disk import read_bytes
from troth.toolkits._shell.ignoring import Ignoring
from troth.toolkits._shell.kinds import decides_tests, has_own_tests, is_code

MAX_ENTRIES = 100_000
MAX_SECONDS = 10
MAX_READS = 2_000
_MAX_READ_BYTES = 20_000_000
_MAX_FILE_BYTES = 2_000_000
_MAX_TEXT_BYTES = 200_000
_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_000_000_000
_DATABASES = (".db", ".sqlite", ".sqlite3")
_SIDE_FILE = re.compile(r"-(?:shm|wal|journal|owner-[0-9a-f]+)$")


class GaveUp(Exception):
    """The message completes "The scan gave up, as …"."""


class Stamp(NamedTuple):
    """No program can set `changed_ns`, so one that puts the old time back is still seen."""

    changed_ns: int
    modified_ns: int
    size: int
    inode: int
    is_link: bool


class File(NamedTuple):
    """`is_settled` is False if a second write could still leave the stamp as it is."""

    stamp: Stamp
    is_settled: bool
    sha256: str | None = None
    text: str | None = None


class Look(NamedTuple):
    """`passed_over` are open databases and, ending in a slash, virtual environments."""

    files: Mapping[str, File]
    passed_over: tuple[str, ...]


def look(root: Path, ignoring: Ignoring, known: Mapping[str, File]) -> Look:
    """`known` is from any earlier look, and only saves reading. Raises `GaveUp`."""
    now, walk = time.time_ns(), _Walk(root, ignoring)
    files: dict[str, File] = {}
    unread = []
    for path, stamp in walk.stamps():
        file = known.get(path)
        if file is None or file.stamp != stamp or not file.is_settled:
            tick = _TICK_NS if stamp.changed_ns % 1_000_000_000 else _COARSE_TICK_NS
            file = File(stamp, is_settled=stamp.changed_ns + tick < now)
            unread.append(path)
        files[path] = file

    def urgency(path: str) -> tuple[bool, bool, bool, int]:
        file, is_test = files[path], decides_tests(path)
        return path not in known, file.is_settled, not is_test, -file.stamp.changed_ns

    room = _MAX_READ_BYTES
    for path in sorted(unread, key=urgency)[:MAX_READS]:
        walk.check_time()
        # Closing a database would drop the locks that this process has on it.
        size = files[path].stamp.size
        if size <= min(room, _MAX_FILE_BYTES) and not path.endswith(_DATABASES):
            room -= size
            files[path] = _read(root, path, files[path], known.get(path))
    return Look(files, tuple(walk.passed_over))


def differences(before: Look, after: Look) -> Iterator[tuple[str, FileDifference]]:
    """Files that were there come first, as they matter most if the list is cut short."""
    passed_over = {*before.passed_over, *after.passed_over}
    folders = tuple(path for path in before.passed_over if path.endswith("/"))
    for path, old in before.files.items():
        new = after.files.get(path)
        if new is None and path not in passed_over:
            yield path, FileDifference("delete", old.sha256)
        elif new is not None and _differs(old, new):
            yield path, FileDifference("modify", old.sha256, new.sha256, old.text, new.text)
    for path, new in after.files.items():
        if not (path in before.files or path in passed_over or path.startswith(folders)):
            text = new.text if decides_tests(path) else None  # New doctests can weaken none.
            yield path, FileDifference("create", new_sha256=new.sha256, new_text=text)


def _differs(old: File, new: File) -> bool:
    return old.sha256 != new.sha256 if old.sha256 and new.sha256 else old.stamp != new.stamp


def _read(root: Path, path: str, file: File, earlier: File | None) -> File:
    try:
        if file.stamp.is_link:
            data = b"link\0" + os.fsencode(os.readlink(root / path))
        else:
            data = read_bytes(root / path, path, _MAX_FILE_BYTES)
    except (OSError, ToolkitError):
        return file
    is_compared = decides_tests(path) or has_own_tests(path, data) or (earlier and earlier.text)
    is_text = len(data) <= _MAX_TEXT_BYTES and b"\0" not in data
    text = data.decode("utf-8-sig", "replace") if is_compared and is_text else None
    return file._replace(sha256=hashlib.sha256(data).hexdigest(), text=text)


def _stamp(info: os.stat_result) -> Stamp:
    is_link = stat.S_ISLNK(info.st_mode)
    return Stamp(info.st_ctime_ns, info.st_mtime_ns, info.st_size, info.st_ino, is_link)


class _Walk:
    """Follows no link, and passes over pipes, sockets and devices."""

    def __init__(self, root: Path, ignoring: Ignoring) -> None:
        self.passed_over: list[str] = []
        self._root, self._ignoring = root, ignoring
        self._count, self._deadline = 0, time.monotonic() + MAX_SECONDS

    def stamps(self) -> Iterator[tuple[str, Stamp]]:
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            entries = self._entries(prefix)
            if prefix and {"pyvenv.cfg", "bin", "lib"} <= entries.keys():
                self.passed_over.append(prefix)
                continue
            is_ignored = self._ignoring.enter(prefix, has_rules=".gitignore" in entries)
            in_use = _open_databases(entries)
            self.passed_over += [prefix + name for name in in_use]
            for name, entry in entries.items():
                self.check_time()
                path = prefix + name
                try:
                    if entry.is_dir(follow_symlinks=False):
                        waiting += [] if is_ignored(f"{path}/") else [f"{path}/"]
                    elif not (name in in_use or is_ignored(path)) and (
                        entry.is_symlink() or entry.is_file()
                    ):
                        yield path, _stamp(entry.stat(follow_symlinks=False))
                except OSError:
                    continue

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise GaveUp(f"it took over {MAX_SECONDS} seconds")

    def _entries(self, prefix: str) -> dict[str, os.DirEntry[str]]:
        """A folder that is gone or closed has none, so its files count as deleted."""
        entries = {}
        with contextlib.suppress(OSError), os.scandir(f"{self._root}/{prefix}") as listing:
            for entry in listing:
                entries[entry.name] = entry
                self._count += 1
                if self._count > MAX_ENTRIES:
                    raise GaveUp(f"the folder has over {MAX_ENTRIES:,} entries")
        return entries


def _open_databases(names: Mapping[str, object]) -> set[str]:
    """With their side files. The run's own store changes during a command, and is nobody's work."""
    databases = {name.removesuffix("-shm") for name in names if name.endswith("-shm")}
    databases = {name for name in databases if not is_code(name)}
    return {name for name in names if _SIDE_FILE.sub("", name) in databases} if databases else set()
