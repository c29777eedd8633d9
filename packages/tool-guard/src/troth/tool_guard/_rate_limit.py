"""`RateLimit`: spaces out a tool's calls from every run."""

import math
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field

from troth.core import ToolRequest, stable
from troth.core.diagnostics import check_count, check_seconds
from troth.core.models import ToolResult
from troth.core.stores import MemoryStore
from troth.tool_guard._guard import Depth, Limit, check_service
from troth.tool_guard._place import Proceed, has_started, place_of

# Stored: pairs of a time and the number of calls that start at it or just before, oldest first.
Window = list[list[float]]
_SLICES = 64  # Calls in one slice of the period share a pair, which keeps the window small.

Refusal = list[str]  # Stored: who refuses, and what the model is told.
_Look = Callable[[], Awaitable[Refusal | None]]
# Breakers that let a call through, and that may have opened by the time its turn comes.
SECOND_LOOKS: ContextVar[tuple[tuple[ToolRequest, _Look], ...]] = ContextVar(
    "troth_second_looks", default=()
)


@stable
@dataclass(frozen=True, eq=False)
class RateLimit(Limit):
    """Lets at most `calls` calls of a tool start in any `per` seconds, from all runs together.

    Attributes:
        max_wait: A call waits up to this many seconds for its turn. If that is too short, the
            model is told at once.
        service: Tools with the same service share one limit. By default each has its own.
    """

    calls: int
    per: float = 60
    _: KW_ONLY
    max_wait: float = 60
    service: str | None = None
    _memory: MemoryStore = field(default_factory=MemoryStore, init=False, repr=False)

    def __post_init__(self) -> None:
        check_count("The calls of RateLimit", self.calls)
        check_seconds("per", self.per)
        if self.max_wait != 0:
            check_seconds("max_wait, unless it is 0,", self.max_wait)
        check_service(self.service)

    @property
    def depth(self) -> int:
        return Depth.RATE

    async def on_tool(self, request: ToolRequest, proceed: Proceed) -> ToolResult:
        place, name = place_of(request), request.tool.name
        windows = place.services(self._memory, self.per + self.max_wait + 1)
        owner = f"service {self.service}" if self.service else name

        is_fresh = False

        async def wait_for_turn(_: str) -> Refusal | None:
            nonlocal is_fresh
            is_fresh = True
            key = f"rate {self.calls} per {float(self.per)} of {owner}"  # A stored name.
            if (wait := await windows.update(key, self._reserve)) > self.max_wait:
                return ["RateLimit", _over_the_limit(name, wait)]
            if wait > 0:
                await place.sleep(wait)
                for about, look in SECOND_LOOKS.get():
                    if about is request and (refusal := await look()):
                        return refusal
            return None

        while not (refusal := await place.once("wait for the rate limit", wait_for_turn)):
            # A turn that was taken before the run last stopped, and never used, has lapsed.
            if is_fresh or has_started():
                return await proceed(request)
        return request.refusal(refusal[1], by=refusal[0])

    def _reserve(self, window: Window | None) -> tuple[Window | None, float]:
        now = time.time()
        reserved, start = with_one_more(window or [], now, self.calls, self.per)
        return window if start - now > self.max_wait else reserved, start - now


def _over_the_limit(name: str, wait: float) -> str:
    return (
        f"The tool {name!r} is over its rate limit, and is free again in {math.ceil(wait)} s. "
        "Go on without it, and tell the user what you could not do."
    )


def with_one_more(window: Window, now: float, calls: int, per: float) -> tuple[Window, float]:
    """The window with the next call in it, and the earliest time at which that call may start."""
    start = max(now, window[-1][0]) if window else now
    kept = [pair for pair in window if pair[0] + per > start]
    total = sum(count for _, count in kept)
    while total >= calls:
        at, count = kept.pop(0)
        start, total = at + per, total - count
    width = per / _SLICES
    merged = kept.pop()[1] if kept and kept[-1][0] // width == start // width else 0
    return [*kept, [start, merged + 1]], start
