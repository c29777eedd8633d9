"""Replies from Ollama's native chat API. A plain reply is read as a stream of one line."""

from typing import Any

import msgspec

from troth.core.models import AssistantMessage, ModelRequest, ToolCall, Usage
from troth.providers._apis.base import Finish, Reading
from troth.providers._apis.decoding import EventDecoder, count
from troth.providers._apis.tool_calls import arguments_text, tool_call, with_distinct_ids
from troth.providers._faults import cut_short, reported, unreadable
from troth.providers._http.framing import Event


class _Function(msgspec.Struct):
    name: str = ""
    arguments: Any = None


class _Call(msgspec.Struct):
    function: _Function
    id: str | None = None


class _Message(msgspec.Struct):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[_Call] | None = None


class _Line(msgspec.Struct):
    message: _Message | None = None
    done: bool = False
    done_reason: str | None = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None
    error: Any = None


_LINE = msgspec.json.Decoder(_Line)


class OllamaReader:
    def __init__(self, request: ModelRequest) -> None:
        self.ended = False
        self._request, self._decode = request, EventDecoder()
        self._last = _Line()
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[ToolCall] = []

    def read(self, event: Event) -> str:
        line = self._decode(event, _LINE)
        if line.error:
            raise reported(event.data)
        if event.whole and line.message is None:
            raise unreadable(event.data, "no message")
        self._last, self.ended = line, line.done
        message = line.message or _Message()
        self._thinking.append(message.thinking or "")
        for asked in message.tool_calls or ():
            arguments = arguments_text(asked.function.arguments)
            self._calls.append(tool_call(asked.function.name, arguments, asked.id or ""))
        self._text.append(text := message.content or "")
        return text

    def reading(self) -> Reading:
        if not self.ended:
            raise cut_short()
        last, thinking = self._last, "".join(self._thinking)
        calls = with_distinct_ids(self._calls, self._request)
        message = AssistantMessage("".join(self._text), calls, thinking)
        usage = Usage(
            input_tokens=count(last.prompt_eval_count), output_tokens=count(last.eval_count)
        )
        finish: Finish = "length" if last.done_reason == "length" else "stop"
        return Reading(message, usage, finish, native={} if thinking else None)
