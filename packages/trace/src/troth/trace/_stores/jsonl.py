"""Traces in a JSON Lines file, each as `Trace.to_json` gives it.

A new run is appended, and any other change replaces the whole file. No byte of a file is ever
overwritten, so readers need no lock.
"""

import contextlib
import io
import os
import shutil
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from troth.core.diagnostics import log
from troth.trace._stores import files
from troth.trace._stores.jsonl_index import (
    Index,
    Line,
    damage_error,
    digest_of,
    read_index,
    text_of,
)
from troth.trace._stores.query import Query
from troth.trace._stores.summary import Entry, TraceSummary

_CHUNK = 1 << 20


class JsonLinesBackend:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._index = Index()
        self._indexed: tuple[int, ...] = ()  # The state of the file that the index describes.
        self._index_lock = threading.Lock()

    def put(self, entry: Entry) -> None:
        with self._reading():
            pass  # A foreign file is refused before a lock file is left beside it.
        with self._writers_lock(), self._reading() as (file, index):
            earlier = index.lines.get(entry.summary.run_id, [])
            if earlier or index.torn:
                self._rewrite(file, earlier, entry.body + b"\n")
            else:
                self._append(entry)

    def body(self, run_id: str) -> bytes | None:
        with self._reading() as (file, index):
            lines = self._lines_of(run_id, file, index)
            return text_of(lines[-1].read(file)) if lines else None

    def select(self, query: Query) -> list[TraceSummary]:
        with self._reading() as (_, index):
            if index.damage:  # An answer without those lines could pass for a whole one.
                raise damage_error(self._path, index.damage)
            return query.select(index.summaries.values())

    def remove(self, run_id: str) -> bool:
        if self.body(run_id) is None:
            return False
        with self._writers_lock(), self._reading() as (file, index):
            if lines := self._lines_of(run_id, file, index):
                self._rewrite(file, lines)
            return bool(lines)

    def _lines_of(self, run_id: str, file: BinaryIO, index: Index) -> list[Line]:
        """Raises if a damaged line could be this run's."""
        lines, name = index.lines.get(run_id, []), msgspec.json.encode(run_id)
        if suspects := [one for one in index.damage if not lines or name in one.line.read(file)]:
            raise damage_error(self._path, suspects)
        return lines

    @contextlib.contextmanager
    def _reading(self) -> Iterator[tuple[BinaryIO, Index]]:
        with files.explained(self._path), self._index_lock:
            if not files.is_present(self._path):
                self._index, self._indexed = Index(), ()
                yield io.BytesIO(), self._index
                return
            with self._path.open("rb", buffering=_CHUNK // 16) as file:
                if (state := _state_of(file)) != self._indexed:
                    self._index = read_index(file, self._path, self._index.by_digest)
                    self._indexed = state
                yield file, self._index

    @contextlib.contextmanager
    def _writers_lock(self) -> Iterator[None]:
        """SQLite's lock on an empty file works on every system, and ends with its process."""
        lock = self._beside("lock")
        with files.explained(lock):
            files.create_private(lock)
            db = sqlite3.connect(lock, timeout=files.LOCK_WAIT_SECONDS, isolation_level=None)
            with contextlib.closing(db):
                db.execute("PRAGMA journal_mode = MEMORY")
                db.execute("BEGIN IMMEDIATE")
                self._beside("new").unlink(missing_ok=True)  # From a writer that was killed.
                yield

    def _append(self, entry: Entry) -> None:
        files.create_private(self._path)
        with self._path.open("a+b") as file:
            size = file.seek(0, os.SEEK_END)
            added = _missing_newline(file) + entry.body + b"\n"
            file.write(added)
            _sync(file)
            state = _state_of(file)
        if size == 0:
            _sync_folder(self._path.parent)
        if added.startswith(entry.body):  # Otherwise the line before it has grown too.
            self._index.add(entry.summary, Line(size, len(added)), digest_of(entry.body))
            self._indexed = state

    def _rewrite(self, old: BinaryIO, dropped: list[Line], added: bytes = b"") -> None:
        """Copy all else byte for byte, damaged lines too, then swap the files."""
        if not os.access(self._path, os.W_OK):
            raise PermissionError("it is read-only")
        torn, temporary = self._index.torn, self._beside("new")
        files.create_private(temporary)
        try:
            with temporary.open("r+b") as new:
                _copy_without([*dropped, torn] if torn else dropped, old, new)
                new.write(_missing_newline(new) + added)
                _sync(new)
            shutil.copymode(self._path, temporary)
            # The system's own stamp is coarse, and the new file may get a former one's inode.
            os.utime(temporary, ns=(time.time_ns(),) * 2)
            old.close()  # Windows cannot replace an open file.
            os.replace(temporary, self._path)
        finally:
            temporary.unlink(missing_ok=True)
        _sync_folder(self._path.parent)
        if torn:
            log("unfinished_trace_line_removed", path=str(self._path), size=torn.size)

    def _beside(self, suffix: str) -> Path:
        return self._path.with_name(f".{self._path.name}.{suffix}")


def _state_of(file: BinaryIO) -> tuple[int, ...]:
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _copy_without(dropped: list[Line], old: BinaryIO, new: BinaryIO) -> None:
    old.seek(0)
    for line in dropped:
        while chunk := old.read(min(_CHUNK, line.start - old.tell())):
            new.write(chunk)
        old.seek(line.start + line.size)
    shutil.copyfileobj(old, new, _CHUNK)


def _missing_newline(file: BinaryIO) -> bytes:
    """Leaves the position at the end."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
    return b"" if file.read() in (b"", b"\n") else b"\n"


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
