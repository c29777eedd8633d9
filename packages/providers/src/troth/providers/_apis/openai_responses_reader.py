"""Replies from OpenAI's Responses API. A stream's last event holds what a plain reply does."""

from collections.abc import Iterator
from typing import Any

import msgspec

from troth.core.models import AssistantMessage, ModelRequest, ToolCall, Usage
from troth.providers._apis.base import Finish, Reading
from troth.providers._apis.decoding import EventDecoder, count
from troth.providers._apis.openai_chat_wire import TokenDetails, tier_terms
from troth.providers._apis.strict_output import without_added_nulls
from troth.providers._apis.tool_calls import arguments_text, tool_call, with_distinct_ids
from troth.providers._faults import Fault, cut_short, reported, unreadable
from troth.providers._http.framing import Event
from troth.providers._options import Json
from troth.providers.errors import Overloaded

_TEXT, _ITEM = "response.output_text.delta", "response.output_item.done"
_ENDS = ("response.completed", "response.incomplete", "response.failed")
_GAP = "\n\n"  # Between two messages, such as commentary and the answer.
_EVENTS = {"", "message", _TEXT, _ITEM, *_ENDS}


class _Tokens(msgspec.Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: TokenDetails | None = None
    output_tokens_details: TokenDetails | None = None


class _Response(msgspec.Struct):
    status: str | None = None
    output: list[dict[str, Any]] | None = None
    usage: _Tokens | None = None
    incomplete_details: dict[str, Any] | None = None
    service_tier: str | None = None
    error: Any = None


class _Event(msgspec.Struct):
    type: str = ""
    delta: Any = None
    output_index: Any = None
    item: dict[str, Any] | None = None
    response: _Response | None = None
    error: Any = None


_RESPONSE, _EVENT = msgspec.json.Decoder(_Response), msgspec.json.Decoder(_Event)


class ResponsesReader:
    def __init__(self, request: ModelRequest, *, unreported_limit: object) -> None:
        self.ended = False
        self._limit = count(unreported_limit)
        self._request, self._decode = request, EventDecoder()
        self._streamed: list[str] = []
        self._streaming: object = None
        self._items: list[Json] = []
        self._response = _Response()
        self._text = ""

    def read(self, event: Event) -> str:
        if event.name == "error":
            raise reported(event.data)
        if event.name not in _EVENTS:
            return ""
        if event.whole:
            response = self._decode(event, _RESPONSE)
            if response.output is None and not response.error:
                raise unreadable(event.data, "no output")
            return self._end(response)
        got = self._decode(event, _EVENT)
        if got.type == _TEXT and isinstance(got.delta, str):
            return self._stream(got.delta, got.output_index) if got.delta else ""
        if got.error or got.type == "error":
            raise reported(event.data)
        if got.type == _ITEM and got.item is not None:
            self._items.append(got.item)
        elif got.type in _ENDS:
            response = got.response or _Response()
            response.status = response.status if got.type == _ENDS[0] else got.type.split(".")[1]
            return self._end(response)
        return ""

    def reading(self) -> Reading:
        if not self.ended:
            raise cut_short()
        response, items = self._response, self._items
        refusal = "".join(_texts(items, "message", "content", "refusal"))
        usage = _usage(response.usage or _Tokens())
        finish = "refusal" if refusal else _finish(response, 0 < self._limit <= usage.output_tokens)
        asked = [item for item in items if item.get("type") == "function_call"]
        drafts = [_call(item, cut=finish != "stop" and item is items[-1]) for item in asked]
        calls = with_distinct_ids(drafts, self._request)
        for item, call in zip(asked, calls, strict=True):
            item["call_id"] = call.id
            if call.malformed is not None:  # Servers that parse the history refuse its text.
                item["arguments"] = "{}"
        thoughts = [
            text for at in ("summary", "content") for text in _texts(items, "reasoning", at)
        ]
        text = without_added_nulls(self._text, self._request.output_schema)
        searches = sum(item.get("type") == "web_search_call" for item in items)
        return Reading(
            AssistantMessage(text, calls, "\n\n".join(filter(None, thoughts))),
            usage,
            finish,
            refusal,
            native=_native(items),
            units={"web_searches": searches} if searches else {},
            terms=tier_terms(response.service_tier),
        )

    def _stream(self, text: str, item: object) -> str:
        if self._streamed and item != self._streaming:
            text = _GAP + text
        self._streamed.append(text)
        self._streaming = item
        return text

    def _end(self, response: _Response) -> str:
        """Gives any text that the server had not streamed."""
        # Only the error: the rest repeats the prompt, whose words would mislead.
        if response.error:
            raise reported(msgspec.json.encode(response.error))
        if response.status not in (None, "completed", "incomplete"):
            raise Fault(Overloaded, "gave up on its reply", f"its status is {response.status}")
        # Each item is as its own last event had it. The copy here is encrypted anew.
        done = {str(item["id"]): item for item in self._items if item.get("id")}
        if len(response.output or ()) > len(self._items):
            self._items = [done.get(str(item.get("id")), item) for item in response.output or ()]
        self.ended, self._response = True, response
        streamed = "".join(self._streamed)
        said = ("".join(_texts([item], "message", "content")) for item in self._items)
        messages = list(filter(None, said)) or [streamed]
        whole = _GAP.join(messages)
        answers = [item for item in self._items if item.get("phase") == "final_answer"]
        answer = "".join(_texts(answers[-1:], "message", "content")) or messages[-1]
        self._text = whole if self._request.output_schema is None else answer
        return whole[len(streamed) :] if whole.startswith(streamed) else ""


def _texts(items: list[Json], kind: str, place: str, field: str = "text") -> Iterator[str]:
    for item in items:
        if item.get("type") == kind and isinstance(parts := item.get(place), list):
            found = (part.get(field) for part in parts if isinstance(part, dict))
            yield from (text for text in found if isinstance(text, str))


def _finish(response: _Response, at_limit: bool) -> Finish:
    if response.status != "incomplete":
        return "length" if at_limit else "stop"
    filtered = (response.incomplete_details or {}).get("reason") == "content_filter"
    return "refusal" if filtered else "length"


def _call(item: Json, *, cut: bool) -> ToolCall:
    name, call_id = str(item.get("name") or ""), str(item.get("call_id") or "")
    arguments = arguments_text(item.get("arguments"))
    if item.get("status") == "incomplete":
        return ToolCall(name, {}, call_id, malformed=arguments)
    return tool_call(name, arguments, call_id, cut=cut or item.get("status") == "in_progress")


def _native(items: list[Json]) -> Json | None:
    """The items as they came, if text and calls alone would not say the same."""
    items = list(items)
    while items and items[-1].get("type") == "reasoning":  # It is refused with nothing after it.
        items.pop()
    if all(i.get("type") in ("message", "function_call") and not i.get("phase") for i in items):
        return None
    return {"parts": [{k: v for k, v in item.items() if v is not None} for item in items]}


def _usage(tokens: _Tokens) -> Usage:
    cache = tokens.input_tokens_details or TokenDetails()
    output = tokens.output_tokens_details or TokenDetails()
    return Usage(
        input_tokens=count(tokens.input_tokens),
        output_tokens=count(tokens.output_tokens),
        cache_read_tokens=count(cache.cached_tokens),
        cache_write_tokens=count(cache.cache_write_tokens),
        reasoning_tokens=count(output.reasoning_tokens),
    )
