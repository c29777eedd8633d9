"""One HTTP request, its response handed on as events. It knows no API and never retries."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING

from troth.core.errors import UsageError
from troth.providers._endpoint import Endpoint
from troth.providers._faults import Fault, reported
from troth.providers._http import pools
from troth.providers._http.framing import Event, Framing
from troth.providers._http.retry import server_delay
from troth.providers.errors import ProviderError, StreamCut, Unreachable

if TYPE_CHECKING:
    import httpx

_LARGEST_REPLY = 128 * 2**20
_LARGEST_ERROR = 2**20
_CONNECT_SECONDS = 10.0
_DRAIN_SECONDS = 0.25
_HEADERS = {"content-type": "application/json", "user-agent": "troth-providers"}


class Transport:
    def __init__(self, endpoint: Endpoint, timeout: float | None) -> None:
        self.endpoint, self._timeout = endpoint, timeout

    async def send(
        self, path: str, body: bytes | None, framing: Framing, on_event: Callable[[Event], bool]
    ) -> None:
        """POST the body, or GET if there is none. Raises `Fault`.

        Events go to `on_event` until it returns True or they run out.
        """
        async with pools.borrow(self.endpoint, self) as client:
            response = await self._send(client, path, body)
            chunks = response.aiter_bytes()
            try:
                if not response.is_success:
                    raise await self._refusal(response, chunks)
                await self._deliver(chunks, framing, on_event)
            finally:
                await response.aclose()

    async def aclose(self) -> None:
        await pools.leave(self.endpoint, self)

    async def _send(
        self, client: "httpx.AsyncClient", path: str, body: bytes | None
    ) -> "httpx.Response":
        import httpx

        connect = min(self._timeout or _CONNECT_SECONDS, _CONNECT_SECONDS)
        try:
            # Not `client.build_request`, which would add cookies that other keys were given.
            request = httpx.Request(
                "GET" if body is None else "POST",
                self.endpoint.url(path),
                headers={**_HEADERS, **self.endpoint.headers},
                content=body,
                extensions={"timeout": httpx.Timeout(self._timeout, connect=connect).as_dict()},
            )
            return await client.send(request, stream=True)
        except (httpx.InvalidURL, UnicodeError):
            base_url = self.endpoint.base_url
            raise UsageError(f"{base_url} is not a valid address. Check `base_url`.") from None
        except httpx.ReadTimeout:
            raise self._silence(Unreachable) from None
        except httpx.RequestError as error:
            raise _unreachable(error) from None

    async def _deliver(
        self, chunks: AsyncIterator[bytes], framing: Framing, on_event: Callable[[Event], bool]
    ) -> None:
        size = 0
        while (chunk := await self._next(chunks)) is not None:
            if (size := size + len(chunk)) > _LARGEST_REPLY:
                advice = "Limit the reply with the option `max_tokens`."
                raise Fault(ProviderError, f"sent over {_LARGEST_REPLY >> 20} MiB", advice=advice)
            if any(map(on_event, framing.feed(chunk))):
                return await self._drain(chunks)
        any(map(on_event, framing.end()))
        return None

    async def _next(self, chunks: AsyncIterator[bytes]) -> bytes | None:
        """Only reading is guarded: an httpx error from the caller's `on_delta` is their own."""
        import httpx

        try:
            return await anext(chunks, None)
        except httpx.ReadTimeout:
            raise self._silence(StreamCut) from None
        except httpx.RequestError as error:
            raise Fault(StreamCut, "broke off its reply", _described(error)) from None

    async def _drain(self, chunks: AsyncIterator[bytes]) -> None:
        """A connection is reused only if its body was read to the end. The reply is safe by now."""
        with contextlib.suppress(Fault, TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while await self._next(chunks) is not None:
                    pass

    async def _refusal(self, response: "httpx.Response", chunks: AsyncIterator[bytes]) -> Fault:
        body = bytearray()
        with contextlib.suppress(Fault):  # The status says enough without the rest of the body.
            while len(body) < _LARGEST_ERROR and (chunk := await self._next(chunks)) is not None:
                body += chunk
        fault = reported(bytes(body), response.status_code)
        if response.has_redirect_location:
            fault.detail = f"it moved to {response.headers['location']}"
            fault.advice = "Redirects are not followed. Change `base_url`."
        if (delay := server_delay(response.headers, time.time())) is not None:
            fault.retry_after = delay
        if (verdict := response.headers.get("x-should-retry")) in ("true", "false"):
            fault.retryable = verdict == "true"
        return fault

    def _silence(self, kind: type[ProviderError]) -> Fault:
        advice = "Raise `timeout` if the model needs longer."
        return Fault(kind, f"was silent for {self._timeout:g} seconds", advice=advice)


def _unreachable(error: Exception) -> Fault:
    fault = Fault(Unreachable, "could not be reached", _described(error))
    if "CERTIFICATE_VERIFY_FAILED" in fault.detail:
        fault.retryable = False
        fault.advice = "To trust a private authority, name its certificate in SSL_CERT_FILE."
    return fault


def _described(error: Exception) -> str:
    return str(error) or type(error).__name__
