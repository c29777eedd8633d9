"""Four APIs against a real Ollama. The model is tiny, so this proves plumbing and not quality."""

import itertools
from dataclasses import make_dataclass
from typing import Annotated, Literal, TypedDict

import msgspec
import pytest

from troth.core import Agent
from troth.core.models import ToolResult, ToolSchema, UserMessage
from troth.providers import connect, connect_embedder, diagnose
from troth.providers.errors import BadRequest, ContextOverflow

PREFIXES = ["ollama", "openai-chat", "openai", "anthropic"]
OPTIONS = {"temperature": 0, "max_tokens": 80}
QUESTION = "What is the capital of France?"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
SHIP = ToolSchema("ship", "Ship the parcel.", CITY)

either_way = pytest.mark.parametrize("on_delta", [None, len], ids=["plain", "streamed"])


@pytest.fixture(params=PREFIXES)
def prefix(request):
    return request.param


def connected(ollama, prefix, name=None):
    model = f"{prefix}:{name or ollama.model}"
    return connect(model, base_url=f"{ollama.url}/v1", api_key="", retries=0, options=OPTIONS)


@pytest.fixture
def model(ollama, prefix):
    return connected(ollama, prefix)


async def test_a_plain_call(model):
    reply = await model.generate(QUESTION)
    assert "Paris" in reply.text
    assert reply.finish == "stop"
    assert reply.usage.input_tokens > 7
    assert 0 < reply.usage.output_tokens < 80


async def test_a_streamed_call(model):
    deltas = []
    reply = await model.generate(QUESTION, on_delta=deltas.append)
    assert "Paris" in reply.text
    assert "".join(deltas) == reply.text
    assert reply.usage.output_tokens >= len(deltas) > 3


@either_way
async def test_a_token_limit_is_visible(model, on_delta):
    reply = await model.generate(QUESTION, options={"max_tokens": 3}, on_delta=on_delta)
    assert (reply.finish, reply.usage.output_tokens) == ("length", 3)


@either_way
async def test_a_tool_call(model, on_delta):
    reply = await model.generate("Ship the parcel to Oslo.", tools=[SHIP], on_delta=on_delta)
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [
        ("ship", {"city": "Oslo"})
    ]


@either_way
@pytest.mark.parametrize(("prefix", "next_prefix"), list(itertools.pairwise([*PREFIXES, "ollama"])))
async def test_a_conversation_moves_to_another_api_in_mid_round(
    ollama, model, next_prefix, on_delta
):
    asked = [UserMessage("Ship the parcel to Oslo.")]
    first = await model.generate(asked, tools=[SHIP], on_delta=on_delta)
    result = ToolResult(first.tool_calls[0].id, "ship", "The parcel is on its way to Oslo.")
    history = [*asked, first.message, result]
    reply = await connected(ollama, next_prefix).generate(history, tools=[SHIP], on_delta=on_delta)
    assert "Oslo" in reply.text


# Ollama's Messages route ignores a schema.
@pytest.mark.parametrize("prefix", PREFIXES[:3])
async def test_the_server_enforces_an_output_schema(model):
    class Answer(TypedDict):
        city: Literal["Paris", "Rome"]

    result = await Agent(model, output=Answer, max_repairs=0).run(QUESTION)
    assert result.output in ({"city": "Paris"}, {"city": "Rome"}), result.error


@either_way
async def test_an_unknown_model_is_a_bad_request(ollama, prefix, on_delta):
    with pytest.raises(BadRequest, match=r"absent.*not found"):
        await connected(ollama, prefix, "absent").generate("Hi", on_delta=on_delta)


async def test_the_native_api_calls_no_tool_when_told_not_to(ollama):
    reply = await connected(ollama, "ollama").generate(
        "Ship the parcel to Oslo.", tools=[SHIP], tool_choice="none", options={"max_tokens": 40}
    )
    assert reply.text
    assert reply.tool_calls == ()


@either_way
async def test_the_native_api_refuses_a_prompt_that_it_would_have_to_cut(ollama, on_delta):
    with pytest.raises(ContextOverflow, match="num_ctx"):
        await connected(ollama, "ollama").generate("word " * 6000, on_delta=on_delta)


@pytest.mark.parametrize("prefix", ["ollama", "openai"])
async def test_embeddings_are_near_for_texts_that_mean_the_same(ollama, prefix):
    embedder = connect_embedder(
        f"{prefix}:{ollama.embedder}", base_url=f"{ollama.url}/v1", api_key=""
    )
    found = await embedder.embed(["A cat sleeps.", "Interest rates rose.", "The kitten naps."])
    cat, *others = found.vectors
    rates, kitten = (sum(a * b for a, b in zip(cat, other, strict=True)) for other in others)
    assert (len(cat), kitten > 0.5 > rates) == (384, True)
    assert found.usage.input_tokens > 10


async def test_the_native_api_refuses_a_text_that_it_would_embed_in_part(ollama):
    embedder = connect_embedder(f"ollama:{ollama.embedder}", base_url=ollama.url, api_key="")
    with pytest.raises(ContextOverflow, match="shorter pieces"):
        await embedder.embed(["word " * 2000])


async def test_the_doctor_knows_which_models_the_server_has(ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama.url)
    monkeypatch.delenv("OLLAMA_API_KEY", raising=False)
    present, absent = await diagnose([f"ollama:{ollama.model}", "ollama:absent"])
    assert (present.status, absent.status) == ("ok", "problem")
    assert "ollama pull absent" in absent.detail


async def test_the_server_can_parse_loose_schemas(ollama, prefix):
    loose = {"city": {"type": "string", "pattern": "^P"}, "note": True, "rows": {"type": "array"}}
    schema, model = CITY | {"properties": loose}, connected(ollama, prefix)
    for request in ({"output_schema": schema}, {"tools": [ToolSchema("ship", "Ship.", schema)]}):
        reply = await model.generate(QUESTION, options={"max_tokens": 3}, **request)
        assert reply.usage.output_tokens == 3


@pytest.mark.parametrize("prefix", PREFIXES[:3])
@pytest.mark.parametrize("more", [{}, {"pair": tuple[bool, bool]}], ids=["strict", "tuple"])
async def test_a_simple_pattern_and_a_tuple_are_enforced(model, more):
    fields = {"code": Annotated[str, msgspec.Meta(pattern="^[A-Z]{3}$")], **more}
    result = await Agent(model, output=make_dataclass("Answer", fields.items()), max_repairs=0).run(
        QUESTION
    )
    assert result.status == "done", result.error
