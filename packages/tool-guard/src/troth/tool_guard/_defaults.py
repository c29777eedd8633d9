"""The guards that suit any agent."""

from troth.core import Middleware, stable
from troth.tool_guard._loops import NoLoops
from troth.tool_guard._max_result import MaxResult
from troth.tool_guard._max_tries import MaxTries


@stable
def default_guards(max_tries: int = 5) -> list[Middleware]:
    """`NoLoops()`, `MaxTries(max_tries)` and `MaxResult()`, for an agent's `middleware`."""
    return [NoLoops(), MaxTries(max_tries), MaxResult()]
