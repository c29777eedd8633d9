"""Event streams: their content, their ids, and their readers. The models are scripted."""

import asyncio
import socket

import pytest

from troth.core import START, Agent, AgentGraph, Middleware, ask
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.supervisors import ModelSplit, SupervisorAgent
from troth.tool_guard import Checks, mask_secrets

from .shop import Dictated, all_events, events_in, following


def types(events):
    return [event["type"] for event in events]


async def test_a_pause_and_its_answer_are_told_in_order(serve, shop):
    client = await serve(shop.agent())
    run = await client.start("refund")
    before = await all_events(client, run)
    assert types(before) == [
        "started",
        "message",
        "call_started",
        "asked",
        "call_waiting",
        "stopped",
    ]
    assert before[2]["arguments"] == {"order": 7}
    assert (before[3]["question"], before[3]["key"]) == (run["pending"][0], before[2]["key"])
    async with following(client, run, before[-1]["at"]) as held:
        await client.answer(run, "yes")
        after = [event async for event in events_in(held) if event["type"] != "text"]
    assert types(after) == [
        "answered",
        "resumed",
        "call_started",
        "call_finished",
        "message",
        "stopped",
    ]
    assert (after[2]["arguments"], after[3]["output"]) == ({"order": 7}, "Paid 7.")
    assert after[-1]["text"] == after[-2]["text"] == "The tool said: Paid 7."
    assert await all_events(client, run) == before + after


async def test_a_stream_goes_on_from_every_id_and_then_says_that_it_has_ended(serve, shop):
    client = await serve(shop.agent())
    run = await client.start("look")
    events = await all_events(client, run)
    for index, event in enumerate(events[:-1]):
        assert await all_events(client, run, event["at"]) == events[index + 1 :]
    path = f"/runs/{run['id']}/events"
    await client.expect(204, "GET", path, headers={"Last-Event-ID": events[-1]["at"]})
    assert "no event's id" in await client.refusal(422, "GET", path, headers={"Last-Event-ID": "x"})


async def test_tool_calls_show_arguments_and_refusals_and_no_secrets(serve, shop):
    client = await serve(shop.agent())
    events = await all_events(client, await client.start("look"))
    started = [event["arguments"] for event in events if event["type"] == "call_started"]
    assert started == [{"order": 1}, {"order": 2}, {"order": 3}]
    assert [e["refused_by"] for e in events if e["type"] == "call_failed"] == ["MaxTries"]
    assert str(events).count("[masked]") == 2
    assert "hunter2" not in str(events)


async def test_text_streams_live_and_a_client_that_left_goes_on_in_mid_reply(serve):
    model = Dictated()
    client = await serve(Agent(model))
    run = await client.start("hi", wait=0)
    async with following(client, run) as reply:
        model.pieces.put_nowait("one\n\ndata: ")
        events = events_in(reply)
        _, first = await anext(events), await anext(events)
        await events.aclose()
    model.pieces.put_nowait("two")
    async with following(client, run, first["at"]) as reply:
        events = events_in(reply)
        second = await anext(events)
        model.pieces.put_nowait(None)
        message, stopped = [event async for event in events]
    assert (first["text"], second["text"]) == ("one\n\ndata: ", "two")
    assert first["key"] == second["key"] == message["key"]
    assert message["text"] == stopped["text"] == "one\n\ndata: two"


async def test_a_reader_that_reads_nothing_holds_up_neither_the_run_nor_another(serve):
    model = Dictated()
    client = await serve(Agent(model))
    run = await client.start("hi", wait=0)
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", client.base_url.port))
        stalled.sendall(
            f"GET /runs/{run['id']}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        )
        async with following(client, run) as reply:
            for piece in [*["x" * 10_000] * 800, None]:  # More than the sockets can hold.
                model.pieces.put_nowait(piece)
            body = await reply.aread()
    assert (body.count(b"event: text"), body.count(b"event: stopped")) == (800, 1)


async def test_another_server_on_the_store_can_follow_the_run(serve, shop, monkeypatch):
    monkeypatch.setattr("troth.core._runner.tail._POLL_SECONDS", 0.01)
    owner, other = await serve(shop.agent()), await serve(shop.agent())
    run = await owner.start("hold", wait=0)
    await shop.holding.wait()
    assert (await other.read(f"/runs/{run['id']}"))["status"] == "running"
    async with following(other, run) as reply:
        shop.release.set()
        events = [event async for event in events_in(reply)]
    assert events[-1]["text"] == "The tool said: Released."
    await owner.read(f"/runs/{run['id']}", wait=30)
    assert events == await all_events(owner, run)


async def test_streams_are_limited_and_one_that_closes_makes_room(serve, shop):
    client = await serve(shop.agent(), streams=1)
    run = await client.start("hold", wait=0)
    async with following(client, run) as first:
        said = await client.refusal(429, "GET", f"/runs/{run['id']}/events")
        assert said.startswith("too_many_streams")
        shop.release.set()
        await first.aread()
    assert (await all_events(client, run))[-1]["status"] == "done"


async def test_a_graph_tells_of_its_nodes(serve):
    async def check(state):
        return {"ok": await ask("Fine?", expect=bool)}

    def fail(state):
        raise ValueError("No.")

    graph = AgentGraph(dict).add_node("check", check).add_node("fail", fail)
    client = await serve(graph.add_edge(START, "check").add_edge("check", "fail"))
    run = await client.answer(await client.start({}), True)
    calls = [e for e in await all_events(client, run) if e["type"].startswith("call_")]
    assert [(event["type"][5:], event["name"]) for event in calls] == [
        *(("started", "check"), ("waiting", "check"), ("started", "check"), ("finished", "check")),
        *(("started", "fail"), ("failed", "fail")),
    ]
    assert (calls[3]["output"], calls[5]["error"]) == ({"ok": True}, "ValueError: No.")


async def test_a_lead_s_decisions_are_not_chat_and_a_team_s_answer_is_its_text(serve):
    lead = ScriptedModel(['{"subtasks": [{"id": 1, "instruction": "Read it."}]}', "It is sound."])
    cheap = ScriptedModel(["No faults."], name="cheap")
    reader = Agent(cheap, name="reader", description="Reads.")
    client = await serve(SupervisorAgent(ModelSplit(planner=lead, executor=cheap), agents=[reader]))
    events = await all_events(client, await client.start("Check."))
    said = [event["text"] for event in events if event["type"] == "message" and event["text"]]
    assert said == ["No faults.", "It is sound."]
    assert events[-1]["text"] == "It is sound."


class Rethink(Middleware):
    async def on_model(self, request, proceed):
        await proceed(request)
        return await proceed(request.replace(instructions="Again."))


@pytest.mark.parametrize(
    ("middleware", "script", "shown"),
    [
        (Checks(output=mask_secrets), ["Use postgresql://a:hunter2@db"], "a:[masked]@db"),
        (Rethink(), lambda request: request.instructions or "hunter2", "Again."),
        (Rethink(), lambda r: ToolCall("no") if len(r.messages) < 2 else "Done.", "Done."),
    ],
)
async def test_a_reader_ends_up_with_what_middleware_let_out(serve, middleware, script, shown):
    may_speak = asyncio.Event()

    class Wait(Middleware):
        async def on_model(self, request, proceed):
            await may_speak.wait()
            return await proceed(request)

    client = await serve(Agent(ScriptedModel(script), middleware=[Wait(), middleware]))
    run, text = await client.start("hi", wait=0), ""
    async with following(client, run) as reply:
        may_speak.set()
        events = [event async for event in events_in(reply)]
    for event in events[:-2]:  # The pieces alone, without the last whole message.
        if event["type"] in ("text", "message"):
            text = event["text"] if event["type"] == "message" else text + event["text"]
    assert text == events[-2]["text"]
    assert text.endswith(shown)
