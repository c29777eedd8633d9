"""`troth serve` and `troth mcp`."""

import logging
import signal
from typing import Any

from troth.cli._loading import load
from troth.cli._process import own_stdout
from troth.cli._terminal import tell
from troth.core import workflow
from troth.serve import ServerLimits, create_app, run_mcp_server, run_server

_DEFAULT_NAMES = ("agent", "graph", "supervisor")


def serve_target(
    *, target: str, deps: str | None, host: str, port: int, token: str | None, **options: Any
) -> None:
    names = ("runs", "body_bytes", "drain_seconds")
    limits = ServerLimits(
        **{name: most for name in names if (most := options.pop(name)) is not None}
    )
    served = load(target)
    app = create_app(served, deps=deps and load(deps), token=token, limits=limits, **options)

    def announce(url: str) -> None:
        tell(f"Serving {workflow(served).name} at {url}", bold=True)
        needs = " Clients need the token." if token else ""
        tell(f"Open that for the playground. OpenAI clients use its /v1.{needs} Ctrl-C stops.")
        if workflow(served).name in _DEFAULT_NAMES:
            advice = "Give it a `name`: any other of that name on this store would take its runs."
            tell(f"It has the default name. {advice}", fg="yellow")

    show_warnings()
    run_server(app, host=host, port=port, on_ready=announce)


def offer_over_mcp(*, target: str, deps: str | None, store: str) -> None:
    with own_stdout(True):
        served, loaded_deps = load(target), deps and load(deps)
    show_warnings()
    # The thread that reads stdin cannot be interrupted, so Ctrl-C would hang. The runs are stored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    run_mcp_server(served, store=store, deps=loaded_deps)


def show_warnings() -> None:
    """Unless the served code has set up logging of its own."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
