"""URLs as a browser reads them. One parse serves the checks and the request, so both agree."""

from dataclasses import dataclass
from ipaddress import ip_address

from troth.toolkits._errors import ToolkitError
from troth.toolkits._web.addresses import Address

MAX_URL_CHARS = 8_000


@dataclass(frozen=True, slots=True)
class Url:
    """`host` is lower-case ASCII, with an address in its usual spelling. There is no fragment."""

    scheme: str
    host: str
    port: int | None
    target: str

    def __str__(self) -> str:
        return self.origin + self.target

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def name(self) -> str:
        """The host as lists and certificates spell it."""
        return self.host.rstrip(".")

    @property
    def address(self) -> Address | None:
        try:
            return ip_address(self.host)
        except ValueError:
            return None


def parse_url(text: str, base: Url | None = None) -> Url:
    """The errors never repeat `text`, which may hold a password."""
    import ada_url

    if len(text) > MAX_URL_CHARS:
        raise ToolkitError(f"The URL is over {MAX_URL_CHARS:,} characters. Give a shorter one.")
    try:
        parts = ada_url.URL(text if base is None else ada_url.join_url(str(base), text))
    except ValueError:
        raise ToolkitError(
            "The URL is not valid. Give a whole one, such as https://example.com/page."
        ) from None
    if parts.protocol not in ("http:", "https:"):
        raise ToolkitError("The URL must start with http:// or https://.")
    if parts.username or parts.password:
        raise ToolkitError("The URL holds a user name or a password. Give it without them.")
    port = int(parts.port) if parts.port else None
    return Url(parts.protocol[:-1], parts.hostname.strip("[]"), port, parts.pathname + parts.search)
