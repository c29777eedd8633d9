"""Replies from Gemini. A plain reply is read as a stream of one event."""

import itertools
from typing import Any

import msgspec

from troth.core.models import AssistantMessage, ModelRequest, ToolCall, Usage
from troth.providers._apis.base import Finish, Reading
from troth.providers._apis.decoding import EventDecoder, count
from troth.providers._apis.tool_calls import arguments_text, tool_call, with_distinct_ids
from troth.providers._faults import Fault, cut_short, reported, unreadable
from troth.providers._http.framing import Event
from troth.providers._options import Json
from troth.providers.errors import BadRequest, ProviderError

_FILTERS = """SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR ESCALATION
    IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION IMAGE_OTHER NO_IMAGE OTHER
    PUP_LIMITED_DISABLED"""
_FINISHES: dict[str, Finish] = {"MAX_TOKENS": "length", "CONTINUATION": "length"}
_FINISHES |= dict.fromkeys(_FILTERS.split(), "refusal")
_SLIPS = "MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS"


class _Part(msgspec.Struct, rename="camel", omit_defaults=True):
    text: str | None = None
    thought: bool | None = None
    thought_signature: str | None = None
    function_call: dict[str, Any] | None = None
    # Not read, but sent back, as a signature may be on any of them.
    executable_code: Any = None
    code_execution_result: Any = None
    inline_data: Any = None
    file_data: Any = None
    tool_call: Any = None
    tool_response: Any = None


class _Content(msgspec.Struct):
    parts: list[_Part] | None = None


class _Candidate(msgspec.Struct, rename="camel"):
    index: int | None = None
    content: _Content | None = None
    finish_reason: str | None = None
    finish_message: str | None = None


class _Feedback(msgspec.Struct, rename="camel"):
    block_reason: str | None = None
    block_reason_message: str | None = None


class _Share(msgspec.Struct, rename="camel"):
    modality: str | None = None
    token_count: int | None = None


class _Tokens(msgspec.Struct, rename="camel"):
    prompt_token_count: int | None = None
    tool_use_prompt_token_count: int | None = None
    cached_content_token_count: int | None = None
    candidates_token_count: int | None = None
    thoughts_token_count: int | None = None
    candidates_tokens_details: list[_Share] | None = None
    service_tier: str | None = None


class _Chunk(msgspec.Struct, rename="camel"):
    candidates: list[_Candidate] | None = None
    prompt_feedback: _Feedback | None = None
    usage_metadata: _Tokens | None = None
    error: Any = None


_CHUNK = msgspec.json.Decoder(_Chunk)


class GeminiReader:
    def __init__(self, request: ModelRequest) -> None:
        self.ended = False  # No event says that it is the last, and usage may follow the reason.
        self._request, self._decode = request, EventDecoder()
        self._parts: list[_Part] = []
        self._tokens = _Tokens()
        self._reason = self._explanation = ""
        self._blocked = False

    def read(self, event: Event) -> str:
        if event.name == "error" or (event.data.startswith(b"[") and b'"error"' in event.data):
            raise reported(event.data)
        if event.name not in ("", "message"):
            return ""
        chunk = self._decode(event, _CHUNK)
        if chunk.error:
            raise reported(event.data)
        if chunk.usage_metadata is not None and chunk.usage_metadata.prompt_token_count:
            self._tokens = chunk.usage_metadata
        if (feedback := chunk.prompt_feedback) is not None and feedback.block_reason:
            self._blocked, self._reason = True, feedback.block_reason
            self._explanation = feedback.block_reason_message or ""
        elif event.whole and not chunk.candidates:
            raise unreadable(event.data, "no candidate")
        if event.whole:
            self._reason = self._reason or "STOP"
        first = next((c for c in chunk.candidates or () if not c.index), None)
        return "" if first is None else self._read_candidate(first)

    def reading(self) -> Reading:
        reason = self._reason
        if not reason:
            raise cut_short()
        if reason == "MISSING_THOUGHT_SIGNATURE":
            raise Fault(BadRequest, "refused the history", "a thought signature is missing")
        if reason in _SLIPS.split():
            said, advice = f"{reason} {self._explanation}", "Try again, or simplify the tools."
            raise Fault(ProviderError, "gave no usable reply", said, advice, retryable=True)
        parts = _joined(self._parts)
        calls = [_call(part.function_call) for part in parts if part.function_call is not None]
        # What the model says before a hosted tool's result is no part of a typed answer.
        results = [i for i, p in enumerate(parts) if p.code_execution_result or p.tool_response]
        start = results[-1] if results and self._request.output_schema is not None else 0
        message = AssistantMessage(
            text="".join(part.text or "" for part in parts[start:] if not part.thought),
            tool_calls=with_distinct_ids(calls, self._request),
            reasoning="".join(part.text or "" for part in parts if part.thought),
        )
        finish = "refusal" if self._blocked else _FINISHES.get(reason, "stop")
        tier = (self._tokens.service_tier or "standard").lower()
        return Reading(
            message,
            _usage(self._tokens),
            finish,
            refusal=(self._explanation or reason) if finish == "refusal" else "",
            native=_native(parts, message),
            units={
                f"output_{share.modality.lower()}_tokens": count(share.token_count)
                for share in self._tokens.candidates_tokens_details or ()
                if share.modality in ("IMAGE", "AUDIO")
            },
            terms={} if tier == "standard" else {"service_tier": tier},
        )

    def _read_candidate(self, candidate: _Candidate) -> str:
        if candidate.finish_reason and not self._blocked:
            self._reason, self._explanation = (
                candidate.finish_reason,
                candidate.finish_message or "",
            )
        if candidate.content is None or not (parts := candidate.content.parts):
            return ""
        self._parts += parts
        return "".join([part.text for part in parts if part.text and not part.thought])


def _joined(parts: list[_Part]) -> list[_Part]:
    """A stream's pieces of text become one part, but a signed part stays exactly as it came."""

    def kind(part: _Part) -> bool | None:
        return None if part.text is None or part.thought_signature else bool(part.thought)

    joined: list[_Part] = []
    for thought, alike in itertools.groupby(parts, kind):
        if thought is None:
            joined += (part for part in alike if part != _Part())
        elif text := "".join(part.text or "" for part in alike):
            joined.append(_Part(text, thought or None))
    return joined


def _call(function: Json) -> ToolCall:
    name, call_id = str(function.get("name") or ""), str(function.get("id") or "")
    call = tool_call(name, arguments_text(function.get("args")), call_id)
    if "args" in function:
        function["args"] = call.arguments
    return call


def _native(parts: list[_Part], message: AssistantMessage) -> Json | None:
    is_plain = all(part.text is not None and not part.thought_signature for part in parts)
    if is_plain or not (message.text or message.tool_calls):
        return None
    return {"parts": msgspec.to_builtins(parts)}


def _usage(tokens: _Tokens) -> Usage:
    thoughts = count(tokens.thoughts_token_count)
    return Usage(
        input_tokens=count(tokens.prompt_token_count) + count(tokens.tool_use_prompt_token_count),
        output_tokens=count(tokens.candidates_token_count) + thoughts,
        cache_read_tokens=count(tokens.cached_content_token_count),
        reasoning_tokens=thoughts,
    )
