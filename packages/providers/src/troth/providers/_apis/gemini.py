"""Requests for Gemini's generateContent."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from troth.core.models import (
    AssistantMessage,
    Image,
    Message,
    ModelRequest,
    ToolResult,
    ToolSchema,
    UserMessage,
)
from troth.providers._apis import schemas
from troth.providers._apis.base import Api, Outgoing, Reader
from troth.providers._apis.gemini_reader import GeminiReader
from troth.providers._apis.history import BLANK, UNSIGNED, opened_by_user
from troth.providers._apis.images import base64_of, caption
from troth.providers._options import THINKING_BUDGETS, Json, effort_in, placed, put

_SETTINGS = {
    "max_tokens": "maxOutputTokens",
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "stop": "stopSequences",
    "seed": "seed",
}
_PLACES = {name: f"generationConfig.{field}" for name, field in _SETTINGS.items()}
_THINKING = "generationConfig.thinkingConfig"
_AMOUNTS = ("thinkingBudget", "thinkingLevel")
_LEVELS = {"none": "MINIMAL", "xhigh": "HIGH", "max": "HIGH"}


def model_path(model: str) -> str:
    kind, _, name = model.partition("/")
    if kind not in ("models", "tunedModels"):
        kind, name = "models", model
    return f"{kind}/{quote(name, safe='')}"


class Gemini(Api):
    stale_reasoning = r"thought.?signature"
    models_path = "/models?pageSize=1000"

    @property
    def _is_before_3(self) -> bool:
        return re.search(r"gemini-[12]\.", self.target.model) is not None

    def translate(self, request: ModelRequest, *, streamed: bool) -> Outgoing:
        body: Json = {"contents": list(_turns(request.messages, sign=not self._is_before_3))}
        tools, choice, wanted = request.tools, request.tool_choice, request.output_schema
        if choice not in ("auto", "none"):  # A forced call is refused beside a format.
            wanted = None
        if self._is_before_3 and wanted is not None:  # These take tools or a schema, never both.
            tools, wanted = (tools, None) if tools and choice != "none" else ((), wanted)
        if tools:
            body["tools"] = [{"functionDeclarations": [_declaration(tool) for tool in tools]}]
            if choice != "auto":
                named = {} if choice in ("none", "required") else {"allowedFunctionNames": [choice]}
                mode = "NONE" if choice == "none" else "ANY"
                body["toolConfig"] = {"functionCallingConfig": {"mode": mode, **named}}
        schema = None if wanted is None else schemas.adapted(wanted, schemas.GEMINI)
        if wanted is not None:
            enforced = {} if schema is None else {"responseJsonSchema": schema}
            body["generationConfig"] = {"responseMimeType": "application/json", **enforced}
        if system := schemas.instructions_for(request, enforced=schema is not None):
            body["systemInstruction"] = {"parts": [{"text": system}]}
        method = "streamGenerateContent?alt=sse" if streamed else "generateContent"
        return Outgoing(f"/{model_path(self.target.model)}:{method}", body, streamed)

    def place_options(self, options: Json) -> Json:
        effort, result = effort_in(options), placed(options, _PLACES)
        if effort is not None:
            put(result, f"{_THINKING}.includeThoughts", effort != "none")
        elif "reasoning_effort" in result:
            put(result, _THINKING, None)
        result.pop("reasoning_effort", None)
        config = result.get("generationConfig")
        if isinstance(config, dict) and isinstance(given := config.get("thinkingConfig"), dict):
            if effort is not None and given.keys().isdisjoint(_AMOUNTS):
                given |= self._amount(effort)
            # It takes only one of the two, so each removes the other from the options below.
            if any(given.get(name) is not None for name in _AMOUNTS):
                config["thinkingConfig"] = dict.fromkeys(_AMOUNTS) | given
        return result

    def _amount(self, effort: str) -> Json:
        if self._is_before_3:
            return {"thinkingBudget": THINKING_BUDGETS[effort]}
        return {"thinkingLevel": _LEVELS.get(effort, effort.upper())}

    def prepare(self, request: ModelRequest, layers: Sequence[Json], *, streamed: bool) -> Outgoing:
        outgoing = super().prepare(request, layers, streamed=streamed)
        # Gemini takes hosted tools beside functions only if their calls come back in the reply.
        if request.tools and len(outgoing.body.get("tools", ())) > 1 and not self._is_before_3:
            put(outgoing.body, "toolConfig.includeServerSideToolInvocations", True)
        return outgoing

    def reader(self, request: ModelRequest, body: Json) -> Reader:
        return GeminiReader(request)


def _declaration(tool: ToolSchema) -> Json:
    schema = schemas.adapted(tool.parameters, schemas.GEMINI) or tool.parameters
    return {"name": tool.name, "description": tool.description, "parametersJsonSchema": schema}


def _turns(messages: Sequence[Message], *, sign: bool) -> Iterator[Json]:
    known_ids: set[str | None] = set()
    for _, alike in itertools.groupby(opened_by_user(messages), type):
        role, parts, pictures = "user", list[Json](), list[Json]()
        for message in alike:
            match message:
                case UserMessage(text, images):
                    parts += _parts(text, images) or [{"text": BLANK}]
                case AssistantMessage():
                    role, parts = "model", parts + _model_parts(message, sign=sign)
                    known_ids = {p["functionCall"].get("id") for p in parts if "functionCall" in p}
                case ToolResult(call_id, name, text, is_error, images):
                    response = {"name": name, "response": {"error" if is_error else "output": text}}
                    with_id = {"id": call_id} if call_id in known_ids else {}
                    parts.append({"functionResponse": response | with_id})
                    pictures += _parts(caption(message), images) if images else ()
        yield {"role": role, "parts": parts}
        # A turn of results may hold nothing else.
        if pictures:
            yield {"role": "user", "parts": pictures}


def _model_parts(message: AssistantMessage, *, sign: bool) -> list[Json]:
    if message.native is not None:
        return list(message.native.data["parts"])
    calls: list[Json] = [
        {"functionCall": {"name": call.name, "args": call.arguments}} for call in message.tool_calls
    ]
    if calls and sign:
        calls[0]["thoughtSignature"] = UNSIGNED
    return _parts(message.text, ()) + calls


def _parts(text: str, images: Iterable[Image]) -> list[Json]:
    parts: list[Json] = [{"text": text}] if text else []
    return parts + [
        {"inlineData": {"mimeType": i.media_type, "data": base64_of(i)}} for i in images
    ]
