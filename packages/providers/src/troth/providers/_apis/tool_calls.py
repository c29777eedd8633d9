"""Tools, calls and results, in the forms that several APIs share."""

from collections.abc import Sequence
from typing import Any

import msgspec

from troth.core.models import ModelRequest, ToolCall, ToolResult, ToolSchema
from troth.providers._apis.plain_schemas import parsable
from troth.providers._checks import is_too_deep
from troth.providers._options import Json, as_json

_DEEPEST_ARGUMENTS = 64


def function_of(tool: ToolSchema) -> Json:
    parameters = parsable(tool.parameters)
    return {"name": tool.name, "description": tool.description, "parameters": parameters}


def arguments_json(call: ToolCall) -> str:
    """A malformed call goes back as `{}`, since servers that parse the history refuse its text."""
    return as_json(call.arguments, f"The call of {call.name!r}").decode()


def result_text(result: ToolResult) -> str:
    """For an API with no flag for a failed call."""
    return f"Error: {result.text}" if result.is_error else result.text


def tool_call(name: str, arguments: str, call_id: str, *, cut: bool = False) -> ToolCall:
    """A call from the JSON text of its arguments.

    >>> tool_call("add", '{"a": 1', "c1").malformed
    '{"a": 1'

    Args:
        cut: A token limit may have ended the reply here, so no text does not mean no arguments.
    """
    if arguments.strip() in ("", "null") and not cut:
        return ToolCall(name, {}, call_id)
    try:
        parsed = msgspec.json.decode(arguments)
    except (ValueError, RecursionError):
        parsed = None
    if isinstance(parsed, dict) and not is_too_deep(parsed, _DEEPEST_ARGUMENTS):
        return ToolCall(name, parsed, call_id)
    return ToolCall(name, {}, call_id, malformed=arguments)


def arguments_text(arguments: Any) -> str:
    """Servers send arguments as text or as JSON, whatever their API says."""
    if isinstance(arguments, str):
        return arguments
    return "" if arguments is None else msgspec.json.encode(arguments).decode()


def with_distinct_ids(calls: Sequence[ToolCall], request: ModelRequest) -> tuple[ToolCall, ...]:
    """Some servers send no ids, or one for every call. The prompt's length tells turns apart."""
    named: dict[str, ToolCall] = {}
    for index, asked in enumerate(calls):
        call_id = asked.id
        while not call_id or call_id in named:
            call_id = f"{call_id or 'call'}_{len(request.messages)}_{index}"
        named[call_id] = msgspec.structs.replace(asked, id=call_id)
    return tuple(named.values())
