"""How a worker hands a run back in good order: for a long sleep, or because it is stopping.

A run is left as for a question: every line of work unwinds, and a replay comes back to where it
was. A line is the workflow's own task, or a branch of `parallel` while its parent waits.
"""

import asyncio
import contextlib
import math
import time
import weakref
from collections.abc import Sequence
from typing import Any


class Leaving:
    def __init__(self, longest_sleep: float) -> None:
        self.has_begun = False
        self.wake_at: float | None = None  # None if another worker should go on at once.
        self.deadline = math.inf  # That of the run's budget.
        self._longest_sleep = longest_sleep
        self._begun = asyncio.Event()
        self._lines = 1
        self._line_tasks: weakref.WeakSet[asyncio.Future[Any]] = weakref.WeakSet()
        self._sleepers: list[float] = []

    def begin(self, wake_at: float | None = None) -> None:
        """Let calls in flight finish, and unwind each line at its next call or sleep."""
        if not self.has_begun:
            self.has_begun, self.wake_at = True, wake_at
            self._begun.set()

    def is_line(self, task: asyncio.Task[Any] | None) -> bool:
        return task in self._line_tasks

    def add_line_task(self, task: asyncio.Future[Any]) -> None:
        self._line_tasks.add(task)

    def split(self, tasks: Sequence[asyncio.Task[None]]) -> None:
        """The present line goes on as these, and is one again when the last of them ends."""
        left = len(tasks)

        def join(_: object) -> None:
            nonlocal left
            if left := left - 1:
                self._lines -= 1
                self._begin_if_all_sleep()

        self._lines += max(0, left - 1)
        for task in tasks:
            self._line_tasks.add(task)
            task.add_done_callback(join)

    async def sleep_until(self, wake_at: float) -> bool:
        """Whether the sleep ended here. If not, the caller must unwind.

        While another line is awake this one waits in place, or that one would delay its waking.
        """
        self._sleepers.append(wake_at)
        try:
            self._begin_if_all_sleep()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wake_at - time.time()):
                    await self._begun.wait()
        finally:
            self._sleepers.remove(wake_at)
        return not self.has_begun

    def _begin_if_all_sleep(self) -> None:
        if len(self._sleepers) >= self._lines:
            wake_at = min(self.deadline, *self._sleepers)
            if wake_at - time.time() > self._longest_sleep:
                self.begin(wake_at)
