"""Where a request may go, and which configured headers go with it."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from ipaddress import IPv4Network, IPv6Network, ip_network

from troth.core.errors import DefinitionError
from troth.toolkits._errors import ToolkitError
from troth.toolkits._web.addresses import Address, destination, is_public
from troth.toolkits._web.urls import Url, parse_url

_HOST = re.compile(r"[\w-]+(\.[\w-]+)*\.?")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class Policy:
    """The checked options of a toolkit or a backend. It does no I/O."""

    def __init__(
        self,
        *,
        allow_private: bool | Iterable[str] = False,
        allowed_domains: Iterable[str] | None = None,
        blocked_domains: Iterable[str] = (),
        headers: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        self._all_private = allow_private is True
        self._private_hosts: set[str] = set()
        self._private_networks: list[IPv4Network | IPv6Network] = []
        if not isinstance(allow_private, bool):
            for entry in _entries("allow_private", allow_private):
                try:
                    self._private_networks.append(ip_network(entry))
                except ValueError:
                    self._private_hosts.add(_host("allow_private", entry))
        self._blocked = _domains("blocked_domains", blocked_domains)
        self._allowed = None
        if allowed_domains is not None:
            self._allowed = _domains("allowed_domains", allowed_domains)
        self._headers = _headers_by_origin({} if headers is None else headers)

    def allows_domain(self, url: Url) -> bool:
        name = f".{url.name}"
        allowed = self._allowed is None or name.endswith(self._allowed)
        return allowed and not name.endswith(self._blocked)

    def check_domain(self, url: Url) -> None:
        if f".{url.name}".endswith(self._blocked):
            raise ToolkitError(f"{url.name} is in `blocked_domains`. Use another site.")
        if not self.allows_domain(url):
            allowed = ", ".join(domain[1:] for domain in self._allowed or ()) or "none"
            raise ToolkitError(f"{url.name} is not in `allowed_domains`. Use one of: {allowed}.")

    def check_addresses(self, url: Url, addresses: Iterable[Address]) -> None:
        """The message leaves out what a name resolved to, or a page could map the network."""
        if self._all_private or url.name in self._private_hosts:
            return
        for address in map(destination, addresses):
            if not is_public(address) and not any(address in n for n in self._private_networks):
                raise ToolkitError(
                    f"{url.name} is a private or reserved address, or resolves to one, so it was "
                    "refused. Use a public URL, or have the host added to `allow_private`."
                )

    def headers_for(self, url: Url) -> Mapping[str, str]:
        return self._headers.get(url.origin, {})


def configured_url(option: str, given: object) -> Url:
    try:
        return parse_url(given if isinstance(given, str) else "")
    except ToolkitError as error:
        raise DefinitionError(f"{option} cannot be used. {error}") from None


def header_value(option: str, given: object) -> str:
    """Checked here, because an HTTP library's own complaint would quote the secret."""
    value = given.strip().removeprefix("\ufeff") if isinstance(given, str) else ""
    if not (value and value.isascii() and value.isprintable()):
        raise DefinitionError(f"{option} must be one line of ASCII text, and not empty.")
    return value


def _entries(option: str, given: object) -> list[str]:
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return [str(entry).strip() for entry in given]
    raise DefinitionError(f"{option} must be a list, such as ['example.com']; got {given!r}.")


def _domains(option: str, given: object) -> tuple[str, ...]:
    """With a dot in front, so that example.com does not cover badexample.com."""
    return tuple(f".{_host(option, entry)}" for entry in _entries(option, given))


def _host(option: str, entry: str) -> str:
    if _HOST.fullmatch(entry):
        with contextlib.suppress(ToolkitError):
            return parse_url(f"http://{entry}").name
    networks = ", or networks such as '10.0.0.0/8'" if option == "allow_private" else ""
    raise DefinitionError(
        f"{option} takes hosts such as 'example.com'{networks}, with no scheme, port, path or "
        f"wildcard; got {entry!r}."
    )


def _headers_by_origin(given: object) -> dict[str, dict[str, str]]:
    if not isinstance(given, Mapping) or not all(isinstance(h, Mapping) for h in given.values()):
        raise DefinitionError(
            "headers must say where each goes: {'https://example.com': {'Authorization': '…'}}."
        )
    checked: dict[str, dict[str, str]] = {}
    for origin, headers in given.items():
        url = configured_url("An origin in headers", origin)
        if url.target != "/":
            raise DefinitionError(f"headers go to a whole origin. Give {url.origin!r}, no path.")
        for name, value in headers.items():
            if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
                raise DefinitionError(
                    f"A header for {url.origin} has a bad name. Give one such as 'X-Api-Key'."
                )
            checked.setdefault(url.origin, {})[name.lower()] = header_value(name, value)
    return checked
