"""Reads a service's runs, wherever they are being advanced."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterator
from typing import Any

from troth.core.errors import FormatTooNew, RunBusy, RunNotFound, StoreDamaged, TrothError
from troth.core.journal import Journal, Status
from troth.core.models import AssistantMessage, UserMessage
from troth.core.stores import RunInfo
from troth.serve._service import shapes, views
from troth.serve._service.live import within
from troth.serve._service.service import Service, no_such_run

POLL_SECONDS = 0.5  # For what another process does. What this one does is noticed at once.
UNOWNED_SECONDS = 35.0  # Long enough for recovery to take up a run, if it ever will.
_MOST_SCANNED = 20_000  # For one page, in a store that is full of other workflows' runs.
_REBUILD_TRIES = 50


async def run(service: Service, run_id: str, *, wait: float = 0) -> shapes.Run:
    """The run, once it has stopped or that many seconds have passed."""
    deadline = time.monotonic() + wait
    while True:
        if wait and (live := service.live.get(run_id)) is not None:
            await within(deadline - time.monotonic(), live.ended)
        journal = await service.journal(run_id)
        left = deadline - time.monotonic()
        is_over = journal.stopped is not None and service.live.get(run_id) is None
        if is_over or left <= 0 or service.live.is_drained:
            return await view(service, journal)
        await has_moved(service, journal, left)


async def has_moved(service: Service, journal: Journal, seconds: float) -> bool:
    """Whether the run gets more records in that time. It reads only the journal's end."""
    deadline = time.monotonic() + seconds
    while not service.live.is_drained and (left := deadline - time.monotonic()) > 0:
        await service.live.watch(journal.run_id, min(left, POLL_SECONDS))
        if service.live.get(journal.run_id) is not None:
            return True
        try:
            if await service.store.read(journal.run_id, len(journal.records)):
                return True
        except RunNotFound:
            raise no_such_run(journal.run_id) from None
    return False


async def outcome(service: Service, run_id: str) -> shapes.Run:
    """The run, once it has stopped, or has nobody to advance it."""
    while True:
        found = await run(service, run_id, wait=UNOWNED_SECONDS)
        if found.status != "running" or service.live.is_drained:
            return found


async def view(service: Service, journal: Journal, listed: Status | None = None) -> shapes.Run:
    if journal.stopped is not None:
        return views.run_view(journal, journal.stopped.status, await output_of(service, journal))
    is_left = listed == "interrupted" if listed else await is_interrupted(service, journal.run_id)
    return views.run_view(journal, "interrupted" if is_left else "running", None)


async def output_of(service: Service, journal: Journal) -> Any:
    """A graph's large final state is not stored twice, and is rebuilt from its nodes' updates."""
    if journal.stopped is None or not journal.stopped.output_omitted:
        return journal.stopped and journal.stopped.output
    for _ in range(_REBUILD_TRIES):
        try:
            flow = service.workflow_of(journal.run_id)
            result = await service.runner.resume(flow, journal.run_id)
            return flow.output.store(result.output, "The output")[0]
        except RunBusy:
            await asyncio.sleep(0.02)  # Another reader is at it.
        except TrothError:
            break  # The graph has changed since. The rest of the run can still be shown.
    return None


async def runs(
    service: Service, *, status: Status | None, limit: int, before: str | None
) -> shapes.RunPage:
    found, next = await _page(service, status, limit, before)
    shown = []
    for info in found:
        with _unless_gone_or_unreadable():
            whole = await view(service, await service.journal(info.id), info.status)
            shown.append(views.abridged(whole))
    return shapes.RunPage(shown, next)


async def questions(service: Service, *, limit: int, before: str | None) -> shapes.QuestionPage:
    page = await runs(service, status="paused", limit=limit, before=before)
    return shapes.QuestionPage([asked for run in page.runs for asked in run.pending], page.next)


async def conversation(service: Service, id: str) -> shapes.Conversation:
    shown, said = [], []
    for run_id in (await service.conversations.entry(id)).runs:
        with _unless_gone_or_unreadable():
            shown.append(await view(service, await service.journal(run_id)))
    for message in await service.runner.conversation(id):
        if isinstance(message, UserMessage):
            said.append(shapes.Said("user", message.text))
        elif isinstance(message, AssistantMessage) and message.text:
            said.append(shapes.Said("assistant", message.text))
    return shapes.Conversation(id, shown, said)


@contextlib.contextmanager
def _unless_gone_or_unreadable() -> Iterator[None]:
    """One such run must not hide all the others."""
    try:
        yield
    except RunNotFound:
        pass
    except (StoreDamaged, FormatTooNew) as error:
        logging.getLogger("troth.serve").warning("A run is left out of a list: %s", error)


async def _page(
    service: Service, status: Status | None, limit: int, before: str | None
) -> tuple[list[RunInfo], str | None]:
    found: list[RunInfo] = []
    scanned = 0
    async for info in service.listed(status, before):
        if info.workflow == service.workflow.name:
            if len(found) == limit:
                return found, found[-1].id
            found.append(info)
        if (scanned := scanned + 1) == _MOST_SCANNED:
            return found, info.id
    return found, None


async def is_interrupted(service: Service, run_id: str) -> bool:
    if service.live.get(run_id) is not None:
        return False
    return run_id in [info.id async for info in service.listed("interrupted")]
