"""Requests for Ollama's native chat API."""

from troth.core.errors import UsageError
from troth.core.models import AssistantMessage, Message, ModelRequest, ToolResult, UserMessage
from troth.providers._apis.base import Api, Outgoing, Reader
from troth.providers._apis.images import base64_of
from troth.providers._apis.ollama_reader import OllamaReader
from troth.providers._apis.plain_schemas import parsable
from troth.providers._apis.schemas import instructions_for
from troth.providers._apis.tool_calls import function_of, result_text
from troth.providers._faults import Fault
from troth.providers._http.framing import Framing, JsonLines
from troth.providers._options import Json, effort_in, placed, put
from troth.providers.errors import ContextOverflow, ProviderError, Unreachable

# Ollama silently ignores these unless they are inside the body's own `options`.
_PLACES = {
    name: f"options.{name}"
    for name in (
        *("temperature", "seed", "stop", "top_k", "top_p", "min_p", "typical_p"),
        *("frequency_penalty", "presence_penalty", "repeat_penalty", "repeat_last_n"),
        *("num_batch", "num_ctx", "num_gpu", "num_keep", "num_predict", "num_thread"),
        *("main_gpu", "use_mmap"),
    )
} | dict.fromkeys(("max_tokens", "max_completion_tokens"), "options.num_predict")
_THINK: dict[str | None, object] = {"none": False, "minimal": "low", "xhigh": "high", "max": "high"}
_ADVICE: dict[type[ProviderError], str] = {
    ContextOverflow: "Send less, or widen the window with `options={'num_ctx': 16384}`.",
    Unreachable: "Start it with `ollama serve`, or check `base_url`.",
}


def advise_on_ollama(fault: Fault) -> str:
    return _ADVICE.get(fault.kind, "")


class Ollama(Api):
    models_path = "/api/tags"

    def translate(self, request: ModelRequest, *, streamed: bool) -> Outgoing:
        messages = [_message(message) for message in request.messages]
        # Without `truncate`, a long prompt silently loses its oldest messages.
        body = {"model": self.target.model, "messages": messages, "stream": streamed}
        body["truncate"] = False
        # There is no `tool_choice`, so the model is shown only what it may call.
        choice = request.tool_choice
        offered = [t for t in request.tools if choice in ("auto", "required", t.name)]
        if offered and choice != "none":
            body["tools"] = [{"type": "function", "function": function_of(t)} for t in offered]
        elif request.output_schema is not None:  # Its grammar would rule out any tool call.
            body["format"] = parsable(request.output_schema, for_grammar=True)
        # The hosted service ignores `format`.
        enforced = "format" in body and not self.target.official
        if system := instructions_for(request, enforced=enforced):
            messages.insert(0, {"role": "system", "content": system})
        return Outgoing("/api/chat", body, streamed)

    def place_options(self, options: Json) -> Json:
        if not isinstance(options.get("options") or {}, dict):
            raise UsageError("Ollama's own `options` must be a dict, such as {'num_ctx': 8192}.")
        effort, result = effort_in(options), placed(options, _PLACES)
        if "reasoning_effort" in result:
            del result["reasoning_effort"]
            put(result, "think", _THINK.get(effort, effort))
        return result

    def stream_framing(self) -> Framing:
        return JsonLines()

    def reader(self, request: ModelRequest, body: Json) -> Reader:
        return OllamaReader(request)

    def advise(self, fault: Fault) -> str:
        return advise_on_ollama(fault)


def _message(message: Message) -> Json:
    sent: Json
    match message:
        case AssistantMessage():
            return _assistant(message)
        case UserMessage(text):
            sent = {"role": "user", "content": text}
        case ToolResult(call_id, name):
            sent = {"role": "tool", "tool_name": name, "tool_call_id": call_id}
            sent["content"] = result_text(message)
    if message.images:
        sent["images"] = [base64_of(image) for image in message.images]
    return sent


def _assistant(message: AssistantMessage) -> Json:
    sent: Json = {"role": "assistant", "content": message.text}
    if message.reasoning and message.native is not None:
        sent["thinking"] = message.reasoning
    if message.tool_calls:
        sent["tool_calls"] = [
            {"id": asked.id, "function": {"name": asked.name, "arguments": asked.arguments}}
            for asked in message.tool_calls
        ]
    return sent
