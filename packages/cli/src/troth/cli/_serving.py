"""`troth serve` and `troth mcp`."""

import signal
from typing import Any

import click

from troth.cli._hosting import (
    connected_fleet,
    refuse_deps,
    show_warnings,
    warn_if_no_worker,
    warn_of_default_name,
)
from troth.cli._loading import load, load_deps
from troth.cli._process import own_stdout
from troth.cli._terminal import tell
from troth.core import workflow
from troth.serve import ServerLimits, create_app, run_mcp_server, run_server


def serve_target(
    *,
    target: str,
    store: str,
    temporal: str | None,
    deps: str | None,
    host: str,
    port: int,
    token: str | None,
    **options: Any,
) -> None:
    names = ("runs", "body_bytes", "drain_seconds")
    limits = ServerLimits(
        **{name: most for name in names if (most := options.pop(name)) is not None}
    )
    if temporal:
        refuse_deps(deps)
    served = load(target)
    if temporal:
        fleet = click.get_current_context().with_resource(connected_fleet(served, temporal, store))
        warn_if_no_worker(fleet, target)
        options["fleet"] = fleet
    else:
        options |= {"store": store, "deps": load_deps(deps)}
    app = create_app(served, token=token, limits=limits, **options)

    def announce(url: str) -> None:
        tell(f"Serving {workflow(served).name} at {url}", bold=True)
        needs = " Clients need the token." if token else ""
        tell(f"Open that for the playground. OpenAI clients use its /v1.{needs} Ctrl-C stops.")
        if temporal:
            tell(f"Its runs go to the workers of Temporal at {temporal}.")
        warn_of_default_name(workflow(served))

    show_warnings()
    run_server(app, host=host, port=port, on_ready=announce)


def offer_over_mcp(*, target: str, deps: str | None, store: str) -> None:
    with own_stdout(True):
        served, loaded_deps = load(target), load_deps(deps)
    show_warnings()
    # The thread that reads stdin cannot be interrupted, so Ctrl-C would hang. The runs are stored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    run_mcp_server(served, store=store, deps=loaded_deps)
