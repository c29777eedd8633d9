"""Runs that one process asks for and another advances. The journal holds all that is asked."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from troth.core._journal import records as r
from troth.core._journal.failures import failure_of
from troth.core._journal.journal import Journal
from troth.core._kernel.leaving import Leaving
from troth.core._kernel.run import Run
from troth.core._log import log
from troth.core._models.usage import Budget
from troth.core._runner.advance import commit, flush, stored_result
from troth.core._runner.answers import answered_since_last_stop, new_answers
from troth.core._runner.options import (
    check_choice,
    checked_or_new_id,
    first_record,
    resumed_budget,
)
from troth.core._runner.owner import Owner, read_journal
from troth.core._runner.parking import Parking
from troth.core._runner.relay import Relay
from troth.core._runner.result import Result
from troth.core._runner.resuming import check_same_workflow, reopened
from troth.core._runner.workflow import Runnable, as_workflow
from troth.core._stability import beta
from troth.core._stores.protocol import Channel, Lease, RunInfo, Store
from troth.core.errors import Diverged, InvalidValue, RunBusy, Stalled, UsageError

_ANSWER_WAIT_SECONDS = 30.0
_TURN_WAIT_SECONDS = 2.0  # A client that stores an answer has the run for a moment.
_MOST_FRUITLESS = 5


@beta
class Progress(NamedTuple):
    """A run after `RunQueue.advance`, and the error that stopped it in this advance, if one did."""

    journal: Journal
    error: Exception | None = None


@beta
class RunQueue:
    """The journal's side of a scheduler, for one workflow.

    A scheduler calls `advance` on some worker after each `add`, `answer` and `resume`, and when
    `due_at` says. It may do so late, twice or for nothing, and needs to know only the run's id.
    """

    def __init__(
        self,
        store: Store,
        workflow: Runnable,
        *,
        durability: Literal["default", "full"] = "default",
    ) -> None:
        self._store, self._flow = store, as_workflow(workflow)
        self._owner = Owner(store, durability, Parking(max_generators=0))

    async def add(
        self,
        input: Any = None,
        *,
        run_id: str | None = None,
        budget: Budget | None = None,
        conversation: str | None = None,
    ) -> Journal:
        """Store a run as queued. Raises `RunExists` for an id already used."""
        flow, run_id = self._flow, checked_or_new_id(run_id)
        started = first_record(flow, input, budget, conversation)[0]
        records: list[r.Record] = [started, r.RunQueued(at := started.at, flow.name, flow.version)]
        info = RunInfo(id=run_id, workflow=flow.name, status="queued", created_at=at, updated_at=at)
        await self._store.insert(info, [r.encode_record(record) for record in records])
        log("run_queued", run_id=run_id, workflow=flow.name)
        return Journal(run_id, records)

    async def answer(self, run_id: str, answers: Mapping[str, Any]) -> Journal:
        """Store answers, and queue the run for its own version. A repeat changes nothing.

        It waits for a run that is still on its way to a pause, and then raises `RunBusy`.
        """
        deadline = time.monotonic() + _ANSWER_WAIT_SECONDS
        # Read first, so that the loser of a race is told at once, while the winner's run goes on.
        while new_answers(journal := await self.journal(run_id), answers):
            try:
                async with self._owner.owning(run_id, patience=0.1) as run:
                    if accepted := new_answers(run.journal, answers):
                        queued = r.RunQueued(time.time(), run.journal.workflow, run.journal.version)
                        await _store_all(run, [*accepted, queued])
                    return run.journal
            except RunBusy:
                if time.monotonic() >= deadline:
                    raise RunBusy(
                        f"Run {run_id!r} is still at work on another branch, so the answer was "
                        "not stored. Send it again once the run has paused."
                    ) from None
        return journal

    async def resume(
        self,
        run_id: str,
        *,
        answers: Mapping[str, Any] | None = None,
        budget: Budget | None = None,
        retry: bool = False,
        diverged: Literal["reuse", "rerun"] | None = None,
    ) -> Journal:
        """Queue a run to go on as `Runner.resume` would. An ended run stays as it is.

        It keeps its version, unless `diverged` moves it to this workflow's.
        """
        budget = resumed_budget(self._flow, budget)
        check_choice("diverged", diverged, ["reuse", "rerun", None])
        async with self._owner.owning(run_id, patience=_TURN_WAIT_SECONDS) as run:
            journal = run.journal
            self._check_name(journal)
            version = journal.version if diverged is None else self._flow.version
            accepted = new_answers(journal, {} if answers is None else answers)
            if journal.standing not in ("done", "cancelled"):
                queued = r.RunQueued(time.time(), journal.workflow, version, budget, diverged)
                await _store_all(run, [*accepted, queued, *reopened(journal, retry=retry)])
            return journal

    async def advance(
        self, run_id: str, *, deps: Any, longest_sleep: float, leave: asyncio.Event
    ) -> Progress:
        """Go on with a run, if it is due and of this version.

        Raises `RunBusy`, `RunNotFound` and `StoreError`.

        Args:
            longest_sleep: The run is handed back for a `sleep()` of more seconds than this.
            leave: Once it is set, calls in flight finish and the run is queued again.
        """
        flow = self._flow
        async with self._owner.owning(run_id, patience=_TURN_WAIT_SECONDS) as run:
            journal, due = run.journal, due_at(run.journal)
            is_ours = (journal.workflow, journal.version) == (flow.name, flow.version)
            if leave.is_set() or not is_ours or due is None or due > time.time() + longest_sleep:
                return Progress(journal)
            try:
                input = self._input_of(journal)
            except (Diverged, InvalidValue, Stalled) as error:
                # Stored, since no caller is here to be told.
                failed = r.RunStopped(time.time(), "failed", failure=failure_of(error))
                await _store_all(run, [failed])
                return Progress(journal, error)
            run.deps, run.leaving = deps, Leaving(longest_sleep)
            return await self._take_turn(run, input, leave)

    async def journal(self, run_id: str) -> Journal:
        """Raises `Diverged` for another workflow's run."""
        self._check_name(journal := await read_journal(self._store, run_id))
        return journal

    async def result(self, journal: Journal) -> Result:
        """How a run of this workflow has stopped. Only a finished run has an `output`."""
        if journal.stopped is None:
            raise UsageError(f"Run {journal.run_id!r} has not stopped, so it has no result yet.")
        self._check_name(journal)
        unowned = self._owner.new_run(Lease(journal.run_id, 0), journal)
        return await stored_result(unowned, self._flow)

    async def aclose(self) -> None:
        """The store stays open."""
        await self._owner.aclose()

    async def _take_turn(self, run: Run, input: Any, leave: asyncio.Event) -> Progress:
        flow, journal, leaving = self._flow, run.journal, run.leaving
        assert leaving is not None
        run.fresh_answers = answered_since_last_stop(journal)
        if isinstance(self._store, Channel):
            run.listener = Relay(run, self._store)
        run.write(r.RunResumed(time.time(), flow.name, flow.version, has_deps=run.deps is not None))
        log("run_resumed", run_id=run.id, workflow=flow.name, answers=len(run.fresh_answers))
        asked_to_leave = asyncio.create_task(leave.wait())
        asked_to_leave.add_done_callback(lambda _: leaving.begin())
        try:
            return Progress(journal, (await self._owner.advance(run, flow, input)).error)
        except asyncio.CancelledError:
            if leave.is_set() and journal.standing is None:  # So it is not taken for a crash.
                run.is_abandoned = True
                run.write(r.RunQueued(time.time(), flow.name, flow.version))
                await flush(run)
            raise
        finally:
            asked_to_leave.cancel()

    def _check_name(self, journal: Journal) -> None:
        if journal.workflow != self._flow.name:
            raise Diverged(
                f"Run {journal.run_id!r} belongs to {journal.workflow!r}, and not to "
                f"{self._flow.name!r}. Nothing was changed. A run on workers keeps its workflow's "
                "name, so use that workflow, or give the new code the old name."
            )

    def _input_of(self, journal: Journal) -> Any:
        if journal.on_divergence is None:
            check_same_workflow(journal, self._flow)
        if journal.fruitless_resumes >= _MOST_FRUITLESS:
            raise Stalled(
                f"{_MOST_FRUITLESS} workers in a row were cut off before they finished a call of "
                f"run {journal.run_id!r}, so it may be what brings them down. See their logs and "
                "their memory, and then resume it."
            )
        return self._flow.input.load(journal.started.input, f"The input of run {journal.run_id!r}")


@beta
def due_at(journal: Journal) -> float | None:
    """When a run next needs a worker, in seconds since the epoch. None if only a person can say."""
    if journal.stopped is None:
        return journal.wake_at or 0.0
    if journal.stopped.status != "paused":
        return None
    return 0.0 if answered_since_last_stop(journal) else journal.wake_at


@beta
def has_result(journal: Journal) -> bool:
    """Whether a run has ended or needs a person. One that has been answered since does not."""
    return journal.stopped is not None and due_at(journal) != 0


async def _store_all(run: Run, records: list[r.Record]) -> None:
    for record in records:
        run.write(record)
    await commit(run, sync=True)
