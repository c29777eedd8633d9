"""`Fleet`: starts, answers, cancels and awaits the runs that workers advance."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Mapping
from typing import Any, Literal, Self

from temporalio.client import Client

from troth.core import Budget, Result, Runner, beta
from troth.core import workflow as as_workflow
from troth.core.errors import FormatTooNew, RunNotFound, StoreDamaged, UsageError
from troth.core.journal import Journal, Status
from troth.core.kernel import Workflow
from troth.core.scheduling import RunQueue, Tail, due_at, has_result
from troth.core.stores import MemoryStore, Store, open_store, run_pages
from troth.core.sync import block_on, blocking
from troth.temporal._connecting import checked_address
from troth.temporal._errors import FleetError
from troth.temporal._link import Link

_LOG = logging.getLogger("troth.temporal")
# A run whose owner has died still counts as running, until its lease is over.
_UNFINISHED: tuple[Status, ...] = ("queued", "running", "interrupted", "sleeping", "paused")
_READING_SECONDS = 2.0
_ADOPTED_AT_ONCE = 20


@beta
class Fleet:
    """The workers of one workflow, as their clients see them. It runs none of the workflow's calls.

    What is asked is first stored in the journal, and then Temporal is told. If that fails, the
    call still succeeds: workers find such a run by themselves. Each async method has a twin for
    sync code, such as `start_sync`.

    Args:
        workflow: A spec, graph, agent, team or function: the same that the workers have.
        temporal: `HOST:PORT`, or a connected `temporalio.client.Client`. With an address, the
            namespace, API key and TLS come from Temporal's own `TEMPORAL_…` variables.
        store: A URL, or a `Store`, which its giver then closes.

    Attributes:
        runner: For all that only reads or tidies, such as `list`, `journal` and `follow`.
    """

    def __init__(self, workflow: Any, *, temporal: str | Client, store: str | Store) -> None:
        self.workflow: Workflow = as_workflow(workflow)
        self._temporal = temporal if isinstance(temporal, Client) else checked_address(temporal)
        self._owns_store = isinstance(store, str)
        self.store: Store = open_store(store) if isinstance(store, str) else store
        if self._owns_store and isinstance(self.store, MemoryStore):
            raise UsageError("No worker could read a memory store. Use a postgresql:// URL.")
        self.runner = Runner(self.store)
        self._queue = RunQueue(self.store, self.workflow)
        self._link: Link | None = None
        self._linking: dict[asyncio.AbstractEventLoop, asyncio.Lock] = {}

    async def connect(self) -> None:
        """Raise now if the store or Temporal cannot be used. Other methods connect as needed."""
        await self._linked()

    async def start(
        self,
        input: Any = None,
        *,
        run_id: str | None = None,
        budget: Budget | None = None,
        conversation: str | None = None,
    ) -> str:
        """Queue a run, and give its id. Raises `RunExists` for an id already used."""
        await self._linked()
        options: dict[str, Any] = {"budget": budget, "conversation": conversation}
        journal = await self._queue.add(input, run_id=run_id, **options)
        await self._wake(journal)
        return journal.run_id

    async def answer(self, run_id: str, answers: Mapping[str, Any]) -> None:
        """Store answers by question id, and have the run go on. A repeat changes nothing.

        Raises `AnswerRejected` for a bad or a changed answer, and `RunBusy` if the run's other
        branches are still under way after 30 seconds.
        """
        await self._linked()
        journal = await self._queue.answer(run_id, answers)
        if journal.standing is not None and due_at(journal) == 0:
            await self._wake(journal)

    async def resume(
        self,
        run_id: str,
        *,
        answers: Mapping[str, Any] | None = None,
        budget: Budget | None = None,
        retry: bool = False,
        diverged: Literal["reuse", "rerun"] | None = None,
    ) -> None:
        """Have a worker go on with a run, with the options of `Runner.resume`.

        A run stays with the workers of its own version, unless `diverged` moves it to this one.
        """
        await self._linked()
        journal = await self._queue.resume(
            run_id, answers=answers, budget=budget, retry=retry, diverged=diverged
        )
        if journal.stopped is None:
            await self._wake(journal)

    async def cancel(self, run_id: str) -> bool:
        """End a run for good, wherever it is. Gives False if it was already done."""
        journal = await self._queue.journal(run_id)
        is_cancelled = await self.runner.cancel(run_id)
        if journal.standing in ("paused", "sleeping"):  # Or its workflow would wait on.
            await self._wake(journal)
        return is_cancelled

    async def result(self, run_id: str, *, timeout: float | None = None) -> Result:
        """Wait until the run has ended or needs a person. A queue or a sleep is waited out.

        Raises `TimeoutError` after `timeout` seconds, and the run goes on.
        """
        if not (timeout is None or (isinstance(timeout, int | float) and timeout >= 0)):
            raise UsageError(f"timeout must be 0 or more seconds, or None; got {timeout!r}.")
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        status = "out of reach"
        with contextlib.suppress(TimeoutError):
            async with (
                asyncio.timeout(None if timeout is None else timeout + _READING_SECONDS),
                Tail(self.store, run_id, closely=False, patient=True) as tail,
            ):
                while not has_result(tail.journal) and (left := deadline - time.monotonic()) > 0:
                    await tail.news(left)
                if not has_result(tail.journal):
                    status = (await self.store.info(run_id)).status
                    raise TimeoutError
            return await self._queue.result(tail.journal)
        raise TimeoutError(f"Run {run_id!r} is still {status} after {timeout} seconds.")

    async def adopt(self) -> int:
        """Hand the workers every unfinished run of this workflow in the store, and count them.

        This is for runs that were started without them, or that Temporal has forgotten.
        """
        link, count = await self._linked(), 0

        async def hand_over(run_id: str) -> bool:
            try:
                await link.wake(await self.runner.journal(run_id))
            except (RunNotFound, StoreDamaged, FormatTooNew) as error:
                _LOG.warning("Run %s is not adopted: %s", run_id, error)
                return False
            return True

        seen: set[str] = set()  # A run that is woken changes its status.
        for status in _UNFINISHED:
            async for page in run_pages(self.store, status=status, workflow=self.workflow.name):
                seen.update(ids := [run.id for run in page if run.id not in seen])
                for start in range(0, len(ids), _ADOPTED_AT_ONCE):
                    some = ids[start : start + _ADOPTED_AT_ONCE]
                    count += sum(await asyncio.gather(*map(hand_over, some)))
        return count

    async def workers(self, run_id: str | None = None) -> list[str]:
        """The workers of this version, or of that run's, that Temporal saw in the last minutes."""
        owner = self.workflow if run_id is None else await self._queue.journal(run_id)
        return sorted(await (await self._linked()).pollers(owner.version))

    async def aclose(self) -> None:
        """Close the store if this Fleet opened it. Runs go on."""
        await self.runner.aclose()
        await self._queue.aclose()
        if self._owns_store:
            await self.store.aclose()

    connect_sync = blocking(connect)
    start_sync = blocking(start)
    answer_sync = blocking(answer)
    resume_sync = blocking(resume)
    cancel_sync = blocking(cancel)
    result_sync = blocking(result)
    adopt_sync = blocking(adopt)
    workers_sync = blocking(workers)
    close = blocking(aclose)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        block_on(self.aclose)

    async def _linked(self) -> Link:
        if self._link is None:
            async with self._linking.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
                name = self.workflow.name
                self._link = self._link or await Link.open(self._temporal, self.store, name)
            self._linking.clear()
        return self._link

    async def _wake(self, journal: Journal) -> None:
        """An error here would make the caller ask again for what is stored, and will be done."""
        try:
            await (await self._linked()).wake(journal)
        except FleetError as error:
            _LOG.warning("Run %s is stored, and will be found later. %s", journal.run_id, error)
