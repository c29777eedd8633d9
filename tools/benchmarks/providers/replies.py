"""Scripted replies with the fields of the real ones. Each API gives a body and a stream."""

import json
from collections.abc import Callable
from typing import Any

from benchmarks.providers.work import INPUT_TOKENS

Json = dict[str, Any]
Replies = tuple[Json, list[str]]
_ID = "0123456789abcdefghijklmn"


def compact(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


def _named(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {compact({'type': kind, **fields})}\n\n"


def _responses(model: str, pieces: list[str]) -> Replies:
    text = "".join(pieces)
    part = {"type": "output_text", "annotations": [], "logprobs": [], "text": text}
    item = {"id": f"msg_{_ID}", "type": "message", "role": "assistant"}
    done = item | {"status": "completed", "content": [part]}
    begun = {"id": f"resp_{_ID}", "object": "response", "created_at": 1790000000, "model": model}
    begun |= dict.fromkeys(("error", "incomplete_details", "instructions", "usage"))
    begun |= {"status": "in_progress", "output": [], "tools": [], "tool_choice": "auto"}
    begun |= {"parallel_tool_calls": True, "temperature": 1.0, "top_p": 1.0, "metadata": {}}
    begun |= {"reasoning": {"effort": "medium"}, "text": {"format": {"type": "text"}}}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": len(pieces),
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": INPUT_TOKENS + len(pieces),
    }
    whole = begun | {"status": "completed", "output": [done], "usage": usage}
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    empty = item | {"status": "in_progress", "content": []}
    events = [
        ("created", {"response": begun}),
        ("output_item.added", {"output_index": 0, "item": empty}),
        ("content_part.added", place | {"part": part | {"text": ""}}),
        *(("output_text.delta", place | {"delta": piece, "logprobs": []}) for piece in pieces),
        ("output_text.done", place | {"text": text, "logprobs": []}),
        ("content_part.done", place | {"part": part}),
        ("output_item.done", {"output_index": 0, "item": done}),
        ("completed", {"response": whole}),
    ]
    return whole, [
        _named(f"response.{kind}", sequence_number=n, **fields)
        for n, (kind, fields) in enumerate(events)
    ]


def _chat(model: str, pieces: list[str]) -> Replies:
    head = {"id": f"chatcmpl-{_ID}", "created": 1790000000, "model": model}
    head |= {"service_tier": "default", "system_fingerprint": "fp_0123456789"}
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": len(pieces),
        "total_tokens": INPUT_TOKENS + len(pieces),
        "prompt_tokens_details": {"cached_tokens": 0, "audio_tokens": 0},
        "completion_tokens_details": {"reasoning_tokens": 0, "audio_tokens": 0},
    }

    def choices(finish: str | None = None, **fields: Json) -> list[Json]:
        return [{"index": 0, **fields, "logprobs": None, "finish_reason": finish}]

    def chunk(chosen: list[Json], counts: Json | None = None) -> str:
        fields = {"object": "chat.completion.chunk", "choices": chosen, "usage": counts}
        return f"data: {compact(head | fields)}\n\n"

    message = {"role": "assistant", "content": "".join(pieces), "refusal": None, "annotations": []}
    whole = {"object": "chat.completion", "choices": choices("stop", message=message)}
    return head | whole | {"usage": usage}, [
        chunk(choices(delta={"role": "assistant", "content": "", "refusal": None})),
        *(chunk(choices(delta={"content": piece})) for piece in pieces),
        chunk(choices("stop", delta={})),
        chunk([], usage),
        "data: [DONE]\n\n",
    ]


def _anthropic(model: str, pieces: list[str]) -> Replies:
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": len(pieces)}
    usage |= {"cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
    begun = {"id": f"msg_{_ID}", "type": "message", "role": "assistant", "model": model}
    begun |= {"content": [], "stop_reason": None, "stop_sequence": None}
    begun |= {"usage": usage | {"output_tokens": 1, "service_tier": "standard"}}
    stop = {"stop_reason": "end_turn", "stop_sequence": None}
    whole = {"content": [{"type": "text", "text": "".join(pieces)}], "usage": usage}
    deltas = ({"type": "text_delta", "text": piece} for piece in pieces)
    return begun | stop | whole, [
        _named("message_start", message=begun),
        _named("content_block_start", index=0, content_block={"type": "text", "text": ""}),
        *(_named("content_block_delta", index=0, delta=delta) for delta in deltas),
        _named("content_block_stop", index=0),
        _named("message_delta", delta=stop, usage=usage),
        _named("message_stop"),
    ]


def _gemini(model: str, pieces: list[str]) -> Replies:
    def reply(text: str, tokens: int) -> Json:
        candidate = {"content": {"parts": [{"text": text}], "role": "model"}, "index": 0}
        finish = {"finishReason": "STOP"} if tokens == len(pieces) else {}
        usage = {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": tokens,
            "totalTokenCount": INPUT_TOKENS + tokens,
            "promptTokensDetails": [{"modality": "TEXT", "tokenCount": INPUT_TOKENS}],
        }
        names = {"modelVersion": model, "responseId": _ID}
        return {"candidates": [candidate | finish], "usageMetadata": usage, **names}

    events = [f"data: {compact(reply(piece, n))}\r\n\r\n" for n, piece in enumerate(pieces, 1)]
    return reply("".join(pieces), len(pieces)), events


def _ollama(model: str, pieces: list[str]) -> Replies:
    def line(text: str) -> Json:
        head = {"model": model, "created_at": "2026-09-21T12:00:00.000001Z"}
        return head | {"message": {"role": "assistant", "content": text}, "done": False}

    end = {"done": True, "done_reason": "stop"}
    end |= {"prompt_eval_count": INPUT_TOKENS, "eval_count": len(pieces)}
    end |= {f"{stage}_duration": 10**8 for stage in ("total", "load", "prompt_eval", "eval")}
    lines = [*map(line, pieces), line("") | end]
    return line("".join(pieces)) | end, [f"{compact(each)}\n" for each in lines]


REPLIES: dict[str, Callable[[str, list[str]], Replies]] = {
    "openai": _responses,
    "openai-chat": _chat,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
}
