"""Follows a run's events: from memory while it is under way here, and else from the store."""

import contextlib
import time
from collections.abc import AsyncGenerator

from troth.core.errors import RunNotFound, StoreError
from troth.core.journal import Journal
from troth.serve._service.events import Event, EventId, Narrator, stopped_data
from troth.serve._service.feed import BATCH
from troth.serve._service.reading import is_interrupted, output_of
from troth.serve._service.service import Service

# A server that waits for its connections to close must not wait on an idle run for ever.
_HOLD_SECONDS = 30.0


async def follow(service: Service, run_id: str, after: EventId) -> AsyncGenerator[list[Event]]:
    """The events after that one, up to the run's next stop. It ends early if the server does."""
    with contextlib.suppress(RunNotFound):  # It was deleted meanwhile.
        while True:
            live = service.live.get(run_id)
            source = _stored(service, run_id, after) if live is None else live.feed.read(after)
            last = None
            async with contextlib.aclosing(source) as batches:
                async for batch in batches:
                    after, last = batch[-1].id, batch[-1]
                    yield await _with_output(service, run_id, batch)
            if live is not None:
                if live.feed.has_stopped:
                    return
            elif service.live.get(run_id) is None or (last and last.type == "stopped"):
                return


async def _stored(service: Service, run_id: str, after: EventId) -> AsyncGenerator[list[Event]]:
    """It also ends when this process takes the run up."""
    async with service.tail(run_id, closely=True) as tail:
        journal, look_at = tail.journal, time.monotonic() + _HOLD_SECONDS
        narrator = Narrator(run_id, journal.started)
        told = [narrator.opening, *filter(None, map(narrator.tell, journal.records[1:]))]
        while True:
            events = [event for event in told if event.id > after]
            for start in range(0, len(events), BATCH):
                yield events[start : start + BATCH]
            if journal.stopped is not None and (
                journal.stopped.status != "paused" or any(e.type == "stopped" for e in events)
            ):
                return
            if service.live.get(run_id) is not None or service.live.is_drained:
                return
            news = await tail.news(look_at - time.monotonic())
            # A nudge ends the wait too, and may be for a resume that another server won.
            is_quiet = not news and time.monotonic() >= look_at
            if tail.journal is not journal or (is_quiet and await _is_idle(service, journal)):
                return
            if news or is_quiet:
                look_at = time.monotonic() + _HOLD_SECONDS
            told = list(filter(None, map(narrator.tell, news)))


def has_ended(service: Service, journal: Journal, after: EventId) -> bool:
    """Whether there is nothing after that event, and nothing is expected."""
    if journal.stopped is None or journal.stopped.status == "paused":
        return False
    return service.live.get(journal.run_id) is None and after >= (len(journal.records) - 1, 0)


async def _is_idle(service: Service, journal: Journal) -> bool:
    try:
        return journal.stopped is not None or await is_interrupted(service, journal.run_id)
    except StoreError:
        return False  # The tail raises it, or outwaits it.


async def _with_output(service: Service, run_id: str, batch: list[Event]) -> list[Event]:
    last = batch[-1]
    if last.type != "stopped" or last.data["status"] != "done" or last.data["text"] is not None:
        return batch
    journal = await service.journal(run_id)
    return [*batch[:-1], Event(last.id, stopped_data(journal, await output_of(service, journal)))]
