"""Replies that are server-sent events."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable
from typing import TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from troth.serve._errors import Refused
from troth.serve._server.replies import COMMON_HEADERS
from troth.serve._service.faults import as_refusal, fault_of

T = TypeVar("T")

MEDIA_TYPE = "text/event-stream"
_PING_SECONDS = 15.0  # Proxies close a connection that is silent for long.
_STALL_SECONDS = 60.0


class Streams:
    """Counts an app's open streams."""

    def __init__(self, most: int) -> None:
        self.open, self._most = 0, most

    @property
    def has_room(self) -> bool:
        return self.open < self._most

    def check_room(self) -> None:
        if not self.has_room:
            message = f"{self._most} streams are open, which is the limit. Close one, or poll."
            raise Refused(429, "too_many_streams", message)

    async def hold(self, request: Request, waiting: Awaitable[T]) -> T:
        """A request that waits counts as a stream, and stops waiting if its client leaves."""
        work, left = asyncio.ensure_future(waiting), asyncio.ensure_future(_left(request.receive))
        self.open += 1
        try:
            await asyncio.wait([work, left], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise Refused(408, "client_left", "The client left before the run stopped.")
            return work.result()
        finally:
            self.open -= 1
            work.cancel()
            left.cancel()

    def reply(self, chunks: AsyncGenerator[bytes], **headers: str) -> Response:
        return _EventStream(self, chunks, headers)


class _EventStream(Response):
    """Unlike Starlette's, it notices a client that leaves or stops reading while all is quiet."""

    media_type = MEDIA_TYPE

    def __init__(
        self, streams: Streams, chunks: AsyncGenerator[bytes], headers: dict[str, str]
    ) -> None:
        self._streams, self._chunks = streams, chunks
        self.status_code, self.background = 200, None
        self.init_headers({**COMMON_HEADERS, "x-accel-buffering": "no", **headers})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._streams.open += 1
        try:
            with contextlib.suppress(OSError):  # The client left, or timed out.
                await send(
                    {"type": "http.response.start", "status": 200, "headers": self.raw_headers}
                )
                if scope["method"] == "HEAD" or await self._has_sent_all(receive, send):
                    await send({"type": "http.response.body"})
        finally:
            self._streams.open -= 1

    async def _has_sent_all(self, receive: Receive, send: Send) -> bool:
        pump = asyncio.create_task(self._pump(send))
        tasks = [pump, asyncio.create_task(_left(receive))]
        try:
            while True:
                done, _ = await asyncio.wait(
                    tasks, timeout=_PING_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                if pump in done:
                    pump.result()
                if done:
                    return pump in done
                async with asyncio.timeout(_STALL_SECONDS):
                    await _write(send, b": ping\n\n")
        finally:
            for task in tasks:
                task.cancel()

    async def _pump(self, send: Send) -> None:
        async with contextlib.aclosing(self._chunks) as chunks:
            while True:
                try:
                    chunk = await anext(chunks)
                except StopAsyncIteration:
                    return
                except Exception as error:  # noqa: BLE001 - the status is sent, so it is an event
                    body = {"type": "error", "error": fault_of(as_refusal(error))}
                    await _write(send, b"event: error\n" + data_frame(body))
                    return
                await _write(send, chunk)


def data_frame(value: object) -> bytes:
    return b"data: " + msgspec.json.encode(value) + b"\n\n"


async def _write(send: Send, chunk: bytes) -> None:
    await send({"type": "http.response.body", "body": chunk, "more_body": True})


async def _left(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
