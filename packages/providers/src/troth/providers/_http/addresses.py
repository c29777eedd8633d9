"""Addresses as they go on the wire, in ASCII."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_HOST = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|[\da-f.]*:[\da-f.:]+(?:%[\w.-]+)?")


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int

    @property
    def bracketed_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def authority(self) -> str:
        return self.bracketed_host + ("" if self.port == _PORTS[self.scheme] else f":{self.port}")


def address_of(url: str) -> Address:
    """Raises `ValueError`, whose text may quote a password."""
    parts = urlsplit(url)
    host = ascii_host(parts.hostname or "")
    if parts.scheme not in _PORTS or not _HOST.fullmatch(host):
        raise ValueError(url)
    return Address(parts.scheme, host, _PORTS[parts.scheme] if parts.port is None else parts.port)


def ascii_host(host: str) -> str:
    if host.isascii():
        return host
    import idna  # The standard codec is IDNA 2003, which takes "straße" to another host.

    return idna.encode(host, uts46=True).decode()


def target_of(url: str) -> str:
    """The path and query. Escapes that are already there stay."""
    parts = urlsplit(url, allow_fragments=False)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return quote(target, safe="!$%&'()*+,/:;=?@[]")
