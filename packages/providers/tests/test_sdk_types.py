"""Our requests, checked against the request types of the vendors' own SDKs.

The SDKs are slow to import, so each is imported by the one test that needs it.
"""

import json
import re
from pathlib import Path

import jsonschema
import pydantic
import pytest

from troth.core.models import AssistantMessage, Image, ToolCall, ToolResult, ToolSchema, UserMessage
from troth.providers import connect_embedder
from troth.providers.errors import BadRequest

RECORDINGS = Path(__file__).resolve().parents[4] / "shared" / "data" / "exchanges"
PICTURE = Image(b"png", "image/png")
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
TOOLS = [ToolSchema("look", "Looks.", SCHEMA)]
HISTORY = [
    UserMessage("What is this?", images=(PICTURE,)),
    AssistantMessage(
        "Let me see.", (ToolCall("look", {"n": 1}, "a"), ToolCall("look", {}, "b", "{"))
    ),
    ToolResult("a", "look", "A cat.", images=(PICTURE,)),
    ToolResult("b", "look", "Not JSON.", is_error=True),
    UserMessage("Go on."),
]
EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


async def bodies(server, prefix, *names, settings):
    """Every kind of request, and the one after each recorded reply of the vendor's own API."""
    requests = [{"prompt": "Hi"}, {"prompt": "Hi", "options": {"max_tokens": 2000, **settings}}]
    requests += [{"prompt": "Hi", "options": {"reasoning_effort": effort}} for effort in EFFORTS]
    full = {"prompt": HISTORY, "instructions": "Be brief.", "tools": TOOLS, "output_schema": SCHEMA}
    requests += [full | {"tool_choice": choice} for choice in ("auto", "none", "required", "look")]
    requests += [{"prompt": history} async for history in recorded_turns(server, prefix, names[0])]
    server.script.clear()
    server.seen.clear()
    server.will_send(status=400)
    for name in names:
        for request in [
            *requests,
            *(request | {"on_delta": len} for request in (requests[0], full)),
        ]:
            with pytest.raises(BadRequest):
                await server.model(prefix, name).generate(**request)
    return [seen.body for seen in server.seen]


async def recorded_turns(server, prefix, name):
    for path in sorted(
        RECORDINGS.glob(f"{'openai-responses' if prefix == 'openai' else prefix}-*")
    ):
        recorded = json.loads(path.read_text(encoding="utf-8"))
        is_own = prefix != "openai-chat" or re.match(r"gpt-\d", recorded["model"])
        if is_own and not recorded["expect"].get("error"):
            server.script.clear()
            server.will_send(recorded["body"])
            reply = await server.model(prefix, name).generate("Hi", on_delta=len)
            results = [ToolResult(call.id, call.name, "ok") for call in reply.tool_calls]
            yield [UserMessage("Hi"), reply.message, *(results or [UserMessage("Go on.")])]


async def embedding_body(server, prefix):
    embedder = connect_embedder(f"{prefix}:m", base_url=server.url, options={"dimensions": 8})
    with pytest.raises(BadRequest):
        await embedder.embed(["a"])
    return server.seen[-1].body


def closed(schema):
    """Pydantic lets an unknown field through, which is the very fault to catch."""
    if isinstance(schema, dict):
        if "properties" in schema and schema.get("type") == "object":
            schema.setdefault("additionalProperties", False)
        for child in schema.values():
            closed(child)
    elif isinstance(schema, list):
        for child in schema:
            closed(child)
    return schema


def check(kind, found):
    validator = jsonschema.Draft202012Validator(closed(pydantic.TypeAdapter(kind).json_schema()))
    for body in found:
        validator.validate(body)
    assert not validator.is_valid(found[0] | {"misspelt": 1})


async def test_openai(server):
    from openai.types import EmbeddingCreateParams
    from openai.types.chat import CompletionCreateParams
    from openai.types.responses import ResponseCreateParams

    settings = {"temperature": 0, "top_p": 1}
    check(ResponseCreateParams, await bodies(server, "openai", "gpt-5", settings=settings))
    found = await bodies(server, "openai-chat", "gpt-5", settings=settings | {"stop": "."})
    check(CompletionCreateParams, found)
    check(EmbeddingCreateParams, [await embedding_body(server, "openai")])


async def test_anthropic(server):
    from anthropic.types import MessageCreateParams

    # This SDK has no `temperature` or `top_p`, which only older models take.
    names = ("claude-opus-5", "claude-haiku-4-5")
    check(MessageCreateParams, await bodies(server, "anthropic", *names, settings={"stop": "."}))


async def test_gemini(server):
    from google.genai import types

    class Request(pydantic.BaseModel, extra="forbid"):
        contents: list[types.Content]
        systemInstruction: types.Content | None = None
        tools: list[types.Tool] | None = None
        toolConfig: types.ToolConfig | None = None
        generationConfig: types.GenerationConfig | None = None

    settings = {"temperature": 0, "top_p": 1, "top_k": 3, "seed": 1, "stop": "."}
    for body in await bodies(server, "gemini", "gemini-3-pro", "gemini-2.5-pro", settings=settings):
        Request.model_validate_json(json.dumps(body))
    with pytest.raises(pydantic.ValidationError):
        Request.model_validate({"contents": [{"parts": [{"misspelt": 1}]}]})

    (ours,) = (await embedding_body(server, "gemini"))["requests"]
    types.Content.model_validate(ours.pop("content"))
    assert ours.pop("model") == "models/m"
    assert types.EmbedContentConfig.model_validate(ours).output_dimensionality == 8


async def test_ollama(server):
    from ollama import Message, Options
    from ollama._types import ChatRequest, EmbedRequest

    for body in await bodies(server, "ollama", "m", settings={"temperature": 0, "stop": "."}):
        ChatRequest.model_validate(body)
        # The server reads these two, and the SDK has no field for them.
        assert body.keys() - ChatRequest.model_fields.keys() == {"truncate"}
        for message in body["messages"]:
            images = [{"value": image} for image in message.get("images", ())]
            Message.model_validate(message | {"images": images})
            assert message.keys() - Message.model_fields.keys() <= {"tool_call_id"}
        assert body.get("options", {}).keys() <= Options.model_fields.keys()
    EmbedRequest.model_validate(await embedding_body(server, "ollama"), extra="forbid")
