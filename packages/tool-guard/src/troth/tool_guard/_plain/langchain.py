"""LangChain and LangGraph as callers. Neither is imported unless it is in use."""

import dataclasses
import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from troth.tool_guard._place import Values
from troth.tool_guard._plain.caller import Ask, Caller
from troth.tool_guard._plain.place import NotRun
from troth.tool_guard._plain.values import as_text, is_kind, like

_FRAMES_SEARCHED = 8  # Room for other decorators between `@tool` and ours.
_ONE_AT_A_TIME = (
    "This call did not run: it needs approval, and another call of this turn was put to the user "
    "first. Make it again."
)


def is_control_flow(error: BaseException) -> bool:
    """LangGraph pauses and redirects by raising, and that is no failure."""
    return is_kind(type(error), "langgraph.GraphBubbleUp")


def langchain_caller(function: Callable[..., Any], frame: FrameType | None) -> Caller | None:
    if "langchain_core.tools" not in sys.modules:
        return None
    tool, metadata = _tool_of(function, frame), _graph_metadata()
    return _LangChain(tool, metadata) if tool is not None or metadata else None


class _LangChain(Caller):
    def __init__(self, tool: Any, metadata: dict[str, Any]) -> None:
        self._tool = tool
        self._has_artifact = getattr(tool, "response_format", "") == "content_and_artifact"
        self._task = metadata.get("langgraph_checkpoint_ns")
        self._call_id = metadata.get("lc_tool_call_id")
        # LangGraph keeps an answer for good, so raising would fail every later resume too.
        self.asks_again = self._task is not None

    def text_of(self, value: Any) -> str:
        content = value[0] if self._is_pair(value) else value
        if not _is_for_the_graph(content):
            return as_text(content)
        message = _last_message(content)
        return "" if message is None else as_text(message.content)

    def with_text(self, value: Any, text: str) -> Any:
        if self._is_pair(value):
            return _with_text(value[0], text), value[1]
        return _with_text(value, text)

    def failure(self, text: str) -> Any:
        content: Any = text
        if self._tool is not None and self._call_id is not None:
            message = sys.modules["langchain_core.messages"].ToolMessage
            content = message(
                text, name=self._tool.name, tool_call_id=self._call_id, status="error"
            )
        return (content, None) if self._has_artifact else content

    async def answer(self, question: dict[str, Any], ask: Ask | None, notes: Values) -> Any:
        """Of the calls that one task runs together, only one may pause it.

        `interrupt` gives an answer to whichever call reaches it first, and the task starts over
        after each. With two, one would get the other's approval, or run twice.
        """
        if self._task is None or self._call_id is None:
            return await super().answer(question, ask, notes)
        key, own = f"call that pauses {self._task}", self._call_id
        if await notes.update(key, lambda first: (first, first)) in (None, own):
            try:
                return await super().answer(question, ask, notes)
            except Exception as error:
                if not is_control_flow(error):
                    raise
                if await notes.update(key, lambda first: (first or own, first or own)) == own:
                    raise
        raise NotRun(lambda: self.failure(_ONE_AT_A_TIME))

    def _is_pair(self, value: Any) -> bool:
        return self._has_artifact and isinstance(value, tuple) and len(value) == 2


def _tool_of(function: Callable[..., Any], frame: FrameType | None) -> Any:
    """`@tool` goes on after us and tells us nothing, so only the stack knows its options."""
    for _ in range(_FRAMES_SEARCHED):
        if frame is None:
            break
        if (method := frame.f_code.co_name) in ("_run", "_arun"):
            tool = frame.f_locals.get("self")
            if is_kind(type(tool), "langchain_core.BaseTool"):
                own: Any = getattr(tool, "func" if method == "_run" else "coroutine", None)
                return tool if inspect.unwrap(own) is inspect.unwrap(function) else None
        frame = frame.f_back
    return None


def _graph_metadata() -> dict[str, Any]:
    try:
        return dict(sys.modules["langgraph.config"].get_config().get("metadata") or {})
    except (KeyError, RuntimeError):  # Not in a graph.
        return {}


def _is_for_the_graph(value: Any) -> bool:
    items = value if isinstance(value, list) and value else [value]
    return all(is_kind(type(item), "langchain_core.ToolOutputMixin") for item in items)


def _last_message(value: Any) -> Any:
    """A handoff passes the whole history on, and the call's own result comes last in it."""
    if is_kind(type(value), "langchain_core.ToolMessage"):
        return value
    if is_kind(type(value), "langgraph.Command"):
        return _last_message(value.update)
    items = list(value.values()) if isinstance(value, dict) else value
    found = map(_last_message, reversed(items)) if isinstance(items, list | tuple) else ()
    return next((message for message in found if message is not None), None)


def _with_text(value: Any, text: str) -> Any:
    if not _is_for_the_graph(value):
        return like(value, text)
    if (old := _last_message(value)) is None:
        return value
    return _swapped(value, old, old.model_copy(update={"content": like(old.content, text)}))


def _swapped(value: Any, old: Any, new: Any) -> Any:
    if value is old:
        return new
    if _last_message(value) is not old:
        return value
    if isinstance(value, dict):
        return {key: _swapped(item, old, new) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_swapped(item, old, new) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return dataclasses.replace(value, update=_swapped(value.update, old, new))
