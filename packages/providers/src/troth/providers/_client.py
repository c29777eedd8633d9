"""Requests to one server. This is the only layer that retries, and that words errors."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from troth.core.diagnostics import log
from troth.core.errors import UsageError
from troth.providers._checks import check_seconds
from troth.providers._endpoint import Endpoint
from troth.providers._faults import Fault
from troth.providers._http.framing import Event, WholeBody
from troth.providers._http.retry import delay_before_retry
from troth.providers._http.transport import Transport
from troth.providers.errors import ProviderError

T = TypeVar("T")
Advise = Callable[[Fault], str]


class Client:
    def __init__(self, name: str, endpoint: Endpoint, *, retries: Any, timeout: Any) -> None:
        if type(retries) is not int or retries < 0:
            raise UsageError(f"retries={retries!r} must be a whole number, zero or more.")
        check_seconds("timeout", timeout)
        self.name, self.endpoint, self._retries = name, endpoint, retries
        self.transport = Transport(endpoint, timeout)

    async def persist(
        self,
        attempt: Callable[[], Awaitable[T]],
        advise: Advise,
        options: object = None,
        may_repeat: Callable[[], bool] = lambda: True,
    ) -> T:
        """The result of the first attempt that raises no `Fault`. Raises `ProviderError`.

        Args:
            options: The request's, so that an error shows none of the credentials in them.
        """
        count = 1
        while isinstance(outcome := await self._try(attempt, advise, options), ProviderError):
            delay = delay_before_retry(outcome, count, random.random())
            if delay is None or count > self._retries or not may_repeat():
                raise outcome
            kind = type(outcome).__name__
            log("request_retried", model=self.name, error=kind, attempt=count, wait=round(delay, 3))
            await asyncio.sleep(delay)
            count += 1
        return outcome

    async def fetch(
        self,
        path: str,
        body: bytes | None,
        read: Callable[[Event], T],
        advise: Advise,
        options: object = None,
    ) -> T:
        """What `read` makes of a response that is not streamed."""

        async def attempt() -> T:
            events: list[Event] = []

            def keep(event: Event) -> bool:
                events.append(event)
                return False

            await self.transport.send(path, body, WholeBody(), keep)
            return read(events[0])

        return await self.persist(attempt, advise, options)

    async def _try(
        self, attempt: Callable[[], Awaitable[T]], advise: Advise, options: object
    ) -> T | ProviderError:
        """An error is returned, so that no exception that quotes the key is chained to it."""
        try:
            return await attempt()
        except Fault as fault:
            fault.advice = fault.advice or advise(fault)
            return fault.as_error(self.name, self.endpoint.hiding(options))
