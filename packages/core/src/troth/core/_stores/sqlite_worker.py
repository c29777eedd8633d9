"""Decides where a connection's jobs run, so that no event loop waits for a lock or a sync."""

import asyncio
import contextlib
import os
import queue
import sqlite3
import threading
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from troth.core._stores.sqlite_connection import Access, Connection, Job, forked
from troth.core.errors import StoreClosed

T = TypeVar("T")
_MOST_QUICK_BYTES = 64 * 1024
_MOST_QUICK_GROUP_BYTES = 1024 * 1024
_SECONDS_BETWEEN_TURNS = 0.001


class _Group:
    """The jobs of one loop that share a transaction. The caller of the first one leads it."""

    __slots__ = ("byte_count", "has_left", "is_quick", "jobs", "loop", "returned")

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.jobs: list[Job] = []
        self.byte_count = 0
        self.is_quick = True
        self.has_left = False  # Whether it is resolved, or the thread will see to that.
        self.returned: asyncio.Future[None] | None = None  # Made by a leader who waits for it.

    def add(self, job: Job, *, is_quick: bool) -> None:
        self.jobs.append(job)
        self.byte_count += job.byte_count
        self.is_quick &= is_quick and self.byte_count <= _MOST_QUICK_GROUP_BYTES

    def resolve(self) -> None:
        for job in self.jobs:
            if job.future.done():
                continue
            if job.error is None:
                job.future.set_result(job.result)
            else:
                job.future.set_exception(job.error)
        self.has_left = True
        if self.returned is not None and not self.returned.done():
            self.returned.set_result(None)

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
        self._in_use = threading.RLock()  # Held by whoever uses the connection.
        self._lock = threading.RLock()  # For all below. A finalizer may call `stop` at any time.
        self._gathering: dict[asyncio.AbstractEventLoop, _Group] = {}
        self._with_thread: dict[asyncio.AbstractEventLoop, _Group] = {}  # Each loop's latest.
        self._queue: queue.SimpleQueue[_Group | None] = queue.SimpleQueue()
        self._next_turn = 0.0
        self._thread: threading.Thread | None = None
        self._pid: int | None = None
        self._closed = False

    async def do(
        self,
        work: Callable[[sqlite3.Connection], T],
        access: Access,
        byte_count: int | None = None,
        undo: Callable[[T], Awaitable[None]] | None = None,
    ) -> T:
        """The work is done even if the caller is cancelled.

        Args:
            byte_count: What a write adds, if only that decides how long it takes. Without it,
                the work always runs in the thread.
            undo: Is given the result if the caller was cancelled.
        """
        loop = asyncio.get_running_loop()
        if self._pid not in (None, os.getpid()):
            raise forked(self._path)
        job, group = Job(work, access, byte_count or 0, loop.create_future()), None
        is_quick = byte_count is not None and byte_count <= _MOST_QUICK_BYTES
        try:
            with self._lock:
                if self._closed:
                    raise _closed(self._path)
                group = self._gathering[loop] = self._gathering.get(loop) or _Group(loop)
                group.add(job, is_quick=is_quick)
            if group.jobs[0] is job:
                await self._lead(group)
            result: T = await (job.future if undo is None else asyncio.shield(job.future))
        except BaseException as error:
            if group is not None:  # A signal's handler can raise anywhere, and none may be stuck.
                self._hand_over(group)
            if undo is not None and isinstance(error, asyncio.CancelledError):
                with contextlib.suppress(Exception):
                    await undo(await job.future)
            job.future.cancel()
            raise
        return result

    def stop(self) -> None:
        """Let the thread finish the jobs that there are, then end."""
        with self._lock:
            for group in list(self._gathering.values()):
                self._hand_over(group)
            self._closed = True
            self._queue.put(None)

    def join(self) -> None:
        if self._thread is not None:
            self._thread.join()

    async def _lead(self, group: _Group) -> None:
        """Give other runs the time to add their jobs, and see that the group is settled."""
        if group.is_quick and (earlier := self._with_thread.get(group.loop)) is not None:
            earlier.returned = group.loop.create_future()
            await earlier.returned
        # A run that is alone gives the loop a turn only now and then, as each costs time.
        if group.is_quick and time.monotonic() >= self._next_turn:
            await asyncio.sleep(0)
            if len(group.jobs) == 1:
                self._next_turn = time.monotonic() + _SECONDS_BETWEEN_TURNS
        with self._lock:
            if group.has_left:
                return
            del self._gathering[group.loop]
        if group.is_quick and not self._with_thread:
            self._try_at_once(group.jobs)
        if not group.jobs[0].is_settled:
            self._hand_over(group)
            return
        group.resolve()
        if self._connection.needs_checkpoint:  # It is made while the runs get on with their work.
            self._hand_over(_Group(group.loop))

    def _try_at_once(self, jobs: list[Job]) -> None:
        try:
            if self._in_use.acquire(blocking=False):
                self._connection.try_at_once(jobs)
        finally:
            try:  # noqa: SIM105 - a signal could cut in before the body of a `suppress`
                self._in_use.release()
            except RuntimeError:  # Another thread has it.
                pass

    def _hand_over(self, group: _Group) -> None:
        """Leave a group to the thread, which first commits what any loop has left open."""
        with self._lock:
            if self._gathering.get(group.loop) is group:
                del self._gathering[group.loop]
            if group.has_left:
                return
            if self._closed:
                for job in group.jobs:
                    job.error = job.error if job.is_settled else _closed(self._path)
                group.deliver()
            else:
                if self._thread is None:
                    thread = threading.Thread(target=self._serve, name="troth-sqlite", daemon=True)
                    thread.start()
                    self._thread, self._pid = thread, os.getpid()
                self._with_thread[group.loop] = group
                self._queue.put(group)
            group.has_left = True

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
                if self._with_thread.get(group.loop) is group:
                    del self._with_thread[group.loop]
            group.deliver()
        return len(groups) == len(waiting)


def _closed(path: Path) -> StoreClosed:
    return StoreClosed(f"The store at {path} is closed. Open a new Runner.")
