"""httpcore2's network backend, straight on asyncio. Its own, on anyio, costs a third more."""

import asyncio
import math
import socket
import ssl
from collections import deque
from collections.abc import Callable
from typing import Any, cast

import aiohappyeyeballs
import httpcore2

_NEXT_ADDRESS_SECONDS = 0.25
_MOST_UNREAD = 2**18


class Backend(httpcore2.AsyncNetworkBackend):
    """Opens one socket, and owns it: httpcore2 forgets a socket whose SOCKS handshake failed."""

    stream: "Stream | None" = None

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Any = None,
    ) -> "Stream":
        try:
            async with asyncio.timeout(timeout):
                # asyncio's own race between addresses leaks the winner if it is cancelled.
                connected = await aiohappyeyeballs.start_connection(
                    await _addresses(host, port), happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS
                )
                self.stream = stream = Stream(connected)
                await asyncio.get_running_loop().create_connection(lambda: stream, sock=connected)
        except OSError as error:
            raise _connect_error(error, timeout) from None
        return stream

    def close(self) -> None:
        if self.stream is not None:
            self.stream.close()


async def _addresses(host: str, port: int) -> list[Any]:
    name, kind = host.encode(), socket.SOCK_STREAM
    try:  # A number needs no resolver, and so no thread.
        return socket.getaddrinfo(name, port, type=kind, flags=socket.AI_NUMERICHOST)
    except socket.gaierror:
        return await asyncio.get_running_loop().getaddrinfo(name, port, type=kind)


def _connect_error(error: OSError, timeout: float | None) -> Exception:
    if isinstance(error, TimeoutError) and not error.errno:
        return httpcore2.ConnectTimeout(f"no connection within {timeout:g} seconds")
    return httpcore2.ConnectError(str(error) or type(error).__name__)


class Stream(asyncio.Protocol, httpcore2.AsyncNetworkStream):
    def __init__(self, connected: socket.socket) -> None:
        self.before_read: Callable[[], None] | None = None
        self._socket, self._loop = connected, asyncio.get_running_loop()
        self._layers: list[asyncio.Transport] = []  # TCP, then TLS to a proxy or to the server.
        self._unsent: list[bytes] = []
        self._unread: deque[bytes] = deque()
        self._unread_size = 0
        self._paused = self._ended = False
        self._error: Exception | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._deadline = 0.0
        self._unwritten = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._layers.append(cast(asyncio.Transport, transport))

    def data_received(self, data: bytes) -> None:
        self._unread.append(data)
        self._unread_size += len(data)
        self._unwritten = 0
        if self._unread_size > _MOST_UNREAD and not self._paused:
            self._paused = True
            self._layers[-1].pause_reading()
        self._wake()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._ended:
            self._ended, self._error = True, exc
        self._wake()

    def resume_writing(self) -> None:
        self._wake()  # The wait for a reply starts again once a long request is out.

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        """A read always follows, and sends a request's head and body with one system call."""
        self._unsent.append(buffer)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self.before_read is not None:
            self.before_read()
        if self._unsent:
            request, self._unsent = b"".join(self._unsent), []
            if not self._ended:
                self._layers[-1].write(request)
                self._unwritten = self._still_to_write()
        while not self._unread:
            if self._ended:
                return self._end()
            if self._paused:
                self._paused = False
                self._layers[-1].resume_reading()
            await self._wait(timeout)
        data = self._unread.popleft()
        if len(data) > max_bytes:
            self._unread.appendleft(data[max_bytes:])
            data = data[:max_bytes]
        self._unread_size -= len(data)
        return data

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> "Stream":
        # Bytes from before the handshake must not pass for the server's.
        if self._ended or self._unread:
            raise httpcore2.ConnectError("it does not speak TLS")
        try:
            async with asyncio.timeout(timeout):
                secured = await self._loop.start_tls(
                    self._layers[-1], self, ssl_context, server_hostname=server_hostname
                )
        except OSError as error:
            raise _connect_error(error, timeout) from None
        if secured is None:
            raise httpcore2.ConnectError("it hung up after the TLS handshake")
        self.connection_made(secured)
        return self

    def get_extra_info(self, info: str) -> Any:
        return self._is_readable() if info == "is_readable" else None

    async def aclose(self) -> None:
        self.close()

    def close(self) -> None:
        """It waits for nothing, so no cancellation can interrupt it."""
        self.connection_lost(None)
        if self._timer is not None:
            self._timer.cancel()
        while self._layers:
            self._layers.pop().abort()

    def _is_readable(self) -> bool:
        if self._ended or self._unread:
            return True
        try:  # The loop may not have run since the server hung up.
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True

    def _end(self) -> bytes:
        if (error := self._error) is None:
            return b""
        raise httpcore2.ReadError(str(error) or type(error).__name__)

    def _wait(self, timeout: float | None) -> asyncio.Future[None]:
        """One timer serves many reads, since setting one costs as much as reading an event."""
        self._deadline = math.inf if timeout is None else self._loop.time() + timeout
        if self._timer is None or self._timer.when() > self._deadline:
            self._set_timer()
        self._waiter = self._loop.create_future()
        return self._waiter

    def _check_deadline(self, due: float) -> None:
        self._timer = None
        if self._waiter is None or self._waiter.done():
            return
        if self._deadline > due:
            self._set_timer()
        elif (unwritten := self._still_to_write()) < self._unwritten:  # An upload is no silence.
            self._unwritten = unwritten
            self._wake()
        else:
            self._waiter.set_exception(httpcore2.ReadTimeout())

    def _still_to_write(self) -> int:
        return sum(layer.get_write_buffer_size() for layer in self._layers)

    def _set_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._deadline < math.inf:
            self._timer = self._loop.call_at(self._deadline, self._check_deadline, self._deadline)

    def _wake(self) -> None:
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)
