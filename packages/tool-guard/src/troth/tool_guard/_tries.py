"""The count of each tool's tries. It is stored, so every process sees the same."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

from troth.core import current
from troth.core.kernel import record_value
from troth.tool_guard._errors import TriesExhausted
from troth.tool_guard._place import Place, Span

Counted = Literal["calls", "failures"]
Outcome = Literal["succeeded", "failed", "never ran"]
# Stored: by each try's id, True once it counts, and until then the time at which it began.
Tries = dict[str, bool | float]

_UNDER_WAY: set[str] = set()  # In this process. Any other open try is paused, lost or elsewhere.
_HELD_UP: list[str] = []  # Tries with a waiting call inside them.
_INSIDE: ContextVar[tuple[str, ...]] = ContextVar("troth_inside_tries", default=())
_LONGEST_POLL_SECONDS = 0.05
_LOST_AFTER_SECONDS = 600


def take_call_of_run(tool_name: str, limit: int, *, or_stop: bool) -> bool:
    """The usual case, in one small record. A replay gets the same answer."""
    # A stored name. Each value is True for a try, and None for a refusal.
    name, run = f"tries of {tool_name}", current()

    def decide() -> bool | None:
        if (taken := run.journal.values_named(name).count(True)) < limit:
            return True
        if or_stop:  # Nothing is recorded, so a resume can meet a higher limit.
            run.stop(TriesExhausted(tool_name, taken))
        return None

    return record_value(name, decide) is not None


@dataclass(frozen=True, slots=True)
class Tally:
    """The general case: a try is taken before the call, and settled after it."""

    place: Place
    tool_name: str
    limit: int
    per: Span
    counted: Counted

    @contextlib.asynccontextmanager
    async def taking(self, *, or_stop: bool) -> AsyncIterator[str]:
        """Gives the try's id, or `"spent"`, or `"unsettled"` if earlier tries may yet succeed."""
        held = ""

        async def take(id: str) -> str:
            nonlocal held
            _UNDER_WAY.add(held := id)
            return await self._take(id, or_stop)

        try:
            taken = await self.place.once("take a try", take)
            if taken not in ("spent", "unsettled"):
                _UNDER_WAY.add(held := taken)  # For a replay, which skipped `take`.
            outside = _INSIDE.set((*_INSIDE.get(), taken))
            try:
                yield taken
            except asyncio.CancelledError:
                if self.per == "conversation":  # Its run may never come back to settle it.
                    await self.place.counts(self.per).update(self._key, _given_up(taken))
                raise
            finally:
                _INSIDE.reset(outside)
        finally:
            _UNDER_WAY.discard(held)

    async def settle(self, id: str, outcome: Outcome) -> None:
        def change(tries: Tries | None) -> tuple[Tries, None]:
            others = {other: state for other, state in (tries or {}).items() if other != id}
            if outcome == "succeeded":
                others = {other: state for other, state in others.items() if state is not True}
            return others | ({id: True} if outcome == "failed" else {}), None

        counts = self.place.counts(self.per)
        await self.place.once("settle a try", lambda _: counts.update(self._key, change))

    @property
    def _key(self) -> str:
        return f"{self.counted} of {self.tool_name} per {self.per}"  # A stored name.

    async def _take(self, id: str, or_stop: bool) -> str:
        around = _INSIDE.get()

        def change(stored: Tries | None) -> tuple[Any, str | int]:
            tries = _without_lost(stored or {}, id)
            if id in tries or len(tries) < self.limit:
                return {id: self.counted == "calls" or time.time(), **tries}, id
            if not (unsettled := {other for other, state in tries.items() if state is not True}):
                return stored, len(tries)
            # Calls inside other calls could wait for each other, or for the one that they are in.
            awaited = (unsettled & _UNDER_WAY).difference(around, _HELD_UP if around else ())
            return stored, "wait" if awaited else "unsettled"

        counts, pause = self.place.counts(self.per), 0.001
        while (taken := await counts.update(self._key, change)) == "wait":
            _HELD_UP.extend(around)
            try:
                await self.place.sleep(pause)
            finally:
                for outer in around:
                    _HELD_UP.remove(outer)
            pause = min(2 * pause, _LONGEST_POLL_SECONDS)
        if isinstance(taken, str):
            return taken
        if or_stop:
            self.place.stop(TriesExhausted(self.tool_name, taken))
        return "spent"


def _without_lost(tries: Tries, id: str) -> Tries:
    """Another run's open try is forgotten in time, or one crash would hold it for ever."""
    run, since = id.partition("-")[0], time.time() - _LOST_AFTER_SECONDS
    return {
        other: state
        for other, state in tries.items()
        if state is True or state > since or other in _UNDER_WAY or other.startswith(run)
    }


def _given_up(id: str) -> Callable[[Tries | None], tuple[Tries | None, None]]:
    def change(tries: Tries | None) -> tuple[Tries | None, None]:
        return tries if not tries or tries.get(id, True) is True else tries | {id: 0.0}, None

    return change
