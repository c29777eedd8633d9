"""Requests for Anthropic's Messages API."""

import re
from collections.abc import Iterable, Sequence

from troth.core.errors import UsageError
from troth.core.models import (
    AssistantMessage,
    Image,
    Message,
    ModelRequest,
    ToolResult,
    UserMessage,
)
from troth.providers._apis import schemas
from troth.providers._apis.anthropic_reader import AnthropicReader
from troth.providers._apis.base import Api, Outgoing, Reader
from troth.providers._apis.history import BLANK, opened_by_user
from troth.providers._apis.images import base64_of
from troth.providers._apis.plain_schemas import parsable
from troth.providers._options import THINKING_BUDGETS, Json, effort_in, placed, put

_MAX_TOKENS = 16_384
_LONGEST_PLAIN_REPLY = 21_000  # Beyond it, a silent connection may be dropped on the way.
_SMALLEST_BUDGET = 1024
_THINKS_ON_A_BUDGET = r"claude-3|claude-\w+-4(-[015])?(?![-.]?\d\b)"
_CHOICES = {"none": {"type": "none"}, "required": {"type": "any"}}


class Anthropic(Api):
    call_ids = r"[A-Za-z0-9_-]+"
    stale_reasoning = r"signature|thinking`? blocks?"
    models_path = "/models?limit=1000"

    def translate(self, request: ModelRequest, *, streamed: bool) -> Outgoing:
        body: Json = {"model": self.target.model, "messages": _turns(request.messages)}
        wanted = request.output_schema
        schema = None if wanted is None else schemas.adapted(wanted, schemas.ANTHROPIC)
        if schema is not None:
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        # Servers that copy this API for other models ignore the schema.
        enforced = schema is not None and "claude" in self.target.model
        if (system := schemas.instructions_for(request, enforced=enforced)).strip():
            body["system"] = system
        # Tools stay in the request when none may be called: signatures and the cache cover them.
        if request.tools:
            body["tools"] = [
                {
                    "name": t.name,
                    "description": t.description,
                    "input_schema": parsable(t.parameters),
                }
                for t in request.tools
            ]
            if (choice := request.tool_choice) != "auto":
                body["tool_choice"] = _CHOICES.get(choice) or {"type": "tool", "name": choice}
        # Writing to the cache costs extra, so it is done only where another turn is likely.
        if request.tools or len(body["messages"]) > 1:
            body["cache_control"] = {"type": "ephemeral"}
        return Outgoing("/messages", body, streamed)

    def prepare(self, request: ModelRequest, layers: Sequence[Json], *, streamed: bool) -> Outgoing:
        path, body, _ = super().prepare(request, layers, streamed=streamed)
        # The last block's entry serves this conversation, and this one serves the next.
        if "cache_control" in body and isinstance(system := body.get("system"), str):
            body["system"] = [_text(system) | {"cache_control": body["cache_control"]}]
        _fit_limits(body, self.target.model)
        limit = body["max_tokens"]
        if streamed := streamed or (isinstance(limit, int) and limit > _LONGEST_PLAIN_REPLY):
            body["stream"] = True
        return Outgoing(path, body, streamed)

    def place_options(self, options: Json) -> Json:
        effort, result = effort_in(options), placed(options, {"stop": "stop_sequences"})
        if "reasoning_effort" in result:
            del result["reasoning_effort"]
            thinking, level = self._thinking(effort)
            put(result, "thinking", thinking)
            put(result, "output_config.effort", level)
        return result

    def _thinking(self, effort: str | None) -> tuple[Json | None, str | None]:
        """The field `thinking`, and the level that goes with it."""
        if effort is None:
            return None, None
        if effort == "none":
            return {"type": "disabled"}, None
        if re.search(_THINKS_ON_A_BUDGET, self.target.model):
            return {"type": "enabled", "budget_tokens": THINKING_BUDGETS[effort]}, None
        level = "low" if effort == "minimal" else effort
        return {"type": "adaptive", "display": "summarized"}, level

    def reader(self, request: ModelRequest, body: Json) -> Reader:
        return AnthropicReader(request)


def _fit_limits(body: Json, model: str) -> None:
    """`max_tokens` is required, and must leave room for an answer after the thinking."""
    thinking = body.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    budget = budget if isinstance(budget, int) else 0
    if re.search(r"claude-3-(5|haiku|sonnet|opus)", model):
        body.setdefault("max_tokens", 8192 if "3-5" in model else 4096)
    # 32,000 is the most that every model with a budget accepts.
    limit = body.setdefault("max_tokens", max(min(_MAX_TOKENS + budget, 32_000), budget + 4096))
    if budget and isinstance(limit, int) and budget >= limit:
        if limit <= _SMALLEST_BUDGET:
            raise UsageError(
                f"{model} needs over {_SMALLEST_BUDGET} tokens to think, and max_tokens is "
                f"{limit}. Raise it, or set reasoning_effort to 'none'."
            )
        body["thinking"] = body["thinking"] | {"budget_tokens": max(limit // 2, _SMALLEST_BUDGET)}


def _turns(messages: Sequence[Message]) -> list[Json]:
    """Neighbours of one role share a turn, as all the results of a round must."""
    turns: list[Json] = []
    for message in opened_by_user(messages):
        role = "assistant" if isinstance(message, AssistantMessage) else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += _blocks(message)
    return turns


def _blocks(message: Message) -> list[Json]:
    match message:
        case UserMessage(text, images):
            return _content(text, images) or [_text(BLANK)]
        case ToolResult(call_id, _, text, is_error, images):
            result: Json = {"type": "tool_result", "tool_use_id": call_id, "is_error": is_error}
            # An error's content may not be empty.
            text = text if text.strip() or not is_error else "Error."
            return [result | {"content": _content(text, images) if images else text}]
        case AssistantMessage(text, calls, _, native):
            if native is not None:
                return list(native.data["parts"])
            uses = [
                {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
                for call in calls
            ]
            return _content(text, ()) + uses


def _content(text: str, images: Iterable[Image]) -> list[Json]:
    """Images come first, as Anthropic advises. A blank text block is refused."""
    blocks: list[Json] = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": image.media_type, "data": base64_of(image)},
        }
        for image in images
    ]
    return [*blocks, _text(text)] if text.strip() else blocks


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
