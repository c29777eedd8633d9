"""Paid calls to the vendors' own servers. `TROTH_LIVE=1` runs those whose keys are set.

`TROTH_LIVE_MODELS`, a list such as "anthropic:claude-opus-5 groq:NAME", replaces the models.
"""

import os
import struct
import zlib
from dataclasses import dataclass

import pytest

from troth.core import Agent, Runner, ask
from troth.core.errors import UsageError
from troth.core.models import Image, ToolResult, ToolSchema, UserMessage
from troth.providers import connect, connect_embedder
from troth.providers.errors import AuthenticationFailed

USUAL_MODELS = """openai:gpt-5-mini openai-chat:gpt-5-mini anthropic:claude-haiku-4-5
    gemini:gemini-flash-latest deepseek:deepseek-chat groq:openai/gpt-oss-20b
    mistral:mistral-small-latest openrouter:openai/gpt-5-mini"""
MODELS = (os.environ.get("TROTH_LIVE_MODELS") or USUAL_MODELS).split()
# Those that see images, take an effort, and cache prompts.
MAIN_MODELS = [name for name in MODELS if name.startswith(("openai:", "anthropic:", "gemini:"))]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = ToolSchema("weather", "Give today's weather in a city.", CITY)

if os.environ.get("TROTH_LIVE") != "1":
    pytest.skip("It pays vendors. Set TROTH_LIVE=1 and their keys.", allow_module_level=True)

either_way = pytest.mark.parametrize("on_delta", [None, len], ids=["plain", "streamed"])
main_models = pytest.mark.parametrize("name", MAIN_MODELS)


def if_keyed(connector, name, **settings):
    try:
        return connector(name, **settings)
    except UsageError as error:
        pytest.skip(str(error))


@pytest.fixture(params=MODELS)
def name(request):
    return request.param


@pytest.fixture
def model(name):
    return if_keyed(connect, name, options={"max_tokens": 4000})


@either_way
async def test_text(model, on_delta):
    reply = await model.generate("What is the capital of France?", on_delta=on_delta)
    assert ("Paris" in reply.text, reply.finish) == (True, "stop")
    assert reply.usage.input_tokens > 0 < reply.usage.output_tokens


@either_way
async def test_a_token_limit(model, on_delta):
    reply = await model.generate(
        "Write a long poem.", options={"max_tokens": 16}, on_delta=on_delta
    )
    assert reply.finish == "length"


async def test_structured_output(model):
    @dataclass
    class Answer:
        city: str
        population: int = 0

    result = await Agent(model, output=Answer, max_repairs=0).run("What is the capital of France?")
    assert (result.error, result.output.city) == (None, "Paris")


@main_models
@pytest.mark.parametrize("on_event", [None, id], ids=["plain", "streamed"])
async def test_reasoning_and_parallel_tools_across_a_restart(name, tmp_path, caplog, on_event):
    async def weather(city: str) -> str:
        """Give today's weather in a city."""
        return await ask(f"The weather in {city}?")

    caplog.set_level("INFO", "troth")
    agent = Agent(if_keyed(connect, name, options={"reasoning_effort": "low"}), tools=[weather])
    url, prompt = f"sqlite:///{tmp_path}/runs.db", "Get the weather in Oslo and in Lima, at once."
    async with Runner(url) as runner:
        result = await runner.run(agent, prompt, run_id="r", on_event=on_event)
    while result.pending:
        answers = {question.id: "Hail." for question in result.pending}
        async with Runner(url) as runner:
            result = await runner.resume(agent, "r", answers=answers, on_event=on_event)
    assert (result.error, "hail" in result.output.lower()) == (None, True)
    assert "reasoning_dropped" not in caplog.text


@pytest.mark.parametrize("first", MAIN_MODELS)
async def test_a_conversation_comes_from_another_vendor(first, model):
    asked = [UserMessage("Use the tool to get the weather in Oslo.")]
    said = (await if_keyed(connect, first).generate(asked, tools=[WEATHER])).message
    results = [ToolResult(call.id, call.name, "Hail.") for call in said.tool_calls]
    reply = await model.generate([*asked, said, *results], tools=[WEATHER])
    assert "hail" in reply.text.lower()


def red_square():
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 64, 64, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + b"\xff\0\0" * 64) * 64))
    return Image(b"\x89PNG\r\n\x1a\n" + head + pixels + chunk(b"IEND", b""), "image/png")


@main_models
async def test_an_image(model):
    reply = await model.generate(UserMessage("What colour is this?", images=(red_square(),)))
    assert "red" in reply.text.lower()


@main_models
async def test_a_long_prompt_is_read_from_the_cache(model):
    rules = "\n".join(f"Rule {n}: answer question number {n} briefly." for n in range(900))
    replies = [await model.generate("Hi", instructions=rules, tools=[WEATHER]) for _ in range(3)]
    assert any(reply.usage.cache_read_tokens for reply in replies)


@pytest.mark.usefixtures("model")
async def test_a_wrong_key(name):
    with pytest.raises(AuthenticationFailed):
        await connect(name, api_key="not-a-real-key").generate("Hi")


@pytest.mark.parametrize("name", ["openai:text-embedding-3-small", "gemini:gemini-embedding-001"])
async def test_embeddings(name):
    embedder = if_keyed(connect_embedder, name, options={"dimensions": 256})
    assert list(map(len, (await embedder.embed(["A cat.", "A bank."])).vectors)) == [256, 256]
