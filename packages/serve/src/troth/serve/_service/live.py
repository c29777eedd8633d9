"""The runs that this process is advancing. Each is a task of its own, and outlives its client."""

import asyncio
import contextlib
import contextvars
import dataclasses
import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from troth.core import Result, current
from troth.core.diagnostics import located
from troth.core.journal import Record, TextDelta
from troth.core.kernel import Workflow
from troth.core.scheduling import Tail
from troth.serve._errors import Refused
from troth.serve._service.feed import Feed

Listener = Callable[[Record | TextDelta], None]
Advance = Callable[[Workflow, Listener], Awaitable[Result]]
_LOG = logging.getLogger("troth.serve")


class LiveRun:
    def __init__(self, run_id: str, conversation: str | None) -> None:
        self.id, self.conversation = run_id, conversation
        self.feed = Feed(run_id)
        self.ended = asyncio.Event()
        self.task: asyncio.Task[None] | None = None
        self.settled = asyncio.Event()
        self._refusal: Exception | None = None

    async def accepted(self) -> None:
        """Wait until its first record is stored. Raises what kept it from starting."""
        await self.settled.wait()
        if self._refusal is not None:
            raise self._refusal

    async def advance(self, workflow: Workflow, advance: Advance) -> None:
        async def body(input: Any, report: Any) -> Any:
            # Only the owner's journal is sure to hold all that another process has added.
            self.feed.begin(current().journal.records)
            try:
                return await workflow.body(input, report)
            except SystemExit as leaving:  # It would end the server, or leave the run unstopped.
                raise RuntimeError(
                    f"The run's code called sys.exit({leaving.code!r})."
                ) from leaving

        try:
            result = await advance(dataclasses.replace(workflow, body=body), self._hear)
        except Exception as error:  # noqa: BLE001 - raised to the client, or logged
            if not self.settled.is_set():
                self._refusal = error
                return
            _LOG.exception("Run %s was interrupted", self.id)
        else:
            if result.error is not None:
                _LOG.warning(
                    "Run %s stopped as %s. %s", self.id, result.status, located(result.error)
                )

    def end(self, *, was_cut_off: bool) -> None:
        if was_cut_off and not self.settled.is_set():
            self._refusal = shutting_down()
        self.feed.close()
        self.settled.set()
        self.ended.set()

    def _hear(self, item: Record | TextDelta) -> None:
        self.settled.set()
        self.feed.add(item)


class LiveRuns:
    def __init__(self, most: int) -> None:
        self.is_draining = False
        self.is_drained = False
        self._most = most
        self._runs: dict[str, LiveRun] = {}
        self._awaited: set[asyncio.Future[None]] = set()
        self._watchers: dict[str, set[Tail]] = {}

    def __len__(self) -> int:
        return len(self._runs)

    def get(self, run_id: str) -> LiveRun | None:
        return self._runs.get(run_id)

    def in_conversation(self, conversation: str) -> LiveRun | None:
        return next((run for run in self._runs.values() if run.conversation == conversation), None)

    def launch(self, live: LiveRun, workflow: Workflow, advance: Advance) -> LiveRun:
        if self.is_draining:
            raise shutting_down()
        if len(self._runs) >= self._most:
            message = f"{self._most} runs are under way, which is the limit. Try again shortly."
            raise Refused(429, "too_many_runs", message)
        assert live.id not in self._runs
        self._runs[live.id] = live
        # A fresh context, or the run would keep its first request's alive and see its variables.
        live.task = asyncio.create_task(
            live.advance(workflow, advance), context=contextvars.Context()
        )
        live.task.add_done_callback(lambda task: self._forget(live, task))
        self.wake(live.id)
        return live

    def wake(self, run_id: str) -> None:
        for tail in self._watchers.get(run_id, ()):
            tail.nudge()

    @contextlib.contextmanager
    def nudging(self, run_id: str, tail: Tail) -> Iterator[None]:
        """So that what is done to the run here is noticed at once, on any store."""
        watchers = self._watchers.setdefault(run_id, set())
        watchers.add(tail)
        try:
            yield
        finally:
            watchers.discard(tail)
            if not watchers:
                del self._watchers[run_id]

    @contextlib.contextmanager
    def awaited(self) -> Iterator[None]:
        """For a client that cannot come back for its answer. A shutdown waits for it too."""
        self._awaited.add(done := asyncio.get_running_loop().create_future())
        try:
            yield
        finally:
            self._awaited.remove(done)
            done.set_result(None)

    async def drain(self, seconds: float) -> None:
        """Take no more runs, and interrupt those that have not stopped in that time."""
        self.is_draining = True
        tasks = [run.task for run in self._runs.values() if run.task]
        if tasks or self._awaited:
            await asyncio.wait([*tasks, *self._awaited], timeout=seconds)
        if late := [task for task in tasks if not task.done()]:
            _LOG.warning(
                "%d runs are interrupted, and go on at the next start. A sync tool that is still "
                "running cannot be stopped, and delays the exit.",
                len(late),
            )
            for task in late:
                task.cancel()
            await asyncio.wait(late)
        self.is_drained = True
        for run_id in self._watchers:
            self.wake(run_id)

    def _forget(self, live: LiveRun, task: asyncio.Task[None]) -> None:
        del self._runs[live.id]
        live.task = None
        live.end(was_cut_off=task.cancelled())


async def within(seconds: float, event: asyncio.Event) -> bool:
    """Whether the event is set in that time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def shutting_down() -> Refused:
    return Refused(503, "shutting_down", "The server is shutting down. Try again when it is back.")
