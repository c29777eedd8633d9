"""Makes any conversation fit to send to one model, whoever wrote its messages."""

import re
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec.structs import replace

from troth.core.models import AssistantMessage, Message, Native, ToolResult, UserMessage
from troth.providers._options import Json

_FORMAT = 1
BLANK = "(Empty.)"  # For an API that refuses a message with nothing in it.
UNSIGNED = "skip_thought_signature_validator"  # What Gemini 3 accepts in place of a signature.
_OMITTED = UserMessage("(Earlier messages are left out.)")


def sealed(
    message: AssistantMessage, native: Json | None, issuer: str, *, restart: bool
) -> AssistantMessage:
    """The message with its native part, tied to its issuer and to its present contents.

    Args:
        restart: It was written without sight of any earlier native part. Its signatures then
            hold only as long as those stay out.
    """
    if native is None and not restart:
        return message
    data = {"format": _FORMAT, "of": _digest(message), "native": native}
    return replace(message, native=Native(issuer, data | {"restart": True} if restart else data))


def for_issuer(
    messages: Sequence[Message], issuer: str | None, call_ids: str | None
) -> tuple[Message, ...]:
    """The messages as an API needs them. Only a native part that is still good is left."""
    said, restarted = list[Message](), False
    for message in reversed(messages):
        if isinstance(message, AssistantMessage):
            if message.native is not None:
                seal = None if restarted else _own_seal(message.native, issuer)
                restarted |= bool(seal and seal.get("restart"))
                message = _opened(message, seal)
            if not (message.tool_calls or message.native or message.text.strip()):
                continue
        said.append(message)
    ordered = _results_in_call_order(said[::-1])
    return tuple(ordered if call_ids is None else _with_fitting_ids(ordered, re.compile(call_ids)))


def opened_by_user(messages: Sequence[Message]) -> Sequence[Message]:
    """A trimmed history can begin with the model's turn, which some APIs refuse."""
    is_trimmed = messages and isinstance(messages[0], AssistantMessage)
    return (_OMITTED, *messages) if is_trimmed else messages


def _own_seal(native: Native, issuer: str | None) -> Json | None:
    if native.issuer != issuer or not isinstance(native.data, dict):
        return None
    return native.data if native.data.get("format") == _FORMAT else None


def _opened(message: AssistantMessage, seal: Json | None) -> AssistantMessage:
    # A native part would undo an edit, and reasoning is refused without the very words after it.
    if seal is None or seal.get("native") is None or seal.get("of") != _digest(message):
        return replace(message, native=None)
    return replace(message, native=Native("", seal["native"]))


def _digest(message: AssistantMessage) -> str:
    contents: list[Any] = [message.text, message.reasoning]
    contents += [[call.id, call.name, call.arguments] for call in message.tool_calls]
    try:
        raw = msgspec.json.encode(contents, order="sorted")
    except (TypeError, ValueError, RecursionError):  # Sending it will fail, with a clear error.
        return ""
    return blake2b(raw, digest_size=8).hexdigest()


def _results_in_call_order(messages: list[Message]) -> list[Message]:
    """Gemini has only their order to match results by."""
    for index, message in enumerate(messages):
        if isinstance(message, AssistantMessage) and len(message.tool_calls) > 1:
            places = {call.id: place for place, call in enumerate(message.tool_calls)}
            following = messages[index + 1 : index + 1 + len(places)]
            results = [m for m in following if isinstance(m, ToolResult) and m.call_id in places]
            if len(results) == len(following):
                results.sort(key=lambda result: places[result.call_id])
                messages[index + 1 : index + 1 + len(results)] = results
    return messages


def _with_fitting_ids(messages: list[Message], allowed: re.Pattern[str]) -> Iterator[Message]:
    """A new id depends only on what came before it, so that a cached prefix stays the same."""
    used: set[str] = set()
    waiting: dict[str, list[str]] = {}
    for message in messages:
        if isinstance(message, AssistantMessage) and message.tool_calls:
            waiting, calls = {}, []
            for call in message.tool_calls:
                new = call.id
                while message.native is None and (new in used or not allowed.fullmatch(new)):
                    new = blake2b(ascii((new, len(used))).encode()).hexdigest()[:9]
                used.add(new)
                waiting.setdefault(call.id, []).append(new)
                calls.append(call if new == call.id else replace(call, id=new))
            message = replace(message, tool_calls=tuple(calls))
        elif isinstance(message, ToolResult) and waiting.get(message.call_id):
            message = replace(message, call_id=waiting[message.call_id].pop(0))
        yield message
