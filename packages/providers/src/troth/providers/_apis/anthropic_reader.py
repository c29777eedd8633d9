"""Replies from Anthropic's Messages API."""

from collections import defaultdict
from typing import Any

import msgspec

from troth.core.models import AssistantMessage, ModelRequest, ToolCall, Usage
from troth.providers._apis.base import Finish, Reading
from troth.providers._apis.decoding import EventDecoder, count
from troth.providers._apis.tool_calls import arguments_text, tool_call, with_distinct_ids
from troth.providers._faults import Fault, cut_short, reported, unreadable
from troth.providers._http.framing import Event
from troth.providers._options import Json
from troth.providers.errors import ProviderError

_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_EVENTS = {"", "message", "message_start", "message_delta", "message_stop"}
_EVENTS |= {"content_block_start", "content_block_delta"}


class _Delta(msgspec.Struct):
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    partial_json: str | None = None
    citation: Any = None
    stop_reason: str | None = None
    stop_details: dict[str, Any] | None = None


class _Message(msgspec.Struct):
    """A plain reply, or any event of a stream."""

    type: str = ""
    error: Any = None
    content: list[dict[str, Any]] | None = None
    usage: dict[str, Any] | None = None
    stop_reason: str | None = None
    stop_details: dict[str, Any] | None = None
    message: "_Message | None" = None
    index: int = 0
    content_block: dict[str, Any] | None = None
    delta: _Delta | None = None


_MESSAGE = msgspec.json.Decoder(_Message)


class _Block:
    def __init__(self, start: Json) -> None:
        self.start = start
        self.pieces: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, delta: _Delta) -> None:
        for name in ("text", "thinking", "signature", "partial_json"):
            if piece := getattr(delta, name):
                self.pieces[name].append(piece)
        if delta.citation:
            self.start["citations"] = [*(self.start.get("citations") or ()), delta.citation]

    def field(self, name: str) -> str:
        first = self.start.get(name)
        return (first if isinstance(first, str) else "") + "".join(self.pieces.get(name, ()))

    def call(self, *, cut: bool = False, unsure: bool = False) -> ToolCall:
        """A plain reply's cut arguments are valid JSON, that lacks whatever was still to come.

        Args:
            unsure: The server did not say why it stopped, so no text may mean a cut.
        """
        name, call_id = self.field("name"), self.field("id")
        text = self.field("partial_json") or arguments_text(self.start.get("input") or None)
        if cut:
            return ToolCall(name, {}, call_id, malformed=text)
        return tool_call(name, text, call_id, cut=unsure)

    def whole(self) -> Json:
        block = self.start | {name: self.field(name) for name in self.pieces}
        if block.pop("partial_json", None) is not None:
            block["input"] = self.call().arguments
        return block


class AnthropicReader:
    def __init__(self, request: ModelRequest) -> None:
        self.ended = False
        self._request, self._decode = request, EventDecoder()
        self._blocks: dict[int, _Block] = {}
        self._usage: Json = {}
        self._stop_reason, self._stop_details = "", Json()

    def read(self, event: Event) -> str:
        if event.name == "error":
            raise reported(event.data)
        if event.name not in _EVENTS:
            return ""
        got = self._decode(event, _MESSAGE)
        if got.error:
            raise reported(event.data)
        if event.whole:
            if got.content is None and got.stop_reason is None:
                raise unreadable(event.data, "no message")
            self.ended, self._stop_reason = True, "end_turn"
            return self._read_message(got)
        if got.type == "content_block_delta" and got.delta is not None:
            if (block := self._blocks.get(got.index)) is None:
                block = self._blocks[got.index] = _Block({"type": "text"})
            block.add(got.delta)
            return got.delta.text or ""
        if got.type == "content_block_start":
            block = self._blocks[got.index] = _Block(got.content_block or {})
            return block.field("text")
        if got.type == "message_start" and got.message is not None:
            return self._read_message(got.message)
        if got.type == "message_delta":
            self._note(got.usage, got.delta or _Delta())
        self.ended = got.type == "message_stop"
        return ""

    def reading(self) -> Reading:
        if not self.ended:
            raise cut_short()
        if self._stop_reason == "schema_enforcement_failed":
            summary, advice = "could not keep to the schema", "Try again, or simplify the schema."
            raise Fault(ProviderError, summary, advice=advice, retryable=True)
        finish, blocks = _FINISHES.get(self._stop_reason, "stop"), list(self._blocks.values())
        cut = blocks[-1] if blocks and finish != "stop" else None
        uses = [block for block in blocks if block.field("type") == "tool_use"]
        unsure = blocks[-1] if blocks and not self._stop_reason else None
        drafts = [use.call(cut=use is cut, unsure=use is unsure) for use in uses]
        calls = with_distinct_ids(drafts, self._request)
        for use, call in zip(uses, calls, strict=True):
            use.start |= {"id": call.id, "input": call.arguments}
            use.pieces.clear()
        message = AssistantMessage(
            text=_text(blocks, answer_only=self._request.output_schema is not None),
            tool_calls=calls,
            reasoning="\n\n".join(filter(None, (block.field("thinking") for block in blocks))),
        )
        paused = self._stop_reason == "pause_turn"
        explanation = self._stop_details.get("explanation") or self._stop_details.get("category")
        return Reading(
            message,
            _usage(self._usage),
            finish,
            refusal=str(explanation or "") if finish == "refusal" else "",
            native=_native(blocks, cut, needed=paused or self._continues()),
            units=_units(self._usage),
            terms={"speed": "fast"} if self._usage.get("speed") == "fast" else {},
            paused=paused,
        )

    def _continues(self) -> bool:
        return any(isinstance(last, AssistantMessage) for last in self._request.messages[-1:])

    def _read_message(self, message: _Message) -> str:
        self._note(message.usage, message)
        self._blocks = dict(enumerate(map(_Block, message.content or ())))
        return "".join(block.field("text") for block in self._blocks.values())

    def _note(self, usage: Json | None, stop: _Message | _Delta) -> None:
        # Streamed counts are totals so far, and a later event may leave some out.
        self._usage |= {name: value for name, value in (usage or {}).items() if value}
        self._stop_reason = stop.stop_reason or self._stop_reason
        self._stop_details = stop.stop_details or self._stop_details


def _text(blocks: list[_Block], *, answer_only: bool) -> str:
    """What the model says before a hosted tool's result is no part of a typed answer."""
    results = [i for i, block in enumerate(blocks) if block.field("type").endswith("_tool_result")]
    start = results[-1] if answer_only and results else 0
    return "".join(block.field("text") for block in blocks[start:])


def _native(blocks: list[_Block], cut: _Block | None, *, needed: bool) -> Json | None:
    """The blocks as they came, if text and calls alone would not say the same."""

    def is_sendable(block: _Block) -> bool:
        if block.field("type") == "text":
            return bool(block.field("text").strip())
        return block is not cut or block.field("type") == "tool_use"

    parts = [block.whole() for block in blocks if is_sendable(block)]
    kinds = {str(part.get("type")) for part in parts}
    is_only_thinking = kinds <= {"thinking", "redacted_thinking"}  # No turn may end with it.
    if not parts or (not needed and (kinds <= {"text", "tool_use"} or is_only_thinking)):
        return None
    return {"parts": parts}


def _inside(usage: Json, group: str, name: str) -> int:
    return count(found.get(name)) if isinstance(found := usage.get(group), dict) else 0


def _usage(usage: Json) -> Usage:
    """Compacting the context is billed too, and is left out of the totals."""
    steps = usage.get("iterations") if isinstance(usage.get("iterations"), list) else None
    parts = [
        usage,
        *(s for s in steps or () if isinstance(s, dict) and s.get("type") == "compaction"),
    ]

    def total(name: str) -> int:
        return sum(count(part.get(name)) for part in parts)

    read, written = total("cache_read_input_tokens"), total("cache_creation_input_tokens")
    return Usage(
        input_tokens=total("input_tokens") + read + written,
        output_tokens=total("output_tokens"),
        cache_read_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=_inside(usage, "output_tokens_details", "thinking_tokens"),
    )


def _units(usage: Json) -> dict[str, int]:
    units = {
        "cache_write_1h_tokens": _inside(usage, "cache_creation", "ephemeral_1h_input_tokens"),
        "web_searches": _inside(usage, "server_tool_use", "web_search_requests"),
    }
    return {name: number for name, number in units.items() if number}
