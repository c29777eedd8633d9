"""Ctrl-C, SIGTERM and SIGHUP, put off to where they cannot cut a start or a cleanup short."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import Any, Self, TypeVar

from .waiting import until

T = TypeVar("T")
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupts:
    """In its `with`, a signal only cancels `run`. `KeyboardInterrupt` is raised on the way out."""

    def __enter__(self) -> Self:
        self._has_come = False
        self._handlers = {number: signal.signal(number, self._note) for number in _SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self._has_come:
            raise KeyboardInterrupt

    def run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        async def watched() -> T:
            task = asyncio.create_task(work())
            await until(lambda: self._has_come or task.done())
            task.cancel()
            return await task

        return asyncio.run(watched())

    def _note(self, *_: object) -> None:
        self._has_come = True
