"""LangChain and LangGraph as callers. Neither is imported unless it is in use."""

import dataclasses
import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from troth.tool_guard._place import Values
from troth.tool_guard._plain.caller import Ask, Caller
from troth.tool_guard._plain.place import NotRun, digest
from troth.tool_guard._plain.values import as_text, is_kind, like

_FRAMES_SEARCHED = 8  # Room for other decorators between `@tool` and ours.
_MEDIA = ("image", "image_url", "audio", "video", "file")
_MEDIA_FIELDS = {"base64", "data", "source", "image_url"}
_ONE_AT_A_TIME = (
    "This call did not run: it needs approval, and another call of this turn was put to the user "
    "first. Make it again."
)
_ALREADY_RAN = "This call was approved and has run already, so it did not run a second time."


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
        self._key, self._has_the_answer = f"call that pauses {self._task}", False

    def text_of(self, value: Any) -> str:
        content = value[0] if self._is_pair(value) else value
        if not _is_for_the_graph(content):
            return _text_in(content)
        message = _last_message(content)
        return "" if message is None else _text_in(message.content)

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
        if self._task is None:
            return await super().answer(question, ask, notes)
        own = {"call": self._identity(question), "ended": False}
        first = await notes.update(self._key, lambda first: (first, first))
        if first is None or first["call"] == own["call"]:
            try:
                answer = await super().answer(question, ask, notes)
            except Exception as error:
                if not is_control_flow(error):
                    raise
                first = await notes.update(self._key, lambda first: (first or own, first or own))
                if first["call"] == own["call"]:
                    raise
            else:
                if first is not None and first["ended"]:
                    raise NotRun(lambda: self.failure(_ALREADY_RAN))
                self._has_the_answer = first is not None
                return answer
        raise NotRun(lambda: self.failure(_ONE_AT_A_TIME))

    async def was_asked(self, call: dict[str, Any], notes: Values) -> bool:
        if self._task is None:
            return False
        first = await notes.update(self._key, lambda first: (first, first))
        return first is not None and first["call"] == self._identity(call)

    async def note_the_end(self, notes: Values) -> None:
        if self._has_the_answer:
            await notes.update(self._key, lambda first: (first and first | {"ended": True}, None))

    def _identity(self, call: dict[str, Any]) -> str:
        """With the arguments, as a task that starts over may work out others than were shown."""
        return digest([self._call_id, call["tool"], call["arguments"]])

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


def _has_media(content: Any) -> bool:
    if not (isinstance(content, list) and all(isinstance(block, dict) for block in content)):
        return False
    kinds = {str(block.get("type")) for block in content}
    return (
        kinds <= {"text", *_MEDIA}
        and not kinds.isdisjoint(_MEDIA)
        and all("text" in block or not _MEDIA_FIELDS.isdisjoint(block) for block in content)
    )


def _text_in(content: Any) -> str:
    if not _has_media(content):
        return as_text(content)
    return "\n".join(str(block["text"]) for block in content if "text" in block)


def _around_text(content: Any, text: str) -> Any:
    if not _has_media(content):
        return like(content, text)
    return [{"type": "text", "text": text}, *(block for block in content if "text" not in block)]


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
        return _around_text(value, text)
    if (old := _last_message(value)) is None:
        return value
    return _swapped(value, old, old.model_copy(update={"content": _around_text(old.content, text)}))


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
