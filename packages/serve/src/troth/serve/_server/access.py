"""Who may reach the server. Any web page can send requests to localhost, so that is no proof."""

import hmac
import ipaddress
import re
from collections.abc import Iterable
from typing import Literal

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from troth.serve._errors import Refused, ServeError
from troth.serve._server.replies import error_reply

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::[0-9]{1,5})?")
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([^/\s*]+)")


class Access:
    def __init__(
        self, token: str | Literal[False] | None, hosts: Iterable[str], origins: Iterable[str]
    ) -> None:
        is_usable = isinstance(token, str) and re.fullmatch(r"[!-~]+", token)
        if not (is_usable or token is None or token is False):
            raise ServeError(
                "A token is ASCII with no spaces, such as `openssl rand -hex 24` gives."
            )
        self.needs_token = bool(token)
        self.is_local_only = token is None
        self.origins = [_checked_origin(origin) for origin in _listed(origins)]
        self._hosts = {_checked_host(host) for host in _listed(hosts)}
        self._token = str(token).encode()

    def check_source(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        client = _address((scope.get("client") or [""])[0])
        # A socket file has no address, and a proxy may forward any word as one.
        is_remote = not client.is_loopback if client else "x-forwarded-for" in headers
        if self.is_local_only and is_remote:
            message = "This server has no token, so it serves its own machine alone. Give it one."
            raise Refused(403, "token_required", message)
        host = headers.get("host", "").lower()
        if len(headers.getlist("host")) != 1 or not self._is_ours(_host_name(host)):
            fix = "If that name is the server's, allow it with --allow-host or `allowed_hosts=`."
            raise Refused(403, "foreign_host", f"The Host {host[:100]!r} is not allowed. {fix}")
        for origin in map(str.lower, headers.getlist("origin")):
            if origin not in (f"http://{host}", f"https://{host}", *self.origins):
                fix = "If you trust its pages, allow it with --allow-origin or `allowed_origins=`."
                message = f"The Origin {origin[:100]!r} is not allowed. {fix}"
                raise Refused(403, "foreign_origin", message)

    def check_token(self, headers: Headers) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(given.strip().encode("latin-1"), self._token)
        if self.needs_token and not (is_right and scheme.lower() == "bearer"):
            message = "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`."
            raise Refused(401, "unauthorized", message)

    def _is_ours(self, name: str | None) -> bool:
        if name == "localhost" or name in self._hosts:
            return True
        # A page's owner can point their own name at this machine, but cannot take its address.
        address = _address(name or "")
        return address is not None and (address.is_loopback or not self.is_local_only)


class SourceCheck:
    """ASGI middleware that refuses a request by where it comes from, before anything reads it."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            try:
                self._access.check_source(scope)
            except Refused as refusal:
                app = error_reply(refusal)
        await app(scope, receive, send)


def is_loopback(address: str) -> bool:
    return (found := _address(address)) is not None and found.is_loopback


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _host_name(host: str) -> str | None:
    found = _HOST.fullmatch(host)
    return found and (found[1] or found[2])


def _listed(given: Iterable[str]) -> list[str]:
    return [item.strip().lower() for item in ([given] if isinstance(given, str) else given)]


def _checked_host(host: str) -> str:
    if (name := _host_name(host)) is None:
        raise ServeError(f"{host!r} is no host name. Write it as agents.example.com, in full.")
    return name


def _checked_origin(origin: str) -> str:
    if not _ORIGIN.fullmatch(origin := origin.removesuffix("/")):
        raise ServeError(f"{origin!r} is no origin. Write it as https://app.example.com, in full.")
    return origin
