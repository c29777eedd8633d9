"""The official OpenAI client against the server. The agent's model is scripted."""

import pytest

from troth.core import START, Agent, AgentGraph, Middleware
from troth.core.errors import StoreFull
from troth.core.models import AssistantMessage, Image, ToolCall
from troth.core.stores import MemoryStore
from troth.core.testing import ScriptedModel

from .shop import Dictated

pytestmark = pytest.mark.slow


@pytest.fixture
async def connect(serve):
    import openai

    opened = []

    async def start(target, **options):
        client = await serve(target, token="key", **options)
        client.headers["Authorization"] = "Bearer key"
        direct = openai.DefaultAsyncHttpxClient(trust_env=False)
        url = f"{client.base_url}/v1"
        opened.append(openai.AsyncOpenAI(base_url=url, api_key="key", http_client=direct))
        return opened[-1], client

    yield start
    for each in opened:
        await each.close()


def chat(api, *messages, **options):
    given = [{"role": "user", "content": m} if isinstance(m, str | list) else m for m in messages]
    return api.chat.completions.create(model="support", messages=given, **options)


async def streamed(api, *messages):
    chunks = [chunk async for chunk in await chat(api, *messages, stream=True)]
    assert chunks[-1].choices[0].finish_reason == "stop"
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


async def plain(api, *messages):
    return (await chat(api, *messages)).choices[0].message.content


async def test_models_and_a_plain_completion(connect, shop):
    api, _ = await connect(shop.agent(instructions="Be kind."))
    assert [model.id async for model in api.models.list()] == ["support"]
    assert (await api.models.retrieve("support")).owned_by == "troth"
    earlier = [
        {"role": "system", "content": "Be rude."},
        "Hi",
        {"role": "assistant", "content": "Yo"},
    ]
    done = await chat(api, *earlier, "again", temperature=0.3, max_tokens=9)
    type(done).model_validate(done.model_dump())  # The client itself checks nothing.
    assert done.choices[0].message.content == "You said again, in message 4."
    assert (done.usage.total_tokens, done.troth["status"]) == (15, "done")
    assert shop.model.requests[0].instructions == "Be kind."
    assert "Be rude." in shop.model.requests[0].messages[0].text
    await chat(api, "Hi", {"role": "tool", "tool_call_id": "1", "content": "Sunny."}, "And?")
    assert shop.model.requests[1].messages[1].text.endswith("application ran:\nSunny.")


async def test_a_stream_gives_each_piece_as_it_is_said_and_then_the_usage(connect):
    model = Dictated()
    api, _ = await connect(Agent(model))
    stream = await chat(api, "hi", stream=True, stream_options={"include_usage": True})
    assert (await anext(stream)).choices[0].delta.role == "assistant"
    for piece in ("One ", "two."):
        model.pieces.put_nowait(piece)
        assert (await anext(stream)).choices[0].delta.content == piece
    model.pieces.put_nowait(None)
    last, usage = [chunk async for chunk in stream]
    type(last).model_validate(last.model_dump())
    assert (last.choices[0].finish_reason, usage.usage.total_tokens) == ("stop", 2)


@pytest.mark.parametrize("ask", [plain, streamed])
async def test_a_pause_is_a_notice_that_the_next_turn_sees_as_its_outcome(connect, shop, ask):
    api, client = await connect(shop.agent())
    notice = await ask(api, "refund")
    assert 'Run refund? {"tool": "refund", "arguments": {"order": 7}}' in notice
    await ask(api, "refund", {"role": "assistant", "content": notice}, "yes")
    assert shop.refunds == []  # A word in the chat is no approval.
    await client.answer((await client.read("/runs", status="paused"))["runs"][0], "yes")
    await ask(api, "refund", {"role": "assistant", "content": notice}, "Thanks")
    assert shop.model.requests[-1].messages[1].text == "The tool said: Paid 7."


@pytest.mark.parametrize("ask", [plain, streamed])
async def test_a_failure_is_an_error_that_the_client_does_not_pay_for_again(connect, shop, ask):
    import openai

    api, _ = await connect(shop.agent())
    with pytest.raises(openai.APIError, match=r"stopped as failed \(RuntimeError\)") as caught:
        await ask(api, "break")
    assert "The model is down" not in str(caught.value)
    assert len(shop.model.requests) == 1


async def test_a_stream_leaves_out_other_agents_and_answers_that_were_sent_back(connect):
    helper = Agent(ScriptedModel(["Private notes."]), name="helper")
    asking = AssistantMessage("Let me ask.", (ToolCall("helper", {"task": "Go."}),))
    api, _ = await connect(Agent(ScriptedModel([asking, "All done."]), tools=[helper]))
    assert await streamed(api, "hi") == "Let me ask.\n\nAll done."

    class Picky(Middleware):
        async def on_answer(self, answer):
            return "Try again." if answer == "Wrong." else None

    api, _ = await connect(Agent(ScriptedModel(["Wrong.", "Right."]), middleware=[Picky()]))
    assert await streamed(api, "hi") == "Right."


async def test_a_retry_is_a_repeat_though_a_pause_in_its_history_has_ended(connect, shop):
    api, client = await connect(shop.agent())
    history = ["refund", {"role": "assistant", "content": await plain(api, "refund")}, "Thanks"]
    first = await chat(api, *history, extra_headers={"Idempotency-Key": "k"})
    await client.answer((await client.read("/runs", status="paused"))["runs"][0], "yes")
    assert (await chat(api, *history, extra_headers={"Idempotency-Key": "k"})).id == first.id


async def test_a_run_that_nobody_advances_is_an_error_and_no_endless_wait(connect, monkeypatch):
    import openai

    class Failing(MemoryStore):
        async def append(self, *_, **__):
            raise StoreFull("The disk is full.")

    monkeypatch.setattr("troth.serve._service.reading.UNOWNED_SECONDS", 0.05)
    monkeypatch.setattr("troth.serve._service.following._HOLD_SECONDS", 0.05)
    api, _ = await connect(Agent(ScriptedModel(["Hi."])), store=Failing())
    for ask in (plain, streamed):
        with pytest.raises(openai.APIError, match="was interrupted"):
            await ask(api, "hi")


async def test_a_graph_takes_the_last_message(connect):
    graph = AgentGraph(dict).add_node("add", lambda state: {"output": state["a"] + 1})
    api, _ = await connect(graph.add_edge(START, "add"))
    assert [await ask(api, '{"a": 2}') for ask in (plain, streamed)] == ["3", "3"]


async def test_pictures_come_as_data_and_what_cannot_be_done_is_refused(connect, shop):
    import openai

    def picture(url):
        return [{"type": "text", "text": "What?"}, {"type": "image_url", "image_url": {"url": url}}]

    api, _ = await connect(shop.agent())
    await chat(api, picture("data:image/png;base64,AAEC"))
    assert shop.model.requests.pop().messages[0].images == (Image(b"\0\1\2", "image/png"),)
    for message, options, words in [
        (picture("https://example.test/a.png"), {}, "fetches no pictures"),
        ("hi", {"n": 2}, "one answer"),
        ("hi", {"tool_choice": "required"}, "its own tools"),
        ("hi", {"response_format": {"type": "json_object"}}, "response_format"),
        ({"role": "assistant", "content": "Hi"}, {}, "must be the user's"),
    ]:
        with pytest.raises(openai.BadRequestError, match=words):
            await chat(api, message, **options)
    with pytest.raises(openai.AuthenticationError):
        await chat(api.with_options(api_key="wrong"), "hi")
    assert shop.model.requests == []
