"""`troth worker`."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from typing import Any

from troth.cli._hosting import connected_fleet, label, show_warnings, warn_of_default_name
from troth.cli._loading import load, load_deps
from troth.cli._passwords import without_password
from troth.cli._process import noting_signals
from troth.cli._terminal import counted, tell
from troth.core.stores import SQLiteStore
from troth.core.sync import block_on
from troth.temporal import Fleet, Worker

_POLL_SECONDS = 0.1


def work(
    *, target: str, temporal: str, store: str, deps: str | None, adopt: bool, **options: Any
) -> int:
    """All of it runs on the loop that sync callers share, where a spec's clients live too."""
    given = {name: value for name, value in options.items() if value is not None}
    found, loaded_deps = load(target), load_deps(deps)
    show_warnings()
    with connected_fleet(found, temporal, store) as fleet, noting_signals() as signals:
        worker, draining = Worker(fleet, deps=loaded_deps, **given), asyncio.Event()

        async def serve() -> None:
            _announce(fleet, temporal, store)
            if adopt:
                tell(f"Adopted {counted(await fleet.adopt(), 'unfinished run')}.")
            await worker.wait()

        async def live() -> None:
            async with worker:
                await _until(lambda: bool(signals), serve())
                draining.set()
                with contextlib.suppress(OSError):  # After a hangup there is no terminal.
                    tell("Stopping once the calls in flight end. A second signal cuts them off.")

        block_on(lambda: _until(lambda: draining.is_set() and len(signals) > 1, live()))
    return 128 + signals[1] if len(signals) > 1 else 0


async def _until(must_stop: Callable[[], bool], work: Coroutine[Any, Any, None]) -> None:
    task = asyncio.create_task(work)
    try:
        while not (task.done() or must_stop()):
            await asyncio.wait([task], timeout=_POLL_SECONDS)
    finally:
        task.cancel()
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()


def _announce(fleet: Fleet, temporal: str, store: str) -> None:
    places = f"the store {without_password(store)} and Temporal at {temporal}"
    tell(f"Working on {label(fleet.workflow)}, with {places}. Ctrl-C stops.", bold=True)
    warn_of_default_name(fleet.workflow)
    if isinstance(fleet.store, SQLiteStore):
        advice = "For workers on others, give --store a postgresql:// URL."
        tell(f"A SQLite store reaches only this machine. {advice}", fg="yellow")
