"""Decides where a connection's jobs run, so that no event loop waits for a lock or a sync."""

import asyncio
import contextlib
import os
import queue
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from troth.core._stores.sqlite_connection import Access, Connection, Job, forked
from troth.core.errors import StoreClosed

T = TypeVar("T")
_MOST_QUICK_BYTES = 64 * 1024


class Worker:
    """Runs each loop's jobs in order. Jobs that wait together share a transaction and a sync.

    They run in a thread of its own. Quick writes run on the loop if nothing is in their way,
    since the trip to a thread and back takes several times as long as such a write.
    """

    def __init__(self, path: Path, on_exit: Callable[[], None] = lambda: None) -> None:
        self._path = path
        self._on_exit = on_exit
        self._connection = Connection(path)
        self._in_use = threading.Lock()  # Held by whoever uses the connection.
        self._lock = threading.RLock()  # For all below. A finalizer may call `stop` at any time.
        self._gathered: dict[asyncio.AbstractEventLoop, list[Job]] = {}
        self._groups: queue.SimpleQueue[list[Job] | None] = queue.SimpleQueue()
        self._unsettled = 0  # Groups that the thread has been given, which no job may overtake.
        self._thread: threading.Thread | None = None
        self._pid: int | None = None
        self._closed = False

    async def do(
        self, work: Callable[[sqlite3.Connection], T], access: Access, byte_count: int = 0
    ) -> T:
        """The work is done even if the caller is cancelled."""
        future = self.add(work, access, byte_count)
        try:
            await self.start(after_a_turn=access == "quick write")
        except BaseException:
            future.cancel()
            raise
        return await future

    def add(
        self, work: Callable[[sqlite3.Connection], T], access: Access, byte_count: int = 0
    ) -> asyncio.Future[T]:
        """Line a job up. It is sure to run only once `start` has been awaited."""
        loop = asyncio.get_running_loop()
        if access == "quick write" and byte_count > _MOST_QUICK_BYTES:
            access = "write"
        if self._pid not in (None, os.getpid()):
            raise forked(self._path)
        job = Job(work, access, byte_count, loop.create_future())
        with self._lock:
            if self._closed:
                raise _closed(self._path)
            self._gathered.setdefault(loop, []).append(job)
        return job.future

    async def start(self, *, after_a_turn: bool) -> None:
        """Start this loop's jobs. In one turn of the loop, other runs add theirs to the group."""
        group = self._gathered.get(loop := asyncio.get_running_loop())
        try:
            if after_a_turn:
                await asyncio.sleep(0)
        finally:
            if self._gathered.get(loop) is group:  # Else it has gone, and the next is filling.
                self._start(loop)

    def stop(self) -> None:
        """Let the thread finish the jobs that there are, then end."""
        with self._lock:
            while self._gathered:
                self._hand_over(self._gathered.popitem()[1])
            self._closed = True
            self._groups.put(None)

    def join(self) -> None:
        if self._thread is not None:
            self._thread.join()

    def _start(self, loop: asyncio.AbstractEventLoop) -> None:
        with self._lock:
            if not (jobs := self._gathered.pop(loop, None)):
                return
            is_quick = {job.access for job in jobs} == {"quick write"}
            if self._unsettled or not is_quick or not self._in_use.acquire(blocking=False):
                self._hand_over(jobs)
                return
        is_settled = False
        try:
            is_settled = self._connection.settle_at_once(jobs)
        finally:
            self._in_use.release()
            if is_settled:
                _resolve(jobs)
            else:
                self._hand_over(jobs)

    def _hand_over(self, jobs: list[Job]) -> None:
        with self._lock:
            if self._closed:
                for job in jobs:
                    job.error = _closed(self._path)
                _deliver(jobs)
                return
            if self._thread is None:
                thread = threading.Thread(target=self._serve, name="troth-sqlite", daemon=True)
                thread.start()
                self._thread, self._pid = thread, os.getpid()
            self._unsettled += 1
            self._groups.put(jobs)

    def _serve(self) -> None:
        try:
            while self._serve_waiting():
                pass
        finally:
            with self._in_use:
                self._connection.close()
            self._on_exit()

    def _serve_waiting(self) -> bool:
        waiting = [self._groups.get()]
        while not self._groups.empty():
            waiting.append(self._groups.get())
        if groups := [group for group in waiting if group is not None]:
            jobs = [job for group in groups for job in group]
            with self._in_use:
                self._connection.settle(jobs)
            with self._lock:
                self._unsettled -= len(groups)
            _deliver(jobs)
        return len(groups) == len(waiting)


def _closed(path: Path) -> StoreClosed:
    return StoreClosed(f"The store at {path} is closed. Open a new Runner.")


def _deliver(jobs: list[Job]) -> None:
    by_loop: dict[asyncio.AbstractEventLoop, list[Job]] = {}
    for job in jobs:
        by_loop.setdefault(job.future.get_loop(), []).append(job)
    for loop, group in by_loop.items():
        with contextlib.suppress(RuntimeError):  # The loop closed while its job ran.
            loop.call_soon_threadsafe(_resolve, group)


def _resolve(jobs: list[Job]) -> None:
    for job in jobs:
        if job.future.cancelled():
            continue
        if job.error is None:
            job.future.set_result(job.result)
        else:
            job.future.set_exception(job.error)
