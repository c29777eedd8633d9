"""Shutdowns and restarts. `tests-integration` does the same with real kills."""

import asyncio
import contextlib

from starlette.applications import Starlette
from starlette.routing import Mount

from troth.core import Runner, step
from troth.serve import create_app

from .shop import all_events, events_in, following


async def test_a_shutdown_lets_runs_finish_and_takes_no_new_ones(serve, shop, store):
    client = await serve(shop.agent(), drain_seconds=60)
    run = await client.start("hold", wait=0)
    await shop.holding.wait()
    client.server.must_stop.set()
    while (await client.get("/healthz")).status_code == 200:
        pass
    assert "shutting_down" in await client.refusal(503, "POST", "/runs", json={"input": "hi"})
    shop.release.set()
    await client.stop_server()
    async with Runner(store) as runner:
        assert (await runner.journal(run["id"])).stopped.status == "done"


async def test_a_run_that_was_cut_off_goes_on_by_itself_and_repeats_no_model_call(serve, shop):
    client = await serve(shop.agent())
    runs = [await client.start("hold", wait=0) for _ in range(3)]
    while shop.holds < 3:
        await client.read("/healthz")
    await client.stop_server()
    shop.release.set()
    client = await serve(shop.agent())
    for run in runs:
        events = await all_events(client, run)
        assert [event["type"] for event in events].count("resumed") == 1
        assert events[-1]["text"] == "The tool said: Released."
    assert len(shop.model.requests) == 6


async def test_an_effect_that_was_cut_off_is_asked_about_and_not_repeated(serve):
    charges, charging = [], asyncio.Event()

    @step
    async def charge() -> str:
        charges.append(1)
        charging.set()
        await asyncio.Event().wait()

    async def checkout():
        return await charge()

    client = await serve(checkout)
    run = await client.start(None, wait=0)
    await charging.wait()
    await client.stop_server()
    client = await serve(checkout)
    run = await client.read(f"/runs/{run['id']}", wait=30)
    assert run["pending"][0]["kind"] == "outcome_unknown"
    assert ((await client.answer(run, {"result": "paid"}))["output"], charges) == ("paid", [1])


async def test_an_answer_stored_while_the_server_was_down_is_acted_on(serve, shop, store):
    client = await serve(shop.agent())
    run = await client.start("refund")
    last = (await all_events(client, run))[-1]
    await client.stop_server()
    async with Runner(store) as runner:
        await runner.answer(run["id"], {run["pending"][0]["id"]: "yes"})
    events = await all_events(await serve(shop.agent()), run, last["at"])
    assert (events[-1]["status"], shop.refunds) == ("done", [7])


async def test_only_a_server_s_own_runs_of_this_version_are_taken_up(serve, shop, store, caplog):
    async with Runner(store) as runner:
        for id, version in [("by-hand", None), ("run_old", "0"), ("run_ours", None)]:
            shop.holding.clear()
            task = asyncio.create_task(runner.run(shop.agent(version=version), "hold", run_id=id))
            await shop.holding.wait()
            task.cancel()
            await asyncio.wait([task])
    shop.release.set()
    client = await serve(shop.agent())
    assert (await client.read("/runs/run_ours", wait=30))["status"] == "done"
    left = await client.read("/runs", status="interrupted")
    assert [run["id"] for run in left["runs"]] == ["run_old", "by-hand"]
    assert "Run run_old is left for you" in caplog.text
    assert "run_diverged" in await client.refusal(409, "POST", "/runs/run_old/resume")
    assert (await client.read("/runs/by-hand"))["status"] == "interrupted"
    assert (await client.expect(200, "POST", "/runs/by-hand/resume?wait=9"))["status"] == "done"


async def test_a_run_that_gets_nowhere_in_three_restarts_is_left_alone(serve, shop, caplog):
    client = await serve(shop.agent())
    run = await client.start("hold", wait=0)
    for _ in range(4):
        await shop.holding.wait()
        shop.holding.clear()
        await client.stop_server()
        client = await serve(shop.agent())
    while "finished no call" not in caplog.text:
        await client.read("/healthz")
    assert ((await client.read(f"/runs/{run['id']}"))["status"], shop.holds) == ("interrupted", 4)


async def test_a_shutdown_ends_the_streams_of_paused_runs(serve, shop):
    client = await serve(shop.agent())
    run = await client.start("refund")
    async with following(client, run, "9999") as held:
        await client.server.config.app.state.troth_site.service.live.drain(0)
        assert await held.aread() == b""


async def test_a_resume_that_comes_to_nothing_ends_no_stream(serve, shop):
    client = await serve(shop.agent())
    run = await client.start("refund")
    live = client.server.config.app.state.troth_site.service.live
    async with following(client, run, (await all_events(client, run))[-1]["at"]) as held:
        for _ in range(10):
            live.wake(run["id"])
            await client.read("/healthz")
        await client.answer(run, "yes")
        assert [event async for event in events_in(held)][-1]["status"] == "done"


async def test_a_mounted_app_works_under_its_prefix_and_recovers(serve, host, shop, store):
    client = await serve(shop.agent())
    run = await client.start("hold", wait=0)
    await shop.holding.wait()
    await client.stop_server()
    shop.release.set()
    inner = create_app(shop.agent(), store=store)

    @contextlib.asynccontextmanager
    async def lifespan(_):
        async with inner.router.lifespan_context(inner):
            yield

    client = await host(Starlette(routes=[Mount("/a/support", inner)], lifespan=lifespan))
    assert (await client.read(f"/a/support/runs/{run['id']}", wait=30))["status"] == "done"
    assert (await client.read("/a/support/openapi.json"))["servers"] == [{"url": "/a/support"}]
    chat = {"messages": [{"role": "user", "content": "refund"}]}
    reply = await client.expect(200, "POST", "/a/support/v1/chat/completions", json=chat)
    assert f"{client.base_url}/a/support/ " in reply["choices"][0]["message"]["content"]
