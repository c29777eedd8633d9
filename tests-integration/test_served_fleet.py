"""Two servers and a worker on real Postgres and Temporal. The models are scripted."""

import asyncio
import contextlib
import json

import httpx
import pytest

from troth.core import Agent, ask, sleep
from troth.core.models import AssistantMessage, Model, Reply, ToolCall, ToolResult, Usage
from troth.core.testing import ScriptedModel
from troth.serve import ServeError, create_app
from troth.tool_guard import Policy
from troth.trace import Trace


class Site:
    def __init__(self, stack, address, store):
        self._stack, self._address, self.store = stack, address, store

    async def fleet(self, target):
        from troth.temporal import Fleet

        fleet = Fleet(target, temporal=self._address, store=self.store)
        return await self._stack.enter_async_context(fleet)

    async def worker(self, target, **options):
        from troth.temporal import Worker

        worker = Worker(await self.fleet(target), drain_seconds=0, **options)
        await self._stack.enter_async_context(worker)

    async def server(self, target, *, has_fleet=True):
        import socket

        import uvicorn

        place = {"fleet": await self.fleet(target)} if has_fleet else {"store": self.store}
        config = uvicorn.Config(create_app(target, **place), log_config=None, ws="none")
        listener, server = socket.create_server(("127.0.0.1", 0)), uvicorn.Server(config)
        server.capture_signals = contextlib.nullcontext
        serving = asyncio.create_task(server.serve([listener]))

        async def stop():
            server.should_exit = True
            await serving

        self._stack.push_async_callback(stop)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        client = httpx.AsyncClient(base_url=url, timeout=60, trust_env=False, verify=False)
        client.app = config.app
        return await self._stack.enter_async_context(client)


@pytest.fixture
async def site(temporal_address, pg_store_url):
    async with contextlib.AsyncExitStack() as stack:
        yield Site(stack, temporal_address, pg_store_url)


async def events_in(reply):
    async for line in reply.aiter_lines():
        if line.startswith("data: {"):
            yield json.loads(line[6:])


def support(refunds):
    async def refund(order: int) -> str:
        refunds.append(order)
        return "Paid."

    def script(request):
        is_over = isinstance(request.messages[-1], ToolResult)
        return "Refunded." if is_over else ToolCall("refund", {"order": 7})

    model = ScriptedModel(script)
    return Agent(model, name="support", tools=[refund], middleware=[Policy(ask="refund")])


@pytest.mark.parametrize("has_fleet", [True, False])
async def test_each_replica_streams_and_answers_any_run(site, has_fleet):
    refunds, on_a_server = [], []
    agent = support(on_a_server if has_fleet else refunds)
    one, two = [await site.server(agent, has_fleet=has_fleet) for _ in range(2)]
    if has_fleet:
        await site.worker(support(refunds))
    run = (await one.post("/runs?wait=60", json={"input": "Refund."})).json()
    path, answers = f"/runs/{run['id']}", {"answers": {run["pending"][0]["id"]: "yes"}}
    last = (await two.get(f"{path}/events")).text.rpartition("id: ")[2].partition("\n")[0]
    async with one.stream("GET", f"{path}/events", headers={"last-event-id": last}) as stream:
        racers = [each.post(f"{path}/answers?wait=60", json=answers) for each in (two, two, one)]
        assert {reply.json()["status"] for reply in await asyncio.gather(*racers)} == {"done"}
        events = [event async for event in events_in(stream)]
    assert (events[0]["type"], events[-1]["text"]) == ("answered", "Refunded.")
    assert (refunds, on_a_server) == ([7], [])
    assert (await two.delete(path)).status_code == 204


@pytest.mark.parametrize("has_fleet", [True, False])
async def test_one_turn_at_a_time_holds_across_replicas(site, has_fleet):
    agent = Agent(Dictated(), name="slow")
    one, two = [await site.server(agent, has_fleet=has_fleet) for _ in range(2)]
    body = {"input": "Hi", "conversation": "c"}
    replies = await asyncio.gather(*(each.post("/runs", json=body) for each in (one, two) * 3))
    (run,) = [reply.json() for reply in replies if reply.status_code == 201]
    assert {r.json()["error"]["code"] for r in replies if r.is_error} == {"conversation_busy"}
    assert (await two.delete("/conversations/c")).status_code == 409
    assert (await two.post(f"/runs/{run['id']}/cancel")).json()["status"] == "cancelled"
    again = await two.post("/runs", json=body)
    assert (await one.post(f"/runs/{again.json()['id']}/cancel")).is_success


@pytest.mark.parametrize("has_fleet", [True, False])
async def test_a_turn_that_is_answered_late_holds_up_the_next(site, has_fleet):
    entered = asyncio.Event()

    async def hold() -> None:
        await ask("Now?")
        entered.set()
        await asyncio.Event().wait()

    model = ScriptedModel(lambda r: ToolCall("hold") if r.messages[-1].text == "Hold." else "Hi.")
    agent = Agent(model, name="slow", tools=[hold])
    one, two = [await site.server(agent, has_fleet=has_fleet) for _ in range(2)]
    if has_fleet:
        await site.worker(agent)

    def say(server, text):
        return server.post("/runs?wait=60", json={"input": text, "conversation": "c"})

    held, later = [(await say(one, text)).json() for text in ("Hold.", "Hello.")]
    await one.post(f"/runs/{held['id']}/answers", json={"answers": {held["pending"][0]["id"]: 1}})
    await entered.wait()
    assert (later["status"], (await say(two, "Hello.")).status_code) == ("done", 409)
    await two.post(f"/runs/{held['id']}/cancel")


async def test_a_turn_whose_worker_has_died_holds_up_the_next(site):
    server, body = await site.server(agent := support([])), {"input": "Hi", "conversation": "c"}
    run_id, store = (
        (await server.post("/runs", json=body)).json()["id"],
        (await site.fleet(agent)).store,
    )
    resumed = json.dumps({"type": "run_resumed", "at": 0, "workflow": "support"}).encode()
    await store.append(lease := await store.acquire(run_id), 2, [resumed], status=None, sync=True)
    await store.release(lease)
    assert (await server.post("/runs", json=body)).status_code == 409
    assert (await server.delete(f"/runs/{run_id}")).status_code == 204
    assert (await server.post("/runs", json=body)).status_code == 201


async def test_a_server_that_stops_sees_its_chats_out(site):
    server = await site.server(agent := Agent(model := Dictated(), name="slow"))
    live = server.app.state.troth_site.service.live
    body = {"messages": [{"role": "user", "content": "Hi"}]}
    chat = asyncio.create_task(server.post("/v1/chat/completions", json=body))
    while not live._awaited:
        await asyncio.sleep(0.01)
    draining = asyncio.create_task(live.drain(60))
    await site.worker(agent)
    for piece in ("Hello.", None):
        model.pieces.put_nowait(piece)
    assert (await chat).json()["choices"][0]["message"]["content"] == "Hello."
    await draining


class Dictated(Model):
    """Scripted: it says each piece that is put in `pieces`, until None."""

    name, price = "dictated", None

    def __init__(self):
        self.pieces = asyncio.Queue()

    async def complete(self, request, on_delta):
        said = []
        while (piece := await self.pieces.get()) is not None:
            said.append(piece)
            on_delta(piece)
        return Reply(AssistantMessage("".join(said)), Usage())


async def test_a_workers_text_reaches_an_openai_client_piece_by_piece(site):
    import psycopg

    server = await site.server(agent := Agent(model := Dictated(), name="slow"))
    body = {"messages": [{"role": "user", "content": "Hi"}], "stream": True}
    url, _, schema = site.store.rpartition("schema=")
    async with server.stream("POST", "/v1/chat/completions", json=body) as stream:
        with psycopg.connect(url[:-1], autocommit=True) as db:
            while db.execute(f"SELECT watched FROM {schema}.runs").fetchone() != (2,):
                await asyncio.sleep(0.01)
        await site.worker(agent)
        said, pieces = [], iter(["One, ", "two.", None, None])
        async for chunk in events_in(stream):
            said.append(chunk["choices"][0]["delta"].get("content"))
            model.pieces.put_nowait(next(pieces))
    assert said == ["", "One, ", "two.", None]


async def test_queued_and_sleeping_runs_are_shown_so_and_their_traces_show_no_crash(site):
    async def remind(text: str):
        await ask("Later?")
        await sleep(3600)

    server = await site.server(remind)
    keyed = {"json": {"input": "x"}, "headers": {"idempotency-key": "k"}}
    first, again = [await server.post("/runs", **keyed) for _ in range(2)]
    assert (first.json()["status"], again.status_code) == ("queued", 200)
    path = f"/runs/{first.json()['id']}"
    await site.worker(remind)
    (question,) = (await server.get(f"{path}?wait=60")).json()["pending"]
    await server.post(f"{path}/answers", json={"answers": {question["id"]: "yes"}})
    while not (await server.get("/runs?status=sleeping")).json()["runs"]:
        await asyncio.sleep(0.02)
    asleep = (await server.get(path)).json()
    assert (asleep["status"], asleep["wake_at"] > asleep["updated_at"]) == ("sleeping", True)
    assert "Cancel it first" in (await server.delete(path)).text
    trace = Trace.from_json((await server.get(f"{path}/trace")).text)
    assert [(s.kind, s.status) for s in trace.spans] == [("pause", "done"), ("sleep", "waiting")]


async def test_the_playground_sees_a_run_on_a_worker_through(site, served_page):
    from playwright.async_api import expect

    server = await site.server(support([]))
    await served_page.goto(str(server.base_url))
    await served_page.get_by_role("textbox").fill("Refund.")
    await served_page.keyboard.press("Enter")
    await expect(served_page.get_by_text("Waiting for a worker")).to_be_visible(timeout=15_000)
    await site.worker(support(refunds := []))
    await served_page.get_by_role("button", name="Approve", exact=True).click()
    await expect(served_page.get_by_role("article")).to_contain_text("Refunded.", timeout=15_000)
    assert refunds == [7]
    await served_page.goto("about:blank")


async def test_an_app_with_a_fleet_refuses_what_the_fleet_would_ignore(site):
    fleet = await site.fleet(agent := support([]))
    for options in ({"deps": 1}, {"store": "memory:"}, {"drafts": True, "token": "t"}):
        with pytest.raises(ServeError, match="brings its own"):
            create_app(agent, fleet=fleet, **options)
    with pytest.raises(ServeError, match="The fleet runs 'support'"):
        create_app(lambda: 1, fleet=fleet)
    with pytest.raises(ServeError, match="not its address"):
        create_app(agent, fleet="localhost:7233")
