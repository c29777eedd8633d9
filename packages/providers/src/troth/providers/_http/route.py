"""The way to one server: its address, any proxy, and the certificates to trust."""

import functools
import importlib
import os
import ssl

import httpcore2

from troth.core.diagnostics import missing_extra
from troth.core.errors import UsageError
from troth.providers._endpoint import Endpoint
from troth.providers._http.addresses import address_of, target_of
from troth.providers._http.proxies import Proxy, proxy_for

_IDLE_SECONDS = 5.0
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Route:
    """Reads the environment once. Raises `UsageError` if it or the address cannot work.

    Attributes:
        failures: What httpcore2 raises when the network, the proxy or the server fails.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        try:
            self.server = address_of(endpoint.base_url)
        except ValueError:
            raise _invalid(endpoint.base_url) from None
        self.proxy: Proxy | None = None
        if not endpoint.is_loopback:  # A proxy's loopback is not ours.
            from urllib.request import getproxies

            self.proxy = proxy_for(self.server, getproxies())
        self.failures: tuple[type[Exception], ...] = (
            httpcore2.NetworkError,
            httpcore2.ProtocolError,
            httpcore2.ProxyError,
            httpcore2.TimeoutException,
        )
        self._base_url, self._host = endpoint.base_url, self.server.host
        if self.proxy and self.proxy.address.scheme.startswith("socks"):
            self.failures += (_socks_error(self.proxy),)
        elif self.proxy:  # httpcore2 writes the host into its request to the proxy as it is.
            self._host = self.server.bracketed_host
        schemes = (self.server.scheme, self.proxy and self.proxy.address.scheme)
        self._tls = _trusted() if "https" in schemes else None

    def url(self, url: str) -> httpcore2.URL:
        try:
            target = target_of(url)
        except ValueError:
            raise _invalid(self._base_url) from None
        # A proxy is told no port if it is the scheme's own.
        port = None if self.server.authority == self.server.bracketed_host else self.server.port
        return httpcore2.URL(scheme=self.server.scheme, host=self._host, port=port, target=target)

    def connection(
        self, backend: httpcore2.AsyncNetworkBackend
    ) -> httpcore2.AsyncConnectionInterface:
        """It connects at its first request."""
        proxy = None
        if self.proxy is not None:
            address = self.proxy.address
            url = httpcore2.URL(scheme=address.scheme, host=address.host, port=address.port)
            proxy = httpcore2.Proxy(url, self.proxy.login, ssl_context=self._tls)
        maker = httpcore2.AsyncConnectionPool(
            self._tls, proxy, keepalive_expiry=_IDLE_SECONDS, network_backend=backend
        )
        scheme, host = self.server.scheme.encode(), self._host.encode()
        return maker.create_connection(httpcore2.Origin(scheme, host, self.server.port))


def _invalid(base_url: str) -> UsageError:
    return UsageError(f"{base_url} is not a valid address. Check `base_url`.")


def _socks_error(proxy: Proxy) -> type[Exception]:
    try:
        error: type[Exception] = importlib.import_module("socksio").SOCKSError
    except ImportError:
        needed_by = f"The SOCKS proxy in {proxy.variable}"
        raise UsageError(missing_extra(needed_by, "troth-providers", "socks")) from None
    return error


def _trusted() -> ssl.SSLContext:
    variable = next((name for name in _CERTIFICATE_VARIABLES if os.environ.get(name)), "")
    try:
        return _loaded(os.environ[variable] if variable else "")
    except OSError as error:
        source = variable or "The system's trust store"
        raise UsageError(
            f"{source} names no readable certificates ({error}). Point "
            f"{variable or 'SSL_CERT_FILE'} at a PEM file."
        ) from None


@functools.cache
def _loaded(path: str) -> ssl.SSLContext:
    """Loading certificates is slow, so it is done once for each setting."""
    if not path:
        return httpcore2.default_ssl_context()
    if any(map(os.path.isdir, path.split(os.pathsep))):  # OpenSSL takes a list of folders.
        return ssl.create_default_context(capath=path)
    return ssl.create_default_context(cafile=path)
