"""One guarded GET: resolve once, check, and connect to an address that was checked."""

import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from ipaddress import ip_address

import anyio.to_thread
import httpx2

from troth.toolkits._errors import ToolkitError
from troth.toolkits._web.addresses import Address
from troth.toolkits._web.policy import Policy
from troth.toolkits._web.urls import Url

_HEADERS = {
    "user-agent": "Mozilla/5.0 (compatible; Troth)",
    "accept": "text/html, text/*;q=0.9, application/json;q=0.9, */*;q=0.1",
    "accept-encoding": "gzip, deflate",
}
_SECONDS_BEFORE_NEXT_ADDRESS = 3


class Reply:
    """A response whose body is not yet read."""

    def __init__(self, url: Url, response: httpx2.Response) -> None:
        self._url, self._response = url, response
        self.status = response.status_code
        self.headers: Mapping[str, str] = response.headers

    async def read(self, max_bytes: int) -> bytes:
        coding = self.headers.get("content-encoding", "").lower()
        # Layers of compression could keep the decoder busy without a byte coming out to count.
        if coding not in ("", "identity", "none", "utf-8", "gzip", "deflate"):
            raise ToolkitError(
                f"{self._url.authority} compressed its reply as {coding[:40]!r}, which was not "
                "asked for. Use another source."
            )
        too_large = ToolkitError(
            f"The reply from {self._url.authority} is over the limit of {max_bytes:,} bytes. "
            "Use a smaller page, or have the toolkit's `max_bytes` raised."
        )
        length = self.headers.get("content-length", "")
        if length.isdecimal() and int(length) > max_bytes:
            raise too_large
        body = bytearray()
        async with aclosing(self._response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                body += chunk
                if max(len(body), self._response.num_bytes_downloaded) > max_bytes:
                    raise too_large
        return bytes(body)


class Client:
    """Speaks to a bare transport, so there are no cookies, proxies, `.netrc` or redirects.

    Each request has its own connection. A pool would go by address, and so send one name's
    request over a connection that was verified for another.
    """

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._tls: ssl.SSLContext | None = None

    @asynccontextmanager
    async def get(self, url: Url) -> AsyncIterator[Reply]:
        """The caller sets the deadline."""
        self._policy.check_domain(url)
        addresses = [url.address] if url.address else await _resolve(url)
        self._policy.check_addresses(url, addresses)
        try:
            async with (
                httpx2.AsyncHTTPTransport(verify=await self._tls_for(url)) as transport,
                aclosing(await self._send(transport, url, addresses)) as response,
            ):
                yield Reply(url, response)
        except (httpx2.RequestError, httpx2.InvalidURL, ssl.SSLError) as error:
            raise ToolkitError(
                f"The request to {url.authority} failed: {_cause(error)}. Check the URL, or try "
                "again later."
            ) from None

    async def _send(
        self, transport: httpx2.AsyncBaseTransport, url: Url, addresses: list[Address]
    ) -> httpx2.Response:
        for address in addresses[:-1]:
            request = self._request(url, address, _SECONDS_BEFORE_NEXT_ADDRESS)
            try:
                return await transport.handle_async_request(request)
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise  # Or the next address's "unreachable" would hide the real cause.
        return await transport.handle_async_request(self._request(url, addresses[-1], None))

    def _request(self, url: Url, address: Address, patience: float | None) -> httpx2.Request:
        return httpx2.Request(
            "GET",
            httpx2.URL(scheme=url.scheme, host=str(address), port=url.port),
            headers={"host": url.authority, **_HEADERS, **self._policy.headers_for(url)},
            extensions={
                "target": url.target.encode(),
                "sni_hostname": url.name,
                "timeout": {"connect": patience},
            },
        )

    async def _tls_for(self, url: Url) -> ssl.SSLContext:
        """Loading the certificates is slow, so it waits for the first use of https."""
        if url.scheme == "http":
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self._tls is None:
            self._tls = await anyio.to_thread.run_sync(httpx2.create_ssl_context)
        return self._tls


async def _resolve(url: Url) -> list[Address]:
    try:
        found = await anyio.to_thread.run_sync(
            lambda: socket.getaddrinfo(url.host, None, type=socket.SOCK_STREAM),
            abandon_on_cancel=True,
        )
    except (OSError, UnicodeError):
        found = []
    if not found:
        raise ToolkitError(f"The host {url.name} was not found. Check its spelling.")
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def _cause(error: Exception) -> str:
    # A protocol error quotes what the server sent, which can be an echo of a secret header.
    if isinstance(error, httpx2.ProtocolError):
        return "the reply was cut short, or is not HTTP"
    if isinstance(error, httpx2.DecodingError):
        return "the reply's compressed data is damaged"
    return str(error).rstrip(".") or "the connection was lost"
