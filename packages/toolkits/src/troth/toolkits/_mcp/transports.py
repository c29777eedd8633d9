"""The SDK's two transports, each with what it can tell of a fault that the SDK does not."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp import StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from troth.core.journal import masked_copy
from troth.toolkits._mcp.servers import HttpServer, StdioServer

_SHELL = "/bin/sh"
# The SDK ends a server's process group only if the server itself will not stop. This shell leads
# the group and ends it whenever the server exits. On Windows, the SDK's job object does that.
_SUPERVISOR = '(exec "$@"); echo "[exit status $?]" >&2; kill -s KILL 0'
_KEPT_BYTES = 32_768
_SHOWN_CHARS = 2_000
_LAST_WORDS_SECONDS = 0.2
_MAX_EVENT_BYTES = 32 * 2**20  # The SDK's own limit is less than one screenshot.


class StdioTransport:
    def __init__(self, server: StdioServer) -> None:
        self._server = server
        self._stderr = b""
        self._ended = threading.Event()

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        command = self._server.command
        if os.name == "posix" and os.path.exists(_SHELL):
            command = [_SHELL, "-c", _SUPERVISOR, "sh", *command]
        parameters = StdioServerParameters(
            command=command[0], args=command[1:], env=self._server.env, cwd=self._server.cwd
        )
        reading, writing = os.pipe()
        threading.Thread(
            target=self._keep_tail, args=(reading,), name="troth-mcp-stderr", daemon=True
        ).start()
        with open(writing, "w") as stderr:
            async with stdio_client(parameters, stderr) as streams:
                stderr.close()  # From here on, the pipe ends when the server does.
                yield streams

    async def details(self) -> str:
        await asyncio.to_thread(self._ended.wait, _LAST_WORDS_SECONDS)
        text = self._server.log_mask.text(self._stderr.decode(errors="replace"))
        tail = masked_copy(text)[-_SHOWN_CHARS:].strip()
        return f"\nIts standard error ends:\n{tail}" if tail else ""

    def _keep_tail(self, pipe: int) -> None:
        while chunk := os.read(pipe, _KEPT_BYTES):
            self._stderr = (self._stderr + chunk)[-_KEPT_BYTES:]
        os.close(pipe)
        self._ended.set()


class HttpTransport:
    ended = False

    def __init__(self, server: HttpServer) -> None:
        self._server = server
        self._status = 200

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        async with (
            httpx2.AsyncClient(
                headers=self._server.headers,
                timeout=None,  # Each use has a deadline of its own.
                event_hooks={"response": [self._note_status]},
            ) as client,
            streamable_http_client(
                self._server.url,
                http_client=client,
                max_sse_event_size=_MAX_EVENT_BYTES,
                keep_open_on_network_error=True,  # Or one failed call would end those beside it.
            ) as streams,
        ):
            yield streams

    async def details(self) -> str:
        if self._status < 400:
            return ""
        said = f"\nIts last HTTP status was {self._status}."
        if self._status in (401, 403):
            return f"{said} Check the credentials in `headers`."
        if self._status in (404, 405):
            return f"{said} Check that the URL is a Streamable HTTP endpoint, often at /mcp."
        return said

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code
