"""One life of a connection: from the handshake until it is closed or replaced."""

import asyncio
import contextlib
import contextvars
import math
from typing import Any

import anyio
import httpx2
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from troth.core.errors import TimedOut
from troth.toolkits._errors import ToolkitError
from troth.toolkits._mcp.servers import Server, StdioServer
from troth.toolkits._mcp.transports import HttpTransport, StdioTransport

_MAX_TOOLS = _MAX_PAGES = 5_000
_MAX_REASON_CHARS = 1_000
_PROMPT_SECONDS = 3.0  # For requests that a healthy server answers at once.
_REFUSALS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
_IN_DOUBT = "It may have had its effect, so check before you repeat it."


class Session:
    """A task of its own holds the SDK's client, which must be left by the task that entered it."""

    def __init__(self, server: Server, timeout: float) -> None:
        self.tools: list[types.Tool] = []
        self._server, self._timeout = server, timeout
        self._name = f"MCP server {server.label!r}"
        self._transport = (
            StdioTransport(server) if isinstance(server, StdioServer) else HttpTransport(server)
        )
        self._client: Client | None = None
        self._fault = "The connection was closed."
        self._troubled = False
        self._calls: set[asyncio.Future[None]] = set()
        self._settled = asyncio.Event()
        # Only anyio's kind of cancel lets the SDK finish stopping the process.
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + timeout)
        self._holder = asyncio.create_task(self._hold(), context=contextvars.Context())

    @property
    def in_doubt(self) -> bool:
        if not self._settled.is_set():
            return False  # It is still connecting, and calls wait for that.
        return self._client is None or self._troubled or self._transport.ended

    async def connected(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            details = await self._transport.details()
            raise ToolkitError(f"Cannot connect to the {self._name}. {self._fault}{details}")
        return self._client

    async def close(self) -> None:
        self._scope.cancel()
        await asyncio.shield(self._holder)

    async def still_works(self) -> bool:
        works = await self._answers()
        if (
            not works and self._calls
        ):  # It may be busy with these, and a restart would cut them off.
            await asyncio.wait(self._calls)
            works = await self._answers()
        self._troubled = not works
        return works

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        client = await self.connected()
        self._calls.add(ended := asyncio.get_running_loop().create_future())
        result = None
        try:
            async with asyncio.timeout(self._timeout):
                # Not `client.call_tool`, which sends some calls again.
                result = await client.session.call_tool(name, arguments, allow_input_required=True)
        except Exception as error:  # noqa: BLE001 - the SDK's errors can quote a credential
            failure = error
        finally:
            self._troubled |= result is None
            self._calls.remove(ended)
            ended.set_result(None)
        if result is None:
            raise await self._explained(failure)
        if not isinstance(result, types.CallToolResult):
            raise ToolkitError(
                f"The {self._name} asked for more input in the middle of the call, which this "
                "client cannot give. Put all that it needs in the arguments."
            )
        return result

    async def _hold(self) -> None:
        try:
            # `_scope` comes inside the transport: a cancel in mid-spawn would leak the process.
            with anyio.CancelScope() as farewell:
                async with self._transport.streams() as streams:
                    try:
                        await self._converse(streams)
                    finally:
                        self._client = None
                        farewell.deadline = anyio.current_time() + _PROMPT_SECONDS
        except Exception as error:  # noqa: BLE001 - `connected` reports it
            self._fault = self._reason(error)
        finally:
            self._settled.set()

    async def _converse(self, streams: Any) -> None:
        # A result that misfits its schema is still the result of an effect that happened.
        client = Client(contextlib.nullcontext(streams), cache=None, validate_tool_results=False)
        with self._scope:
            async with client:
                self.tools = await _all_tools(client)
                self._scope.deadline, self._client = math.inf, client
                self._settled.set()
                await anyio.sleep_forever()
        if anyio.current_time() >= self._scope.deadline:
            self._fault = (
                f"It gave no list of tools within {self._timeout:g} seconds. Check that it "
                "speaks MCP, or raise `timeout`."
            )

    async def _answers(self) -> bool:
        if self._client is None:
            return False
        try:
            async with asyncio.timeout(min(self._timeout, _PROMPT_SECONDS)):
                await self._client.list_tools()  # The newest protocol has no ping.
        except Exception:  # noqa: BLE001 - whatever went wrong, the cure is a new session
            return False
        return True

    async def _explained(self, error: Exception) -> Exception:
        """The verifier reads "interrupted" and a timeout as a call that may have changed files."""
        if isinstance(error, TimeoutError):
            return TimedOut(
                f"The call to the {self._name} timed out after {self._timeout:g} seconds. "
                + _IN_DOUBT
            )
        if isinstance(error, SessionNotFoundError):
            return ToolkitError(
                f"The {self._name} refused the call, as its session has expired. Call it again."
            )
        reason = self._reason(error)
        if isinstance(error, MCPError) and error.code in _REFUSALS:
            return ToolkitError(f"The {self._name} refused the call. {reason}")
        if _was_never_sent(error):
            return ToolkitError(f"Cannot connect to the {self._name}. {reason}")
        details = await self._transport.details()
        return ToolkitError(
            f"The call to the {self._name} was interrupted. {_IN_DOUBT}\n{reason}{details}"
        )

    def _reason(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ConnectionClosedError):
            error = error.__cause__ or error
        is_worded = isinstance(error, MCPError | ToolkitError)
        said = str(error) if is_worded else f"{type(error).__name__}: {error}"
        return self._server.mask.text(said)[:_MAX_REASON_CHARS].rstrip(":. ") + "."


def _was_never_sent(error: Exception) -> bool:
    # The same cause comes with other words when the stream of a call under way cannot be resumed.
    is_post = str(error).startswith("HTTP request failed")
    return is_post and isinstance(error.__cause__, httpx2.ConnectError)


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursors: set[str | None] = set()
    cursor = None
    while cursor not in cursors and len(cursors) < _MAX_PAGES:
        cursors.add(cursor)
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if len(tools) > _MAX_TOOLS:
            raise ToolkitError(f"It lists over {_MAX_TOOLS:,} tools. Have it offer fewer.")
        if not (cursor := page.next_cursor):
            return [tools[name] for name in sorted(tools)]  # Some servers shuffle theirs.
    raise ToolkitError("Its list of tools never ends. Fix the server's `nextCursor`.")
