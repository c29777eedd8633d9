"""`troth worker`."""

import contextlib
from typing import Any

from troth.cli._hosting import connected_fleet, label, show_warnings, warn_of_default_name
from troth.cli._loading import load
from troth.cli._passwords import without_password
from troth.cli._process import status_after, termination_as_interrupt
from troth.cli._terminal import counted, tell
from troth.core.kernel import block_on
from troth.core.stores import SQLiteStore
from troth.temporal import Fleet, Worker


def work(
    *, target: str, temporal: str, store: str, deps: str | None, adopt: bool, **options: Any
) -> int:
    """All of it runs on the loop that sync callers share, where a spec's clients live too."""
    given = {name: value for name, value in options.items() if value is not None}
    found, loaded_deps = load(target), deps and load(deps)
    show_warnings()
    working = contextlib.AsyncExitStack()
    with connected_fleet(found, temporal, store) as fleet, termination_as_interrupt():
        worker = Worker(fleet, deps=loaded_deps, **given)
        try:
            try:
                block_on(lambda: working.enter_async_context(worker))
                _announce(fleet, temporal, store)
                if adopt:
                    tell(f"Adopted {counted(fleet.adopt_sync(), 'unfinished run')}.")
                block_on(worker.wait)
            except KeyboardInterrupt:
                with contextlib.suppress(OSError):  # After a hangup there is no terminal.
                    tell("Stopping once the calls in flight end. A second signal cuts them off.")
            finally:
                block_on(working.aclose)
        except KeyboardInterrupt as second:
            return status_after(second)
    return 0


def _announce(fleet: Fleet, temporal: str, store: str) -> None:
    places = f"the store {without_password(store)} and Temporal at {temporal}"
    tell(f"Working on {label(fleet.workflow)}, with {places}. Ctrl-C stops.", bold=True)
    warn_of_default_name(fleet.workflow)
    if isinstance(fleet.store, SQLiteStore):
        advice = "For workers on others, give --store a postgresql:// URL."
        tell(f"A SQLite store reaches only this machine. {advice}", fg="yellow")
