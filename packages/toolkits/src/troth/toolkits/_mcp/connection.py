"""A connection that any thread or event loop can use, and that mends itself between calls.

It has a loop and a thread of its own. The caller's loop may end, or block, while it is open.
"""

import asyncio
import json
import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from troth.core.diagnostics import missing_extra
from troth.core.errors import UsageError
from troth.toolkits._errors import ToolkitError
from troth.toolkits._mcp.servers import Server

if TYPE_CHECKING:
    from mcp import types

    from troth.toolkits._mcp.session import Session


class Connection:
    def __init__(self, server: Server, timeout: float) -> None:
        self.server, self._timeout = server, timeout
        self._turn = threading.Lock()  # So that no call is handed to a loop that is ending.
        self._worker: _Worker | None = None

    def open(self) -> "Future[list[types.Tool]]":
        with self._turn:
            if self._worker is not None:
                raise UsageError(
                    f"The MCP server {self.server.label!r} is connected already. Use one `with` "
                    "block, or one `.connect()`, for it and its copies."
                )
            self._worker = _Worker(self.server, self._timeout)
            self._worker.start()
            return self._worker.listed

    def close(self) -> Future[None]:
        with self._turn:
            worker = self._open_worker()
            self._worker = None
            worker.stop.set_result(None)
            return worker.stopped

    @property
    def is_open(self) -> bool:
        # A forked child has the object, but not its thread.
        return (worker := self._worker) is not None and worker.is_alive() and worker.has_tools

    def check_open(self) -> None:
        if not self.is_open:
            raise self._not_open()

    async def call(self, name: str, arguments: dict[str, Any]) -> "types.CallToolResult":
        _check_sendable(arguments)
        with self._turn:
            self.check_open()
            worker = self._open_worker()
            future = asyncio.run_coroutine_threadsafe(worker.call(name, arguments), worker.loop)
        return await asyncio.wrap_future(future)

    def _open_worker(self) -> "_Worker":
        if self._worker is None:
            raise self._not_open()
        return self._worker

    def _not_open(self) -> UsageError:
        return UsageError(
            f"The MCP server {self.server.label!r} is not connected. Pick its tools and run the "
            "agent inside `with` or `async with`. At the top of a module, as for `troth run`, "
            "call `.connect()` on it, which lasts until Python exits."
        )


class _Worker(threading.Thread):
    loop: asyncio.AbstractEventLoop
    _session: "Session"

    def __init__(self, server: Server, timeout: float) -> None:
        super().__init__(name="troth-mcp", daemon=True)
        self._server, self._timeout = server, timeout
        self._mending: asyncio.Task[None] | None = None
        self._calls: set[asyncio.Task[Any]] = set()
        self.has_tools = False
        self.listed: Future[list[types.Tool]] = Future()
        self.stop: Future[None] = Future()
        self.stopped: Future[None] = Future()
        for future in (self.listed, self.stop, self.stopped):
            future.set_running_or_notify_cancel()  # A waiter's cancel must not spread to it.

    def run(self) -> None:
        try:
            asyncio.run(self._serve())
        except Exception as error:
            if self.listed.done():
                raise
            self.listed.set_exception(error)
        finally:
            self.stopped.set_result(None)

    async def call(self, name: str, arguments: dict[str, Any]) -> "types.CallToolResult":
        task = asyncio.current_task()
        assert task is not None
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)
        if self._mending is None and self._session.in_doubt:
            self._mending = asyncio.create_task(self._mend())
        if self._mending is not None:
            await asyncio.shield(self._mending)  # Parallel calls share one attempt.
        return await self._session.call(name, arguments)

    async def _serve(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._session = _new_session(self._server, self._timeout)
        closing = asyncio.create_task(self._close_when_told())
        await self._session.connected()
        self.has_tools = True
        self.listed.set_result(self._session.tools)
        await closing

    async def _close_when_told(self) -> None:
        await asyncio.wrap_future(self.stop)
        await self._session.close()
        if self._calls:  # Each is about to fail with an error that says what became of it.
            await asyncio.wait(self._calls)

    async def _mend(self) -> None:
        try:
            if not await self._session.still_works():
                await self._session.close()
                if not self.stop.done():
                    self._session = _new_session(self._server, self._timeout)
        finally:
            self._mending = None


def _check_sendable(arguments: dict[str, Any]) -> None:
    """The SDK finds out in its writer, which then ends the connection for every call."""
    try:
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise ToolkitError(
            f"The arguments are invalid, so the call was not sent: {error}. Give plain JSON."
        ) from None


def _new_session(server: Server, timeout: float) -> "Session":
    try:
        from troth.toolkits._mcp.session import Session
    except ImportError as error:
        raise UsageError(missing_extra("MCP", "troth-toolkits", "mcp", error)) from error
    return Session(server, timeout)
