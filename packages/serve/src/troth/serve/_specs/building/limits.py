"""`limits`, as guards."""

import sys

from troth.core import Middleware
from troth.serve._specs.format.source import Part
from troth.tool_guard import CircuitBreaker, MaxResult, MaxTries, NoLoops, RateLimit, Timeout


def agent_limits(limits: Part, *, inherits: bool) -> list[Middleware]:
    """The default guards, as `limits` changes them. A member gets its lead's for those it omits."""
    guards: list[Middleware] = []
    with limits.blamed():
        for key, guard in _DEFAULTS.items():
            if key not in limits:
                guards += [] if inherits else [guard()]
            elif inherits or limits.get(key) is not False:
                guards.append(_guard(guard, limits[key]))
        if "timeout" in limits:
            guards.append(Timeout(limits.get("timeout")))
        return guards + _shared(limits)


def tool_limits(limits: Part) -> list[Middleware]:
    """Those of one tool, from a mapping or from a bare `max_tries`."""
    tries = limits if isinstance(limits.value, int) else limits["max_tries"]
    with limits.blamed():
        return ([] if tries.value is None else [_guard(MaxTries, tries)]) + _shared(limits)


_Counted = type[NoLoops] | type[MaxTries] | type[MaxResult]
_DEFAULTS: dict[str, _Counted] = {
    "max_repeats": NoLoops,
    "max_tries": MaxTries,
    "max_result_chars": MaxResult,
}


def _guard(guard: _Counted, given: Part) -> Middleware:
    with given.blamed():
        if isinstance(given.value, dict):
            return guard(**given.value)
        # Only a guard of its class takes the place of one that is set further out.
        return guard(sys.maxsize if given.value is False else given.value)


def _shared(limits: Part) -> list[Middleware]:
    rate = [RateLimit(**limits.get("rate"))] if "rate" in limits else []
    return [*rate, *([CircuitBreaker(**limits.get("breaker"))] if "breaker" in limits else [])]
