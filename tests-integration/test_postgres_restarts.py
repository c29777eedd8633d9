"""A real Postgres, with its commits synced, that crashes and comes back under a run."""

import asyncio
import importlib
from pathlib import Path

import pytest

from troth.core import Runner, step
from troth.core.errors import RunBusy, StoreError
from troth.core.stores import open_store


@pytest.fixture
def server(server_setting, monkeypatch):
    server_setting("TROTH_TEST_POSTGRES_URL")
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "tools")
    private = importlib.import_module("local_servers.private")
    # Nothing writes the log unasked for ten seconds, so a crash is sure to lose what is unsynced.
    with private.PrivatePostgres(wal_writer_delay=10_000, bgwriter_delay=10_000) as running:
        yield running


async def test_commits_that_a_crash_undid_are_sent_again(server):
    calls, stored = [], []

    @step(idempotent=True)
    async def think(n: int) -> int:
        calls.append(n)
        return n

    async def flow() -> int:
        while len(set(stored)) < 2 and len(calls) < 250:  # The log's own timer may just have gone.
            for _ in range(50):  # Enough for appends to skip the writer's thread.
                await think(len(calls))
            stored[:] = [len(await other.read("r"))]
            await asyncio.to_thread(server.restart)
            stored.append(len(await other.read("r")))
        return await think(len(calls))

    other = open_store(server.url)
    async with Runner(server.url) as runner:
        result = await runner.run(flow, run_id="r")
        journal = await runner.journal("r")
    await other.aclose()
    assert stored[1] < stored[0]
    assert (result.status, calls) == ("done", list(range(len(calls))))
    assert [call.output for call in journal.calls.values()] == calls
    assert len(journal.records) == 2 + 2 * len(calls)


async def test_a_large_write_outlasts_a_crash(server):
    @step
    async def fetch() -> str:
        await asyncio.to_thread(server.restart)
        return "x" * 20_000

    async with Runner(f"{server.url}?lease_seconds=3600") as runner:
        assert len((await runner.run(fetch)).output) == 20_000


async def test_an_outage_longer_than_the_lease_hands_no_run_to_a_rival(server):
    owner, rival = open_store(f"{server.url}?lease_seconds=20"), open_store(server.url)
    lease = await owner.create("r", "flow", [b"0"])
    import psycopg

    with psycopg.connect(server.url, autocommit=True) as db:
        db.execute("UPDATE troth.owners SET expires_at = now() - interval '1 hour'")
    await asyncio.to_thread(server.restart)
    with pytest.raises(RunBusy):
        await rival.acquire("r")
    await owner.append(lease, 1, [b"1"], status="done", sync=True)
    await owner.aclose()
    await rival.aclose()


async def test_a_run_that_outwaits_the_server_is_resumed_with_nothing_repeated(server):
    paid = []

    @step
    async def pay(n: int) -> None:
        paid.append(n)

    async def flow():
        await pay(1)
        if len(paid) == 1 and not has_been_down:
            await asyncio.to_thread(server.shut_down)
        await pay(2)

    has_been_down = False
    async with Runner(f"{server.url}?retry_seconds=0.1&lease_seconds=2") as runner:
        with pytest.raises(StoreError, match="Check that the server is up"):
            await runner.run(flow, run_id="r")
        has_been_down = True
        await asyncio.to_thread(server.start)
        assert ((await runner.resume(flow, "r")).status, paid) == ("done", [1, 2])
