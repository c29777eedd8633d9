"""Which proxy the environment sets for a server."""

import base64
import contextlib
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes, urlsplit

from troth.core.errors import UsageError
from troth.providers._http.addresses import Address, address_of, ascii_host


class _Password(bytes):
    def __repr__(self) -> str:
        return "[masked]"  # httpcore2 logs the arguments of a SOCKS handshake.


@dataclass(frozen=True)
class Proxy:
    address: Address
    variable: str
    login: tuple[bytes, bytes] | None = field(repr=False)

    def without_password(self, text: str) -> str:
        """A proxy's error page may quote the login that it refuses."""
        if self.login is None:
            return text
        spellings = (base64.b64encode(b":".join(self.login)), self.login[1])
        for spelling in filter(None, spellings):
            text = text.replace(spelling.decode(errors="replace"), "[masked]")
        return text


def proxy_for(server: Address, settings: Mapping[str, str]) -> Proxy | None:
    """`settings` are as `urllib.request.getproxies` gives them."""
    if any(_exempts(entry, server) for entry in re.split(r"[,\s]+", settings.get("no", ""))):
        return None
    for scheme in (server.scheme, "all"):
        if url := settings.get(scheme, "").strip():
            return _parse(url if "://" in url else f"http://{url}", f"{scheme.upper()}_PROXY")
    return None


def _parse(url: str, variable: str) -> Proxy:
    with contextlib.suppress(ValueError):  # Its text would show the password.
        parts, address = urlsplit(url), address_of(url)
        # A bare "/" in a password would make the start of the login pass for the host.
        if "@" not in parts.path + parts.query + parts.fragment:
            user, password = (unquote_to_bytes(p or "") for p in (parts.username, parts.password))
            login = (user, _Password(password)) if user or password else None
            return Proxy(address, variable, login)
    raise UsageError(
        f"{variable} is not a usable address. Write it like http://USER:PASSWORD@HOST:PORT, with "
        "http, https or socks5, and with %-escapes for any punctuation in the login."
    )


def _exempts(entry: str, server: Address) -> bool:
    """Whether one entry of NO_PROXY covers the server. One that cannot be read covers nothing."""
    scheme, _, place = entry.lower().rpartition("://")
    if not place or scheme not in ("", "all", server.scheme):
        return False
    host, port = place.rstrip("/"), ""
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", host):
        host, port = with_port.groups()
    if port not in ("", str(server.port)):
        return False
    if host == "*":
        return True
    with contextlib.suppress(ValueError):
        network = ipaddress.ip_network(re.sub(r"[][]", "", host), strict=False)
        return ipaddress.ip_address(server.host) in network
    with contextlib.suppress(ValueError):
        name, domain = server.host.rstrip("."), ascii_host(host.strip("*."))
        return name.endswith(f".{domain}") or (name == domain and host[0] not in "*.")
    return False
