"""Sends a request on a pooled connection, reads its response, and words what goes wrong."""

import contextlib
import logging
import re
import time
from collections.abc import AsyncGenerator, Callable
from typing import Any

import httpcore2

from troth.providers._endpoint import Endpoint
from troth.providers._faults import Fault, reported
from troth.providers._http.connections import Connection, Connections
from troth.providers._http.delivery import BROKEN, Delivery
from troth.providers._http.framing import Event, Framing
from troth.providers._http.logs import SENDING_TO, mask_library_logs
from troth.providers._http.retry import server_delay
from troth.providers._http.route import Route
from troth.providers.errors import ProviderError, StreamCut, Unreachable

_LARGEST_ERROR = 2**20
_CONNECT_SECONDS = 10.0
_HEADERS = {
    "content-type": "application/json",
    "user-agent": "troth-providers",
    "accept-encoding": "identity",
}
# By name, because some servers put a charset or "none" in `Content-Encoding`.
_COMPRESSIONS = re.compile(rb"gzip|deflate|\bbr\b|zstd|compress", re.IGNORECASE)
_CHECK_LOGIN = "Check the user name and password in {}."
_log = logging.getLogger("troth.providers")

_Chunks = AsyncGenerator[bytes, None]


class Sender:
    def __init__(self, endpoint: Endpoint, timeout: float | None) -> None:
        mask_library_logs()
        self._endpoint, self._timeout = endpoint, timeout
        connect = min(timeout or _CONNECT_SECONDS, _CONNECT_SECONDS)
        self._timeouts = {"connect": connect, "read": timeout}
        headers = {**_HEADERS, **endpoint.headers}
        self._headers = [(name.encode(), value.encode()) for name, value in headers.items()]
        self._last: tuple[Route, str, httpcore2.URL] | None = None

    async def send(
        self,
        connections: Connections,
        path: str,
        body: bytes | None,
        framing: Framing,
        on_event: Callable[[Event], bool],
    ) -> None:
        route = connections.route
        request = self._request(route, path, body)
        masking = SENDING_TO.set(self._endpoint)
        try:
            async with connections.turns:
                while True:
                    connection = connections.take()
                    try:
                        if response := await self._ask(route, connection, request):
                            return await self._read(route, response, Delivery(framing, on_event))
                    finally:
                        connections.give_back(connection)
        except Fault as fault:
            if route.proxy is not None:
                fault.detail = route.proxy.without_password(fault.detail)
            raise
        finally:
            with contextlib.suppress(ValueError):  # An abandoned call is closed in another context.
                SENDING_TO.reset(masking)

    def _request(self, route: Route, path: str, body: bytes | None) -> httpcore2.Request:
        if (last := self._last) is None or last[0] is not route or last[1] != path:
            last = self._last = (route, path, route.url(self._endpoint.url(path)))
        extensions: dict[str, object] = {"timeout": self._timeouts}
        if route.proxy is not None and route.server.scheme == "https":
            extensions["sni_hostname"] = route.server.host  # Without an IPv6 address's brackets.
        method = b"GET" if body is None else b"POST"
        request = httpcore2.Request(method, last[2], content=body, extensions=extensions)
        # Set afterwards, or they would be converted again for every request.
        request.headers = [(b"host", route.server.authority.encode()), *self._headers]
        if body is not None:
            request.headers.append((b"content-length", b"%d" % len(body)))
        return request

    async def _ask(
        self, route: Route, connection: Connection, request: httpcore2.Request
    ) -> httpcore2.Response | None:
        """The response's head, or None if this idle connection was closed before any write."""
        try:
            response = await connection.http.handle_async_request(request)
        except httpcore2.ConnectionNotAvailable:
            return None
        except httpcore2.ReadTimeout:
            raise self._silence(Unreachable) from None
        except route.failures as error:
            raise _unreachable(route, error) from None
        _log.debug("http_response base_url=%s status=%d", self._endpoint.base_url, response.status)
        return response

    async def _read(self, route: Route, response: httpcore2.Response, delivery: Delivery) -> None:
        body: Any = response.stream
        chunks: _Chunks = aiter(body)
        try:
            if not 200 <= response.status < 300:
                raise await self._refusal(route, response, chunks)
            if coding := _compression(response):
                advice = "Have the server, or its proxy, honour `Accept-Encoding: identity`."
                raise Fault(ProviderError, "sent a compressed reply", coding, advice)
            cut = await delivery.run(chunks, response.extensions["network_stream"])
        finally:
            await chunks.aclose()
            await body.aclose()
        if isinstance(cut, httpcore2.ReadTimeout):
            raise self._silence(StreamCut)
        if cut is not None:
            raise Fault(StreamCut, "broke off its reply", _described(cut))

    async def _refusal(self, route: Route, response: httpcore2.Response, chunks: _Chunks) -> Fault:
        body = bytearray()
        with contextlib.suppress(*BROKEN):  # The status says enough without the rest of the body.
            while len(body) < _LARGEST_ERROR and (chunk := await anext(chunks, None)) is not None:
                body += chunk
        if coding := _compression(response):
            body[:] = f"its explanation is compressed ({coding})".encode()
        fault = reported(bytes(body), response.status)
        headers = {k.decode().lower(): v.decode(errors="replace") for k, v in response.headers}
        if 300 <= response.status < 400 and "location" in headers:
            fault.detail = f"it moved to {headers['location']}"
            fault.advice = "Redirects are not followed. Change `base_url`."
        if response.status == 407 and route.proxy is not None:
            fault.advice = _CHECK_LOGIN.format(route.proxy.variable)
        if (delay := server_delay(headers, time.time())) is not None:
            fault.retry_after = delay
        if (verdict := headers.get("x-should-retry")) in ("true", "false"):
            fault.retryable = verdict == "true"
        return fault

    def _silence(self, kind: type[ProviderError]) -> Fault:
        advice = "Raise `timeout` if the model needs longer."
        return Fault(kind, f"was silent for {self._timeout:g} seconds", advice=advice)


def _compression(response: httpcore2.Response) -> str:
    for name, value in response.headers:
        if name.lower() == b"content-encoding" and _COMPRESSIONS.search(value):
            return value.decode(errors="replace")
    return ""


def _unreachable(route: Route, error: Exception) -> Fault:
    fault = Fault(Unreachable, "could not be reached", _described(error))
    if (proxy := route.proxy) is not None:
        fault.summary += f" through the proxy {proxy.address.authority}"
        fault.advice = f"Check {proxy.variable}, or name this host in NO_PROXY."
        if isinstance(error, httpcore2.ProxyError) and re.search("^407|(?i:password)", str(error)):
            fault.retryable, fault.advice = False, _CHECK_LOGIN.format(proxy.variable)
    if "CERTIFICATE_VERIFY_FAILED" in fault.detail:
        fault.retryable = False
        fault.advice = "To trust a private authority, name its certificate in SSL_CERT_FILE."
    return fault


def _described(error: Exception) -> str:
    return str(error) or type(error).__name__
