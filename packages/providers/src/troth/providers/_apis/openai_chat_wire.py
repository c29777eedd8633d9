"""The parts of a Chat Completions response that are read. Any field may be absent or null."""

from typing import Any

import msgspec


class Function(msgspec.Struct):
    name: str | None = None
    arguments: Any = None


class CallFragment(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: Function | None = None
    extra_content: Any = None


class Part(msgspec.Struct):
    text: str | None = None
    thinking: "str | list[Part] | None" = None


class Delta(msgspec.Struct):
    """A piece of a streamed message, or the whole of a plain one."""

    content: str | list[Part] | None = None
    refusal: str | None = None
    tool_calls: list[CallFragment] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    extra_content: Any = None


class Choice(msgspec.Struct):
    delta: Delta | None = None
    message: Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class TokenDetails(msgspec.Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class Tokens(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: TokenDetails | None = None
    completion_tokens_details: TokenDetails | None = None
    prompt_cache_hit_tokens: int | None = None
    cost: Any = None
    is_byok: Any = None


class Chunk(msgspec.Struct):
    choices: list[Choice] | None = None
    usage: Tokens | None = None
    error: Any = None
    object: str | None = None
    service_tier: str | None = None


CHUNK = msgspec.json.Decoder(Chunk, strict=False)


def tier_terms(tier: str | None) -> dict[str, str]:
    """The service tier, if it is not the one that list prices are for."""
    return {"service_tier": tier} if tier and tier not in ("default", "auto", "on_demand") else {}
