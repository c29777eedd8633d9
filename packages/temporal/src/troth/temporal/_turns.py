"""The activity: one worker's turn at one run."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from troth.core.diagnostics import located
from troth.core.errors import FormatTooNew, RunBusy, RunNotFound, StoreDamaged, TrothError
from troth.core.journal import Journal
from troth.core.scheduling import Progress, due_at
from troth.temporal._link import Link
from troth.temporal._workflow import ADVANCE, HEARTBEAT_TIMEOUT, Next

HEARTBEAT = HEARTBEAT_TIMEOUT / 3
_LONGEST_WAIT_SECONDS = 24 * 3600.0
_LAST_WRITE_SECONDS = 4.0
_UNREADABLE_DELAY = timedelta(minutes=1)
_LOG = logging.getLogger("troth.temporal")

Advance = Callable[[str, asyncio.Event], Awaitable[Progress]]


class Turns:
    def __init__(self, link: Link, advance: Advance, recheck_seconds: float) -> None:
        self._link, self._advance, self._recheck_seconds = link, advance, recheck_seconds
        self._under_way: dict[asyncio.Task[Progress], asyncio.Event] = {}
        self._is_stopping = False

    @activity.defn(name=ADVANCE)
    async def take(self, run_id: str) -> Next:
        try:
            journal, error = await self._with_heartbeats(run_id)
        except RunNotFound:
            return Next("deleted", activity.info().task_queue, None)
        except Exception as fault:  # noqa: BLE001 - logged here, and Temporal tries again
            raise _for_temporal(run_id, fault) from None
        if error is not None:
            where = located(
                error, with_message=False
            )  # That may quote the run. The journal has it.
            _LOG.warning("Run %s stopped as %s, by %s", run_id, journal.standing, where)
        queue = self._link.queue_for(journal.version)
        if journal.workflow != self._link.workflow:  # It was deleted, and its id used again.
            return Next("deleted", queue, None)
        wait = seconds_to_wait(journal, time.time(), self._recheck_seconds)
        return Next(journal.standing or "interrupted", queue, wait)

    async def stop(self, seconds: float) -> None:
        """Let each run's calls in flight finish, and cut off those that take longer than this."""
        self._is_stopping = True
        for leave in self._under_way.values():
            leave.set()
        try:
            if self._under_way:
                await asyncio.wait(self._under_way, timeout=seconds)
        finally:
            if late := list(self._under_way):
                _LOG.warning("Runs that are cut off, and left to other workers: %d.", len(late))
                for task in late:
                    task.cancel()
                await asyncio.wait(late, timeout=_LAST_WRITE_SECONDS)  # The store may be down.

    async def _with_heartbeats(self, run_id: str) -> Progress:
        leave = asyncio.Event()
        if self._is_stopping:
            leave.set()

        async def advance() -> Progress:
            return await self._advance(run_id, leave)

        # In a context of its own, the run's code is the same as anywhere else.
        task = asyncio.create_task(advance(), context=contextvars.Context())
        self._under_way[task] = leave
        task.add_done_callback(self._under_way.pop)
        while not task.done():
            try:
                if not (await asyncio.wait([task], timeout=HEARTBEAT.total_seconds()))[0]:
                    activity.heartbeat()
            except asyncio.CancelledError:
                # Temporal also gives up a healthy worker, as after its own restart. To cut the
                # run off would leave an effect in doubt, and the store keeps out a second owner.
                leave.set()
        if task.cancelled():
            raise RunBusy("This worker has stopped.")
        return task.result()


def seconds_to_wait(journal: Journal, now: float, recheck_seconds: float) -> float | None:
    """Until the run is looked at again unasked. None if it has ended.

    A paused run may be answered by someone who does not tell Temporal. Each look costs as much
    as a short run, so they grow further apart.
    """
    due, stopped = due_at(journal), journal.stopped
    if stopped is not None and stopped.status != "paused":
        return None
    wait = _LONGEST_WAIT_SECONDS
    if stopped is not None:
        wait = min(wait, max(recheck_seconds, 4 * (now - stopped.at)))
    return wait if due is None else min(wait, max(0.0, due - now))


def _for_temporal(run_id: str, fault: Exception) -> ApplicationError:
    """Only its type, since a message could quote the run, and would stay in Temporal's history."""
    if not isinstance(fault, RunBusy):
        trace = None if isinstance(fault, TrothError) else fault
        _LOG.warning("Run %s will be tried again: %s", run_id, fault, exc_info=trace)
    is_lasting = isinstance(fault, StoreDamaged | FormatTooNew)
    return ApplicationError(
        "The worker's log says why.",
        type=type(fault).__name__,
        next_retry_delay=_UNREADABLE_DELAY if is_lasting else None,
        category=ApplicationErrorCategory.BENIGN,
    )
