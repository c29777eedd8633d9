"""The count of each tool's tries. It is stored, so every process sees the same."""

import contextlib
from collections.abc import AsyncIterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

from troth.core import current
from troth.core.kernel import record_value
from troth.tool_guard._errors import TriesExhausted
from troth.tool_guard._place import Place, Span

Counted = Literal["calls", "failures"]
Outcome = Literal["succeeded", "failed", "never ran"]
# Stored: each try's id, and whether it is known to count. One under way may yet fail.
Tries = dict[str, bool]

_UNDER_WAY: set[str] = set()  # In this process. Any other open try is paused, lost or elsewhere.
_INSIDE: ContextVar[frozenset[str]] = ContextVar("troth_inside_tries", default=frozenset())
_LONGEST_POLL_SECONDS = 0.05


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
            outside = _INSIDE.set(_INSIDE.get() | {self._key})
            try:
                yield taken
            finally:
                _INSIDE.reset(outside)
        finally:
            _UNDER_WAY.discard(held)

    async def settle(self, id: str, outcome: Outcome) -> None:
        def change(tries: Tries | None) -> tuple[Tries, None]:
            others = {} if outcome == "succeeded" else dict(tries or {})
            others.pop(id, None)
            return others | ({id: True} if outcome == "failed" else {}), None

        counts = self.place.counts(self.per)
        await self.place.once("settle a try", lambda _: counts.update(self._key, change))

    @property
    def _key(self) -> str:
        return f"{self.counted} of {self.tool_name} per {self.per}"  # A stored name.

    async def _take(self, id: str, or_stop: bool) -> str:
        may_wait = self._key not in _INSIDE.get()  # Or a call would wait for one that it is in.

        def change(stored: Tries | None) -> tuple[Any, str | int]:
            tries = stored or {}
            if id in tries or len(tries) < self.limit:
                return {**tries, id: self.counted == "calls"}, id
            if (known := sum(tries.values())) >= self.limit:
                return stored, known
            awaited = any(other in _UNDER_WAY for other, counts in tries.items() if not counts)
            return stored, "wait" if may_wait and awaited else "unsettled"

        counts, pause = self.place.counts(self.per), 0.001
        while (taken := await counts.update(self._key, change)) == "wait":
            await self.place.sleep(pause)
            pause = min(2 * pause, _LONGEST_POLL_SECONDS)
        if isinstance(taken, str):
            return taken
        if or_stop:
            self.place.stop(TriesExhausted(self.tool_name, taken))
        return "spent"
