"""Hands a response's body on as events."""

import asyncio
from collections.abc import AsyncIterator, Callable

import httpcore2

from troth.providers._faults import Fault
from troth.providers._http.framing import Event, Framing
from troth.providers._http.sockets import Stream
from troth.providers.errors import ProviderError

BROKEN = (httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.TimeoutException)
_LARGEST_REPLY = 128 * 2**20
_DRAIN_SECONDS = 0.25


class _Refused(Exception):
    """Gets the reading stopped. The real error may quote the key, and httpcore2 would log it."""


class Delivery:
    """HTTP chunks that arrived together are framed together, for a fifth less CPU.

    Nothing is held back: they go on before the socket is read again.
    """

    def __init__(self, framing: Framing, on_event: Callable[[Event], bool]) -> None:
        self._framing, self._on_event = framing, on_event
        self._arrived: list[bytes] = []
        self._size = 0
        self._ended = False
        self._error: Exception | None = None
        self._drain = asyncio.timeout(None)

    async def run(self, chunks: AsyncIterator[bytes], stream: Stream) -> Exception | None:
        """Returns the network's error, if one cut the reply. One from `on_event` is raised."""
        cut = None
        stream.before_read = self._before_read
        try:
            async with self._drain:
                async for chunk in chunks:
                    self._arrived.append(chunk)
        except (_Refused, TimeoutError, *BROKEN) as error:
            cut = error
        finally:
            stream.before_read = None
        if self._error is not None:
            raise self._error
        self._flush()
        if not self._ended and cut is None:
            any(map(self._on_event, self._framing.end()))
        return None if self._ended else cut

    def _before_read(self) -> None:
        try:
            self._flush()
        except Exception as error:  # noqa: BLE001 - `run` raises it
            self._error = error
            raise _Refused from None
        # A connection is reused only if its body was read to the end. The reply is safe by now.
        if self._ended and self._drain.when() is None:
            self._drain.reschedule(asyncio.get_running_loop().time() + _DRAIN_SECONDS)

    def _flush(self) -> None:
        data = b"".join(self._arrived)
        self._arrived.clear()
        if self._ended or not data:
            return
        self._size += len(data)
        if self._size > _LARGEST_REPLY:
            advice = "Limit the reply with the option `max_tokens`."
            raise Fault(ProviderError, f"sent over {_LARGEST_REPLY >> 20} MiB", advice=advice)
        self._ended = any(map(self._on_event, self._framing.feed(data)))
