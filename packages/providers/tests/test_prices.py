"""Costs, checked against the price library's own sums. The replies are scripted."""

import datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from troth.core import Agent, Budget
from troth.core.errors import UsageError
from troth.core.models import Price, Usage
from troth.providers import connect
from troth.providers._endpoint import find_endpoint
from troth.providers._prefixes import PROVIDERS
from troth.providers._prices import Tariff


def listed(model, vendor, context=None, **counts):
    usage = genai_prices.Usage(**counts)
    found = genai_prices.calc_price(usage, model, provider_id=vendor, price_context=context)
    return pytest.approx(float(found.total_price))


async def cost(server, model, body, **settings):
    server.will_send(body)
    return (await server.model(*model.split(":", 1), **settings).generate("Hi")).usage.cost


def chat_usage(chat, **more):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, **more}
    return chat.plain(content="Hi") | {"usage": usage}


@pytest.mark.parametrize("prefix", ["openai", "anthropic", "gemini", "groq", "mistral"])
def test_every_listed_model_costs_what_the_library_says(prefix):
    endpoint = find_endpoint(PROVIDERS[prefix].service, {}, api_key="")
    models = get_snapshot().find_provider(None, endpoint.vendor, None).models
    now = datetime.datetime.now(datetime.UTC)
    names = [m.id for m in models if m.get_prices(now).input_mtok and m.is_match(m.id)]
    assert len(names) > 10
    for name in names:
        for size in (5000, 400_000):
            counts = {"input_tokens": size, "output_tokens": 700}
            counts |= {"cache_read_tokens": 900, "cache_write_tokens": 300}
            charged = Tariff(name, endpoint, None).charged(Usage(**counts), {}, {})
            assert charged.cost == listed(name, endpoint.vendor, **counts), name


async def test_an_hours_cache_has_its_own_price(server, anthropic):
    usage = {"input_tokens": 10, "cache_creation_input_tokens": 1000}
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": 600}
    found = await cost(
        server, "anthropic:claude-sonnet-4-5", anthropic.plain("Hi") | {"usage": usage}
    )
    assert found == pytest.approx((10 * 3 + 400 * 3.75 + 600 * 6) / 1e6)


async def test_a_service_tier_has_its_own_price(server, chat):
    counts = {"input_tokens": 1000, "output_tokens": 100}
    found = await cost(server, "openai-chat:gpt-5", chat_usage(chat) | {"service_tier": "priority"})
    assert found == listed("gpt-5", "openai", {"service_tier": "priority"}, **counts)
    assert found != listed("gpt-5", "openai", **counts)


async def test_a_routers_own_bill_is_kept_and_the_users_price_beats_all(server, chat):
    body, price = chat_usage(chat, cost=0.25), Price(input=2, output=10)
    assert await cost(server, "openrouter:any/model", body) == 0.25
    assert await cost(server, "openrouter:any/model", body, price=price) == pytest.approx(0.003)
    assert await cost(server, "openai-chat:gpt-5", body, price=price) == pytest.approx(0.003)


@pytest.mark.parametrize("model", ["openai-chat:mine", "openai-chat:gpt-oss-20b", "azure:mine"])
async def test_an_unknown_price_is_unknown_and_a_cost_budget_refuses_it(server, chat, model):
    assert await cost(server, model, chat_usage(chat)) is None
    result = await Agent(server.model(*model.split(":"))).run("Hi", budget=Budget(cost=1))
    assert (type(result.error), len(server.seen)) == (UsageError, 1)
    assert "price" in str(result.error)


async def test_a_reply_without_counts_has_no_cost(server, chat):
    assert await cost(server, "openai-chat:gpt-5", chat.plain(content="Hi")) is None


async def test_a_listed_price_holds_a_cost_budget(server, chat):
    call = {"id": "a", "function": {"name": "absent", "arguments": "{}"}}
    server.will_send(chat_usage(chat) | chat.plain(tool_calls=[call]))
    result = await Agent(server.model(chat.prefix, "gpt-5")).run("Hi", budget=Budget(cost=0.004))
    assert (result.status, len(server.seen)) == ("limit", 2)


@pytest.mark.parametrize(
    ("model", "base_url", "known"),
    [
        ("ollama:gpt-5", None, False),
        ("gemini:gemma-3", None, False),
        ("gemini:models/gemini-2.5-flash", None, True),
        ("groq:openai/gpt-oss-20b", None, True),
        ("openai-chat:grok-4", "https://api.x.ai/v1", True),
        ("anthropic:claude-sonnet-4-5", "https://gateway.example", True),
    ],
)
def test_whose_list_applies(model, base_url, known):
    price = connect(model, base_url=base_url, api_key="").price
    assert (price is not None and price.input > 0) if known else price is None


async def test_compaction_is_billed(server, anthropic):
    steps = [
        {"type": kind, "input_tokens": 100, "output_tokens": 10}
        for kind in ("compaction", "message")
    ]
    body = anthropic.plain("Hi") | {
        "usage": {"input_tokens": 100, "output_tokens": 10, "iterations": steps}
    }
    assert await cost(server, "anthropic:claude-sonnet-4-5", body) == pytest.approx(900 / 1e6)


async def test_an_images_tokens_have_their_own_price(server, gemini):
    details = [{"modality": "IMAGE", "tokenCount": 1290}]
    usage = {
        "promptTokenCount": 9,
        "candidatesTokenCount": 1290,
        "candidatesTokensDetails": details,
    }
    found = await cost(
        server, "gemini:gemini-2.5-flash-image", gemini.plain() | {"usageMetadata": usage}
    )
    counts = {"input_tokens": 9, "output_tokens": 1290, "output_image_tokens": 1290}
    assert found == listed("gemini-2.5-flash-image", "google", **counts)
