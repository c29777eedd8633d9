"""Leases run on the database's clock, and every append is fenced."""

import asyncio
import os
import threading
import time
import warnings

import pytest

from troth.core import Runner, step
from troth.core.errors import OwnershipLost, RunBusy, StoreError


def add(store, lease, position, entry):
    return store.append(lease, position, [entry], status=None, sync=False)


def expiry(db):
    return db.execute("SELECT max(expires_at) FROM owners").fetchone()[0]


async def test_heartbeats_go_on_while_the_event_loop_is_blocked(connect, db):
    await connect(lease_seconds=1).create("r", "flow", [b"0"])
    first = expiry(db)
    while db.execute("SELECT now() <= %s", [first]).fetchone()[0] or expiry(db) == first:
        time.sleep(0.05)
    assert db.execute("SELECT max(last_group) > 1 FROM owners").fetchone()[0]


async def test_a_process_with_a_wrong_clock_takes_no_live_run(connect, monkeypatch):
    await connect().create("r", "flow", [b"0"])
    monkeypatch.setattr(time, "time", lambda: 4e9)
    with pytest.raises(RunBusy, match="lease"):
        await connect().acquire("r")


async def test_a_silent_owner_loses_only_the_runs_that_someone_takes(wire, connect, until):
    silent, other = connect(wire.url, lease_seconds=1), connect()
    taken, kept = [await silent.create(id, "flow", [b"0"]) for id in ("taken", "kept")]
    wire.is_down = True
    wire.cut()
    await until(other, "taken", "interrupted")
    await add(other, await other.acquire("taken"), 1, b"new owner")
    wire.is_down = False
    with pytest.raises(OwnershipLost):
        await add(silent, taken, 1, b"late")
    await add(silent, kept, 1, b"1")
    assert [await other.read(id, 1) for id in ("taken", "kept")] == [[b"new owner"], [b"1"]]


async def test_no_effect_starts_on_a_commit_that_was_confirmed_too_late(wire, connect, until):
    effects, late, other = [], asyncio.Event(), connect()

    @step
    async def pay() -> None:
        effects.append(1)

    async def flow():
        wire.holding_replies = late
        await pay()

    slow = connect(wire.url, lease_seconds=1)
    running = asyncio.create_task(Runner(slow).run(flow, run_id="r"))
    await wire.has_held.wait()
    await until(other, "r", "interrupted")
    await other.acquire("r")
    late.set()
    with pytest.raises(OwnershipLost):
        await running
    assert effects == []


async def test_a_caller_who_is_cancelled_leaves_no_run_owned(wire, connect, until):
    store, other = connect(wire.url), connect()
    await store.release(await store.create("r", "flow", [b"0"]))
    wire.holding_replies = asyncio.Event()
    acquiring = asyncio.create_task(store.acquire("r"))
    await wire.has_held.wait()
    acquiring.cancel()
    wire.holding_replies.set()
    await until(other, "r", "interrupted")
    assert acquiring.cancelled()


async def test_stores_that_race_for_many_runs_in_opposite_orders_share_them_out(connect):
    stores, ids = [connect() for _ in range(4)], [f"r{n}" for n in range(60)]
    for id in ids:
        await stores[0].release(await stores[0].create(id, "flow", [b"0"]))
    racers = [s.acquire(id) for n, s in enumerate(stores) for id in ids[:: (-1) ** n]]
    outcomes = await asyncio.gather(*racers, return_exceptions=True)
    won = [outcome.run_id for outcome in outcomes if not isinstance(outcome, RunBusy)]
    assert sorted(won) == sorted(ids)


async def test_commits_that_wait_together_are_one_transaction(connect, db):
    store = connect()
    leases = [await store.create(str(n), "flow", [b"0"]) for n in range(50)]
    with db.transaction():
        db.execute("LOCK TABLE runs")  # The first commit waits here, and the rest behind it.
        adding = asyncio.gather(*(add(store, lease, 1, b"1") for lease in leases))
        await asyncio.sleep(0)
    await adding
    transactions = "SELECT count(DISTINCT xmin::text) FROM records WHERE position = 1"
    assert db.execute(transactions).fetchone()[0] <= 3


async def test_one_store_serves_several_event_loops(connect):
    store = connect()

    async def work(name):
        await add(store, await store.create(name, "flow", [b"0"]), 1, name.encode())
        await store.update("s", "k", lambda old: (old or b"") + b"x", expires_at=None)

    threads = [threading.Thread(target=asyncio.run, args=[work(name)]) for name in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (await store.read("d"), await store.get("s", "k")) == ([b"0", b"d"], b"xxxx")


async def test_a_forked_child_is_refused_and_leaves_its_parents_runs_alone(connect):
    store = connect()
    lease = await store.create("r", "flow", [b"0"])
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            store.read("r").send(None)
        except StoreError as error:
            os._exit(0 if "forked" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    await add(store, lease, 1, b"1")
