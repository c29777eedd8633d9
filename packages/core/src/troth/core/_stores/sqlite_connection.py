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

Access = Literal["read", "write", "synced write"]

# SQLite would empty its log at any commit, also on the loop. Its own limit is only a backstop.
_PAGES_PER_CHECKPOINT, _BACKSTOP_PAGES = 1000, 2500
_PAGE_BYTES = 4096
_PAGES_PER_COMMIT, _PAGES_PER_JOB = 2, 0.25  # Runs of one group often share a page.
_PATIENT = (f"busy_timeout = {LOCK_WAIT_SECONDS * 1000}", f"wal_autocheckpoint = {_BACKSTOP_PAGES}")
_IMPATIENT = ("busy_timeout = 0", "wal_autocheckpoint = 0")
_open_files: dict["Connection", tuple[int, Path]] = {}


class Job(msgspec.Struct):
    """Work that raises a `TrothError` must do so before it writes, as its group still commits."""

    work: Callable[[sqlite3.Connection], Any]
    access: Access
    byte_count: int
    future: asyncio.Future[Any]
    is_settled: bool = False  # Whether its result or its error is final.
    result: Any = None
    error: BaseException | None = None


class Connection:
    """For one thread at a time. The file is opened, or created, by the first job that needs it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None
        self._settings: tuple[bool, bool] | None = None  # Whether it syncs, and is patient.
        self._uncommitted: list[Job] = []  # Those of the open transaction.
        self._logged_pages = 0.0  # An estimate, since the last checkpoint.
        self._log_may_be_empty = True  # The commit that starts it anew syncs the disk.

    @property
    def needs_checkpoint(self) -> bool:
        """If so, the next `settle` makes one, even with no jobs."""
        return self._logged_pages >= _PAGES_PER_CHECKPOINT

    def try_at_once(self, jobs: list[Job]) -> None:
        """Do as much of these writes as needs no wait for a lock or a sync.

        That may be all but their commit. `settle` does the rest.
        """
        if (db := self._db) is None or self._uncommitted:
            return
        sync = _must_sync(jobs)
        try:
            self._begin_writing(db, jobs, sync=sync, patient=False)
            if not (sync or self._log_may_be_empty):
                self._commit(db)
        except (sqlite3.Error, OSError, UnicodeError):  # `settle` meets it, and waits or explains.
            self._roll_back()
        except BaseException:
            self._roll_back()
            raise

    def settle(self, jobs: list[Job]) -> None:
        """Settle these jobs, and any that `try_at_once` left open, however long that takes."""
        if self._db is not None and self._uncommitted:
            self._commit(self._db)
        if left := [job for job in jobs if not job.is_settled]:
            self._settle_anew(left)
        if self._db is not None and self.needs_checkpoint:
            self._logged_pages, self._log_may_be_empty = 0, True
            with contextlib.suppress(sqlite3.Error):  # The log only grows, and loses nothing.
                self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None
        _open_files.pop(self, None)

    def _settle_anew(self, jobs: list[Job]) -> None:
        try:
            self._transact(jobs)
        except Exception as error:  # noqa: BLE001 - handed to the callers that are waiting
            self._roll_back()
            locked = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            for job in jobs:
                if len(jobs) == 1 or locked:
                    job.error = explain(error, self._path)
                else:
                    self._settle_anew([job])  # One run's bad page must not fail the others.
        for job in jobs:
            job.is_settled = True

    def _transact(self, jobs: list[Job]) -> None:
        only_reads = all(job.access == "read" for job in jobs)
        if self._db is None and only_reads and not self._path.exists():
            with contextlib.closing(empty_database()) as empty:
                _work(empty, jobs)
            return
        db = self._db = self._db or self._open()
        if only_reads:
            db.execute("BEGIN")
            _work(db, jobs)
            db.execute("COMMIT")
        else:
            self._begin_writing(db, jobs, sync=_must_sync(jobs), patient=True)
            self._commit(db)
            self._log_may_be_empty |= self._log_has_reached(_BACKSTOP_PAGES)

    def _begin_writing(
        self, db: sqlite3.Connection, jobs: list[Job], *, sync: bool, patient: bool
    ) -> None:
        if self._settings != (sync, patient):
            self._settings = None  # So that a switch that fails halfway is made again.
            syncing = f"synchronous = {'FULL' if sync else 'NORMAL'}"
            for setting in (syncing, *(_PATIENT if patient else _IMPATIENT)):
                db.execute(f"PRAGMA {setting}").fetchall()
            self._settings = (sync, patient)
        db.execute("BEGIN IMMEDIATE")
        _work(db, jobs)
        self._uncommitted = jobs

    def _commit(self, db: sqlite3.Connection) -> None:
        jobs = self._uncommitted
        try:
            db.execute("COMMIT")
            self._uncommitted, self._log_may_be_empty = [], False
        except sqlite3.Error as error:
            # Never tried again: after a failed sync, the next can pass though data was lost.
            self._roll_back()
            for job in jobs:
                job.error = explain(error, self._path)
        self._logged_pages += _PAGES_PER_COMMIT
        for job in jobs:
            job.is_settled = True
            self._logged_pages += _PAGES_PER_JOB + job.byte_count / _PAGE_BYTES

    def _log_has_reached(self, pages: int) -> bool:
        """Whether it ever has since it was made, as its file is reused and never shrinks."""
        try:
            return os.path.getsize(f"{self._path}-wal") >= pages * _PAGE_BYTES
        except OSError:
            return True

    def _roll_back(self) -> None:
        self._uncommitted = []
        if self._db is not None:
            with contextlib.suppress(sqlite3.Error):
                self._db.rollback()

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


def _must_sync(jobs: list[Job]) -> bool:
    return "synced write" in [job.access for job in jobs]


def _work(db: sqlite3.Connection, jobs: list[Job]) -> None:
    for job in jobs:
        try:
            job.result, job.error = job.work(db), None
        except TrothError as error:
            job.error = error
