"""Messages, in one form for every provider. Their fields are a stored format."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from troth.core._stability import stable
from troth.core.errors import UsageError

_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


@stable
class Image(msgspec.Struct, frozen=True):
    """A picture in a message. Its bytes are stored, so a resume never needs the file."""

    data: bytes
    media_type: str

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "Image":
        """Read a PNG, JPEG, GIF or WebP file. Its contents, not its name, say which it is."""
        data = Path(path).read_bytes()
        if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
            return cls(data, "image/webp")
        for signature, media_type in _SIGNATURES.items():
            if data.startswith(signature):
                return cls(data, media_type)
        raise UsageError(f"{path} is not a PNG, JPEG, GIF or WebP image. Convert it to one.")

    def __repr__(self) -> str:
        return f"Image({self.media_type}, {len(self.data):,} bytes)"


@stable
class ToolCall(msgspec.Struct, frozen=True, omit_defaults=True):
    """A model's request to run a tool.

    Attributes:
        malformed: The text that the model sent, when it was not a JSON object.
    """

    name: str
    arguments: dict[str, Any] = {}
    id: str = ""
    malformed: str | None = None


@stable
class Native(msgspec.Struct, frozen=True):
    """Parts of a reply, such as signed reasoning, that go back unchanged to their issuer only."""

    issuer: str
    data: Any


class _Message(msgspec.Struct, frozen=True, omit_defaults=True, tag_field="role"):
    @property
    def role(self) -> str:
        """`user`, `assistant` or `tool`."""
        return str(self.__struct_config__.tag)


@stable
class UserMessage(_Message, frozen=True, tag="user"):
    """What a person, or the code around an agent, says to a model."""

    text: str
    images: tuple[Image, ...] = ()


@stable
class AssistantMessage(_Message, frozen=True, tag="assistant"):
    """What a model said: its text, the tools that it calls, and any reasoning that it shows."""

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    native: Native | None = None


@stable
class ToolResult(_Message, frozen=True, tag="tool"):
    """What the model is told about one of its tool calls.

    Attributes:
        refused_by: What kept the tool from running, if anything did. The model is not shown it.
    """

    call_id: str
    name: str
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()
    refused_by: str = ""


Message = UserMessage | AssistantMessage | ToolResult
"""Any one message."""
Prompt = str | Message | Sequence[Message]


def as_messages(prompt: Prompt) -> tuple[Message, ...]:
    if isinstance(prompt, str):
        return (UserMessage(prompt),)
    if isinstance(prompt, _Message):
        return (prompt,)
    if isinstance(prompt, list | tuple) and prompt and all(isinstance(m, _Message) for m in prompt):
        return tuple(prompt)
    raise UsageError(
        "A prompt is text, a message such as UserMessage('Hi', images=[…]), or a list of "
        f"messages; got {repr(prompt)[:80]}."
    )


@stable
def last_messages(messages: Sequence[Message], count: int) -> list[Message]:
    """At most `count` of the latest messages, never with a tool result but not its call.

    If the latest tool round alone is longer than that, it is kept whole.
    """
    start = max(0, len(messages) - count)
    while start < len(messages) and isinstance(messages[start], ToolResult):
        start += 1
    if start == len(messages) and count > 0:
        calls = (i for i, m in enumerate(messages) if not isinstance(m, ToolResult))
        start = max(calls, default=start)
    return list(messages[start:])


def without_broken_rounds(messages: Sequence[Message]) -> list[Message]:
    """Drop each tool round that lacks its call or any of its results, as every API refuses it."""
    rounds: list[list[Message]] = []
    for message in messages:
        if isinstance(message, ToolResult) and rounds:
            rounds[-1].append(message)
        elif not isinstance(message, ToolResult):
            rounds.append([message])
    kept: list[Message] = []
    for first, *rest in rounds:
        ids = [call.id for call in getattr(first, "tool_calls", ())]
        results = [m for m in rest if isinstance(m, ToolResult) and m.call_id in ids]
        if len(results) == len(ids):
            kept += [first, *results]
    return kept
