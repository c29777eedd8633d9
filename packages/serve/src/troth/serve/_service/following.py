"""Follows a run's events: from memory while it is under way here, and else from the store."""

import contextlib
from collections.abc import AsyncGenerator

from troth.core.errors import RunNotFound
from troth.core.journal import Journal
from troth.serve._service.events import Event, EventId, events_of, stopped_data
from troth.serve._service.feed import BATCH
from troth.serve._service.reading import has_moved, is_interrupted, output_of
from troth.serve._service.service import Service

# A server that waits for its connections to close must not wait on an idle run for ever.
_HOLD_SECONDS = 30.0


async def follow(service: Service, run_id: str, after: EventId) -> AsyncGenerator[list[Event]]:
    """The events after that one, up to the run's next stop. It ends early if the server does."""
    with contextlib.suppress(RunNotFound):  # It was deleted meanwhile.
        while True:
            if (live := service.live.get(run_id)) is not None:
                async for batch in live.feed.read(after):
                    after = batch[-1].id
                    yield await _with_output(service, run_id, batch)
                if live.feed.has_stopped:
                    return
                continue
            journal = await service.journal(run_id)
            events = [event for event in events_of(journal) if event.id > after]
            for start in range(0, len(events), BATCH):
                yield await _with_output(service, run_id, events[start : start + BATCH])
            after = events[-1].id if events else after
            if journal.stopped is not None and (
                journal.stopped.status != "paused" or any(e.type == "stopped" for e in events)
            ):
                return
            if not await _is_more_to_come(service, journal):
                return


def has_ended(service: Service, journal: Journal, after: EventId) -> bool:
    """Whether there is nothing after that event, and nothing is expected."""
    if journal.stopped is None or journal.stopped.status == "paused":
        return False
    return service.live.get(journal.run_id) is None and after >= (len(journal.records) - 1, 0)


async def _is_more_to_come(service: Service, journal: Journal) -> bool:
    while not await has_moved(service, journal, _HOLD_SECONDS):
        is_idle = service.live.is_drained or journal.stopped is not None
        if is_idle or await is_interrupted(service, journal.run_id):
            return False
    return True


async def _with_output(service: Service, run_id: str, batch: list[Event]) -> list[Event]:
    last = batch[-1]
    if last.type != "stopped" or last.data["status"] != "done" or last.data["text"] is not None:
        return batch
    journal = await service.journal(run_id)
    return [*batch[:-1], Event(last.id, stopped_data(journal, await output_of(service, journal)))]
