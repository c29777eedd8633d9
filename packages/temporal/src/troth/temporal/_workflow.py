"""The one Temporal workflow. It knows a run's id and nothing of its content.

Its names, fields and order of commands are a stored format: running workflows replay them. So
every policy, such as how long to wait, comes from the activity.
"""

import asyncio
import contextlib
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

WORKFLOW, WAKE, ADVANCE = "troth.run.1", "wake", "troth.advance.1"
HEARTBEAT_TIMEOUT = timedelta(seconds=15)
_MOST_EVENTS = 200
_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=5))


@dataclass(frozen=True)
class Order:
    run_id: str
    queue: str  # That of the workers which have the run's version.


@dataclass(frozen=True)
class Next:
    status: str
    queue: str
    seconds: float | None  # Until the next look. None ends the workflow.


# No user code runs here, so the sandbox would only cost time.
@workflow.defn(name=WORKFLOW, sandboxed=False)
class RunWorkflow:
    @workflow.init
    def __init__(self, order: Order) -> None:
        self._queue = order.queue
        self._is_woken = False

    @workflow.signal(name=WAKE)
    def wake(self, queue: str) -> None:
        self._queue, self._is_woken = queue, True

    @workflow.run
    async def run(self, order: Order) -> str:
        while not _is_long():
            self._is_woken = False
            if (next := await self._advance(order.run_id)) is None or self._is_woken:
                continue
            if next.seconds is None:
                return next.status
            self._queue = next.queue
            if next.seconds > 0:
                with contextlib.suppress(TimeoutError):
                    await workflow.wait_condition(lambda: self._is_woken, timeout=next.seconds)
        return workflow.continue_as_new(Order(order.run_id, self._queue))

    async def _advance(self, run_id: str) -> Next | None:
        """None if it was called off, as when the run has moved from a queue with no workers."""
        queue = self._queue
        turn: asyncio.Task[Next] = workflow.start_activity(
            ADVANCE,
            run_id,
            result_type=Next,
            task_queue=queue,
            start_to_close_timeout=timedelta(days=3650),
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=_RETRIES,
        )
        await workflow.wait_condition(lambda: turn.done() or self._queue != queue or _is_long())
        if turn.done():
            return turn.result()
        turn.cancel()
        await asyncio.gather(turn, return_exceptions=True)
        return None


def _is_long() -> bool:
    return workflow.info().get_current_history_length() > _MOST_EVENTS
