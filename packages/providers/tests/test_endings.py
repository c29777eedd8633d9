"""The ways in which a reply ends. The bodies are synthetic, since no recording has these."""

import pytest

from troth.core import Agent, Runner
from troth.core.models import UserMessage
from troth.providers.errors import BadRequest, ContextOverflow, Overloaded, ProviderError


@pytest.fixture
def wiped():
    return []


@pytest.fixture
def wipe(wiped):
    def wipe(all: bool = True) -> None:
        """Wipe files."""
        wiped.append(all)

    return wipe


@pytest.mark.parametrize("arguments", ["", '{"all": fal', None])
async def test_an_anthropic_call_cut_by_the_limit_never_runs(
    server, anthropic, wipe, wiped, arguments
):
    use = {"type": "tool_use", "id": "a", "name": "wipe", "input": {}}
    if arguments is None:
        server.will_send({"content": [use], "stop_reason": "max_tokens"})
    else:
        piece = anthropic.piece(0, partial_json=arguments)
        server.will_send(anthropic.start(0, **use), piece, anthropic.stop("max_tokens"))
    model = server.model("anthropic")
    reply = await model.generate("Hi", on_delta=len)
    result = await Agent(model, tools=[wipe]).run("Hi", on_event=id)
    assert (reply.finish, reply.tool_calls[0].malformed) == ("length", arguments or "")
    assert (wiped, "token limit" in str(result.error)) == ([], True)


async def test_an_overload_after_one_delta_is_neither_saved_nor_repeated(server, anthropic):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    server.will_send(anthropic.delta(content="Half an"), b"event: error\n" + anthropic.event(error))
    events = []
    async with Runner() as runner:
        agent = Agent(server.model("anthropic", retries=2))
        result = await runner.run(agent, "Hi", run_id="r", on_event=events.append)
        journal = await runner.export("r")
    assert (type(result.error), result.error.retryable, len(server.seen)) == (Overloaded, True, 1)
    assert [event.text for event in events if hasattr(event, "text")] == ["Half an"]
    assert "Half an" not in journal


@pytest.mark.parametrize(
    ("prefix", "body", "words"),
    [
        (
            "anthropic",
            {"content": [], "stop_reason": "refusal", "stop_details": {"explanation": "Not that."}},
            "Not that.",
        ),
        ("gemini", {"promptFeedback": {"blockReason": "OTHER"}}, "OTHER"),
        ("gemini", {"candidates": [{"finishReason": "RECITATION"}]}, "RECITATION"),
        ("gemini", {"candidates": [{"finishReason": "OTHER"}]}, "OTHER"),
        (
            "openai",
            {
                "status": "incomplete",
                "output": [],
                "incomplete_details": {"reason": "content_filter"},
            },
            "",
        ),
    ],
)
async def test_a_refusal_is_a_finish_reason(server, prefix, body, words):
    server.will_send(body)
    reply = await server.model(prefix).generate("Hi")
    assert (reply.finish, reply.text, reply.refusal) == ("refusal", "", words)


@pytest.mark.parametrize(
    ("prefix", "body"),
    [
        ("anthropic", {"content": [], "stop_reason": "schema_enforcement_failed"}),
        ("gemini", {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
    ],
)
async def test_a_reply_that_the_vendor_disowns_may_be_retried(server, prefix, body):
    server.will_send(body)
    with pytest.raises(ProviderError, match="simplify") as caught:
        await server.model(prefix).generate("Hi")
    assert caught.value.retryable


def failed(code):
    response = {"instructions": "Explain rate limits.", "error": {"code": code, "message": "No"}}
    return {"type": "response.failed", "response": response}


@pytest.mark.parametrize(
    ("event", "kind"),
    [
        (failed("server_error"), Overloaded),
        (failed("invalid_prompt"), BadRequest),
        ({"type": "response.failed"}, Overloaded),
        ({"type": "error", "code": "context_length_exceeded", "message": "No"}, ContextOverflow),
    ],
)
async def test_a_failure_in_a_responses_stream(server, responses, event, kind):
    server.will_send(responses.delta(content="Hel"), responses.event(event))
    with pytest.raises(ProviderError) as caught:
        await server.model("openai").generate("Hi", on_delta=len)
    assert type(caught.value) is kind


@pytest.mark.parametrize("ending", ["", "\n", "\r\n\r\n"])
async def test_a_gemini_stream_may_fail_with_bare_json(server, gemini, ending):
    error = '{\n  "error": {\n    "code": 503,\n    "message": "Busy"\n  }\n}'
    server.will_send(gemini.delta(content="Hel"), error + ending)
    with pytest.raises(Overloaded, match="Busy"):
        await server.model("gemini").generate("Hi", on_delta=len)


async def test_a_paused_turn_is_sent_back_until_it_ends(server):
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "x"}}
    first = [{"type": "text", "text": "Looking. "}, search]
    last = [{"type": "text", "text": "Found."}]
    usage = {
        "input_tokens": 100,
        "output_tokens": 10,
        "server_tool_use": {"web_search_requests": 1},
    }
    server.will_send({"content": first, "stop_reason": "pause_turn", "usage": usage})
    server.will_send({"content": last, "stop_reason": "end_turn", "usage": usage})
    model, deltas = server.model("anthropic", "claude-sonnet-4-5"), []
    reply = await model.generate("Hi", on_delta=deltas.append)
    await model.generate([UserMessage("Hi"), reply.message, UserMessage("Thanks.")])
    assert (reply.text, reply.finish) == ("".join(deltas), "stop") == ("Looking. Found.", "stop")
    assert reply.usage.cost == pytest.approx(2 * (100 * 3e-6 + 10 * 15e-6 + 0.01))
    assert [seen.body["messages"][1]["content"] for seen in server.seen[1:]] == [
        first,
        first + last,
    ]


async def test_a_turn_that_never_stops_pausing_is_cut(server, anthropic):
    server.will_send(anthropic.plain(content=".") | {"stop_reason": "pause_turn"})
    reply = await server.model("anthropic").generate("Hi")
    assert (reply.finish, len(server.seen)) == ("length", 11)


@pytest.mark.parametrize(
    ("prefix", "body"),
    [
        (
            "anthropic",
            {"content": [{"type": "thinking", "thinking": "Hm"}], "stop_reason": "max_tokens"},
        ),
        ("openai", {"status": "incomplete", "output": [{"type": "reasoning", "id": "Hm"}]}),
    ],
)
async def test_reasoning_that_a_limit_cut_is_not_sent_back(server, prefix, body):
    server.will_send(body)
    reply = await server.model(prefix).generate("Hi")
    await server.model(prefix).generate([UserMessage("Hi"), reply.message, UserMessage("Go on.")])
    assert (reply.finish, "Hm" in str(server.seen[1].body)) == ("length", False)


async def test_geminis_streamed_text_is_joined_but_a_signed_part_is_not(server, gemini):
    signed = {"text": "", "thoughtSignature": "c2ln"}
    parts = [{"text": "Hm", "thought": True}, {"text": "He"}, {"text": "llo"}, signed]
    events = (gemini.event({"candidates": [{"content": {"parts": [part]}}]}) for part in parts)
    server.will_send(*events, gemini.end)
    model = server.model("gemini")
    reply = await model.generate("Hi", on_delta=len)
    await model.generate([UserMessage("Hi"), reply.message, UserMessage("Go on.")], on_delta=len)
    assert (reply.text, reply.message.reasoning) == ("Hello", "Hm")
    assert server.seen[1].body["contents"][1]["parts"] == [parts[0], {"text": "Hello"}, signed]


@pytest.mark.parametrize("api", ["chat", "anthropic"], indirect=True)
async def test_no_arguments_and_no_finish_reason_is_a_cut(server, api):
    call = {"id": "a", "function": {"name": "wipe", "arguments": ""}}
    server.will_send(api.delta(tool_calls=[call]), api.end)
    reply = await server.model(api.prefix).generate("Hi", on_delta=len)
    assert reply.tool_calls[0].malformed == ""


@pytest.mark.parametrize(
    ("schema", "text"), [(None, "Checking.\n\n{}"), ({"type": "object"}, "{}")]
)
async def test_commentary_is_no_part_of_a_typed_answer(server, responses, schema, text):
    events, deltas = [], []
    for index, (phase, words) in enumerate([("commentary", "Checking."), ("final_answer", "{}")]):
        item = responses.plain(content=words)["output"][0] | {"phase": phase}
        events += [{"type": "response.output_text.delta", "delta": words, "output_index": index}]
        events += [{"type": "response.output_item.done", "item": item}]
    server.will_send(*map(responses.event, events), responses.end)
    reply = await server.model("openai").generate(
        "Hi", output_schema=schema, on_delta=deltas.append
    )
    assert (reply.text, "".join(deltas)) == (text, "Checking.\n\n{}")


async def test_words_before_a_hosted_tool_are_no_part_of_a_typed_answer(server):
    texts = [{"type": "text", "text": text} for text in ("Searching.", "{}")]
    blocks = [texts[0], {"type": "web_search_tool_result"}, {"type": ["odd"]}, texts[1]]
    server.will_send({"content": blocks, "stop_reason": "end_turn"})
    reply = await server.model("anthropic").generate("Hi", output_schema={"type": "object"})
    assert reply.text == "{}"


async def test_words_before_geminis_code_are_no_part_of_a_typed_answer(server):
    parts = [{"text": "Adding."}, {"codeExecutionResult": {"output": "2"}}, {"text": "{}"}]
    server.will_send({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]})
    assert (
        await server.model("gemini").generate("Hi", output_schema={"type": "object"})
    ).text == "{}"


async def test_a_plain_reply_needs_no_finish_reason_for_a_call_without_arguments(server, chat):
    server.will_send(chat.plain(None, tool_calls=[{"function": {"name": "ping", "arguments": ""}}]))
    assert (await server.model(chat.prefix).generate("Hi")).tool_calls[0].malformed is None
