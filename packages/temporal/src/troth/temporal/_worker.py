"""`Worker`: advances a fleet's runs in this process."""

import asyncio
import math
from datetime import timedelta
from typing import Any, Literal, Self

import temporalio.worker

from troth.core import beta
from troth.core.diagnostics import check_count, check_seconds
from troth.core.errors import UsageError
from troth.core.scheduling import Progress, RunQueue
from troth.temporal._errors import FleetError
from troth.temporal._fleet import Fleet
from troth.temporal._link import Link
from troth.temporal._sweeping import Sweeper
from troth.temporal._turns import HEARTBEAT, Turns
from troth.temporal._workflow import WORKFLOW, RunWorkflow

_LAST_WORDS_SECONDS = 10.0  # For Temporal to hear how the turns ended. If not, it finds out.


@beta
class Worker:
    """Takes runs from `async with` on, and on the way out hands them back in good order.

    Args:
        deps: What `current().deps` gives in every run.
        runs: How many it advances at once. Paused and sleeping ones do not count.
        longest_sleep: A run that would `sleep()` for more seconds than this gives up its place.
        drain_seconds: How long the way out waits for calls in flight, before it cuts them off.
        recheck_seconds: When a paused run is first checked for answers that no `Fleet` gave.
        durability: As for a `Runner`.
    """

    def __init__(
        self,
        fleet: Fleet,
        *,
        deps: Any = None,
        runs: int = 100,
        longest_sleep: float = 10.0,
        drain_seconds: float = 25.0,
        recheck_seconds: float = 300.0,
        durability: Literal["default", "full"] = "default",
    ) -> None:
        if not isinstance(fleet, Fleet):
            raise UsageError("A Worker takes a Fleet: Worker(Fleet(agent, temporal=…, store=…)).")
        check_count("runs", runs)
        check_seconds("recheck_seconds", recheck_seconds)
        for name, seconds in (("longest_sleep", longest_sleep), ("drain_seconds", drain_seconds)):
            if type(seconds) not in (int, float) or not 0 <= seconds < math.inf:
                raise UsageError(f"{name} must be 0 or more seconds; got {seconds!r}.")
        self._fleet, self._deps, self._runs = fleet, deps, runs
        self._longest_sleep, self._drain_seconds = longest_sleep, drain_seconds
        self._recheck_seconds = recheck_seconds
        self._queue = RunQueue(fleet.store, fleet.workflow, durability=durability)
        self._polling: dict[asyncio.Task[None], temporalio.worker.Worker] = {}

    async def __aenter__(self) -> Self:
        if self._polling:
            raise UsageError("This Worker has been started already. Make another.")
        link = await self._fleet._linked()
        self._turns = Turns(link, self._advance, self._recheck_seconds)
        try:
            pollers = self._pollers(link)
        except RuntimeError as error:
            if "multiple workers" not in str(error):
                raise
            raise UsageError(
                f"This Temporal client has a Worker of {link.workflow!r} already. Raise that one's "
                "`runs`, or give this one a Fleet with a connection of its own."
            ) from None
        self._polling = {asyncio.create_task(each.run()): each for each in pollers}
        self._sweeping = asyncio.create_task(Sweeper(link, self._fleet.store).keep_sweeping())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._sweeping.cancel()
        closing = [asyncio.create_task(each.shutdown()) for each in self._polling.values()]
        try:
            await self._turns.stop(self._drain_seconds)
            await asyncio.wait(closing, timeout=_LAST_WORDS_SECONDS)
        finally:
            for task in closing:
                task.cancel()
            await self._queue.aclose()
        self._raise_if_failed()

    async def wait(self) -> None:
        """Wait for as long as it works. Raises `FleetError` if Temporal turns it away for good."""
        if not self._polling:
            raise UsageError("Start the Worker first, with `async with`.")
        await asyncio.wait(self._polling, return_when=asyncio.FIRST_COMPLETED)
        self._raise_if_failed()

    def _pollers(self, link: Link) -> list[temporalio.worker.Worker]:
        decider = temporalio.worker.Worker(
            link.client,
            task_queue=link.workflow_queue,
            workflows=[RunWorkflow],
            build_id=WORKFLOW,  # The default reads and hashes every loaded module.
            # A history is short, so the cache is worth neither paused runs' memory nor a long wait.
            max_cached_workflows=max(100, self._runs),
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
        )
        advancer = temporalio.worker.Worker(
            link.client,
            task_queue=link.queue_for(self._fleet.workflow.version),
            activities=[self._turns.take],
            build_id=WORKFLOW,
            max_concurrent_activities=self._runs,
            max_heartbeat_throttle_interval=HEARTBEAT,
            graceful_shutdown_timeout=timedelta(seconds=self._drain_seconds + _LAST_WORDS_SECONDS),
        )
        return [decider, advancer]

    async def _advance(self, run_id: str, leave: asyncio.Event) -> Progress:
        return await self._queue.advance(
            run_id, deps=self._deps, longest_sleep=self._longest_sleep, leave=leave
        )

    def _raise_if_failed(self) -> None:
        for task in self._polling:
            if task.done() and not task.cancelled() and (error := task.exception()) is not None:
                raise FleetError(
                    f"Temporal gives this worker no more runs: {error.__cause__ or error}. Check "
                    "its namespace and credentials, and start it again."
                ) from error
