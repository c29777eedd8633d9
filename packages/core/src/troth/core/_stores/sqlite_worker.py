"""A thread that owns one SQLite connection, so that no event loop ever waits on a lock."""

import asyncio
import contextlib
import os
import queue
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from troth.core._stores.sqlite_file import empty_database, explain, open_database
from troth.core.errors import StoreClosed, StoreError, TrothError

T = TypeVar("T")
Access = Literal["read", "write", "synced write"]
_open_files: dict["Worker", tuple[int, Path]] = {}


@dataclass(slots=True)
class _Job:
    work: Callable[[sqlite3.Connection], Any]
    access: Access
    future: asyncio.Future[Any]
    result: Any = None
    error: BaseException | None = None


class Worker:
    """Runs jobs in order. Jobs that wait together share one transaction and one disk sync.

    A job that raises a `TrothError` must do so before it writes, as its group still commits.
    """

    def __init__(self, path: Path, on_exit: Callable[[], None] = lambda: None) -> None:
        self._path = path
        self._on_exit = on_exit
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._db: sqlite3.Connection | None = None
        self._syncing = False
        self._thread: threading.Thread | None = None
        self._pid: int | None = None
        self._closed = False
        self._lock = threading.Lock()

    def submit(self, work: Callable[[sqlite3.Connection], T], access: Access) -> asyncio.Future[T]:
        job = _Job(work, access, asyncio.get_running_loop().create_future())
        if self._pid not in (None, os.getpid()):
            raise _forked(self._path)
        with self._lock:
            if self._closed:
                raise StoreClosed(f"The store at {self._path} is closed. Open a new Runner.")
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._serve, name="troth-sqlite", daemon=True
                )
                self._thread.start()
                self._pid = os.getpid()
            self._jobs.put(job)
        return job.future

    def stop(self) -> None:
        """Let the thread finish the jobs that it has, then end."""
        with self._lock:
            self._closed = True
            self._jobs.put(None)

    def join(self) -> None:
        if self._thread is not None:
            self._thread.join()

    def _serve(self) -> None:
        try:
            while self._serve_group():
                pass
        finally:
            if self._db is not None:
                self._db.close()
            _open_files.pop(self, None)
            self._on_exit()

    def _serve_group(self) -> bool:
        waiting = [self._jobs.get()]
        while not self._jobs.empty():
            waiting.append(self._jobs.get())
        if jobs := [job for job in waiting if job is not None]:
            self._settle(jobs)
            _deliver(jobs)
        return len(jobs) == len(waiting)

    def _settle(self, jobs: list[_Job]) -> None:
        try:
            self._transact(jobs)
        except Exception as error:  # noqa: BLE001 - handed to the callers that are waiting
            if self._db is not None:
                with contextlib.suppress(sqlite3.Error):
                    self._db.rollback()
            locked = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            for job in jobs:
                if len(jobs) == 1 or locked:
                    job.error = explain(error, self._path)
                else:
                    self._settle([job])  # One run's bad page must not fail the others.

    def _open(self) -> sqlite3.Connection:
        # A child inherits SQLite's belief that it holds the parent's locks, and would lose writes.
        path = self._path.resolve()
        if any(pid != os.getpid() and other == path for pid, other in list(_open_files.values())):
            raise _forked(self._path)
        db = open_database(self._path)
        _open_files[self] = (os.getpid(), path)
        return db

    def _transact(self, jobs: list[_Job]) -> None:
        accesses = {job.access for job in jobs}
        if self._db is None and accesses == {"read"} and not self._path.exists():
            with contextlib.closing(empty_database()) as empty:
                _work(empty, jobs)
            return
        db = self._db = self._db or self._open()
        if (syncing := "synced write" in accesses) != self._syncing:
            db.execute(f"PRAGMA synchronous = {'FULL' if syncing else 'NORMAL'}")
            self._syncing = syncing
        db.execute("BEGIN" if accesses == {"read"} else "BEGIN IMMEDIATE")
        _work(db, jobs)
        db.execute("COMMIT")


def _forked(path: Path) -> StoreError:
    return StoreError(
        f"The store at {path} was open when this process was forked, and SQLite is not safe "
        "across a fork. Close it before forking, or start processes with the 'spawn' method."
    )


def _work(db: sqlite3.Connection, jobs: list[_Job]) -> None:
    for job in jobs:
        try:
            job.result, job.error = job.work(db), None
        except TrothError as error:
            job.error = error


def _deliver(jobs: list[_Job]) -> None:
    by_loop: dict[asyncio.AbstractEventLoop, list[_Job]] = {}
    for job in jobs:
        by_loop.setdefault(job.future.get_loop(), []).append(job)
    for loop, group in by_loop.items():
        with contextlib.suppress(RuntimeError):  # The loop closed while its job ran.
            loop.call_soon_threadsafe(_resolve, group)


def _resolve(jobs: list[_Job]) -> None:
    for job in jobs:
        if job.future.cancelled():
            continue
        if job.error is None:
            job.future.set_result(job.result)
        else:
            job.future.set_exception(job.error)
