"""`MaxTries`: a cap on the calls of each tool, or on its failures in a row."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from troth.core import ToolRequest, current, stable
from troth.core.diagnostics import check_count
from troth.core.errors import DefinitionError
from troth.core.models import ModelRequest, Reply, ToolResult
from troth.tool_guard._guard import Depth, Limit, check_choice
from troth.tool_guard._place import IN_RUN, Place, Proceed, Span, place_of
from troth.tool_guard._tries import Counted, Outcome, Tally, take_call_of_run
from troth.tool_guard._withdrawal import with_room_to_answer, withdraw, without_withdrawn

_NAME = "MaxTries"
# The counts that the calls around this code are in.
_COUNTING: ContextVar[tuple[object, ...]] = ContextVar("troth_counting", default=())


@stable
@dataclass(frozen=True, eq=False)
class MaxTries(Limit):
    """Allows each tool `limit` calls in a run. Put it on an agent, or on one tool, where it wins.

    >>> from troth.core import Agent
    >>> from troth.core.models import ToolCall
    >>> from troth.core.testing import ScriptedModel
    >>> def ping() -> None:
    ...     print("ping")
    >>> model = ScriptedModel([ToolCall("ping")] * 3 + ["No reply."])
    >>> Agent(model, tools=[ping], middleware=[MaxTries(2)]).run_sync("Go").output
    ping
    ping
    'No reply.'

    Attributes:
        per: `"conversation"` keeps one count for all the runs of a conversation.
        count: `"failures"` counts only calls that fail, and a success starts it at zero again.
        on_limit: `"tell"` answers a further call by saying that the tool is unavailable.
            `"stop"` ends the run with the status `limit` and a `TriesExhausted` error.
    """

    limit: int = 5
    _: KW_ONLY
    per: Span = "run"
    count: Counted = "calls"
    on_limit: Literal["tell", "stop"] = "tell"

    def __post_init__(self) -> None:
        check_count("The limit of MaxTries", self.limit)
        check_choice("per", self.per, ("run", "conversation"))
        check_choice("count", self.count, ("calls", "failures"))
        check_choice("on_limit", self.on_limit, ("tell", "stop"))

    @property
    def depth(self) -> int:
        return Depth.FAILURES if self.count == "failures" else 0

    async def on_model(
        self, request: ModelRequest, proceed: Callable[[ModelRequest], Awaitable[Reply]]
    ) -> Reply:
        return await proceed(with_room_to_answer(without_withdrawn(request)))

    async def on_tool(self, request: ToolRequest, proceed: Proceed) -> ToolResult:
        place, or_stop = place_of(request), self.on_limit == "stop"
        if place is not IN_RUN:
            return await self._tallied(place, request, proceed)
        run = current()
        counting, mark = _COUNTING.get(), (run.run_id, run.call_key, self.per, self.count)
        if mark in counting:
            raise DefinitionError(
                f"Two MaxTries count the {self.count} of {request.tool.name!r} in one {self.per}. "
                "Keep one."
            )
        outside = _COUNTING.set((*counting, mark))
        try:
            if (self.per, self.count) != ("run", "calls"):
                return await self._tallied(place, request, proceed)
            if take_call_of_run(request.tool.name, self.limit, or_stop=or_stop):
                return await proceed(request)
            return self._spent(place, request)
        finally:
            _COUNTING.reset(outside)

    async def _tallied(self, place: Place, request: ToolRequest, proceed: Proceed) -> ToolResult:
        tally = Tally(place, request.tool.name, self.limit, self.per, self.count)
        async with tally.taking(or_stop=self.on_limit == "stop") as taken:
            if taken == "spent":
                return self._spent(place, request)
            if taken == "unsettled":
                return request.refusal(
                    f"The call did not run, because earlier calls of {request.tool.name!r} have "
                    "not ended. Call it again once you have their results.",
                    by=_NAME,
                )
            try:
                result = await proceed(request)
            except Exception:
                if not place.replays:  # As when a framework pauses, and will call anew.
                    await tally.settle(taken, "never ran")
                raise
            if self.count == "failures":
                await tally.settle(taken, _outcome(result))
            return result

    def _spent(self, place: Place, request: ToolRequest) -> ToolResult:
        if place is IN_RUN:
            withdraw(request)
        reached = (
            f"reached its call limit of {self.limit}"
            if self.count == "calls"
            else f"reached its limit of {self.limit} failures in a row"
        )
        return request.refusal(
            f"The tool {request.tool.name!r} is unavailable: it has {reached}. "
            "Do not call it again. Go on without it, and tell the user what you could not do.",
            by=_NAME,
        )


def _outcome(result: ToolResult) -> Outcome:
    if result.refused_by:
        return "never ran"
    return "failed" if result.is_error else "succeeded"
