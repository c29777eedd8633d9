"""`MCP`: a server's tools as a toolkit."""

import asyncio
import atexit
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from troth.core import Middleware, Tool, ToolRequest, stable, tool
from troth.core.diagnostics import check_count, check_seconds
from troth.core.errors import DefinitionError
from troth.core.models import Image, ToolResult
from troth.toolkits._mcp.connection import Connection
from troth.toolkits._mcp.names import check_prefix, local_names
from troth.toolkits._mcp.results import shown
from troth.toolkits._mcp.servers import HttpServer, Server, StdioServer
from troth.toolkits._toolkit import Toolkit, check_flag

if TYPE_CHECKING:
    from mcp import types


@stable
class MCP(Toolkit):
    """The tools of an MCP server. Make one with `stdio` or `http`, then connect it.

    `with`, `async with` and `connect` each list the tools, or raise `ToolkitError`. While it is
    connected, the tools work from any thread and event loop.

    >>> MCP.http("https://example.com/mcp", headers={"Authorization": "Bearer 0123456789"})
    <MCP 'https://example.com', not connected>
    """

    _connection: Connection
    _prefix: str | None
    _max_chars: int
    _trust_read_only: bool
    _is_listed: bool

    def __init__(self, *_: object, **__: object) -> None:
        raise DefinitionError("Make an MCP toolkit with MCP.stdio(command, …) or MCP.http(url).")

    @classmethod
    def stdio(
        cls,
        *command: str | os.PathLike[str],
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        prefix: str | None = None,
        timeout: float = 60,
        max_output_chars: int = 30_000,
        trust_read_only: bool = True,
    ) -> Self:
        """A server that runs as a child process, for as long as it is connected.

        Args:
            command: The program, then each argument. None is split or expanded.
            env: Variables to add. Only a few harmless ones, such as PATH, are inherited.
            cwd: The folder in which it starts.
            prefix: Makes each name `prefix__name`.
            timeout: Seconds for connecting, and for each call.
            max_output_chars: A longer result is cut in the middle.
            trust_read_only: Whether a tool that the server marks as read-only runs again after a
                crash cut it off. Any other pauses the run as "outcome unknown".
        """
        server = StdioServer(command, env, cwd)
        return cls._of(server, prefix, timeout, max_output_chars, trust_read_only)

    @classmethod
    def http(
        cls,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        prefix: str | None = None,
        timeout: float = 60,
        max_output_chars: int = 30_000,
        trust_read_only: bool = True,
    ) -> Self:
        """A server that speaks Streamable HTTP. The other options are those of `stdio`.

        Args:
            headers: Sent with every request. Their values are masked in all that comes back.
        """
        return cls._of(HttpServer(url, headers), prefix, timeout, max_output_chars, trust_read_only)

    @classmethod
    def _of(
        cls, server: Server, prefix: str | None, timeout: float, max_chars: int, trust: bool
    ) -> Self:
        check_prefix(prefix)
        check_seconds("timeout", timeout)
        check_count("max_output_chars", max_chars)
        check_flag("trust_read_only", trust)
        made = cls.__new__(cls)
        Toolkit.__init__(made, ())
        made._connection, made._is_listed = Connection(server, timeout), False
        made._prefix, made._max_chars, made._trust_read_only = prefix, max_chars, trust
        return made

    def connect(self) -> Self:
        """Connects until Python exits, for an agent at the top of a module. It blocks meanwhile."""
        self.__enter__()
        atexit.register(self._close_if_open)
        return self

    def _close_if_open(self) -> None:
        if self._connection.is_open:  # It is not in a forked child, which would wait for ever.
            self.__exit__()

    def __enter__(self) -> Self:
        listing = self._connection.open()
        try:
            self._adopt(listing.result())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close().result()

    async def __aenter__(self) -> Self:
        listing = self._connection.open()
        try:
            self._adopt(await asyncio.wrap_future(listing))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.wrap_future(self._connection.close())

    def __iter__(self) -> Iterator[Tool]:
        self._connection.check_open()
        return super().__iter__()

    def __getitem__(self, name: str) -> Tool:
        self._connection.check_open()
        return super().__getitem__(name)

    def __getattr__(self, name: str) -> Tool:
        if not vars(self).get("_is_listed"):
            raise AttributeError(
                f"This MCP toolkit is not connected, so it has no tool {name!r} yet. Use it "
                "inside `with` or `async with`, or call `.connect()`."
            )
        return super().__getattr__(name)

    def __repr__(self) -> str:
        state = f"{len(self._tools)} tools" if self._connection.is_open else "not connected"
        return f"<MCP {self._connection.server.label!r}, {state}>"

    def _with(self, tools: dict[str, Tool]) -> Self:
        self._connection.check_open()  # Or a guard for all tools would be put on none.
        return super()._with(tools)

    def _adopt(self, listed: "list[types.Tool]") -> None:
        if self._is_listed:  # A copy that connects again keeps its choice of tools and its guards.
            return
        names = local_names((remote.name for remote in listed), self._prefix)
        Toolkit.__init__(self, [self._tool(remote, names[remote.name]) for remote in listed])
        self._is_listed = True

    def _tool(self, remote: "types.Tool", name: str) -> Tool:
        connection, mask = self._connection, self._connection.server.mask

        async def call(**arguments: Any) -> str | list[str | Image]:
            return shown(await connection.call(remote.name, arguments), mask, self._max_chars)

        # `idempotentHint` is not enough: a write repeated days later undoes what came since.
        hints = remote.annotations
        only_reads = bool(hints and hints.read_only_hint and not hints.destructive_hint)
        return tool(
            call,
            name=name,
            description=mask.text(remote.description or remote.title or ""),
            parameters=mask.json(remote.input_schema),
            idempotent=only_reads and self._trust_read_only,
            middleware=[_OnlyWhileOpen(connection)],
        )


class _OnlyWhileOpen(Middleware):
    """Fails the run. Raised by the tool, this mistake of the program's would go to the model."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def on_tool(
        self, request: ToolRequest, proceed: Callable[[ToolRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        self._connection.check_open()
        return await proceed(request)
