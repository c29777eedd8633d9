"""Makes any conversation fit to send to one model, whoever wrote its messages."""

import itertools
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
    seals = [_own_seal(message, issuer) for message in messages]
    start = max((i for i, seal in enumerate(seals) if seal and seal.get("restart")), default=0)
    opened = [
        _opened(message, seals[i] if i >= start else None) for i, message in enumerate(messages)
    ]
    said = [m for m in opened if not isinstance(m, AssistantMessage) or not _is_empty(m)]
    ordered = _results_in_call_order(said)
    return tuple(ordered if call_ids is None else _with_fitting_ids(ordered, re.compile(call_ids)))


def opened_by_user(messages: Sequence[Message]) -> Sequence[Message]:
    """A trimmed history can begin with the model's turn, which some APIs refuse."""
    is_trimmed = messages and isinstance(messages[0], AssistantMessage)
    return (_OMITTED, *messages) if is_trimmed else messages


def _own_seal(message: Message, issuer: str | None) -> Json | None:
    native = message.native if isinstance(message, AssistantMessage) else None
    if native is None or native.issuer != issuer or not isinstance(native.data, dict):
        return None
    return native.data if native.data.get("format") == _FORMAT else None


def _opened(message: Message, seal: Json | None) -> Message:
    if not isinstance(message, AssistantMessage) or message.native is None:
        return message
    # A native part would undo an edit, and reasoning is refused without the very words after it.
    if seal is None or seal.get("native") is None or seal.get("of") != _digest(message):
        return replace(message, native=None)
    return replace(message, native=Native(message.native.issuer, seal["native"]))


def _digest(message: AssistantMessage) -> str:
    contents: list[Any] = [message.text, message.reasoning]
    contents += [[call.id, call.name, call.arguments] for call in message.tool_calls]
    try:
        raw = msgspec.json.encode(contents, order="sorted")
    except (TypeError, ValueError, RecursionError):  # Sending it will fail, with a clear error.
        return ""
    return blake2b(raw, digest_size=8).hexdigest()


def _is_empty(message: AssistantMessage) -> bool:
    return not (message.text.strip() or message.tool_calls or message.native)


def _results_in_call_order(messages: Sequence[Message]) -> Iterator[Message]:
    """Gemini has only their order to match results by."""
    places: dict[str, int] = {}
    for kind, alike in itertools.groupby(messages, type):
        group = list(alike)
        if kind is ToolResult:
            group.sort(key=lambda m: places.get(getattr(m, "call_id", ""), len(places)))
        places = {call.id: i for i, call in enumerate(getattr(group[-1], "tool_calls", ()))}
        yield from group


def _with_fitting_ids(messages: Iterator[Message], allowed: re.Pattern[str]) -> Iterator[Message]:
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
