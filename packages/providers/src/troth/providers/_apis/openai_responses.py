"""Requests for OpenAI's Responses API."""

import re
from collections.abc import Iterable

from troth.core.errors import UsageError
from troth.core.models import (
    AssistantMessage,
    Image,
    Message,
    ModelRequest,
    ToolResult,
    UserMessage,
)
from troth.providers._apis.base import Api, Outgoing, Reader
from troth.providers._apis.images import data_url
from troth.providers._apis.openai_responses_reader import ResponsesReader
from troth.providers._apis.schemas import instructions_for
from troth.providers._apis.strict_output import answer_format
from troth.providers._apis.tool_calls import arguments_json, function_of, result_text
from troth.providers._options import Json, placed

_PLACES = {"max_tokens": "max_output_tokens", "reasoning_effort": "reasoning.effort"}
_REASONS = r"(ft:)?(o\d|gpt-([5-9]|\d\d\b))(?!.*chat)"


class OpenAIResponses(Api):
    call_ids = r"[\w-]{1,64}"
    stale_reasoning = r"encrypted.content|'reasoning'|\brs_\w+"

    def translate(self, request: ModelRequest, *, streamed: bool) -> Outgoing:
        items = [item for message in request.messages for item in _items(message)]
        # The journal holds the conversation, so the vendor need not.
        body: Json = {"model": self.target.model, "input": items, "store": False}
        if re.match(_REASONS, self.target.model):  # Other models refuse to be asked for it.
            body["include"] = ["reasoning.encrypted_content"]
        if streamed:
            body["stream"] = True
        if request.tools:
            # Strict is the default, and would have the model fill in every optional argument.
            body["tools"] = [
                {"type": "function", **function_of(tool), "strict": False} for tool in request.tools
            ]
            if (choice := request.tool_choice) != "auto":
                named = {"type": "function", "name": choice}
                body["tool_choice"] = choice if choice in ("none", "required") else named
        if (answer := answer_format(request, self.target)) is not None:
            body["text"] = {"format": {"type": "json_schema", **answer}}
        enforced = answer is not None and self.target.is_openai  # llama.cpp ignores it here.
        if instructions := instructions_for(request, enforced=enforced):
            body["instructions"] = instructions
        return Outgoing("/responses", body, streamed)

    def place_options(self, options: Json) -> Json:
        if options.get("stop") is not None:
            raise UsageError("The Responses API has no `stop`. Drop it, or use 'openai-chat:NAME'.")
        return placed(options, _PLACES)

    def reader(self, request: ModelRequest, body: Json) -> Reader:
        # Ollama calls a reply complete even when the limit ended it.
        limit = None if self.target.is_openai else body.get("max_output_tokens")
        return ResponsesReader(request, unreported_limit=limit)


def _items(message: Message) -> list[Json]:
    match message:
        case UserMessage(text, images):
            return [{"role": "user", "content": _content(text, images) if images else text}]
        case ToolResult(call_id, images=images):
            output = _content(result_text(message), images) if images else result_text(message)
            return [{"type": "function_call_output", "call_id": call_id, "output": output}]
        case AssistantMessage(text, calls, _, native):
            if native is not None:
                return list(native.data["parts"])
            # With no item ids, nothing ties these to reasoning that is not being sent.
            said: list[Json] = [{"role": "assistant", "content": text}] if text else []
            return said + [
                {
                    "type": "function_call",
                    "call_id": call.id,
                    "name": call.name,
                    "arguments": arguments_json(call),
                }
                for call in calls
            ]


def _content(text: str, images: Iterable[Image]) -> list[Json]:
    parts: list[Json] = [{"type": "input_text", "text": text}] if text else []
    return parts + [
        {"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in images
    ]
