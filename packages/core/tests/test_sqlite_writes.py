"""Quick writes run on the event loop. Nothing that could make it wait does."""

import asyncio
import contextlib
import functools
import itertools
import sqlite3
import sys
import threading
import time

import pytest

from troth.core import Runner, step
from troth.core.errors import RunExists, StoreError
from troth.core.stores import Lease, SQLiteStore


@step(idempotent=True)
async def look(size: int) -> str:
    return "x" * size


@step
async def pay(n: int) -> None: ...


@pytest.fixture
def statements(monkeypatch):
    """What SQLite is asked, as (whether on the main thread, the settings then, the statement)."""
    connect, seen = sqlite3.connect, []

    def traced(*args, **options):
        settings = {}

        def note(sql):
            if sql.startswith("PRAGMA") and "=" in sql:
                settings.update([sql.split()[1::2]])
            seen.append((threading.current_thread() is threading.main_thread(), {**settings}, sql))

        connection = connect(*args, **options)
        connection.set_trace_callback(note)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    return seen


@pytest.fixture
async def store(tmp_path):
    async with contextlib.aclosing(SQLiteStore(tmp_path / "runs.db")) as store:
        yield store


async def test_the_loop_never_waits_for_a_lock_a_sync_or_a_checkpoint(db_url, statements):
    async def flow():
        for n in range(600):
            await (pay(n) if n % 200 == 0 else look(n))

    async with Runner(db_url) as runner:
        assert (await runner.run(flow)).status == "done"
    commits = [(on_loop, settings) for on_loop, settings, sql in statements if sql == "COMMIT"]
    quick = [settings for on_loop, settings in commits if on_loop]
    never_waits = {"synchronous": "NORMAL", "busy_timeout": "0", "wal_autocheckpoint": "0"}
    assert len(quick) > 1100
    assert all(settings.items() >= never_waits.items() for settings in quick)
    assert [on_loop for on_loop, s in commits if s["synchronous"] == "FULL"] == [False] * 3
    assert {on_loop for on_loop, _, sql in statements if "wal_checkpoint" in sql} == {False}


async def test_a_large_value_is_written_in_the_thread(db_url, statements):
    async with Runner(db_url) as runner:
        await runner.run(look, 100_000)
    assert {on_loop for on_loop, _, sql in statements if len(sql) > 100_000} == {False}


async def test_the_log_stays_small_through_a_long_run(tmp_path, db_url):
    async def flow():
        for n in range(1500):
            await look(n % 10)

    async with Runner(db_url) as runner:
        assert (await runner.run(flow)).status == "done"
        assert (tmp_path / "runs.db-wal").stat().st_size < 6_000_000


async def test_runs_at_once_share_their_commits(db_url, statements):
    async with Runner(db_url) as runner:
        results = await asyncio.gather(*(runner.run(look, n) for n in range(100)))
    assert [len(result.output) for result in results] == list(range(100))
    assert sum(sql == "COMMIT" for _, _, sql in statements) < 50


@contextlib.contextmanager
def locked(path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


async def cancelled_after(turns, work):
    task = asyncio.create_task(work)
    for _ in range(turns):
        await asyncio.sleep(0)
    assert task.cancel()
    return task


@pytest.mark.parametrize("turns", [1, 2, 3])
async def test_no_write_overtakes_one_that_waits_for_a_lock(tmp_path, store, turns):
    lease = await store.create("r", "flow", [b"0"])
    with locked(tmp_path / "runs.db"):
        await cancelled_after(turns, store.append(lease, 1, [b"1"], status=None, sync=False))
        assert await store.read("r") == [b"0"]
    await store.append(lease, 1, [b"1", b"2"], status="done", sync=False)
    await store.aclose()
    async with contextlib.aclosing(SQLiteStore(tmp_path / "runs.db")) as again:
        assert (await again.info("r")).status == "done"
        assert await again.read("r") == [b"0", b"1", b"2"]


@pytest.mark.parametrize("turns", [1, 2, 3])
async def test_cancelled_callers_leave_no_run_owned(tmp_path, store, turns):
    lease = await store.create("released", "flow", [b"0"])
    with locked(tmp_path / "runs.db"):
        releasing = await cancelled_after(turns, store.release(lease))
        creating = await cancelled_after(turns, store.create("created", "flow", [b"0"]))
    await asyncio.wait([releasing, creating])
    runs = await store.list_runs(status=None, limit=5, before=None)
    assert [info.status for info in runs] == ["interrupted"] * 2


async def test_closing_finishes_the_writes_that_were_lined_up(tmp_path, store):
    leases = await asyncio.gather(*(store.create(id, "flow", [b"0"]) for id in "ab"))
    appends = (store.append(lease, 1, [b"1"], status=None, sync=False) for lease in leases)
    await asyncio.gather(*appends, store.aclose())
    async with contextlib.aclosing(SQLiteStore(tmp_path / "runs.db")) as again:
        assert [await again.read(id) for id in "ab"] == [[b"0", b"1"]] * 2


async def test_one_refused_write_spares_the_rest_of_its_group(store):
    await store.create("taken", "flow", [b"0"])
    creates = (store.create(id, "flow", [b"0"]) for id in ["a", "taken", "b"] * 4)
    outcomes = await asyncio.gather(*creates, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [Lease, RunExists, Lease] + [RunExists] * 9


async def test_many_writes_that_are_large_together_go_to_the_thread(store, statements):
    leases = await asyncio.gather(*(store.create(f"r{n}", "flow", [b"0"]) for n in range(200)))
    entry = b"x" * 60_000
    await asyncio.gather(
        *(store.append(one, 1, [entry], status=None, sync=False) for one in leases)
    )
    on_loop = [on_loop for on_loop, _, sql in statements if len(sql) > len(entry)]
    assert len(on_loop) == 200
    assert sum(on_loop) < 100  # A few go alone, before the loop's first turn.


async def test_a_failed_sync_is_not_tried_again_and_its_effect_never_happens(db_url, monkeypatch):
    paid, faults = [], [sqlite3.OperationalError("disk I/O error")]

    class Flaky(sqlite3.Connection):
        def execute(self, sql, *values):
            if (
                sql == "COMMIT"
                and faults
                and super().execute("PRAGMA synchronous").fetchone()[0] == 2
            ):
                raise faults.pop()
            return super().execute(sql, *values)

    @step
    async def charge() -> None:
        paid.append(1)

    async def flow():
        await look(1)
        await charge()

    monkeypatch.setattr(sqlite3, "connect", functools.partial(sqlite3.connect, factory=Flaky))
    async with Runner(db_url) as runner:
        with pytest.raises(StoreError, match="disk I/O error"):
            await runner.run(flow, run_id="r")
        assert not paid
        assert ((await runner.resume(flow, "r")).status, paid) == ("done", [1])


async def test_a_cancel_reaches_a_run_whose_steps_block_and_never_wait(db_url):
    begun = []

    @step(idempotent=True)
    async def grind(n: int) -> None:
        begun.append(n)
        until = time.monotonic() + 0.002
        while time.monotonic() < until:
            pass
        if n == 3:
            asyncio.get_running_loop().call_soon(asyncio.current_task().cancel)

    async def flow():
        for n in range(20):
            await grind(n)

    async with Runner(db_url) as runner:
        assert (await runner.run(flow)).status == "failed"
    assert begun == [0, 1, 2, 3]


async def test_an_interrupt_at_any_call_of_a_write_leaves_the_store_usable(store):
    class Interrupt(BaseException):
        pass

    def interrupt_at(place):
        def trace(frame, event, _):
            is_ours = "_stores" in frame.f_code.co_filename and event in ("call", "c_return")
            if is_ours and next(places) == place:
                raise Interrupt  # Python takes the hook away by itself.

        places = itertools.count()
        sys.setprofile(trace)

    lease, interrupted = await store.create("r", "flow", [b"0"]), 0
    for place in range(80):
        entry = [b"%d" % (place + 1)]
        try:
            interrupt_at(place)
            await store.append(lease, place + 1, entry, status=None, sync=False)
        except Interrupt:
            interrupted += 1
        finally:
            sys.setprofile(None)
        await store.append(lease, place + 1, entry, status=None, sync=False)
    assert interrupted > 20
    assert await store.read("r") == [b"%d" % n for n in range(81)]
