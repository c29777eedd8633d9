"""Synthetic bodies, for what the recordings lack."""

import pytest

from troth.core import Agent
from troth.core.errors import ModelError, UsageError
from troth.core.models import ToolCall, ToolResult, UserMessage


def call(name=None, arguments=None, **more):
    return {"function": {"name": name, "arguments": arguments}, **more}


async def streamed(server, api, *chunks, **response):
    server.will_send(*chunks, **response)
    deltas = []
    return await server.model(api.prefix).generate("Hi", on_delta=deltas.append), deltas


async def test_unicode_line_separators_stay_text(server, api):
    text = "a\u2028b\u2029c\x85d\x0be😀"
    body = b"\xef\xbb\xbf" + (api.delta(content=text) + api.end).replace(b"\n", b"\r\n")
    reply, deltas = await streamed(server, api, *(bytes([byte]) for byte in body))
    assert (reply.text, deltas) == (text, [text])


@pytest.mark.parametrize(
    ("halves", "text"),
    [([rb"\ud83d"], "<"), ([b"\xf0\x9f"], "<\ufffd"), ([rb"\ud83d", rb"\ude00"], "<😀>")],
)
async def test_half_a_character_does_not_lose_the_reply(server, api, halves, text):
    pieces = zip(["<#", "#>"], halves, strict=False)
    events = (api.delta(content=piece).replace(b"#", half) for piece, half in pieces)
    reply, deltas = await streamed(server, api, *events, api.end)
    assert reply.text == "".join(deltas) == text


async def test_the_end_marker_needs_no_line_break(server, api):
    reply, _ = await streamed(server, api, api.delta(content="Hi"), api.end.rstrip())
    assert reply.text == "Hi"


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "ollama"], indirect=True)
@pytest.mark.parametrize("then", ["drop", "hang"])
async def test_nothing_after_the_end_marker_matters(server, api, then):
    reply, _ = await streamed(server, api, api.delta(content="Hi"), api.end, "junk\n\n", then=then)
    assert reply.text == "Hi"


async def test_a_server_may_ignore_the_request_to_stream(server, api):
    reply, deltas = await streamed(server, api, api.plain(content="Hi"))
    assert (reply.text, deltas) == ("Hi", ["Hi"])


async def test_a_negative_token_count_is_no_count(server, chat):
    usage = chat.event({"choices": [], "usage": {"prompt_tokens": -1, "completion_tokens": -1}})
    reply, _ = await streamed(server, chat, chat.delta(content="Hi"), usage, chat.end)
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (0, 0)


async def test_an_async_listener_is_refused(server, chat):
    async def listen(text):
        raise AssertionError

    with pytest.raises(UsageError, match="plain function"):
        await server.model(chat.prefix).generate("Hi", on_delta=listen)


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "gemini"], indirect=True)
async def test_comments_and_unknown_events_are_skipped(server, api):
    noise = ': wait\n\nevent: ping\ndata: alive\n\nretry: 5\ndata:\n\ndata: {"type": "new"}\n\n'
    reply, _ = await streamed(server, api, noise, api.delta(content="Hi"), api.end)
    assert (reply.text, reply.model) == ("Hi", f"{api.prefix}:m")


async def test_an_unknown_finish_reason_is_a_stop(server, chat):
    reply, _ = await streamed(server, chat, chat.delta("novel", content="Hi"), chat.end)
    assert (reply.text, reply.finish) == ("Hi", "stop")


@pytest.mark.parametrize(
    "fragments",
    [
        pytest.param(
            [
                call("f", '{"n":', index=0, id="a"),
                call("f", '{"n":', index=1, id="b"),
                call(None, "1}", index=0),
                call("", "2}", index=1, id=""),
            ],
            id="interleaved",
        ),
        pytest.param(
            [call("f", '{"n":', id="a"), call(None, "1}"), call("f", '{"n":2}', id="b")],
            id="no index",
        ),
        pytest.param(
            [call("f", '{"n":1}', index=0, id="a"), call("f", '{"n":2}', index=0, id="b")],
            id="always index 0",
        ),
        pytest.param([call("f", '{"n":1}', id=""), call("f", {"n": 2}, id="")], id="no ids"),
        pytest.param(
            [call("f", part, index=n, id="a") for n in (1, 2) for part in ("", '{"n":', f"{n}}}")],
            id="name and id repeated",
        ),
    ],
)
async def test_fragments_of_parallel_calls_are_joined(server, chat, fragments):
    deltas = (chat.delta(tool_calls=[fragment]) for fragment in fragments)
    first, second = (await streamed(server, chat, *deltas, chat.end))[0].tool_calls
    assert [(c.name, c.arguments) for c in (first, second)] == [("f", {"n": 1}), ("f", {"n": 2})]
    assert "" != first.id != second.id != ""


async def test_a_signature_goes_back_on_the_call_that_carried_it(server, chat):
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    calls = chat.delta(tool_calls=[call("f", "{}", id="a", **signed), call("g", "{}", id="b")])
    reply, _ = await streamed(server, chat, calls, chat.end)
    history = [UserMessage("Hi"), reply.message, ToolResult("a", "f", ""), ToolResult("b", "g", "")]
    await server.model(chat.prefix).generate(history, on_delta=len)
    sent = server.seen[1].body["messages"][1]["tool_calls"]
    assert [c.get("extra_content") for c in sent] == [signed["extra_content"], None]


@pytest.mark.parametrize(
    "text",
    ['{"n": 1', "[1]", '"n"', "{'n': 1}", '{"n": NaN}', r'{"n": "\ud83d"}']
    + ['{"n":' * depth + "1" + "}" * depth for depth in (65, 100_000)],
    ids=lambda text: text[:12],
)
async def test_arguments_that_are_no_json_object_are_kept_as_malformed(server, api, text):
    server.will_send(api.plain(tool_calls=[call("f", text, id="a")]))
    reply = await server.model(api.prefix).generate("Hi")
    assert reply.tool_calls == (ToolCall("f", {}, "a", malformed=text),)


@pytest.mark.parametrize("nothing", ["", None, "null", "{}", {}])
async def test_a_call_may_have_no_arguments(server, api, nothing):
    server.will_send(api.plain(tool_calls=[call("f", nothing, id="a")]))
    assert (await server.model(api.prefix).generate("Hi")).tool_calls == (ToolCall("f", {}, "a"),)


@pytest.mark.parametrize("arguments", ["", '{"all": fal'])
async def test_a_call_cut_by_the_token_limit_never_runs(server, chat, arguments):
    wiped = []

    def wipe(all: bool = True) -> None:
        """Wipe files."""
        wiped.append(all)

    cut = chat.delta("length", tool_calls=[call("wipe", arguments, index=0, id="a")])
    reply, _ = await streamed(server, chat, cut, chat.end)
    result = await Agent(server.model(chat.prefix), tools=[wipe]).run("Hi", on_event=id)
    assert (reply.finish, reply.tool_calls[0].malformed) == ("length", arguments)
    assert isinstance(result.error, ModelError)
    assert "token limit" in str(result.error)
    assert wiped == []


@pytest.mark.parametrize("api", ["chat", "ollama"], indirect=True)
async def test_an_agent_recovers_from_malformed_arguments(server, api):
    def double(n: int) -> int:
        """Double a number."""
        return 2 * n

    server.will_send(api.plain(tool_calls=[call("double", '{"n": '), call("double", {"n": 21})]))
    server.will_send(api.plain(content="42"))
    result = await Agent(server.model(api.prefix), tools=[double]).run("Double 21.")
    _, asked, failed, doubled = server.seen[1].body["messages"]
    assert (result.output, doubled["content"]) == ("42", "42")
    assert failed["content"].startswith("Error: ")
    assert [c["id"] for c in asked["tool_calls"]] == [m["tool_call_id"] for m in (failed, doubled)]


async def test_a_refusal_keeps_its_words(server, chat):
    server.will_send(chat.plain(content=None, refusal="Not that."))
    reply = await server.model(chat.prefix).generate("Hi")
    assert (reply.finish, reply.text, reply.refusal) == ("refusal", "", "Not that.")
