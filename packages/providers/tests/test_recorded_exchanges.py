"""Traffic recorded from real services, sent again by a loopback server."""

import base64
import json
import random
from pathlib import Path

import msgspec
import pytest

from troth.core import Agent, Runner, ask, tool
from troth.core.models import ToolResult, UserMessage
from troth.providers import errors
from troth.providers._http.framing import JsonLines, ServerSentEvents

FOLDER = Path(__file__).resolve().parents[4] / "shared" / "data" / "exchanges"
NAMES = sorted(path.stem for path in FOLDER.glob("*.json"))
FINISHES = {"max-tokens": "length", "filter": "refusal", "refusal": "refusal", "safety": "refusal"}
ERRORS = {
    "overflow": errors.ContextOverflow,
    "401": errors.AuthenticationFailed,
    "bad-key": errors.AuthenticationFailed,
    "429": errors.RateLimited,
}

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the recordings are absent")


def load(name):
    recorded = json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))
    return recorded | {"api": recorded["api"].removesuffix("-responses")}


def named(name, table, default):
    return next((value for word, value in table.items() if word in name), default)


def split(body, how):
    chance, start = random.Random(1), 0
    longest = {"whole": 10**9, "ragged": 200, "tiny": 1 + len(body) // 5000}[how]
    while start < len(body):
        size = longest if how == "whole" else chance.randint(1, longest)
        yield body[start : start + size]
        start += size


def serve(server, name, how="whole"):
    recorded = load(name)
    headers = {"content-type": recorded["content_type"]}
    chunks = split(recorded["body"].encode(), how)
    server.will_send(*chunks, status=recorded["status"], headers=headers)
    return recorded


async def replay(server, name, how="whole", deltas=None):
    recorded = serve(server, name, how)
    on_delta = ([] if deltas is None else deltas).append if recorded["stream"] else None
    return await server.model(recorded["api"]).generate("Hi", on_delta=on_delta)


async def sent_back(server, name, edit=lambda message: message):
    """The reply, and the form that it takes in the next request."""
    reply, recorded = await replay(server, name), load(name)
    results = [ToolResult(call.id, call.name, "ok") for call in reply.tool_calls]
    history = [UserMessage("Hi"), edit(reply.message), *results, UserMessage("Go on.")]
    await server.model(recorded["api"]).generate(
        history, on_delta=len if recorded["stream"] else None
    )
    body = server.seen[1].body
    return reply, body["input"][1:-1] if "input" in body else body["messages"][1]


def test_every_recording_is_found():
    assert len(NAMES) == 71


@pytest.mark.parametrize("how", ["whole", "ragged", "tiny"])
@pytest.mark.parametrize("name", NAMES)
async def test_a_recording_reads_as_expected(server, name, how):
    recorded, deltas = load(name), []
    if recorded["expect"].get("error"):
        with pytest.raises(errors.ProviderError) as caught:
            await replay(server, name, how)
        assert type(caught.value) is named(name, ERRORS, errors.BadRequest)
        return
    reply = await replay(server, name, how, deltas)
    assert recorded["expect"] == {
        "text": reply.text,
        "tool_calls": [
            {"name": c.name, "arguments": c.malformed or c.arguments} for c in reply.tool_calls
        ],
        "input_tokens": reply.usage.input_tokens,
        "output_tokens": reply.usage.output_tokens,
    }
    assert "".join(deltas) == (reply.text if recorded["stream"] else "")
    assert reply.finish == named(name, FINISHES, "stop")
    assert len({c.id for c in reply.tool_calls} - {""}) == len(reply.tool_calls)


@pytest.mark.parametrize("name", [name for name in NAMES if "stream" in name])
def test_a_stream_gives_the_same_events_however_it_is_split(name):
    """The transport joins chunks that arrive together, so here they go straight to the framing."""
    body = load(name)["body"].encode()

    def events(chunks):
        framing = JsonLines() if name.startswith("ollama") else ServerSentEvents()
        return [event for chunk in chunks for event in framing.feed(chunk)] + framing.end()

    whole = events([body])
    assert whole
    assert events(split(body, "ragged")) == whole
    assert events(body[at : at + 1] for at in range(len(body))) == whole


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("openai-chat-deepseek-reasoning-tool-turn1", (512, 0, 60)),
        ("openai-responses-cached-tokens", (4012, 0, 0)),
        ("openai-responses-text", (0, 0, 128)),
        ("anthropic-cached-tokens", (1111, 418, 0)),
        ("gemini-cached-tokens", (3512, 0, 42)),
    ],
)
async def test_cached_and_reasoning_tokens_are_counted(server, name, counts):
    usage = (await replay(server, name)).usage
    assert (usage.cache_read_tokens, usage.cache_write_tokens, usage.reasoning_tokens) == counts


async def test_each_token_is_in_one_price_class(server):
    serve(server, "anthropic-cached-tokens")
    usage = (await server.model("anthropic", "claude-sonnet-4-5").generate("Hi")).usage
    assert usage.input_tokens == 1532
    assert usage.cost == pytest.approx((3 * 3 + 1111 * 0.3 + 418 * 3.75 + 33 * 15) / 1e6)


async def test_geminis_delay_is_read_from_the_body(server):
    with pytest.raises(errors.RateLimited) as caught:
        await replay(server, "gemini-error-429-retry-info")
    assert (caught.value.retry_after, caught.value.retryable) == (48, True)


def any_tool(name, ran, pause=False):
    async def run(id: str = "", city: str = "", x: int = 0) -> str:
        """Stands for the tool that was recorded."""
        ran.append(name)
        return f"{await ask('Go on?') if pause else 'ok'}"

    return tool(run, name=name)


async def second_request(server, tmp_path, pair):
    """Turn 1 is stored, and another Runner with another model object sends turn 2."""
    first = serve(server, f"{pair}-turn1")
    server.will_send(status=400)
    url, watch = f"sqlite:///{tmp_path}/runs.db", {"on_event": id} if first["stream"] else {}

    def agent():
        waiting = any_tool(first["expect"]["tool_calls"][0]["name"], [], pause=True)
        others = {c["name"] for c in first["expect"]["tool_calls"]} - {waiting.name}
        tools = [waiting, *(any_tool(name, []) for name in sorted(others))]
        return Agent(server.model(first["api"], first["model"]), tools=tools)

    async with Runner(url) as runner:
        pending = (await runner.run(agent(), "Hi", run_id="r", **watch)).pending
    async with Runner(url) as runner:
        answers = {question.id: f"answer {n}" for n, question in enumerate(pending)}
        await runner.resume(agent(), "r", answers=answers)
    assert len(server.seen) == 2
    return server.seen[1].body, load(f"{pair}-turn2")["request"]


@pytest.mark.parametrize(
    ("pair", "field"),
    [
        ("openai-chat-deepseek-reasoning-tool", "reasoning_content"),
        ("ollama-thinking-tool", "thinking"),
    ],
)
async def test_reasoning_goes_back_as_accepted_after_a_restart(server, tmp_path, pair, field):
    sent, accepted = await second_request(server, tmp_path, pair)
    assert sent["messages"][1][field] == next(
        m[field] for m in accepted["messages"] if m.get(field)
    )


async def test_a_signed_block_goes_back_first_and_unchanged(server, tmp_path):
    sent, accepted = await second_request(server, tmp_path, "anthropic-thinking-tool")
    assert sent["messages"][1] == accepted["messages"][1]
    assert sent["messages"][1]["content"][0]["type"] == "thinking"
    first = server.seen[0].body
    assert sent | {"messages": sent["messages"][:1]} == first


async def test_a_reasoning_item_goes_back_with_its_successor(server, tmp_path):
    sent, accepted = await second_request(server, tmp_path, "openai-responses-reasoning-tool")
    _, reasoning, call, output = sent["input"]
    assert [reasoning, call] == [
        accepted["input"][1],
        accepted["input"][2] | {"status": "completed"},
    ]
    assert output == accepted["input"][3] | {"output": "answer 0"}
    assert (sent["store"], sent["include"]) == (False, accepted["include"])


@pytest.mark.parametrize(
    ("pair", "calls"), [("gemini-stream-signature-tool", 1), ("gemini-parallel-tool-calls", 3)]
)
async def test_a_signature_stays_on_its_call(server, tmp_path, pair, calls):
    def signatures(body):
        signed = (part.get("thoughtSignature", "") for part in body["contents"][1]["parts"])
        return [
            base64.urlsafe_b64decode(text.replace("+", "-").replace("/", "_")) for text in signed
        ]

    sent, accepted = await second_request(server, tmp_path, pair)
    _, asked, answered = sent["contents"]
    assert signatures(sent) == signatures(accepted)
    assert signatures(sent)[0]
    assert ["functionCall" in part for part in asked["parts"]] == [True] * calls
    results = [part["functionResponse"]["response"]["output"] for part in answered["parts"]]
    assert (answered["role"], results) == ("user", [f"answer {n}" for n in range(calls)])


async def test_reasoning_is_dropped_with_a_successor_that_was_filtered(server):
    def without_calls(message):
        return msgspec.structs.replace(message, text="Removed.", tool_calls=())

    _, sent = await sent_back(server, "openai-responses-reasoning-tool-turn1", without_calls)
    assert sent[0] == {"role": "assistant", "content": "Removed."}
    assert "rs_" not in str(sent)
    assert "fc_" not in str(sent)


async def test_streamed_items_go_back_as_they_were_finished(server):
    name = "openai-responses-stream-commentary-phase"
    _, sent = await sent_back(server, name)
    events = [
        json.loads(line[5:]) for line in load(name)["body"].splitlines() if line[:5] == "data:"
    ]
    assert sent[:3] == [e["item"] for e in events if e["type"] == "response.output_item.done"]
    assert sent[1]["phase"] == "commentary"


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("anthropic-stream-thinking", ["thinking", "text"]),
        ("anthropic-stream-redacted-thinking", ["redacted_thinking", "redacted_thinking", "text"]),
    ],
)
async def test_streamed_thinking_goes_back_whole(server, name, kinds):
    reply, sent = await sent_back(server, name)
    first = sent["content"][0]
    assert [block["type"] for block in sent["content"]] == kinds
    assert json.dumps(first.get("signature") or first["data"]) in load(name)["body"]
    assert first.get("thinking", "") == reply.message.reasoning


async def test_parallel_calls_both_run_though_the_reason_is_stop(server):
    recorded, ran = serve(server, "ollama-stream-parallel-tool-calls"), []
    serve(server, "ollama-stream-text")
    names = [call["name"] for call in recorded["expect"]["tool_calls"]]

    agent = Agent(server.model("ollama"), tools=[any_tool(name, ran) for name in set(names)])
    assert (await agent.run("Hi", on_event=id)).status == "done"
    assert sorted(ran) == sorted(names)
    assert len({m["tool_call_id"] for m in server.seen[1].body["messages"][2:]}) == 2


async def test_a_call_that_a_recorded_limit_cut_never_runs(server):
    name, ran = "openai-responses-stream-max-tokens-mid-tool-call", []
    streamed = await replay(server, name)
    result = await Agent(server.model("openai"), tools=[any_tool("add", ran)]).run(
        "Hi", on_event=id
    )
    assert (ran, "token limit" in str(result.error)) == ([], True)
    server.script.clear()
    server.will_send(json.loads(load(name)["body"].rpartition("data: ")[2])["response"])
    assert await server.model("openai").generate("Hi") == streamed


async def test_streamed_reasoning_details_go_back_as_one_signed_block(server):
    reply, sent = await sent_back(server, "openai-chat-openrouter-stream-reasoning-details")
    (block,) = sent["reasoning_details"]
    assert block["text"] == reply.message.reasoning
    assert len(block["signature"]) > 100
    assert "reasoning" not in sent


async def test_thinking_parts_go_back_as_parts(server):
    reply, sent = await sent_back(server, "openai-chat-mistral-stream-thinking-content-list")
    assert reply.message.reasoning.endswith("So, the answer is 144.")
    assert sent["content"] == [
        {"type": "thinking", "thinking": [{"type": "text", "text": reply.message.reasoning}]},
        {"type": "text", "text": "144"},
    ]


async def test_a_thought_signature_goes_back(server):
    name = "openai-chat-gemini-compat-tool-call-empty-id"
    _, sent = await sent_back(server, name)
    received = json.loads(load(name)["body"])["choices"][0]["message"]
    assert sent["extra_content"] == received["extra_content"]
