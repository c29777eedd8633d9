"""Where a model's server is, and the key for it."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import SplitResult, urlsplit

from troth.core.errors import UsageError
from troth.providers import _secrets
from troth.providers._services import AZURE, OPENAI, Service, owner_of

_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".svc")
_PADDING = "\ufeff \t\r\n"  # What a value picks up in a file.
_OWN_HEADERS = ("host", "content-length", "content-type", "transfer-encoding", "accept-encoding")

Environ = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """A checked address. Its query may hold a token, so only `base_url` is ever shown.

    Attributes:
        vendor: Who runs the host, or else whom the prefix names.
        official: Whether the host is the vendor's own.
        url_source: The variable or argument that the address came from, or could have.
        key_source: The same for the key.
    """

    base_url: str
    host: str
    vendor: str
    official: bool
    url_source: str
    key_source: str
    has_key: bool
    query: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @property
    def is_loopback(self) -> bool:
        address = _address(self.host)
        return address.is_loopback if address else f".{self.host}".endswith(".localhost")

    def url(self, path: str) -> str:
        joint = "&" if "?" in path else "?"
        return self.base_url + path + (joint + self.query if self.query else "")

    def hiding(self, options: object) -> "Endpoint":
        """This endpoint, with any credentials in a request's options masked too."""
        return replace(self, secrets=(*self.secrets, *_secrets.in_options(options)))

    def without_key(self, text: str) -> str:
        """Servers and proxies quote the key that they refuse."""
        return _secrets.masked(text, self.secrets)


def find_endpoint(
    service: Service,
    environ: Environ,
    base_url: str | None = None,
    api_key: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Endpoint:
    parts = _address_of(service, base_url, environ)
    host = parts.hostname or ""
    owner = owner_of(host)
    # Of those that copy OpenAI's APIs, only Azure has a header and paths of its own.
    habits = AZURE if owner is AZURE and service is OPENAI else service
    # One vendor's key goes to another's host only if the user set the two variables as a pair.
    keepers = [owner or service, *([service] if base_url is None else [])]
    key, key_source = _key(api_key, keepers, environ)
    if not key and api_key is None and (owner or (service.keyed_elsewhere and is_public(host))):
        raise UsageError(
            f"{host} needs an API key. Set {key_source}, or pass `api_key=`. "
            'If this server takes no key, pass `api_key=""`.'
        )
    if key and owner and parts.scheme == "http":
        raise UsageError(f"The key would go to {host} unencrypted. Write its address with https.")
    own = _checked_headers({} if headers is None else headers)
    usual = _usual_headers(habits, key, key_source, environ if owner is service else {})
    others = _secrets.in_headers(own) + _secrets.in_query(parts.query)
    return Endpoint(
        base_url=f"{parts.scheme}://{parts.netloc}{_root_path(parts.path, habits)}",
        host=host,
        vendor=(owner or service).vendor,
        official=owner is not None,
        url_source=service.url_variable if base_url is None else "`base_url`",
        key_source=key_source,
        has_key=bool(key),
        query=parts.query,
        headers=usual | own,
        secrets=tuple(filter(None, [key, *others])),
    )


def variable(environ: Environ, name: str) -> str:
    return environ.get(name, "").strip(_PADDING).strip("\"'")


def is_public(host: str) -> bool:
    if address := _address(host):
        return address.is_global
    return "." in host and not host.endswith(_LOCAL_SUFFIXES)


def _argument(given: object, name: str) -> str:
    if not isinstance(given, str):
        raise UsageError(f"`{name}` must be text; got a {type(given).__name__}.")
    return given.strip(_PADDING)


def _key(api_key: object, keepers: list[Service], environ: Environ) -> tuple[str, str]:
    """The key, and the name of the place that it came from."""
    if api_key is None:
        names = [name for s in keepers for name in (*s.key_variables, s.token_variable) if name]
        source = next((name for name in names if variable(environ, name)), names[0])
        key = variable(environ, source)
    else:
        key, source = _argument(api_key, "api_key"), "`api_key`"
    if not re.fullmatch(r"[!-~]*", key):
        raise UsageError(
            f"The key in {source} holds a space, a line break or a character that is not "
            "ASCII. Copy it again, with nothing around it."
        )
    return key, source


def _usual_headers(service: Service, key: str, source: str, environ: Environ) -> dict[str, str]:
    named = {header: variable(environ, name) for header, name in service.header_variables.items()}
    headers = {**service.fixed_headers, **_checked_headers({h: v for h, v in named.items() if v})}
    if key and (service.key_header == "authorization" or source == service.token_variable):
        headers["authorization"] = f"Bearer {key}"
    elif key:
        headers[service.key_header] = key
    return headers


def _checked_headers(headers: object) -> dict[str, str]:
    """No name or value is quoted in an error unless it is known to be no key."""
    if not isinstance(headers, Mapping):
        raise UsageError(f"`headers` must be a dict; got a {type(headers).__name__}.")
    for name, value in headers.items():
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9_.-]+", name)):
            raise UsageError("A name in `headers` may hold only letters, digits and `_.-`.")
        if name.lower() in _OWN_HEADERS:
            raise UsageError(f"`headers` cannot set {name!r}, which the connection needs.")
        if not (isinstance(value, str) and re.fullmatch(r"[ -~]*", value.strip(_PADDING))):
            raise UsageError(f"The header {name!r} must be one line of ASCII text.")
    return {name.lower(): value.strip(_PADDING) for name, value in headers.items()}


def _address_of(service: Service, base_url: object, environ: Environ) -> SplitResult:
    name = service.url_variable
    if base_url is None:
        if url := variable(environ, name) or service.default_url:
            return _parse(url, name, service)
        raise UsageError(
            f"There is no usual host for this prefix. Set {name}, or pass `base_url=`."
        )
    if url := _argument(base_url, "base_url"):
        return _parse(url, "`base_url`", service)
    raise UsageError(f"`base_url` is empty. Leave it out to use {name}.")


def _parse(url: str, source: str, service: Service) -> SplitResult:
    bare = "://" not in url and service.bare_port is not None
    # The value is not quoted, since it may be a key in the wrong place.
    example = service.default_url or "https://NAME.openai.azure.com"
    unusable = UsageError(f"{source} is not an HTTP address. Write it like {example}.")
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
    if bare and port is None and owner_of(host):
        parts = parts._replace(scheme="https")
    elif bare and port is None:
        port = service.bare_port
    netloc = (f"[{host}]" if ":" in host else host) + ("" if port is None else f":{port}")
    return parts._replace(netloc=netloc)


def _root_path(path: str, service: Service) -> str:
    path = path.rstrip("/")
    for extra in service.extra_paths:
        path = path.removesuffix(extra)
    # A gateway's own path may hold a version too, so only the path's end counts.
    return path if re.search(r"(/v\d\w*|/deployments/[^/]+)$", path) else path + service.root


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
