"""Histories that are trimmed, edited or moved to another provider. The replies are scripted."""

import re

import msgspec
import pytest

from troth.core import Agent, Middleware
from troth.core.models import AssistantMessage, ToolCall, ToolResult, UserMessage, last_messages
from troth.providers.errors import BadRequest

STALE = {
    "type": "error",
    "error": {
        "type": "invalid_request_error",
        "message": "messages.1.content.0: Invalid `signature` in `thinking` block",
    },
}


def thinking_turn(n):
    thought = {"type": "thinking", "thinking": "", "signature": f"signed-{n}"}
    call = {"type": "tool_use", "id": f"toolu_{n}", "name": "count", "input": {"n": n}}
    return {"content": [thought, call], "stop_reason": "tool_use"}


def count(n: int) -> int:
    """Count on."""
    return n + 1


def signatures(seen):
    return re.findall(r"signed-\d", str(seen.body))


def rounds(*ids):
    history = [UserMessage("Hi")]
    for n, id in enumerate(ids):
        history += [AssistantMessage(tool_calls=(ToolCall("count", {"n": n}, id),))]
        history += [ToolResult(id, "count", str(n + 1))]
    return history


async def body_for(server, prefix, history, name="m"):
    server.script.clear()
    server.will_send(status=400)
    with pytest.raises(BadRequest):
        await server.model(prefix, name).generate(history)
    return server.seen[-1].body


async def test_an_agents_prefix_stays_the_same(server, anthropic):
    for n in (1, 2):
        server.will_send(thinking_turn(n))
    server.will_send(anthropic.plain(content="No JSON."))
    server.will_send(anthropic.plain(content='{"value": 3}'))
    agent = Agent(server.model("anthropic"), instructions="Count.", tools=[count], output=int)
    assert (await agent.run("Hi")).output == 3
    for before, after in zip(server.seen, server.seen[1:], strict=False):
        assert after.body["messages"][: len(before.body["messages"])] == before.body["messages"]
        assert all(after.body[part] == before.body[part] for part in ("system", "tools"))
    assert signatures(server.seen[-1]) == ["signed-1", "signed-2"]


async def test_stale_blocks_are_dropped_once_and_fresh_ones_kept(server, anthropic):
    class ChangesInstructions(Middleware):
        async def on_model(self, request, proceed):
            late = len(request.messages) > 1
            return await proceed(request.replace(instructions="New." if late else "Old."))

    server.will_send(thinking_turn(1))
    server.will_send(STALE, status=400)
    server.will_send(thinking_turn(2))
    server.will_send(anthropic.plain(content="3"))
    agent = Agent(server.model("anthropic"), tools=[count], middleware=[ChangesInstructions()])
    assert (await agent.run("Hi")).output == "3"
    assert [signatures(seen) for seen in server.seen] == [[], ["signed-1"], [], ["signed-2"]]
    assert server.seen[3].body["messages"][:3] == server.seen[2].body["messages"]


async def test_a_refusal_that_dropping_reasoning_cannot_cure_is_raised(server):
    server.will_send(thinking_turn(1))
    server.will_send(STALE, status=400)
    result = await Agent(server.model("anthropic"), tools=[count]).run("Hi")
    assert (type(result.error), len(server.seen)) == (BadRequest, 3)
    with pytest.raises(BadRequest):
        await server.model("anthropic").generate("No reasoning here.")
    assert len(server.seen) == 4


async def test_reasoning_that_another_account_encrypted_is_dropped(server, responses):
    first = responses.plain(content="Hm.")
    first["output"].insert(0, {"type": "reasoning", "id": "rs_1", "encrypted_content": "signed-1"})
    server.will_send(first)
    server.will_send(
        {"error": {"message": "The encrypted content could not be verified."}}, status=400
    )
    server.will_send(responses.plain(content="Yes."))
    model = server.model("openai")
    history = [UserMessage("Hi"), (await model.generate("Hi")).message, UserMessage("Sure?")]
    assert (await model.generate(history)).text == "Yes."
    assert [signatures(seen) for seen in server.seen] == [[], ["signed-1"], []]


async def test_signed_reasoning_reaches_no_other_model(server, api):
    server.will_send(thinking_turn(1))
    said = (await server.model("anthropic").generate("Hi")).message
    history = [UserMessage("Hi"), said, ToolResult("toolu_1", "count", "2")]
    body = await body_for(server, api.prefix, history, name="another")
    assert (signatures(server.seen[1]), "count" in str(body)) == ([], True)


async def test_an_edit_to_a_message_is_what_is_sent(server):
    turn = thinking_turn(1)
    turn["content"].insert(1, {"type": "text", "text": "Her PIN is 4417."})
    server.will_send(turn)
    said = (await server.model("anthropic").generate("Hi")).message
    history = [UserMessage("Hi"), msgspec.structs.replace(said, text="Redacted.")]
    body = await body_for(server, "anthropic", history)
    assert [block["type"] for block in body["messages"][1]["content"]] == ["text", "tool_use"]
    assert "4417" not in str(body)


@pytest.mark.parametrize(
    ("prefix", "name", "allowed"),
    [
        ("anthropic", "m", r"[\w-]+"),
        ("openai", "m", r"[\w-]{1,64}"),
        ("openai-chat", "gpt-5", r".{1,40}"),
        ("mistral", "m", r"[A-Za-z0-9]{9}"),
    ],
)
async def test_foreign_call_ids_are_made_to_fit_and_stay_put(server, prefix, name, allowed):
    def ids(body):
        return re.findall(r"'(?:id|call_id|tool_call_id|tool_use_id)': '([^']*)'", str(body))

    history = rounds("functions.count:0", "call_0", "call_0", "x" * 80, "")
    found = ids(await body_for(server, prefix, history, name))
    assert found[::2] == found[1::2]
    assert len(set(found)) == 5
    assert all(re.fullmatch(allowed, id) for id in found)
    assert ids(await body_for(server, prefix, history[:7], name)) == found[:6]


async def test_vendors_that_insist_on_reasoning_get_a_stand_in(server):
    deepseek = await body_for(server, "deepseek", rounds("a"))
    assert deepseek["messages"][1]["reasoning_content"] == ""
    old_gemini = await body_for(server, "gemini", rounds("a"), "gemini-2.5-flash")
    assert "thoughtSignature" not in str(old_gemini)


async def test_mistral_gets_no_user_message_right_after_a_result(server):
    body = await body_for(server, "mistral", [*rounds("a"), UserMessage("Stop.")])
    assert [m["role"] for m in body["messages"][2:]] == ["tool", "assistant", "user"]


async def test_an_empty_reply_is_left_out_of_the_next_request(server, api):
    history = [UserMessage("Hi"), AssistantMessage(" "), UserMessage("Hello?")]
    assert not re.search(
        "'role': '(assistant|model)'", str(await body_for(server, api.prefix, history))
    )


@pytest.mark.parametrize(
    ("prefix", "turns", "call", "result"),
    [
        ("anthropic", "messages", "'tool_use'", "'tool_result'"),
        ("gemini", "contents", "functionCall", "functionResponse"),
    ],
)
async def test_a_history_trimmed_at_any_budget_is_a_valid_request(
    server, prefix, turns, call, result
):
    pair = (ToolCall("count", id="x"), ToolCall("count", id="y"))
    history = [*rounds("a", "b"), AssistantMessage(tool_calls=pair)]
    history += [ToolResult(c.id, c.name, "") for c in pair] + rounds("c")
    for budget in range(1, len(history) + 1):
        sent = (await body_for(server, prefix, last_messages(history, budget)))[turns]
        assert sent[0]["role"] == "user"
        calls, results = ([str(turn).count(word) for turn in sent] for word in (call, result))
        assert [0, *calls] == [*results, 0]


async def test_invalid_arguments_from_one_model_go_on_at_anthropic(server, chat, anthropic):
    class Switches(Middleware):
        async def on_model(self, request, proceed):
            if len(request.messages) == 1:
                return await proceed(request)
            return await server.model("anthropic").generate(request.messages, tools=request.tools)

    broken = {"id": "functions.count:0", "function": {"name": "count", "arguments": '{"n": '}}
    server.will_send(chat.plain(tool_calls=[broken]))
    server.will_send(anthropic.plain(content="Sorry."))
    agent = Agent(server.model(chat.prefix), tools=[count], middleware=[Switches()])
    assert (await agent.run("Hi")).output == "Sorry."
    _, (call,), (result,) = (turn["content"] for turn in server.seen[1].body["messages"])
    assert (call["input"], result["is_error"], result["tool_use_id"]) == ({}, True, call["id"])


@pytest.mark.parametrize("prefix", ["anthropic", "gemini"])
async def test_a_blank_message_is_sent_as_something(server, prefix):
    assert "'text': '(Empty.)'" in str(await body_for(server, prefix, [UserMessage("")]))
