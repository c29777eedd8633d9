"""Runs the app in uvicorn, as `troth serve` does."""

import contextlib
import errno
import socket
from collections.abc import Callable

from starlette.applications import Starlette

from troth.core import beta
from troth.serve._errors import ServeError
from troth.serve._server.access import is_loopback
from troth.serve._server.operations import Site

_OPEN_FILES = 16_384


@beta
def run_server(
    app: Starlette,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    on_ready: Callable[[str], object] | None = None,
) -> None:
    """Serve an app from `create_app` until SIGINT or SIGTERM, and then drain its runs.

    A second signal interrupts them at once. Any address but loopback needs the app's token.

    Args:
        port: With 0, any that is free.
        on_ready: Is given the server's URL, once it takes requests.
    """
    from troth.serve._server.draining import DrainingServer

    site: Site | None = getattr(app.state, "troth_site", None)
    if site is None:
        raise ServeError("run_server takes an app from `create_app`. Run any other with uvicorn.")
    with _bound(host, port, needs_loopback=site.access.is_local_only) as listener:
        _allow_many_connections()
        url = _url_of(listener)
        DrainingServer(app, site.service, lambda: on_ready and on_ready(url)).run([listener])


def _bound(host: str, port: int, *, needs_loopback: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        message = f"Cannot listen on {host!r}: {error}. Give an address, such as 127.0.0.1."
        raise ServeError(message) from None
    family, kind, protocol, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
    if needs_loopback and not is_loopback(str(address[0])):
        raise ServeError(
            f"Other machines could reach {host}, so it needs a token. Set TROTH_TOKEN to a secret, "
            "such as `openssl rand -hex 24` gives, or pass `token=` to create_app."
        )
    # Only with its protocol named does asyncio turn off the delay on small writes.
    listener = socket.socket(family, kind, protocol)
    try:
        if hasattr(socket, "SO_REUSEPORT"):  # On Windows, this option would share a live port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        other = "address" if error.errno == errno.EADDRNOTAVAIL else "port"
        message = f"Cannot listen on {host}:{port}: {error.strerror}. Choose another {other}."
        raise ServeError(message) from None
    return listener


def _url_of(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def _allow_many_connections() -> None:
    """The usual 1,024 files would run out before the limit on streams did."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
