"""One SQLite connection, and the transactions in which it does groups of jobs."""

import asyncio
import contextlib
import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec

from troth.core._stores.sqlite_file import LOCK_WAIT_SECONDS, empty_database, explain, open_database
from troth.core.errors import StoreError, TrothError

Access = Literal["read", "quick write", "write", "synced write"]

_PAGE_BYTES = 4096
# Half of what makes SQLite empty its log by itself, which it would do at any commit.
_PAGES_PER_CHECKPOINT = 500
_PATIENT = {"busy_timeout": LOCK_WAIT_SECONDS * 1000, "wal_autocheckpoint": 1000}
_SETTINGS: dict[Access, dict[str, object]] = {
    "quick write": {"synchronous": "NORMAL", "busy_timeout": 0, "wal_autocheckpoint": 0},
    "write": {"synchronous": "NORMAL", **_PATIENT},
    "synced write": {"synchronous": "FULL", **_PATIENT},
}
_open_files: dict["Connection", tuple[int, Path]] = {}


class Job(msgspec.Struct):
    """Work that raises a `TrothError` must do so before it writes, as its group still commits."""

    work: Callable[[sqlite3.Connection], Any]
    access: Access
    byte_count: int
    future: asyncio.Future[Any]
    result: Any = None
    error: BaseException | None = None


class Connection:
    """For one thread at a time. The file is opened, or created, by the first job that needs it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None
        self._access: Access = "write"
        self._logged_pages = 0.0  # An estimate, since the last checkpoint.

    def settle(self, jobs: list[Job]) -> None:
        """Give each job its result or its error, however long that takes."""
        try:
            self._transact_patiently(jobs)
        except Exception as error:  # noqa: BLE001 - handed to the callers that are waiting
            locked = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            for job in jobs:
                if len(jobs) == 1 or locked:
                    job.error = explain(error, self._path)
                else:
                    self.settle([job])  # One run's bad page must not fail the others.

    def settle_at_once(self, jobs: list[Job]) -> bool:
        """Do the jobs if that needs no wait for a lock or for the disk, and say if it did."""
        if self._db is None or self._logged_pages >= _PAGES_PER_CHECKPOINT:
            return False
        try:
            self._write(self._db, jobs, "quick write")
        except Exception:  # noqa: BLE001 - `settle` meets it again, and waits or explains
            return False
        return True

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None
        _open_files.pop(self, None)

    def _transact_patiently(self, jobs: list[Job]) -> None:
        accesses = {job.access for job in jobs}
        if self._db is None and accesses == {"read"} and not self._path.exists():
            with contextlib.closing(empty_database()) as empty:
                _transact(empty, jobs, "BEGIN")
            return
        db = self._db = self._db or self._open()
        if accesses == {"read"}:
            _transact(db, jobs, "BEGIN")
            return
        if self._logged_pages >= _PAGES_PER_CHECKPOINT:
            # Before the jobs, as the first commit after it syncs the disk too.
            self._logged_pages = 0
            with contextlib.suppress(sqlite3.Error):  # The log only grows, and loses nothing.
                db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        self._write(db, jobs, "synced write" if "synced write" in accesses else "write")

    def _write(self, db: sqlite3.Connection, jobs: list[Job], access: Access) -> None:
        if access != self._access:
            self._access = "read"  # So that a switch that fails halfway is made again.
            for name, value in _SETTINGS[access].items():
                db.execute(f"PRAGMA {name} = {value}").fetchall()
            self._access = access
        _transact(db, jobs, "BEGIN IMMEDIATE")
        self._logged_pages += 2
        for job in jobs:
            self._logged_pages += 0.25 + job.byte_count / _PAGE_BYTES

    def _open(self) -> sqlite3.Connection:
        # A child inherits SQLite's belief that it holds the parent's locks, and would lose writes.
        path = self._path.resolve()
        if any(pid != os.getpid() and other == path for pid, other in list(_open_files.values())):
            raise forked(self._path)
        db = open_database(self._path)
        _open_files[self] = (os.getpid(), path)
        return db


def forked(path: Path) -> StoreError:
    return StoreError(
        f"The store at {path} was open when this process was forked, and SQLite is not safe "
        "across a fork. Close it before forking, or start processes with the 'spawn' method."
    )


def _transact(db: sqlite3.Connection, jobs: list[Job], begin: str) -> None:
    try:
        db.execute(begin)
        for job in jobs:
            try:
                job.result, job.error = job.work(db), None
            except TrothError as error:
                job.error = error
        db.execute("COMMIT")
    except BaseException:
        with contextlib.suppress(sqlite3.Error):
            db.rollback()
        raise
