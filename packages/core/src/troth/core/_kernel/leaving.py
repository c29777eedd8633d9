"""How a worker hands a run back in good order: for a long sleep, or because it is stopping.

A run is left as for a question: every line of work unwinds, and a replay comes back to where it
was. A line is the workflow's own task, a branch of `parallel` while its parent waits, or the
thread or task that acts for one of those. Any other task is a stray, which the code started.
"""

import asyncio
import contextlib
import enum
import math
import time
import weakref
from collections.abc import Callable
from typing import Any

from troth.core._kernel.policy import CallSpec

_REQUESTS = ("model_request", "tool_request")
_EXITS = frozenset({"node", "step", "model", "embedding", "tool", *_REQUESTS})


class Exit(enum.Enum):
    """When a call's body may be unwound, to be entered again later."""

    NEVER = enum.auto()
    FOR_SLEEP = enum.auto()  # It has work of its own, which is safe to repeat but may cost.
    GUARDED = enum.auto()  # As FOR_SLEEP: middleware may hold a turn for the call that follows.
    FREELY = enum.auto()

    def inside(self, spec: CallSpec) -> "Exit":
        is_paid = spec.kind in ("model", "embedding")
        # Entered again, a call with a timeout would restart its clock.
        if self is Exit.NEVER or is_paid or spec.effect == "once" or spec.timeout is not None:
            return Exit.NEVER
        if self is Exit.FOR_SLEEP or spec.effect == "idempotent":
            return Exit.FOR_SLEEP
        if spec.kind in _REQUESTS or (self is Exit.GUARDED and spec.kind != "agent"):
            return Exit.GUARDED
        return Exit.FREELY


class Leaving:
    def __init__(self, longest_sleep: float) -> None:
        self.has_begun = False
        self.wake_at: float | None = None  # None if another worker should go on at once.
        self.deadline = math.inf  # That of the run's budget.
        self.line_threads: set[int | None] = set()
        self._longest_sleep = longest_sleep
        self._news = asyncio.Event()
        self._is_idle = False  # Whether every line has come to a long sleep.
        self._lines = 1
        self._line_tasks: weakref.WeakSet[asyncio.Future[Any]] = weakref.WeakSet()
        self._strays: set[asyncio.Task[Any]] = set()
        self._sleepers: list[float] = []

    def begin(self, wake_at: float | None = None) -> None:
        """Let calls in flight finish, and unwind each line at its next call or sleep."""
        if not self.has_begun:
            self.has_begun, self.wake_at = True, wake_at
        self._news.set()
        self._news = asyncio.Event()

    def is_on_a_line(self) -> bool:
        """If not, the present task keeps the run here: an unwinding line could cancel it."""
        if (task := asyncio.current_task()) in self._line_tasks:
            return True
        if task is not None and task not in self._strays:
            self._strays.add(task)
            task.add_done_callback(self._forget)
        return False

    def add_line_task(self, task: asyncio.Future[Any]) -> None:
        self._line_tasks.add(task)

    def split(self) -> Callable[[asyncio.Task[None]], None]:
        """The present line goes on as the tasks given to this, until the last of them ends."""
        left = 0

        def add(task: asyncio.Task[None]) -> None:
            nonlocal left
            if (left := left + 1) > 1:
                self._lines += 1
            self._line_tasks.add(task)
            task.add_done_callback(join)

        def join(_: object) -> None:
            nonlocal left
            if left := left - 1:
                self._lines -= 1
                self._begin_if_all_sleep()

        return add

    async def must_leave_before(self, spec: CallSpec) -> bool:
        if not (self.has_begun and spec.kind in _EXITS):
            return False
        await asyncio.sleep(0)  # A task that was just started has yet to show itself.
        return not self._strays

    async def sleep_until(self, wake_at: float, exit: Exit) -> bool:
        """Whether the sleep ended here. If not, the caller must unwind.

        While another line is awake this one waits in place, or that one would delay its waking.
        """
        await asyncio.sleep(0)
        self._sleepers.append(wake_at)
        try:
            self._begin_if_all_sleep()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wake_at - time.time()):
                    while not self._must_wake(exit):
                        await self._news.wait()
                return False
            return True
        finally:
            self._sleepers.remove(wake_at)

    def _must_wake(self, exit: Exit) -> bool:
        return self.has_begun and (exit is Exit.FREELY or self._is_idle) and not self._strays

    def _forget(self, stray: asyncio.Task[Any]) -> None:
        self._strays.discard(stray)
        if self.has_begun:
            self.begin()
        self._begin_if_all_sleep()

    def _begin_if_all_sleep(self) -> None:
        if len(self._sleepers) >= self._lines and not self._strays:
            wake_at = min(self.deadline, *self._sleepers)
            if wake_at - time.time() > self._longest_sleep:
                self._is_idle = True
                self.begin(wake_at)
