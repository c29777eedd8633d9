"""What the commands share that stay up, or that hand runs to workers."""

import contextlib
import logging
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from troth.cli._process import program
from troth.cli._repeating import repeated_options, tell_of_hidden_store
from troth.cli._terminal import BadInput, tell
from troth.core.kernel import Workflow

if TYPE_CHECKING:
    from troth.temporal import Fleet

_DEFAULT_NAMES = ("agent", "graph", "supervisor")


def show_warnings() -> None:
    """Unless the served code has set up logging of its own."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")


def warn_of_default_name(flow: Workflow) -> None:
    if flow.name in _DEFAULT_NAMES:
        advice = "Give it a `name`: any other of that name on this store would take its runs."
        tell(f"It has the default name. {advice}", fg="yellow")


def refuse_deps(deps: str | None) -> None:
    if deps is not None:
        raise BadInput(
            "With --temporal or TROTH_TEMPORAL, workers run the code. Give --deps to "
            "`troth worker`, or add --temporal '' to run it here."
        )


@contextlib.contextmanager
def connected_fleet(found: Any, temporal: str, store: str) -> Iterator["Fleet"]:
    """A wrong address or store is told now, before anything is stored or served."""
    from troth.temporal import Fleet

    with Fleet(found, temporal=temporal, store=store) as fleet:
        fleet.connect_sync()
        yield fleet


def warn_if_no_worker(fleet: "Fleet", target: str, run_id: str | None = None) -> None:
    from troth.temporal import FleetError

    try:
        if fleet.workers_sync(run_id):
            return
    except FleetError as error:  # Runs are stored all the same, and workers find them.
        tell(str(error), fg="yellow")
        return
    version = fleet.workflow.version
    if run_id is not None and (own := fleet.runner.journal_sync(run_id).version) != version:
        advice = "Start one with that version's code, or move the run to this one with --diverged."
        tell(f"No worker is polling for this run's version, {own!r}. {advice}", fg="yellow")
        return
    command = shlex.join([program(), "worker", target, *repeated_options("temporal", "store")])
    state = f"No worker is polling for {label(fleet.workflow)} on this store, so runs wait."
    tell(f"{state} To start one:\n  {command}", fg="yellow")
    tell_of_hidden_store()


def label(flow: Workflow) -> str:
    return f"{flow.name} ({'no version' if flow.version is None else f'version {flow.version}'})"
