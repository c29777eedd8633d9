"""Reads a service's runs, wherever they are being advanced."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterator
from typing import Any

from troth.core.errors import FormatTooNew, RunNotFound, StoreDamaged, StoreError, TrothError
from troth.core.journal import Journal, Status
from troth.core.models import AssistantMessage, UserMessage
from troth.core.scheduling import RunQueue
from troth.serve._service import shapes, views
from troth.serve._service.live import within
from troth.serve._service.service import Service

UNOWNED_SECONDS = 35.0  # Long enough for recovery to take up a run, if it ever will.


async def run(service: Service, run_id: str, *, wait: float = 0) -> shapes.Run:
    """The run, once it has stopped or that many seconds have passed."""
    deadline = time.monotonic() + wait
    if wait and (live := service.live.get(run_id)) is not None:
        await within(wait, live.ended)
    async with service.tail(run_id, closely=False) as tail:
        while not service.live.is_drained and (left := deadline - time.monotonic()) > 0:
            if (live := service.live.get(run_id)) is not None:
                await within(left, live.ended)
                tail.nudge()
            elif tail.journal.stopped is not None:
                break
            await tail.news(left)
        return await view(service, tail.journal)


async def outcome(service: Service, run_id: str) -> shapes.Run:
    """The run, once it has stopped, or has nobody to advance it."""
    while True:
        try:
            found = await run(service, run_id, wait=UNOWNED_SECONDS)
        except StoreError as error:
            if type(error) is not StoreError or service.live.is_drained or not service.has_workers:
                raise
            await asyncio.sleep(1)  # Its worker outwaits the outage too.
            continue
        if found.status not in service.under_way or service.live.is_drained:
            return found


async def view(service: Service, journal: Journal, listed: Status | None = None) -> shapes.Run:
    if journal.stopped is not None:
        return views.run_view(journal, journal.stopped.status, await output_of(service, journal))
    if journal.standing is not None:
        return views.run_view(journal, journal.standing, None)
    is_left = listed == "interrupted" if listed else await is_interrupted(service, journal.run_id)
    return views.run_view(journal, "interrupted" if is_left else "running", None)


async def output_of(service: Service, journal: Journal) -> Any:
    """A graph's large final state is not stored twice, and is rebuilt from its nodes' updates."""
    if journal.stopped is None or not journal.stopped.output_omitted:
        return journal.stopped and journal.stopped.output
    try:
        flow = service.workflow_of(journal.run_id)
        result = await RunQueue(service.store, flow).result(journal)
        return flow.output.store(result.output, "The output")[0]
    except TrothError:
        return None  # The graph has changed since. The rest of the run can still be shown.


async def runs(
    service: Service, *, status: Status | None, limit: int, before: str | None
) -> shapes.RunPage:
    found = await service.listed(status, limit + 1, before)
    next, shown = found[limit - 1].id if len(found) > limit else None, []
    for info in found[:limit]:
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


async def is_interrupted(service: Service, run_id: str) -> bool:
    if service.live.get(run_id) is not None:
        return False
    return (await service.store.info(run_id)).status == "interrupted"
