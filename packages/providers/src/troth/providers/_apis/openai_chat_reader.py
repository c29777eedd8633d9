"""Replies from Chat Completions. A plain reply is read as a stream of one event."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from troth.core.models import AssistantMessage, ModelRequest, ToolCall, Usage
from troth.providers._apis import openai_chat_wire as wire
from troth.providers._apis.base import Finish, Reading
from troth.providers._apis.decoding import EventDecoder, count
from troth.providers._apis.strict_output import without_added_nulls
from troth.providers._apis.tool_calls import arguments_text, tool_call, with_distinct_ids
from troth.providers._faults import Fault, cut_short, reported, unreadable
from troth.providers._http.framing import Event
from troth.providers._options import Json
from troth.providers.errors import Overloaded, ProviderError

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refusal",
    "refusal": "refusal",
}
_ABORTS = ("error", "abort", "insufficient_system_resource")


class ChatReader:
    def __init__(self, request: ModelRequest, *, bills_dollars: bool) -> None:
        self.ended = False
        self._request, self._decode = request, EventDecoder()
        self._bills_dollars = bills_dollars
        self._answered = self._whole = False
        self._text: list[str] = []
        self._refusal: list[str] = []
        self._reasoning = _Reasoning()
        self._calls = _Calls()
        self._finish_reason = ""
        self._tokens, self._tier = wire.Tokens(), ""

    def read(self, event: Event) -> str:
        if event.name == "error":
            raise reported(event.data)
        if not event.whole and event.data.strip() == b"[DONE]":
            self.ended = True
            return ""
        if event.name not in ("", "message", "chat.completion.chunk"):
            return ""
        chunk = self._decode(event, wire.CHUNK)
        if chunk.error or chunk.object == "error":
            raise reported(event.data)
        self._tokens, self._tier = chunk.usage or self._tokens, chunk.service_tier or self._tier
        text = self._read_choice(chunk.choices[0]) if chunk.choices else ""
        if event.whole:
            if not self._answered:
                raise unreadable(event.data, "no message")
            self.ended = self._whole = True
        return text

    def reading(self) -> Reading:
        if not self.ended:
            raise cut_short()
        if not self._answered:
            raise Fault(ProviderError, "ended its stream without a message")
        finish = _FINISHES.get("refusal" if self._refusal else self._finish_reason, "stop")
        cut = finish != "stop" or not (self._finish_reason or self._whole)
        calls = with_distinct_ids(self._calls.assembled(cut=cut), self._request)
        text = without_added_nulls("".join(self._text), self._request.output_schema)
        return Reading(
            AssistantMessage(text, calls, "".join(self._reasoning.text)),
            _usage(self._tokens, with_cost=self._bills_dollars),
            finish,
            "".join(self._refusal),
            native=self._native(calls),
            terms=wire.tier_terms(self._tier),
        )

    def _read_choice(self, choice: wire.Choice) -> str:
        if choice.error:
            raise reported(msgspec.json.encode(choice.error))
        if choice.finish_reason in _ABORTS:
            raise Fault(Overloaded, "gave up on its reply", choice.finish_reason)
        self._finish_reason = choice.finish_reason or self._finish_reason
        if (delta := choice.delta or choice.message) is None:
            self._answered |= self._finish_reason in _FINISHES
            return ""
        self._answered = True
        self._reasoning.add(delta)
        if delta.tool_calls:
            self._calls.add(delta.tool_calls, complete=choice.delta is None)
        if delta.refusal:
            self._refusal.append(delta.refusal)
        self._text.append(text := _text_of(delta.content))
        return text

    def _native(self, calls: tuple[ToolCall, ...]) -> Json | None:
        """What the next request must say again. These names are a stored format."""
        fields = {
            "reasoning_details": self._reasoning.details,
            "extra_content": self._reasoning.extra_content,
            "refusal": "".join(self._refusal),
        }
        drafts = zip(calls, self._calls.drafts, strict=True)
        data = {
            "reasoning_in": None if self._reasoning.details else self._reasoning.place,
            "fields": _present(fields),
            "call_fields": {c.id: {"extra_content": d.extra} for c, d in drafts if d.extra},
        }
        return _present(data) or None


class _Reasoning:
    """Each server has its own place for reasoning, and wants it back in that place."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self.place: str | None = None
        self.details: list[Json] = []
        self.extra_content: Any = None

    def add(self, delta: wire.Delta) -> None:
        if delta.reasoning_content:
            self._note("reasoning_content", delta.reasoning_content)
        elif delta.reasoning:
            self._note("reasoning", delta.reasoning)
        elif delta.reasoning_content is not None:  # DeepSeek wants even an empty one back.
            self.place = self.place or "reasoning_content"
        if isinstance(delta.content, list):
            for part in delta.content:
                if part.thinking:
                    self._note("content", _text_of(part.thinking))
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
        self.extra_content = delta.extra_content or self.extra_content

    def _note(self, place: str, text: str) -> None:
        self.place = place
        self.text.append(text)

    def _add_detail(self, detail: Json) -> None:
        """A signature covers a whole block, so the block's fragments are joined again."""
        last = self.details[-1] if self.details else {}
        continues = (
            detail.get("type") in ("reasoning.text", "reasoning.summary")
            and all(detail.get(name) == last.get(name) for name in ("type", "index"))
            and not last.get("signature")
        )
        if not continues:
            self.details.append(detail)
            return
        for name, value in detail.items():
            if name in ("text", "summary"):
                last[name] = f"{last.get(name) or ''}{value or ''}"
            elif value:
                last[name] = value


@dataclass
class _Draft:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Any = None


class _Calls:
    """Joins the fragments of tool calls, though some servers omit `index` or always send 0."""

    def __init__(self) -> None:
        self.drafts: list[_Draft] = []
        self._open: dict[int | None, _Draft] = {}

    def add(self, fragments: list[wire.CallFragment], *, complete: bool) -> None:
        for fragment in fragments:
            function = fragment.function or wire.Function()
            arguments = arguments_text(function.arguments)
            draft = self._open.get(fragment.index)
            if complete or draft is None or _is_another(draft, fragment, function.name, arguments):
                draft = self._open[fragment.index] = _Draft()
                self.drafts.append(draft)
            draft.id = draft.id or fragment.id or ""
            draft.name = draft.name or function.name or ""
            draft.extra = fragment.extra_content or draft.extra
            draft.arguments.append(arguments)

    def assembled(self, *, cut: bool) -> list[ToolCall]:
        return [
            tool_call(d.name, "".join(d.arguments), d.id, cut=cut and d is self.drafts[-1])
            for d in self.drafts
        ]


def _is_another(
    draft: _Draft, fragment: wire.CallFragment, name: str | None, arguments: str
) -> bool:
    if not (name and draft.name):
        return False
    if name != draft.name or (fragment.id and draft.id and fragment.id != draft.id):
        return True
    # The same name and id again: a second call only if the first is already whole.
    if not arguments.lstrip().startswith("{") or not (so_far := "".join(draft.arguments).strip()):
        return False
    return tool_call(name, so_far, "").malformed is None


def _text_of(content: str | list[wire.Part] | None) -> str:
    if isinstance(content, list):
        return "".join(part.text or "" for part in content)
    return content or ""


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}


def _usage(tokens: wire.Tokens, *, with_cost: bool) -> Usage:
    prompt, completion = count(tokens.prompt_tokens), count(tokens.completion_tokens)
    cache = tokens.prompt_tokens_details or wire.TokenDetails()
    output = tokens.completion_tokens_details or wire.TokenDetails()
    # Gemini's layer counts thinking in the total only.
    uncounted = count(count(tokens.total_tokens) - prompt - completion) if prompt else 0
    # With the user's own key at the vendor behind it, a router reports only its fee.
    is_billed = with_cost and not tokens.is_byok and type(tokens.cost) in (int, float)
    return Usage(
        input_tokens=prompt,
        output_tokens=completion + uncounted,
        cache_read_tokens=count(cache.cached_tokens or tokens.prompt_cache_hit_tokens),
        cache_write_tokens=count(cache.cache_write_tokens),
        reasoning_tokens=count(output.reasoning_tokens) or uncounted,
        cost=float(tokens.cost) if is_billed and tokens.cost >= 0 else None,
    )
