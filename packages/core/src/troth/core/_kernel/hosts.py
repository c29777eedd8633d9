"""A home for one generator: a task or a thread of its own, for as long as it lives.

Driven from its caller's task, a generator that is suspended inside a timeout would cancel that
caller, and would lose its context variables and its thread's objects between answers.
"""

import asyncio
import contextlib
import contextvars
import queue
import threading
from collections.abc import AsyncGenerator, Generator
from dataclasses import dataclass
from typing import Any

from troth.core._kernel.run import Interruption
from troth.core._log import log


@dataclass(frozen=True, slots=True)
class Yielded:
    value: Any


@dataclass(frozen=True, slots=True)
class Returned:
    value: Any


Outcome = Yielded | Returned | BaseException
_Request = tuple[Any, asyncio.Future[Outcome]]


def _reply(future: asyncio.Future[Any], outcome: Outcome | None) -> None:
    if not future.done():
        future.set_result(outcome)


class TaskHost:
    def __init__(self, generator: AsyncGenerator[Any, Any]) -> None:
        self.loop = asyncio.get_running_loop()
        self._requests: asyncio.Queue[_Request] = asyncio.Queue()
        self.ended: asyncio.Future[None] = self.loop.create_task(self._serve(generator))

    def send(self, value: Any) -> asyncio.Future[Outcome]:
        future: asyncio.Future[Outcome] = self.loop.create_future()
        self._requests.put_nowait((value, future))
        return future

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):  # A closed loop has ended its tasks.
            self.loop.call_soon_threadsafe(self.ended.cancel)

    async def _serve(self, generator: AsyncGenerator[Any, Any]) -> None:
        try:
            while True:
                value, future = await self._requests.get()
                try:
                    _reply(future, Yielded(await generator.asend(value)))
                except StopAsyncIteration:
                    return _reply(future, Returned(None))
                except BaseException as error:  # noqa: BLE001 - raised again by the driver
                    return _reply(future, error)
        finally:
            try:
                await generator.aclose()
            except (Exception, Interruption) as error:  # noqa: BLE001 - no caller is left
                log("generator_close_failed", error=type(error).__name__)


class ThreadHost:
    def __init__(self, generator: Generator[Any, Any, Any]) -> None:
        self.loop = asyncio.get_running_loop()
        self._requests: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self.ended: asyncio.Future[None] = self.loop.create_future()
        context = contextvars.copy_context()
        self.thread = threading.Thread(
            target=context.run, args=(self._serve, generator), name="troth-generator", daemon=True
        )
        self.thread.start()

    def send(self, value: Any) -> asyncio.Future[Outcome]:
        future: asyncio.Future[Outcome] = self.loop.create_future()
        self._requests.put((value, future))
        return future

    def close(self) -> None:
        self._requests.put(None)

    def _serve(self, generator: Generator[Any, Any, Any]) -> None:
        while (request := self._requests.get()) is not None:
            outcome: Outcome
            try:
                outcome = Yielded(generator.send(request[0]))
            except StopIteration as stop:
                outcome = Returned(stop.value)
            except BaseException as error:  # noqa: BLE001 - raised again by the driver
                outcome = error
            self._tell(request[1], outcome)
        try:
            generator.close()
        except (Exception, Interruption) as error:  # noqa: BLE001 - no caller is left
            log("generator_close_failed", error=type(error).__name__)
        self._tell(self.ended, None)

    def _tell(self, future: asyncio.Future[Any], outcome: Outcome | None) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed, so no one is listening.
            self.loop.call_soon_threadsafe(_reply, future, outcome)
