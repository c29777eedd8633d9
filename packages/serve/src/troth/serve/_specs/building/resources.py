"""What a spec has opened, and so must close."""

import asyncio
import atexit
import contextlib
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from troth.core.models import Embedder, Model
from troth.core.sync import block_on

T = TypeVar("T")


class Resources:
    """Servers, indexes and clients.

    Attributes:
        clients: Those that the spec connected. One that it was given belongs to its module.
    """

    def __init__(self) -> None:
        self.clients: list[Model | Embedder] = []
        self._stack = contextlib.ExitStack()

    def enter(self, opened: contextlib.AbstractContextManager[T]) -> T:
        entered = self._stack.enter_context(opened)
        # So that no child process outlives a program that forgot to close its spec.
        atexit.unregister(self._stack.close)
        atexit.register(self._stack.close)
        return entered

    def close(self) -> None:
        atexit.unregister(self._stack.close)
        try:
            self._stack.close()
        finally:
            # A loop closes its own connections as it ends, and sync code may not wait on it.
            if self.clients and not _is_in_a_loop():
                block_on(self._close_clients)

    async def aclose(self) -> None:
        await self._close_clients()
        await asyncio.to_thread(self.close)

    async def _close_clients(self) -> None:
        while self.clients:
            await self.clients.pop().aclose()


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """From any thread, whichever loop it may be running."""
    if not _is_in_a_loop():
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


def _is_in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
