"""`Timeout`: a time limit for the tools that have none of their own."""

import dataclasses
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from troth.core import Tool, ToolRequest, stable
from troth.core.diagnostics import check_seconds
from troth.core.models import ToolResult
from troth.tool_guard._guard import Limit
from troth.tool_guard._place import Proceed


@stable
@dataclass(frozen=True, eq=False)
class Timeout(Limit):
    """Gives each tool this many seconds, as `tool(timeout=…)` does. A tool's own timeout wins.

    The model is told, and goes on. An async tool is cancelled; a sync one runs on in its thread.
    A sub-agent is not timed as a whole: each of its tools is.
    """

    seconds: float
    _timed: WeakKeyDictionary[Tool, Tool] = field(
        default_factory=WeakKeyDictionary, init=False, repr=False
    )

    def __post_init__(self) -> None:
        check_seconds("Timeout", self.seconds)

    async def on_tool(self, request: ToolRequest, proceed: Proceed) -> ToolResult:
        if request.tool.timeout is not None or request.tool.agent is not None:
            return await proceed(request)
        if (timed := self._timed.get(request.tool)) is None:
            timed = dataclasses.replace(request.tool, timeout=self.seconds)
            self._timed[request.tool] = timed
        return await proceed(dataclasses.replace(request, tool=timed))
