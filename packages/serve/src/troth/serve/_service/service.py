"""Starts, resumes and ends the runs of one workflow. It knows nothing of how it is reached."""

import asyncio
import contextlib
import dataclasses
import hashlib
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import msgspec

from troth.core import Result, Runner, workflow
from troth.core.errors import (
    AnswerRejected,
    DefinitionError,
    RunBusy,
    RunExists,
    RunNotFound,
    StoreDamaged,
    StoreError,
    TrothError,
)
from troth.core.journal import Journal, RunStarted, Status
from troth.core.kernel import Workflow
from troth.core.scheduling import Tail
from troth.core.stores import RunInfo, Store, open_store
from troth.serve._errors import Refused, ServeError
from troth.serve._service.conversations import Conversations, busy_with
from troth.serve._service.drafts import DRAFT_PREFIX, Drafts
from troth.serve._service.inputs import checked_input
from troth.serve._service.limits import ServerLimits
from troth.serve._service.live import Listener, LiveRun, LiveRuns, within
from troth.serve._service.shapes import UNDER_WAY, UNSTOPPED
from troth.serve._specs import Spec

DEFAULT_STORE = "sqlite:///.troth/runs.db"
RUN_PREFIX = "run_"
_BUSY_SECONDS = 30.0  # For a run that another process is advancing.


@dataclasses.dataclass(frozen=True)
class Start:
    """A run to be. Its input is there as JSON, and as the workflow takes it."""

    id: str
    conversation: str | None
    stored: Any
    loaded: Any


class Service:
    has_workers = False

    def __init__(self, target: Any, store: str | Store, deps: Any, limits: ServerLimits) -> None:
        if isinstance(target, str | os.PathLike):
            raise ServeError(f"A server takes an object, such as `load_spec({str(target)!r})`.")
        self.target, self.workflow, self.limits = target, workflow(target), limits
        self.runnable = target.runnable if isinstance(target, Spec) else target
        self.description = str(getattr(target, "description", ""))
        self._owns_store = isinstance(store, str)
        self.store = open_store(store) if isinstance(store, str) else store
        self.runner = Runner(self.store)
        self.live = LiveRuns(limits.runs)
        # Workers take up a run that was cut off, however long that takes.
        self.under_way = UNSTOPPED if self.has_workers else UNDER_WAY
        self.conversations = Conversations(
            self.store, self.runner, self.workflow.name, self.under_way
        )
        self.drafts = Drafts(target)
        self._deps = deps

    async def start(
        self,
        input: Any,
        *,
        conversation: str | None = None,
        key: str | None = None,
        draft: str | None = None,
        compared: Callable[[Any], Any] = lambda input: input,
    ) -> tuple[str, bool]:
        """Gives the run's id once it is stored, and whether it is new. `input` is JSON.

        Args:
            compared: Gives the part of an input that a repeat under the same key must share.
        """
        run_id = self._new_id(key, DRAFT_PREFIX if draft is not None else RUN_PREFIX)
        if draft is not None:
            await self.drafts.load(run_id, draft)
        stored, loaded = checked_input(self.workflow_of(run_id), input, conversation)
        while True:
            if key is not None and (earlier := await self._start_of(run_id)) is not None:
                was, now = (_sorted(compared(each)) for each in (earlier.input, stored))
                if (was, earlier.conversation) != (now, conversation):
                    said = f"This Idempotency-Key started {run_id} with another request."
                    raise Refused(409, "idempotency_key_reused", f"{said} Use a new key.")
                return run_id, False
            if self.live.get(run_id) is None:
                try:
                    await self._launch(Start(run_id, conversation, stored, loaded))
                except RunExists:
                    continue  # Another process had the same request.
                except TrothError as error:
                    if conversation is not None and not isinstance(error, Refused):
                        with contextlib.suppress(StoreError):
                            await self.conversations.drop_turn(conversation, run_id)
                    raise
                return run_id, True

    async def answer(self, run_id: str, answers: Mapping[str, Any]) -> None:
        """Store the answers and go on. It waits for a run that is still on its way to a pause."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            journal = await self.journal(run_id)
            is_repeat = answers.keys() <= journal.answers.keys()
            if is_repeat or not answers.keys() <= journal.questions.keys():
                # This stores nothing. It refuses an unknown id, and an answer that has changed.
                await self.runner.answer(run_id, answers)
                return await self.nudge(journal) if is_answered(journal) else None
            if journal.stopped is not None and journal.stopped.status in ("done", "cancelled"):
                raise AnswerRejected(f"Run {run_id!r} is {journal.stopped.status}.")
            if (live := self.live.get(run_id)) is not None:
                await live.ended.wait()
                continue
            try:
                return await self.resume(journal, answers=answers)
            except RunBusy:
                if time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(0.1)

    async def nudge(self, journal: Journal) -> None:
        """Go on with a run that waits for nothing, unless someone else is at it."""
        if journal.stopped is None or is_answered(journal):
            with contextlib.suppress(RunBusy):
                await self.resume(journal)

    async def resume(self, journal: Journal, **options: Any) -> None:
        """Go on with a run. Raises `RunBusy` if it is under way, here or elsewhere."""
        run_id, started = journal.run_id, journal.started
        if self.live.get(run_id) is not None:
            raise RunBusy(f"Run {run_id!r} is under way. Wait for it to stop, or cancel it.")

        async def advance(flow: Workflow, listener: Listener) -> Result:
            if started.conversation is not None and run_id.startswith(RUN_PREFIX):
                await self.conversations.note(started.conversation, run_id, started.input)
            return await self.runner.resume(
                flow, run_id, deps=self._deps, on_event=listener, **options
            )

        live = LiveRun(run_id, started.conversation)
        await self.live.launch(live, self.workflow_of(run_id), advance).accepted()

    async def cancel(self, run_id: str) -> None:
        await self.journal(run_id)
        await self.runner.cancel(run_id)
        self.live.wake(run_id)

    async def delete(self, run_id: str) -> None:
        try:
            journal = await self.journal(run_id)
        except StoreDamaged:
            if not await self._is_ours(run_id):
                raise no_such_run(run_id) from None
            journal = None
        has_stopped = journal is None or journal.stopped is not None
        live = self.live.get(run_id)
        is_live = live is not None and not (has_stopped and await within(1, live.ended))
        if is_live or (journal is not None and journal.queued is not None):
            raise RunBusy(f"Run {run_id!r} is under way. Cancel it first.")
        await self.runner.delete(run_id)
        self.live.wake(run_id)
        if journal is not None and journal.started.conversation is not None:
            await self.conversations.drop_turn(journal.started.conversation, run_id)

    async def delete_conversation(self, conversation: str) -> None:
        self._check_idle(conversation)
        await self.conversations.open_turns(await self.conversations.entry(conversation))
        await self.runner.delete_conversation(conversation)
        await self.conversations.forget(conversation)

    async def journal(self, run_id: str) -> Journal:
        """Other workflows' runs in the same store are none of a client's business."""
        async with self.tail(run_id, closely=False) as tail:
            return tail.journal

    @contextlib.asynccontextmanager
    async def tail(self, run_id: str, *, closely: bool) -> AsyncIterator[Tail]:
        try:
            tail = Tail(self.store, run_id, closely=closely, patient=self.has_workers)
            with self.live.nudging(run_id, tail):
                async with tail:
                    if tail.journal.started.workflow != self.workflow.name:
                        raise no_such_run(run_id)
                    yield tail
        except (RunNotFound, DefinitionError):
            raise no_such_run(run_id) from None

    async def listed(self, status: Status | None, limit: int, before: str | None) -> list[RunInfo]:
        try:
            return await self.store.list_runs(
                status=status, limit=limit, before=before, workflow=self.workflow.name
            )
        except RunNotFound:
            raise no_such_run(before or "") from None

    def workflow_of(self, run_id: str) -> Workflow:
        if not run_id.startswith(DRAFT_PREFIX):
            return self.workflow
        return dataclasses.replace(self.drafts.workflow_of(run_id), name=self.workflow.name)

    async def aclose(self) -> None:
        await self.live.drain(self.limits.drain_seconds)
        await self.runner.aclose()
        await self.drafts.aclose()
        if self._owns_store:
            await self.store.aclose()

    async def _launch(self, start: Start) -> None:
        async def advance(flow: Workflow, listener: Listener) -> Result:
            await self._begin_turn(start)
            options: dict[str, Any] = {"deps": self._deps, "conversation": start.conversation}
            return await self.runner.run(
                flow, start.loaded, run_id=start.id, on_event=listener, **options
            )

        self._check_idle(start.conversation)
        live = LiveRun(start.id, start.conversation)
        await self.live.launch(live, self.workflow_of(start.id), advance).accepted()

    async def _begin_turn(self, start: Start) -> None:
        if start.conversation is not None:
            await self.conversations.claim(start.conversation)
            await self.conversations.begin_turn(start.conversation, start.id, start.stored)

    def _new_id(self, key: str | None, prefix: str) -> str:
        """A key names its run, so the store's own check on ids makes a retry safe anywhere."""
        if key is None:
            return prefix + os.urandom(12).hex()
        named = msgspec.json.encode([self.workflow.name, key])
        return prefix + hashlib.sha256(named).hexdigest()[:24]

    async def _start_of(self, run_id: str) -> RunStarted | None:
        if (live := self.live.get(run_id)) is not None:
            await live.settled.wait()
        try:
            return (await self.runner.journal(run_id)).started
        except RunNotFound:
            return None

    async def _is_ours(self, run_id: str) -> bool:
        """By the store's list, which holds even if the journal cannot be read."""
        return (await self.store.info(run_id)).workflow == self.workflow.name

    def _check_idle(self, conversation: str | None) -> None:
        if conversation is not None and (live := self.live.in_conversation(conversation)):
            raise busy_with(live.id)


def no_such_run(run_id: str) -> RunNotFound:
    return RunNotFound(f"There is no run {run_id[:200]!r}. GET /runs lists them.")


def is_answered(journal: Journal) -> bool:
    """Whether it is paused, though its last answer has been stored."""
    return (
        journal.stopped is not None and journal.stopped.status == "paused" and not journal.pending
    )


_sorted = msgspec.json.Encoder(order="sorted").encode
