"""Decides where a connection's jobs run, so that no event loop waits for a lock or a sync."""

import asyncio
import contextlib
import os
import queue
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from troth.core._stores.sqlite_connection import Access, Connection, Job, forked
from troth.core.errors import StoreClosed

T = TypeVar("T")
_MOST_QUICK_BYTES = 64 * 1024
_LONE_JOBS_PER_TURN = 8  # While no other run joins in, a turn of the loop is mostly a waste.


class _Group:
    """The jobs of one loop that share a transaction. The caller of the first one starts them."""

    __slots__ = ("back", "is_quick", "jobs", "loop")

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.jobs: list[Job] = []
        self.is_quick = True
        self.back: asyncio.Future[None] | None = None  # Made by whoever waits for the thread.

    def resolve(self) -> None:
        for job in self.jobs:
            if job.future.cancelled():
                continue
            if job.error is None:
                job.future.set_result(job.result)
            else:
                job.future.set_exception(job.error)
        if self.back is not None and not self.back.done():
            self.back.set_result(None)

    def deliver(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop closed while its jobs ran.
            self.loop.call_soon_threadsafe(self.resolve)


class Worker:
    """Runs each loop's jobs in order. Jobs that wait together share a transaction and a sync.

    Whatever could wait runs in a thread. The rest of a small write runs on the loop: the trip
    there and back takes longer than the write, and beside a busy loop a thread waits for the
    interpreter at every statement.
    """

    def __init__(self, path: Path, on_exit: Callable[[], None] = lambda: None) -> None:
        self._path = path
        self._on_exit = on_exit
        self._connection = Connection(path)
        self._in_use = threading.Lock()  # Held by whoever uses the connection.
        self._lock = threading.RLock()  # For all below. A finalizer may call `stop` at any time.
        self._filling: dict[asyncio.AbstractEventLoop, _Group] = {}
        self._away: dict[asyncio.AbstractEventLoop, _Group] = {}  # The last that the thread has.
        self._queue: queue.SimpleQueue[_Group | None] = queue.SimpleQueue()
        self._lone_jobs = 0  # Groups in a row that had one job.
        self._thread: threading.Thread | None = None
        self._pid: int | None = None
        self._closed = False

    async def do(
        self, work: Callable[[sqlite3.Connection], T], access: Access, byte_count: int | None = None
    ) -> T:
        """The work is done even if the caller is cancelled. Arguments are as for `add`."""
        future = self.add(work, access, byte_count)
        try:
            await self.start(future)
        except BaseException:
            future.cancel()
            raise
        return await future

    def add(
        self, work: Callable[[sqlite3.Connection], T], access: Access, byte_count: int | None = None
    ) -> asyncio.Future[T]:
        """Line a job up, for a `start` that must follow at once.

        Args:
            byte_count: What a write adds, if that is all that decides how long it takes.
        """
        loop = asyncio.get_running_loop()
        if self._pid not in (None, os.getpid()):
            raise forked(self._path)
        job = Job(work, access, byte_count or 0, loop.create_future())
        with self._lock:
            if self._closed:
                raise _closed(self._path)
            group = self._filling[loop] = self._filling.get(loop) or _Group(loop)
            group.jobs.append(job)
            group.is_quick &= byte_count is not None and byte_count <= _MOST_QUICK_BYTES
        return job.future

    async def start(self, future: asyncio.Future[Any]) -> None:
        """If this job leads its group, give other runs the time to add theirs, and start it."""
        group = self._filling.get(future.get_loop())
        if group is None or group.jobs[0].future is not future:
            return
        try:
            if group.is_quick and (earlier := self._away.get(group.loop)) is not None:
                earlier.back = group.loop.create_future()
                await earlier.back
            if group.is_quick and not self._lone_jobs % _LONE_JOBS_PER_TURN:
                await asyncio.sleep(0)
        finally:
            self._start(group)

    def stop(self) -> None:
        """Let the thread finish the jobs that there are, then end."""
        with self._lock:
            while self._filling:
                self._hand_over(self._filling.popitem()[1])
            self._closed = True
            self._queue.put(None)

    def join(self) -> None:
        if self._thread is not None:
            self._thread.join()

    def _start(self, group: _Group) -> None:
        with self._lock:
            if self._filling.pop(group.loop, None) is None:  # `stop` has taken it.
                return
            self._lone_jobs = self._lone_jobs + 1 if len(group.jobs) == 1 else 0
            if self._away or not group.is_quick or not self._in_use.acquire(blocking=False):
                self._hand_over(group)
                return
        try:
            self._connection.try_at_once(group.jobs)
        finally:
            is_settled = group.jobs[0].is_settled
            self._in_use.release()
            if is_settled:
                group.resolve()
            else:
                self._hand_over(group)

    def _hand_over(self, group: _Group) -> None:
        with self._lock:
            if self._closed:
                for job in group.jobs:
                    job.error = _closed(self._path)
                group.deliver()
                return
            if self._thread is None:
                thread = threading.Thread(target=self._serve, name="troth-sqlite", daemon=True)
                thread.start()
                self._thread, self._pid = thread, os.getpid()
            self._away[group.loop] = group
            self._queue.put(group)

    def _serve(self) -> None:
        try:
            while self._serve_waiting():
                pass
        finally:
            with self._in_use:
                self._connection.close()
            self._on_exit()

    def _serve_waiting(self) -> bool:
        waiting = [self._queue.get()]
        while not self._queue.empty():
            waiting.append(self._queue.get())
        groups = [group for group in waiting if group is not None]
        with self._in_use:
            self._connection.settle([job for group in groups for job in group.jobs])
        for group in groups:
            with self._lock:
                if self._away.get(group.loop) is group:
                    del self._away[group.loop]
            group.deliver()
        return len(groups) == len(waiting)


def _closed(path: Path) -> StoreClosed:
    return StoreClosed(f"The store at {path} is closed. Open a new Runner.")
