"""The options that every API takes, each in that API's own words."""

import pytest

from troth.core.errors import UsageError
from troth.core.models import ToolSchema
from troth.providers.errors import BadRequest

TOOLS = [ToolSchema("add", "Adds.", {"type": "object", "properties": {}})]
COMMON = {"max_tokens": 50, "temperature": 0.5, "top_p": 0.9}


async def body_of(server, model, settings=None, **request):
    server.will_send(status=400)
    with pytest.raises(BadRequest):
        await server.model(*model.split(":"), options=settings).generate("Hi", **request)
    return server.seen[-1].body


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("openai-chat:m", COMMON | {"stop": ["."]}),
        ("openai-chat:gpt-5", {"max_completion_tokens": 50, "max_tokens": None}),
        ("azure:deployment", {"max_completion_tokens": 50}),
        ("anthropic:m", COMMON | {"stop_sequences": ["."], "stop": None}),
        (
            "gemini:m",
            {
                "generationConfig": {
                    "maxOutputTokens": 50,
                    "temperature": 0.5,
                    "topP": 0.9,
                    "stopSequences": ["."],
                },
                "temperature": None,
            },
        ),
    ],
)
async def test_common_settings(server, model, expected):
    body = await body_of(server, model, COMMON | {"stop": "."})
    assert {name: body.get(name) for name in expected} == expected


def thinking(**config):
    return {"generationConfig": {"thinkingConfig": config}}


BUDGET = {"thinking": {"type": "enabled", "budget_tokens": 2048}, "output_config": None}
ADAPTIVE = {"thinking": {"type": "adaptive", "display": "summarized"}}
ADAPTIVE["output_config"] = {"effort": "low"}


@pytest.mark.parametrize(
    ("model", "effort", "expected"),
    [
        ("openai:gpt-5.6", "high", {"reasoning": {"effort": "high"}}),
        ("openai-chat:gpt-5.6", "high", {"reasoning_effort": "high"}),
        ("anthropic:claude-sonnet-4-5-20250929", "low", BUDGET),
        ("anthropic:claude-sonnet-4-20250514", "low", BUDGET),
        ("anthropic:claude-opus-4-1", "low", BUDGET),
        ("anthropic:claude-3-7-sonnet-latest", "low", BUDGET),
        ("anthropic:claude-opus-4-6", "low", ADAPTIVE),
        ("anthropic:claude-sonnet-5", "minimal", ADAPTIVE),
        ("anthropic:claude-sonnet-5", "none", {"thinking": {"type": "disabled"}}),
        ("gemini:gemini-2.5-flash", "none", thinking(includeThoughts=False, thinkingBudget=0)),
        ("gemini:gemini-3-pro", "low", thinking(includeThoughts=True, thinkingLevel="LOW")),
        ("ollama:qwen3", "none", {"think": False}),
        ("ollama:gpt-oss", "high", {"think": "high"}),
    ],
)
async def test_effort_is_never_dropped(server, model, effort, expected):
    body = await body_of(server, model, {"reasoning_effort": effort}, tools=TOOLS)
    assert {name: body.get(name) for name in expected} == expected


async def test_a_call_can_take_back_an_option(server, api):
    model, settings = f"{api.prefix}:m", COMMON | {"reasoning_effort": "low"}
    undone = await body_of(server, model, settings, options=dict.fromkeys(settings))
    assert undone == await body_of(server, model)


async def test_openais_refusal_of_tools_with_reasoning_points_to_responses(server):
    said = "Function tools with reasoning_effort are not supported in /v1/chat/completions."
    server.will_send({"error": {"message": said}}, status=400)
    with pytest.raises(BadRequest, match=r"connect\('openai:gpt-5\.6'\)"):
        await server.model("openai-chat", "gpt-5.6").generate("Hi", tools=TOOLS)


@pytest.mark.parametrize(
    ("settings", "limit", "budget", "streamed"),
    [
        ({"reasoning_effort": "low"}, 18_432, 2048, None),
        ({"reasoning_effort": "max"}, 32_000, 24_576, True),
        ({"reasoning_effort": "high", "max_tokens": 4000}, 4000, 2000, None),
        ({"thinking": {"type": "enabled", "budget_tokens": 40_000}}, 44_096, 40_000, True),
    ],
)
async def test_anthropics_limit_leaves_room_to_answer(server, settings, limit, budget, streamed):
    body = await body_of(server, "anthropic:claude-haiku-4-5", settings)
    found = (body["max_tokens"], body["thinking"]["budget_tokens"], body.get("stream"))
    assert found == (limit, budget, streamed)


async def test_a_long_anthropic_reply_is_streamed_though_nobody_listens(server, anthropic):
    server.will_send(anthropic.delta(content="Hi"), anthropic.end)
    reply = await server.model("anthropic").generate("Hi", options={"max_tokens": 64_000})
    assert (reply.text, server.seen[0].body["stream"]) == ("Hi", True)


HOUR = {"type": "ephemeral", "ttl": "1h"}


@pytest.mark.parametrize(
    ("settings", "tools", "marker"),
    [
        (None, [], None),
        (None, TOOLS, {"type": "ephemeral"}),
        ({"cache_control": None}, TOOLS, None),
        ({"cache_control": HOUR}, [], HOUR),
    ],
)
async def test_anthropic_caches_where_another_turn_is_likely(server, settings, tools, marker):
    body = await body_of(server, "anthropic:m", settings, tools=tools, instructions="Be brief.")
    marked = [{"type": "text", "text": "Be brief.", "cache_control": marker}]
    assert (body.get("cache_control"), body["system"]) == (
        marker,
        marked if marker else "Be brief.",
    )


async def test_a_vendors_hosted_tool_goes_beside_the_requests_own(server):
    body = await body_of(server, "openai:m", {"tools": [{"type": "web_search"}]}, tools=TOOLS)
    assert [tool["type"] for tool in body["tools"]] == ["function", "web_search"]


async def test_a_vendors_option_merges_with_what_troth_sets(server):
    schema = {"type": "object", "properties": {"a": {"type": "string"}}}
    settings = {"text": {"verbosity": "low"}, "reasoning": {"summary": "auto"}, "store": True}
    own = {"reasoning_effort": "low", "max_tokens": 20}
    body = await body_of(server, "openai:m", settings, output_schema=schema, options=own)
    assert body["text"].keys() == {"format", "verbosity"}
    assert body["reasoning"] == {"summary": "auto", "effort": "low"}
    assert (body["store"], body["max_output_tokens"]) == (True, 20)


async def test_a_vendors_setting_beside_effort_does_not_displace_it(server):
    settings = thinking(includeThoughts=False) | {"reasoning_effort": "low"}
    body = await body_of(server, "gemini:gemini-2.5-pro", settings)
    assert body["generationConfig"]["thinkingConfig"] == {
        "includeThoughts": False,
        "thinkingBudget": 2048,
    }
    body = await body_of(server, "openai:gpt-5", {"include": ["file_search_call.results"]})
    assert body["include"] == ["reasoning.encrypted_content", "file_search_call.results"]


async def test_gemini_is_asked_to_mix_hosted_tools_with_functions(server):
    body = await body_of(
        server, "gemini:gemini-3-pro", {"tools": [{"googleSearch": {}}]}, tools=TOOLS
    )
    assert body["toolConfig"] == {"includeServerSideToolInvocations": True}


async def test_a_limit_with_no_room_to_think_is_refused(server):
    with pytest.raises(UsageError, match="over 1024 tokens to think"):
        await body_of(server, "anthropic:claude-haiku-4-5", COMMON | {"reasoning_effort": "low"})


async def test_gemini_gets_only_the_later_of_a_level_and_a_budget(server):
    own = thinking(thinkingBudget=99)
    body = await body_of(server, "gemini:gemini-3-pro", {"reasoning_effort": "low"}, options=own)
    assert body["generationConfig"]["thinkingConfig"] == {
        "includeThoughts": True,
        "thinkingBudget": 99,
    }
