"""`NoLoops`: refuses calls that have stopped bringing anything new."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from troth.core import ToolRequest, stable
from troth.core.diagnostics import check_count
from troth.core.models import ToolResult
from troth.tool_guard._guard import Limit
from troth.tool_guard._place import PastCall, Proceed, place_of


@stable
@dataclass(frozen=True, eq=False)
class NoLoops(Limit):
    """Refuses a call that has given the same result `limit` times, with nothing new in between.

    That covers a repeat (A, A, A) and a ping-pong (A, B, A, B, A, B). A tool that is marked
    `polling=True` is never refused.
    """

    limit: int = 3

    def __post_init__(self) -> None:
        check_count("The limit of NoLoops", self.limit, least=2)

    async def on_tool(self, request: ToolRequest, proceed: Proceed) -> ToolResult:
        if request.tool.polling:
            return await proceed(request)
        arguments, turns = await place_of(request).past_turns(request)
        if not (turns and (loop := loop_of(request.tool.name, arguments, turns, self.limit))):
            return await proceed(request)
        return request.refusal(
            f"This call did not run: your calls of {', '.join(map(repr, loop))} keep giving the "
            "same results. Use what you have, try something else, or say what you could not do.",
            by="NoLoops",
        )


def loop_of(
    tool: str, arguments: Any, turns: Sequence[Sequence[PastCall]], limit: int
) -> list[str]:
    """The tools of the loop that this call would go on with, if there is one."""
    news, stale = _since_the_last_news(turns)

    def turns_with_it(some: Sequence[Sequence[PastCall]]) -> int:
        return sum(any((c.tool, c.arguments) == (tool, arguments) for c in turn) for turn in some)

    repeats = turns_with_it(stale)
    # A longer cycle is cut short after as many turns as a ping-pong, before the agent stalls.
    circling = len(stale) >= 2 * (limit - 1) and repeats + turns_with_it([news]) > 0
    if repeats >= limit - 1 or circling:
        return list(dict.fromkeys(call.tool for turn in stale for call in turn))
    return []


def _since_the_last_news(
    turns: Sequence[Sequence[PastCall]],
) -> tuple[Sequence[PastCall], list[Sequence[PastCall]]]:
    """The last turn with a call or result not seen before, and the turns after it."""
    seen: dict[tuple[str, Hashable], list[Any]] = {}
    news: Sequence[PastCall] = ()
    stale: list[Sequence[PastCall]] = []
    for turn in filter(None, turns):
        stale.append(turn)
        for call in turn:
            if call.arguments not in (known := seen.setdefault((call.tool, call.result), [])):
                known.append(call.arguments)
                news, stale = turn, []
    return news, stale
