"""`Runner`: starts, resumes and manages the runs in one store."""

import builtins
import time
import typing
from collections.abc import AsyncGenerator, Mapping
from typing import Any, Literal, Self

from troth.core._journal import records as r
from troth.core._journal.fork import records_before
from troth.core._journal.journal import Journal
from troth.core._journal.secrets import masked_copy
from troth.core._kernel.policy import check_count, check_name
from troth.core._kernel.portal import block_on, blocking, blocking_iterator
from troth.core._kernel.run import Listener, TextDelta
from troth.core._log import log
from troth.core._models.conversation import forget_conversation, read_conversation
from troth.core._models.messages import Message
from troth.core._models.usage import Budget
from troth.core._runner.advance import commit, stored_result
from troth.core._runner.answers import answered_since_last_stop, new_answers
from troth.core._runner.options import (
    check_choice,
    check_listener,
    checked_or_new_id,
    first_record,
    resumed_budget,
)
from troth.core._runner.owner import Owner, read_journal
from troth.core._runner.parking import Parking
from troth.core._runner.result import Result
from troth.core._runner.resuming import check_same_workflow, resume_records
from troth.core._runner.streaming import Event, events_of
from troth.core._runner.tail import Tail
from troth.core._runner.workflow import Runnable, as_workflow
from troth.core._stability import stable
from troth.core._stores.protocol import RunInfo, Store
from troth.core._stores.urls import open_store
from troth.core._typing import Output
from troth.core._values.plain import decode, encode
from troth.core.errors import UsageError

_MOMENT_SECONDS = 2.0
_CANCEL_WAIT_SECONDS = 30.0
_FOLLOW_SECONDS = 60.0
_STATUSES = [name for part in typing.get_args(r.Status) for name in typing.get_args(part)]


@stable
class Runner:
    """Runs workflows, and keeps each run's journal in a store.

    Each async method has a twin for sync code, such as `run_sync`. A workflow's own failure is
    reported in the `Result`. Misuse, a busy run and a failing store raise.

    >>> async def double(n: int) -> int:
    ...     return 2 * n
    >>> with Runner("memory:") as runner:
    ...     runner.run_sync(double, 21).output
    42

    Args:
        store: A URL such as `sqlite:///runs.db`, or a `Store`, which its giver then closes.
        durability: By default the disk is synced before an effect that must not repeat and on
            an answer. `"full"` syncs at every step. This matters only in a power cut.
        parking: Limits on the paused generators that are kept alive.
    """

    def __init__(
        self,
        store: str | Store = "memory:",
        *,
        durability: Literal["default", "full"] = "default",
        parking: Parking | None = None,
    ) -> None:
        if not isinstance(store, str) and not hasattr(store, "acquire"):
            raise UsageError(f"A store is a URL or a Store. For a file, use 'sqlite:///{store}'.")
        self._owns_store = isinstance(store, str)
        self._store = open_store(store) if isinstance(store, str) else store
        self._owner = Owner(self._store, durability, parking or Parking())

    async def run(
        self,
        workflow: Runnable[Output],
        input: Any = None,
        *,
        run_id: str | None = None,
        deps: Any = None,
        budget: Budget | None = None,
        conversation: str | None = None,
        on_event: Listener | None = None,
    ) -> Result[Output]:
        """Start a run, and go on until it stops. Raises `RunExists` for an id already used.

        Args:
            deps: Clients and credentials for `current().deps`. They are never recorded.
            budget: The limits that it leaves out are the workflow's own, if that has any.
            conversation: An id under which an agent keeps its messages from run to run.
            on_event: Called with each record once it is committed, and with each `TextDelta`.
        """
        flow = as_workflow(workflow)
        run_id = checked_or_new_id(run_id)
        check_listener(on_event)
        started, loaded = first_record(flow, input, budget, conversation, deps)
        lease = await self._store.create(run_id, flow.name, [r.encode_record(started)])
        try:
            run = self._owner.new_run(lease, Journal(run_id, [started]))
            run.deps, run.listener = deps, on_event
            log("run_started", run_id=run_id, workflow=flow.name)
            run.emit(started)
            return await self._owner.advance(run, flow, loaded)
        finally:
            await self._store.release(lease)

    async def resume(
        self,
        workflow: Runnable[Output],
        run_id: str,
        *,
        answers: Mapping[str, Any] | None = None,
        deps: Any = None,
        budget: Budget | None = None,
        retry: bool = False,
        diverged: Literal["reuse", "rerun"] | None = None,
        on_event: Listener | None = None,
    ) -> Result[Output]:
        """Go on with a run after a pause, a crash or a limit. An ended run gives its result.

        Raises `RunBusy` if another owner has the run, and `AnswerRejected` for a bad answer.

        Args:
            answers: Answers by question id. Any subset of the open questions will do.
            budget: Replaces the run's budget. What is already spent still counts.
            retry: Run the calls that made the run fail again, instead of replaying the failure.
            diverged: Accept changed code. Where a call's arguments differ from the recorded
                ones, `"reuse"` takes the recorded result and `"rerun"` makes the new call.
        """
        flow = as_workflow(workflow)
        check_listener(on_event)
        budget = resumed_budget(flow, budget)
        check_choice("diverged", diverged, ["reuse", "rerun", None])
        async with self._owner.owning(run_id) as run:
            journal = run.journal
            if diverged is None:
                check_same_workflow(journal, flow)
            loaded = flow.input.load(journal.started.input, f"The input of run {run_id!r}")
            accepted = new_answers(journal, {} if answers is None else answers)
            if journal.standing in ("done", "cancelled"):
                return await stored_result(run, flow)
            run.deps, run.listener = deps, on_event
            run.on_divergence = diverged or run.on_divergence
            for answer in accepted:
                run.write(answer)
            run.fresh_answers = answered_since_last_stop(journal)
            await self._owner.parking.take(run)
            for record in resume_records(journal, flow, budget=budget, retry=retry, deps=deps):
                run.write(record)
            log("run_resumed", run_id=run_id, workflow=flow.name, answers=len(accepted))
            return await self._owner.advance(run, flow, loaded, sync_first=bool(accepted))

    async def answer(self, run_id: str, answers: Mapping[str, Any]) -> None:
        """Store answers by question id, and run nothing. Raises `AnswerRejected` for a bad one."""
        if not new_answers(await self.journal(run_id), answers):
            return
        async with self._owner.owning(run_id, patience=_MOMENT_SECONDS) as run:
            for record in new_answers(run.journal, answers):
                run.write(record)
            await commit(run, sync=True)

    def stream(
        self, /, workflow: Runnable, input: Any = None, **options: Any
    ) -> AsyncGenerator[Event, None]:
        """`run`, as an iterator of its records and `TextDelta`s, and last of all its `Result`."""
        return events_of(lambda emit: self.run(workflow, input, on_event=emit, **options))

    def stream_resume(
        self, /, workflow: Runnable, run_id: str, **options: Any
    ) -> AsyncGenerator[Event, None]:
        """`resume`, as an iterator like that of `stream`."""
        return events_of(lambda emit: self.resume(workflow, run_id, on_event=emit, **options))

    async def cancel(self, run_id: str) -> bool:
        """End a run for good, in whichever process it is. Gives False if it was already done."""
        async with self._owner.owning(run_id, patience=_CANCEL_WAIT_SECONDS, cancel=True) as run:
            status = run.journal.standing
            if status not in ("done", "cancelled"):
                run.write(r.RunStopped(time.time(), "cancelled"))
                await commit(run, sync=True)
        await self._owner.parking.drop(run_id)
        return status != "done"

    async def list(
        self, *, status: r.Status | None = None, limit: int = 100, before: str | None = None
    ) -> builtins.list[RunInfo]:
        """Runs, newest first. For the next page, pass the last id as `before`."""
        check_choice("status", status, [*_STATUSES, None])
        check_count("limit", limit)
        return await self._store.list_runs(status=status, limit=limit, before=before)

    async def journal(self, run_id: str) -> Journal:
        """A run's journal as it stands now. The run may be in any state."""
        return await read_journal(self._store, run_id)

    async def follow(self, run_id: str) -> AsyncGenerator[r.Record | TextDelta, None]:
        """A run's records so far, and then as any process adds them, until it stands stopped.

        A run on a worker also gives its `TextDelta`s, if the store can pass them on.
        """
        async with Tail(self._store, run_id) as tail:
            for record in tail.journal.records.copy():
                yield record
            while tail.journal.stopped is None:
                for item in await tail.news(_FOLLOW_SECONDS):
                    yield item

    async def export(self, run_id: str, *, mask: bool = True) -> str:
        """A run's records as JSON Lines, with secrets masked unless `mask` is False."""
        records = [decode(r.encode_record(rec)) for rec in (await self.journal(run_id)).records]
        return "".join(encode(masked_copy(rec) if mask else rec).decode() + "\n" for rec in records)

    async def fork(self, run_id: str, *, at: str, new_run_id: str | None = None) -> str:
        """Copy a run up to just before a call or question, and give the new run's id to resume.

        Args:
            at: A call's key, its name if no other call has it, or a question's id.
        """
        journal, new_id = await self.journal(run_id), checked_or_new_id(new_run_id)
        entries = [r.encode_record(record) for record in records_before(journal, at)]
        await self._store.release(await self._store.create(new_id, journal.workflow, entries))
        return new_id

    async def delete(self, run_id: str) -> None:
        """Remove a run and its journal. Raises `RunBusy` while it is being advanced."""
        check_name("A run id", run_id)
        # One that has just stopped elsewhere is let go in a moment.
        has_stopped = (await self._store.info(run_id)).standing is not None
        lease = await self._owner.acquire(run_id, patience=_MOMENT_SECONDS * has_stopped)
        try:
            await self._store.delete(lease)
        finally:
            await self._store.release(lease)
        await self._owner.parking.drop(run_id)

    async def conversation(self, conversation: str) -> builtins.list[Message]:
        """The messages of every finished turn of a conversation."""
        turns = await read_conversation(self._store, conversation)
        return [message for turn in turns for message in turn]

    async def delete_conversation(self, conversation: str) -> None:
        """Forget a conversation. The journals of its runs stay until they are deleted too."""
        await forget_conversation(self._store, conversation)

    async def aclose(self) -> None:
        """Close parked generators, and the store if this Runner opened it."""
        await self._owner.aclose()
        if self._owns_store:
            await self._store.aclose()

    run_sync = blocking(run)
    resume_sync = blocking(resume)
    answer_sync = blocking(answer)
    stream_sync = blocking_iterator(stream)
    stream_resume_sync = blocking_iterator(stream_resume)
    cancel_sync = blocking(cancel)
    list_sync = blocking(list)
    journal_sync = blocking(journal)
    follow_sync = blocking_iterator(follow)
    export_sync = blocking(export)
    fork_sync = blocking(fork)
    delete_sync = blocking(delete)
    conversation_sync = blocking(conversation)
    delete_conversation_sync = blocking(delete_conversation)
    close = blocking(aclose)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        block_on(self.aclose)
