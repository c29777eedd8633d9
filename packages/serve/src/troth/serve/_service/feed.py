"""The events of a run that is under way here, kept once for all who read them."""

import asyncio
import bisect
import operator
from collections import deque
from collections.abc import AsyncGenerator, Sequence

from troth.core.journal import Record, RunStarted, RunStopped, TextDelta
from troth.serve._service.events import Event, EventId, Narrator

BATCH = 256
_ID = operator.attrgetter("id")


class Feed:
    """The run only adds to a list, and each reader keeps its own place. So none can hold it up."""

    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._narrator: Narrator | None = None
        self._untold: deque[Record | TextDelta] = deque()  # Told only once someone reads.
        self._events: list[Event] = []
        self._stop: RunStopped | None = None
        self._is_closed = False
        self._news = asyncio.Event()

    @property
    def has_stopped(self) -> bool:
        """Whether its last event says how the run stopped."""
        return self._is_closed and self._stop is not None

    def begin(self, records: Sequence[Record]) -> None:
        """Start from the whole journal so far. What was added before is a part of that."""
        first = records[0]
        assert isinstance(first, RunStarted)
        self._narrator = Narrator(self._run_id, first)
        self._events.append(self._narrator.opening)
        self._untold.extend(records[1:])
        self._news.set()

    def add(self, item: Record | TextDelta) -> None:
        if self._narrator is None:
            return
        if isinstance(item, RunStopped):
            self._stop = item  # Kept until the run is let go, so that a reader can act on it.
        else:
            self._untold.append(item)
            self._news.set()

    def close(self) -> None:
        if self._stop is not None:
            self._untold.append(self._stop)
        self._is_closed = True
        self._news.set()

    async def read(self, after: EventId) -> AsyncGenerator[list[Event]]:
        """The later events as they come, until the feed is closed."""
        while True:
            self._tell()
            start = bisect.bisect_right(self._events, after, key=_ID)
            if batch := self._events[start : start + BATCH]:
                after = batch[-1].id
                yield batch
            elif self._is_closed:
                return
            else:
                self._news.clear()
                await self._news.wait()

    def _tell(self) -> None:
        while self._narrator is not None and self._untold:
            if (event := self._narrator.tell(self._untold.popleft())) is not None:
                self._events.append(event)
