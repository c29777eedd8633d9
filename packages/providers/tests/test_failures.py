"""Synthetic failures, and the error that each becomes."""

import socket

import pytest

from troth.providers import connect
from troth.providers.errors import (
    AuthenticationFailed,
    BadRequest,
    ContextOverflow,
    Overloaded,
    ProviderError,
    RateLimited,
    StreamCut,
    Unreachable,
)


async def failure(model, on_delta=None):
    with pytest.raises(ProviderError) as caught:
        await model.generate("Hi", on_delta=on_delta)
    return caught.value


@pytest.mark.parametrize(
    ("status", "body", "kind", "retryable", "said"),
    [
        (401, {"detail": "Invalid key"}, AuthenticationFailed, False, "Invalid key. Check the key"),
        (403, "", AuthenticationFailed, False, "_API_KEY"),
        (429, {"error": {"message": "Slow down"}}, RateLimited, True, "429: Slow down"),
        (429, {"error": {"code": "insufficient_quota"}}, RateLimited, False, "quota"),
        (402, {"message": "No credit"}, RateLimited, False, "No credit"),
        (400, {"error": "Your credit balance is too low"}, RateLimited, False, "quota"),
        (
            400,
            {"error": {"code": "tool_use_failed", "failed_generation": "billing_error"}},
            BadRequest,
            True,
            "400",
        ),
        (422, {"detail": [{"input": "maximum context length"}]}, BadRequest, False, "422"),
        (400, {"error": "Bad", "message": "prompt is too long"}, ContextOverflow, False, "400"),
        (408, "", Overloaded, True, "408"),
        (502, "<h1>Bad\ngateway</h1>", Overloaded, True, "Bad gateway"),
        (529, [{"error": {"message": "Busy"}}], Overloaded, True, "529: Busy"),
        (400, {"error": {"code": "context_length_exceeded"}}, ContextOverflow, False, "window"),
        (400, {"error": "The maximum context length is 8"}, ContextOverflow, False, "is 8"),
        (500, {"error": "input exceeds the available context size"}, ContextOverflow, False, "500"),
        (404, {"error": "model 'm' not found"}, BadRequest, False, "server has this model"),
        (422, {"detail": [{"loc": ["seed"]}]}, BadRequest, False, "seed"),
        (400, b"\xff" * 50_000, BadRequest, False, "…"),
        (400, "[" * 50_000, BadRequest, False, "…"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_status_becomes_a_typed_error(server, api, status, body, kind, retryable, said):
    server.will_send(body, status=status)
    error = await failure(server.model(api.prefix))
    assert (type(error), error.status, error.retryable) == (kind, status, retryable)
    assert str(error).startswith(f"{api.prefix}:m at {server.url}")
    assert said in str(error)
    assert len(str(error)) < 1000


@pytest.mark.parametrize(
    ("reported", "kind"),
    [
        ({"type": "overloaded_error", "message": "Busy"}, Overloaded),
        ({"code": 429, "message": "Slow down"}, RateLimited),
        ({"code": "503"}, Overloaded),
        ("the input length exceeds the context length", ContextOverflow),
        ("the runner stopped", ProviderError),
    ],
)
async def test_an_error_inside_a_200_is_an_error(server, api, reported, kind):
    server.will_send(api.delta(content="Hel"), api.event({"error": reported}), api.end)
    server.will_send({"error": reported})
    model = server.model(api.prefix)
    assert [type(await failure(model, on_delta)) for on_delta in (len, None)] == [kind, kind]


@pytest.mark.parametrize(
    "event",
    [
        'event: error\ndata: {"message": "Busy", "code": 503}\n\n',
        'data: {"object": "error", "message": "Busy", "code": 503}\n\n',
        'data: {"choices": [{"error": {"code": 502}}]}\n\n',
        'data: {"choices": [{"delta": {}, "finish_reason": "error"}]}\n\n',
    ],
)
async def test_the_other_places_of_an_error_in_a_chat_stream(server, chat, event):
    server.will_send(chat.delta(content="Hel"), event, chat.end)
    assert type(await failure(server.model(chat.prefix), len)) is Overloaded


@pytest.mark.parametrize("then", ["end", "drop"])
async def test_a_stream_that_is_cut_at_any_byte_is_no_reply(server, api, then):
    body = (api.delta(content="Hé") + api.end).rstrip()
    for size in range(len(body)):
        server.will_send(body[:size], then=then)
    model = server.model(api.prefix)
    assert {type(await failure(model, len)) for _ in body} == {StreamCut}


async def test_a_plain_reply_that_is_cut_is_no_reply(server, api):
    server.will_send('{"message": ', then="drop")
    assert type(await failure(server.model(api.prefix))) is StreamCut


@pytest.mark.parametrize(
    "body",
    ["", "<html>Log in</html>", {}, [1], {"choices": [], "message": 3}, '{"error":' + "[" * 10**5],
    ids=lambda body: str(body)[:12],
)
async def test_a_body_that_is_no_reply_points_at_the_address(server, api, body):
    server.will_send(body)
    error = await failure(server.model(api.prefix))
    assert (type(error), error.retryable) == (ProviderError, False)
    assert "`base_url`" in str(error)


async def test_a_stream_without_a_message_is_no_reply(server, chat):
    server.will_send(chat.end)
    assert "without a message" in str(await failure(server.model(chat.prefix), len))


async def test_an_endless_reply_is_refused(server, chat):
    server.will_send(*[b"x" * 2**20] * 129, then="hang")
    assert "over 128 MiB" in str(await failure(server.model(chat.prefix), len))


async def test_a_closed_port_is_unreachable(api):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        error = await failure(connect(f"{api.prefix}:m", base_url=url, retries=0))
    assert (type(error), error.retryable) == (Unreachable, True)
    assert ("ollama serve" in str(error)) == (api.prefix == "ollama")


async def test_silence_before_a_reply_is_unreachable(server, chat):
    server.will_send(status=None, then="hang")
    error = await failure(server.model(chat.prefix, timeout=0.2))
    assert type(error) is Unreachable
    assert "`timeout`" in str(error)


async def test_silence_inside_a_reply_is_a_cut(server, chat):
    server.will_send(chat.delta(content="Hel"), then="hang")
    assert type(await failure(server.model(chat.prefix, timeout=0.5), len)) is StreamCut


async def test_a_redirect_is_named_and_not_followed(server, api):
    server.will_send(status=307, headers={"location": "/elsewhere"})
    assert "/elsewhere" in str(await failure(server.model(api.prefix)))
    assert len(server.seen) == 1
