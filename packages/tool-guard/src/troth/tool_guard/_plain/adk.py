"""Google's ADK as a caller. It is never imported."""

import inspect
import weakref
from types import FrameType
from typing import Any

from troth.core.errors import UsageError
from troth.tool_guard._place import Values
from troth.tool_guard._plain.caller import Ask, Caller
from troth.tool_guard._plain.place import NotRun
from troth.tool_guard._plain.values import is_kind

_ASKED: weakref.WeakSet[Any] = weakref.WeakSet()  # Contexts, of which each serves one call.


def adk_caller(bound: inspect.BoundArguments, frame: FrameType | None) -> Caller | None:
    for value in bound.arguments.values():
        if is_kind(type(value), "google.Context") and hasattr(value, "tool_confirmation"):
            return _Adk(value)
    module = frame.f_globals.get("__name__", "") if frame else ""
    return _Adk(None) if module.startswith("google.adk.") else None


class _Adk(Caller):
    checks_types = False

    def __init__(self, context: Any) -> None:
        self._context = context

    def failure(self, text: str) -> Any:
        return {"error": text}  # ADK and Gemini take anything else for a success.

    async def answer(self, question: dict[str, Any], ask: Ask | None, notes: Values) -> Any:
        if ask is not None or (context := self._context) is None:
            return await super().answer(question, ask, notes)
        if context in _ASKED:
            raise UsageError(
                f"A Policy asks before {question['tool']} in a tool call that has asked already, "
                "and ADK keeps one confirmation for each. Ask before the outer tool only."
            )
        _ASKED.add(context)
        if (confirmation := context.tool_confirmation) is None:
            shown = {"arguments": question["arguments"]}
            context.request_confirmation(hint=question["prompt"], payload=shown)
            context.actions.skip_summarization = True
            raise NotRun(lambda: self.failure("This call is waiting for the user's approval."))
        payload = confirmation.payload if isinstance(confirmation.payload, dict) else {}
        key, plain = ("arguments", "yes") if confirmation.confirmed else ("reject", "no")
        return {key: payload[key]} if key in payload else plain

    async def was_asked(self, call: dict[str, Any], notes: Values) -> bool:
        ruling = getattr(self._context, "tool_confirmation", None)
        if ruling is None or self._context in _ASKED:
            return False
        return not ruling.confirmed or (
            isinstance(ruling.payload, dict) and "arguments" in ruling.payload
        )

    def check_not_paused(self, value: Any) -> None:
        if (context := self._context) is None:
            return
        actions = context.actions
        for waiting in (actions.requested_tool_confirmations, actions.requested_auth_configs):
            if context.function_call_id in waiting:
                raise NotRun(lambda: value)
