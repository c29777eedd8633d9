"""Removes old runs that have ended."""

import asyncio
import time
import typing
from collections.abc import Iterable

from troth.core._journal.records import Stop
from troth.core._runner.options import check_choice
from troth.core._stability import beta
from troth.core._stores.protocol import RunInfo, Store
from troth.core._upkeep.listing import run_pages
from troth.core.errors import RunBusy, RunNotFound, UsageError

_ENDINGS = [stop for stop in typing.get_args(Stop) if stop != "paused"]


@beta
async def prune_runs(
    store: Store,
    *,
    older_than: float,
    statuses: Iterable[Stop] = ("done", "cancelled"),
    workflow: str | None = None,
    dry_run: bool = False,
) -> dict[Stop, int]:
    """Delete the runs whose last record is over `older_than` seconds old, and count them.

    A run that is paused or unfinished is never deleted. Conversations stay.

    Args:
        statuses: Add `failed`, `stalled` or `limit` to give up runs that could still be resumed.
    """
    if isinstance(older_than, bool) or not (
        isinstance(older_than, int | float) and older_than >= 0
    ):
        raise UsageError(f"older_than must be 0 or more seconds; got {older_than!r}.")
    counts = dict.fromkeys(statuses, 0)
    for status in counts:
        check_choice("statuses", status, _ENDINGS)
    cutoff = time.time() - older_than
    for status in counts:
        async for page in run_pages(store, status=status, workflow=workflow, updated_before=cutoff):
            counts[status] += len(page) if dry_run else await _delete_all(store, page)
    return counts


async def _delete_all(store: Store, page: list[RunInfo]) -> int:
    """At once, so that the store can group the commits."""
    outcomes = await asyncio.gather(*(_delete(store, run) for run in page), return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return outcomes.count(True)


async def _delete(store: Store, listed: RunInfo) -> bool:
    try:
        lease = await store.acquire(listed.id)
    except (RunBusy, RunNotFound):
        return False
    try:
        # A failed run may have been resumed since, and an ended one replaced by a namesake.
        if is_unchanged := await store.info(listed.id) == listed:
            await store.delete(lease)
        return is_unchanged
    finally:
        await store.release(lease)
