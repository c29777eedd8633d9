"""Keeps the sheets loaded in a temporary database, in step with their files."""

import contextlib
import hashlib
import os
import shutil
import sqlite3
import tempfile
import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from troth.toolkits._errors import ToolkitError
from troth.toolkits._files.disk import read_bytes
from troth.toolkits._sql.sheets.load import Reading, Remarks, load
from troth.toolkits._sql.sources import SHEET_SCHEMA, find
from troth.toolkits._sql.statements import quoted

_CLOCK_TICK_NS = 2 * 10**9  # The coarsest that file systems have.


@dataclass(frozen=True, slots=True)
class Sheet:
    """`stamp` is None while the file could change again without its times showing it."""

    path: Path
    stamp: tuple[int, ...] | None = None
    sha256: str = ""
    size: int = 0
    remarks: Remarks = field(default_factory=Remarks)
    problem: str = ""


class Copy:
    """A private file, which lasts as long as the catalog or a running call refers to it."""

    def __init__(self, original: "Copy | None") -> None:
        handle, name = tempfile.mkstemp(prefix="troth-sql-", suffix=".db")
        os.close(handle)
        self.path = Path(name).absolute()
        weakref.finalize(self, _remove, self.path, os.getpid())
        if original:
            shutil.copyfile(original.path, self.path)


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:
        path.unlink(missing_ok=True)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """What one call works on. Its copy never changes, so a reload disturbs no running query."""

    databases: dict[str, Path]
    sheets: dict[str, Sheet]
    problems: list[str]
    copy: Copy | None

    @property
    def sheet_schema(self) -> str:
        return SHEET_SCHEMA if self.databases else "main"

    def sheet(self, schema: str, table: str) -> Sheet | None:
        return self.sheets.get(table) if schema == self.sheet_schema else None

    def file_of(self, schema: str, table: str) -> Path | None:
        sheet = self.sheet(schema, table)
        return sheet.path if sheet else self.databases.get(schema)


class Catalog:
    """For one thread at a time."""

    def __init__(self, sources: Sequence[Path], reading: Reading, max_bytes: int) -> None:
        self._sources, self._reading, self._max_bytes = sources, reading, max_bytes
        self._sheets: dict[str, Sheet] = {}
        self._copy: Copy | None = None

    def snapshot(self) -> Snapshot:
        found = find(self._sources)
        if self._copy and not self._copy.path.exists():  # Systems sweep their temporary folders.
            self._sheets, self._copy = {}, None
        try:
            self._update(found.sheets)
        except (OSError, sqlite3.Error) as error:
            raise ToolkitError(
                f"The CSV files could not be loaded into a temporary file: {error}. "
                "Have space freed, or TMPDIR set to a folder that can be written."
            ) from error
        sheets = {name: sheet for name, sheet in self._sheets.items() if not sheet.problem}
        problems = found.problems + [s.problem for s in self._sheets.values() if s.problem]
        if not sheets and not found.databases:
            places = ", ".join(map(str, self._sources))
            raise ToolkitError(" ".join(problems) or f"No SQLite, CSV or TSV file is in {places}.")
        return Snapshot(found.databases, sheets, problems, self._copy if sheets else None)

    def _update(self, paths: dict[str, Path]) -> None:
        sheets, copy, db = {}, self._copy, None
        with contextlib.ExitStack() as stack:
            for name in [*paths, *(self._sheets.keys() - paths.keys())]:
                data = None
                if name in paths:
                    sheets[name], data = self._current(paths[name], self._sheets.get(name))
                if data is None and _contents(sheets.get(name)) == _contents(
                    self._sheets.get(name)
                ):
                    continue
                if db is None:
                    copy = Copy(copy)
                    db = stack.enter_context(contextlib.closing(sqlite3.connect(copy.path)))
                    db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                db.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
                if data is not None:
                    sheets[name] = self._loaded(db, name, sheets[name], data)
                db.commit()
        self._sheets, self._copy = sheets, copy

    def _current(self, path: Path, known: Sheet | None) -> tuple[Sheet, bytes | None]:
        """The file's state, and its contents if they have yet to be loaded."""
        try:
            status = path.stat()
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if known and (known.path, known.stamp) == (path, stamp):
                return known, None
            settled = stamp if time.time_ns() - status.st_ctime_ns > _CLOCK_TICK_NS else None
            data = read_bytes(path, path.name, self._max_bytes)
        except OSError as error:
            return Sheet(path, problem=f"{path.name!r} cannot be read: {error.strerror}."), None
        except ToolkitError as error:
            return Sheet(path, problem=str(error)), None
        sha256 = hashlib.sha256(data).hexdigest()
        if known and (known.path, known.sha256) == (path, sha256):
            return replace(known, stamp=settled), None
        return Sheet(path, settled, sha256, len(data)), data

    def _loaded(self, db: sqlite3.Connection, name: str, sheet: Sheet, data: bytes) -> Sheet:
        try:
            return replace(sheet, remarks=load(db, name, sheet.path.name, data, self._reading))
        except ToolkitError as error:
            return replace(sheet, problem=str(error))


def _contents(sheet: Sheet | None) -> str:
    return sheet.sha256 if sheet else ""
