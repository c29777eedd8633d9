"""Starts, resumes and ends the runs of one workflow. It knows nothing of how it is reached."""

import asyncio
import dataclasses
import hashlib
import os
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from troth.core import Runner, workflow
from troth.core.errors import (
    AnswerRejected,
    DefinitionError,
    InvalidValue,
    RunBusy,
    RunExists,
    RunNotFound,
)
from troth.core.journal import Journal
from troth.core.kernel import Workflow
from troth.core.stores import Store, open_store
from troth.serve._errors import Refused, ServeError
from troth.serve._service.conversations import Conversations
from troth.serve._service.drafts import DRAFT_PREFIX, Drafts
from troth.serve._service.limits import Limits
from troth.serve._service.live import Listener, LiveRun, LiveRuns, within
from troth.serve._specs import Spec

DEFAULT_STORE = "sqlite:///.troth/runs.db"
RUN_PREFIX = "run_"
_BUSY_SECONDS = 30.0


class Service:
    def __init__(self, target: Any, store: str | Store, deps: Any, limits: Limits) -> None:
        if isinstance(target, str | os.PathLike):
            raise ServeError(f"A server takes an object, such as `load_spec({str(target)!r})`.")
        self.target, self.workflow, self.limits = target, workflow(target), limits
        self.runnable = target.runnable if isinstance(target, Spec) else target
        self.description = str(getattr(target, "description", ""))
        self._owns_store = isinstance(store, str)
        self.store = open_store(store) if isinstance(store, str) else store
        self.runner = Runner(self.store)
        self.live = LiveRuns(limits.runs)
        self.conversations = Conversations(self.store, self.workflow.name)
        self.drafts = Drafts(target)
        self._deps = deps

    async def start(
        self,
        input: Any,
        *,
        conversation: str | None = None,
        key: str | None = None,
        draft: str | None = None,
    ) -> tuple[str, bool]:
        """Gives the run's id once it is stored, and whether it is new. `input` is JSON."""
        run_id = self._new_id(key, DRAFT_PREFIX if draft is not None else RUN_PREFIX)
        if draft is not None:
            await self.drafts.load(run_id, draft)
        flow = self.workflow_of(run_id)
        stored, loaded = _checked_input(flow, input, conversation)

        async def advance(flow: Workflow, listener: Listener) -> None:
            if conversation is not None:
                await self.conversations.note(conversation, run_id, stored)
            options: dict[str, Any] = {"deps": self._deps, "conversation": conversation}
            await self.runner.run(flow, loaded, run_id=run_id, on_event=listener, **options)

        while True:
            if key is not None and await self._is_repeat(run_id, stored, conversation):
                return run_id, False
            if self.live.get(run_id) is None:
                self._check_idle(conversation)
                try:
                    await self.live.launch(LiveRun(run_id, conversation), flow, advance).accepted()
                except RunExists:
                    continue  # Another process had the same request.
                return run_id, True

    async def answer(self, run_id: str, answers: Mapping[str, Any]) -> None:
        """Store the answers and go on. It waits for a run that is still on its way to a pause."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            journal = await self.journal(run_id)
            is_repeat = answers.keys() <= journal.answers.keys()
            if is_repeat or not answers.keys() <= journal.questions.keys():
                # This stores nothing. It refuses an unknown id, and an answer that has changed.
                return await self.runner.answer(run_id, answers)
            if journal.stopped is not None and journal.stopped.status in ("done", "cancelled"):
                raise AnswerRejected(f"Run {run_id!r} is {journal.stopped.status}.")
            try:
                return await self.resume(journal, answers=answers)
            except RunBusy:
                if time.monotonic() >= deadline:
                    raise
            live = self.live.get(run_id)
            await (within(deadline - time.monotonic(), live.ended) if live else asyncio.sleep(0.1))

    async def resume(self, journal: Journal, **options: Any) -> None:
        """Go on with a run. Raises `RunBusy` if it is under way, here or elsewhere."""
        run_id, started = journal.run_id, journal.started
        if self.live.get(run_id) is not None:
            raise RunBusy(f"Run {run_id!r} is under way. Wait for it to stop, or cancel it.")

        async def advance(flow: Workflow, listener: Listener) -> None:
            if started.conversation is not None:
                await self.conversations.note(started.conversation, run_id, started.input)
            await self.runner.resume(flow, run_id, deps=self._deps, on_event=listener, **options)

        live = LiveRun(run_id, started.conversation)
        await self.live.launch(live, self.workflow_of(run_id), advance).accepted()

    async def cancel(self, run_id: str) -> None:
        await self.journal(run_id)
        await self.runner.cancel(run_id)
        self.live.wake(run_id)

    async def delete(self, run_id: str) -> None:
        journal = await self.journal(run_id)
        live = self.live.get(run_id)
        if live is not None and (journal.stopped is None or not await within(1, live.ended)):
            raise RunBusy(f"Run {run_id!r} is under way. Cancel it first.")
        await self.runner.delete(run_id)
        self.live.wake(run_id)

    async def delete_conversation(self, conversation: str) -> None:
        await self.conversations.entry(conversation)
        self._check_idle(conversation)
        await self.runner.delete_conversation(conversation)
        await self.conversations.forget(conversation)

    async def journal(self, run_id: str) -> Journal:
        """Other workflows' runs in the same store are none of a client's business."""
        try:
            journal = await self.runner.journal(run_id)
        except (RunNotFound, DefinitionError):
            raise no_such_run(run_id) from None
        if journal.started.workflow != self.workflow.name:
            raise no_such_run(run_id)
        return journal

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

    def _new_id(self, key: str | None, prefix: str) -> str:
        """A key names its run, so the store's own check on ids makes a retry safe anywhere."""
        if key is None:
            return prefix + os.urandom(12).hex()
        named = msgspec.json.encode([self.workflow.name, key])
        return prefix + hashlib.sha256(named).hexdigest()[:24]

    async def _is_repeat(self, run_id: str, stored: Any, conversation: str | None) -> bool:
        if (live := self.live.get(run_id)) is not None:
            await live.settled.wait()
        try:
            started = (await self.runner.journal(run_id)).started
        except RunNotFound:
            return False
        if started.conversation != conversation or _sorted(started.input) != _sorted(stored):
            message = f"This Idempotency-Key started {run_id} with another request. Use a new key."
            raise Refused(409, "idempotency_key_reused", message)
        return True

    def _check_idle(self, conversation: str | None) -> None:
        if conversation is not None and (live := self.live.in_conversation(conversation)):
            message = f"{live.id} is under way in this conversation. Wait for it, or cancel it."
            raise Refused(409, "conversation_busy", message)


def no_such_run(run_id: str) -> RunNotFound:
    return RunNotFound(f"There is no run {run_id[:200]!r}. GET /runs lists them.")


def takes_text(flow: Workflow) -> bool:
    try:
        flow.input.load("Some text", "The input")
    except InvalidValue:
        return False
    return True


def _checked_input(flow: Workflow, input: Any, conversation: str | None) -> tuple[Any, Any]:
    if conversation is not None and not flow.converses:
        message = f"{flow.name!r} is no agent, so it keeps no conversation. Leave that out."
        raise Refused(422, "invalid_request", message)
    if flow.converses and (input in (None, []) or (isinstance(input, str) and not input.strip())):
        raise InvalidValue('An agent needs a prompt. Send {"input": "TEXT"}.')
    loaded = None if input is None else flow.input.load(input, "The input")
    return flow.input.store(loaded, "The input")[0], loaded


_sorted = msgspec.json.Encoder(order="sorted").encode
