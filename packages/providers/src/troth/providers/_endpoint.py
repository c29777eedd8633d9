"""Where a model's server is, and the key for it."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, quote, urlsplit

from troth.core.errors import UsageError

_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".svc")
_PADDING = "\ufeff \t\r\n"  # What a value picks up in a file.
_SHORTEST_REAL_KEY = 8


@dataclass(frozen=True, kw_only=True)
class Service:
    """An API's habits about hosts and keys.

    Attributes:
        keyed_hosts: The only hosts that need a key. None means all that are not local.
        bare_port: If set, a host may come without a scheme, and this is its default port.
        extra_paths: Endings that people paste with a base URL, and that are dropped.
    """

    default_url: str
    url_variable: str
    key_variable: str
    keyed_hosts: tuple[str, ...] | None = None
    bare_port: int | None = None
    extra_paths: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """A checked address. Its query may hold a token, so only `base_url` is ever shown."""

    base_url: str
    host: str
    key_source: str
    query: str = field(repr=False)
    key: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)

    @property
    def is_loopback(self) -> bool:
        address = _address(self.host)
        return address.is_loopback if address else f".{self.host}".endswith(".localhost")

    def url(self, path: str) -> str:
        joint = "&" if "?" in path else "?"
        return self.base_url + path + (joint + self.query if self.query else "")

    def without_key(self, text: str) -> str:
        """Servers and proxies quote the key that they refuse."""
        if not self.key:
            return text
        spellings = {self.key, quote(self.key, safe=""), self.key.replace("/", r"\/")}
        pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        if len(self.key) < _SHORTEST_REAL_KEY:  # A placeholder such as "x" is in many words.
            pattern = rf"(?<!\w)(?:{pattern})(?!\w)"
        return re.sub(pattern, "[masked]", text)


def find_endpoint(
    service: Service, base_url: str | None, api_key: str | None, environ: Mapping[str, str]
) -> Endpoint:
    url, url_source = _setting(base_url, "base_url", service.url_variable, environ)
    if not url and base_url is not None:
        raise UsageError(f"`base_url` is empty. Leave it out to use {service.url_variable}.")
    parts = _parse(url or service.default_url, url_source, service)
    host = parts.hostname or ""
    key, key_source = _setting(api_key, "api_key", service.key_variable, environ)
    if not re.fullmatch(r"[!-~]*", key):
        raise UsageError(
            f"The key in {key_source} holds a space, a line break or a character that is not "
            "ASCII. Copy it again, with nothing around it."
        )
    if not key and api_key is None and _needs_key(service, host):
        raise UsageError(
            f"{host} needs an API key. Set {service.key_variable}, or pass `api_key=`. "
            'If this server takes no key, pass `api_key=""`.'
        )
    path = parts.path.rstrip("/")
    for extra in service.extra_paths:
        path = path.removesuffix(extra)
    return Endpoint(
        base_url=f"{parts.scheme}://{parts.netloc}{path}",
        host=host,
        query=parts.query,
        key=key,
        key_source=key_source,
        headers={"authorization": f"Bearer {key}"} if key else {},
    )


def _setting(
    given: object, argument: str, variable: str, environ: Mapping[str, str]
) -> tuple[str, str]:
    """A value, and the name of the place that it came from."""
    if given is None:
        return environ.get(variable, "").strip(_PADDING).strip("\"'"), variable
    if not isinstance(given, str):
        raise UsageError(f"`{argument}` must be text; got a {type(given).__name__}.")
    return given.strip(_PADDING), f"`{argument}`"


def _parse(url: str, source: str, service: Service) -> SplitResult:
    bare = "://" not in url and service.bare_port is not None
    # The value is not quoted, since it may be a key in the wrong place.
    unusable = UsageError(f"{source} is not an HTTP address. Write it like {service.default_url}.")
    try:
        parts = urlsplit(f"http://{url}" if bare else url)
        host, port = parts.hostname or ("127.0.0.1" if bare else ""), parts.port
    except ValueError:
        raise unusable from None
    if parts.scheme not in ("http", "https") or not host or re.search(r"[\x00-\x20\x7f]", url):
        raise unusable
    if "@" in parts.netloc:
        raise UsageError(f"{source} holds a user name or password. Pass the key as `api_key=`.")
    # OLLAMA_HOST also tells the server where to listen, so it is often a wildcard.
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    port = service.bare_port if bare and port is None else port
    netloc = (f"[{host}]" if ":" in host else host) + ("" if port is None else f":{port}")
    return parts._replace(netloc=netloc)


def _needs_key(service: Service, host: str) -> bool:
    if service.keyed_hosts is not None:
        return host in service.keyed_hosts
    if address := _address(host):
        return address.is_global
    return "." in host and not host.endswith(_LOCAL_SUFFIXES)


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
