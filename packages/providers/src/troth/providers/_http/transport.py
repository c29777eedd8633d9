"""One HTTP request, its response handed on as events. It knows no API and never retries."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from troth.providers._endpoint import Endpoint
from troth.providers._http import pools
from troth.providers._http.framing import Event, Framing

if TYPE_CHECKING:
    from troth.providers._http.sender import Sender


class Transport:
    def __init__(self, endpoint: Endpoint, timeout: float | None) -> None:
        self.endpoint, self._timeout = endpoint, timeout

    async def send(
        self, path: str, body: bytes | None, framing: Framing, on_event: Callable[[Event], bool]
    ) -> None:
        """POST the body, or GET if there is none. Raises `Fault`.

        Events go to `on_event` until it returns True or they run out.
        """
        pool = await pools.borrow(self.endpoint, self)
        try:
            await self._sender.send(pool.connections, path, body, framing, on_event)
        finally:
            await pool.give_back()

    async def aclose(self) -> None:
        await pools.leave(self.endpoint, self)

    @functools.cached_property
    def _sender(self) -> "Sender":
        from troth.providers._http.sender import Sender  # httpcore2 is slow to import.

        return Sender(self.endpoint, self._timeout)
