"""`CircuitBreaker`: gives a failing service a rest from every run."""

import math
import time
from dataclasses import KW_ONLY, dataclass, field
from typing import TypedDict

from troth.core import ToolRequest, stable
from troth.core.diagnostics import check_count, check_seconds
from troth.core.models import ToolResult
from troth.core.stores import MemoryStore
from troth.tool_guard._guard import Depth, Limit, check_exceptions, check_service
from troth.tool_guard._place import Exceptions, Proceed, place_of
from troth.tool_guard._rate_limit import SECOND_LOOKS, Refusal

_NAME = "CircuitBreaker"
_TRIAL = -1
_MEMORY_SECONDS = 24 * 3600


class Circuit(TypedDict):
    """A stored format."""

    failures: int
    open_until: float


_CLOSED: Circuit = {"failures": 0, "open_until": 0}


@stable
@dataclass(frozen=True, eq=False)
class CircuitBreaker(Limit):
    """After `failures` failed calls in a row, from any runs, refuses the tool for a while.

    When `cooldown` seconds have passed, one call goes through. Its success ends the refusals,
    and otherwise another cooldown follows.

    Attributes:
        on: The exceptions that show the service to be down. Any other shows that it is up.
        service: Tools with the same service share one breaker. By default each has its own.
    """

    failures: int = 5
    _: KW_ONLY
    cooldown: float = 30
    on: Exceptions = Exception
    service: str | None = None
    _memory: MemoryStore = field(default_factory=MemoryStore, init=False, repr=False)

    def __post_init__(self) -> None:
        check_count("The failures of CircuitBreaker", self.failures)
        check_seconds("cooldown", self.cooldown)
        check_exceptions("on", self.on)
        check_service(self.service)

    @property
    def depth(self) -> int:
        return Depth.BREAKER

    async def on_tool(self, request: ToolRequest, proceed: Proceed) -> ToolResult:
        place, name = place_of(request), request.tool.name
        circuits = place.services(self._memory, self.cooldown + _MEMORY_SECONDS)
        key = f"breaker of {f'service {self.service}' if self.service else name}"  # A stored name.
        wait = await place.once("check the breaker", lambda _: circuits.update(key, self._admit))
        if wait > 0:
            return request.refusal(_unavailable(name, wait), by=_NAME)

        async def second_look() -> Refusal | None:
            again = 0 if wait == _TRIAL else await circuits.update(key, self._admit)
            return [_NAME, _unavailable(name, again)] if again > 0 else None

        outside = SECOND_LOOKS.set((*SECOND_LOOKS.get(), (request, second_look)))
        try:
            result = await proceed(request)
        finally:
            SECOND_LOOKS.reset(outside)
        if not result.refused_by:
            note = self._failed if result.is_error and place.raised(self.on) else _succeeded
            await place.once("tell the breaker", lambda _: circuits.update(key, note))
        return result

    def _admit(self, circuit: Circuit | None) -> tuple[Circuit | None, float]:
        """Gives the seconds until a call is allowed, or `_TRIAL`."""
        if circuit is None or circuit["failures"] < self.failures:
            return circuit, 0
        now = time.time()
        if 0 < (wait := circuit["open_until"] - now) <= self.cooldown:
            return circuit, wait
        # It stays open behind the trial call, so one that never reports back blocks nothing.
        return {"failures": circuit["failures"], "open_until": now + self.cooldown}, _TRIAL

    def _failed(self, circuit: Circuit | None) -> tuple[Circuit, None]:
        failures = (circuit or _CLOSED)["failures"] + 1
        return {"failures": failures, "open_until": time.time() + self.cooldown}, None


def _unavailable(name: str, wait: float) -> str:
    return (
        f"The tool {name!r} is unavailable: its service keeps failing, and will not be tried for "
        f"{math.ceil(wait)} s. Go on without it, and tell the user what you could not do."
    )


def _succeeded(circuit: Circuit | None) -> tuple[Circuit | None, None]:
    return circuit and _CLOSED, None
