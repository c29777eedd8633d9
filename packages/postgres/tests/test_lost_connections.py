"""A connection that breaks before or after the commit repeats nothing, and loses nothing."""

import asyncio
import itertools
import random

import pytest

from troth.core import Runner, ask, step
from troth.core.errors import OwnershipLost, StoreError
from troth.core.testing import StoreConformance


def every_first_try(fate):
    return itertools.cycle([fate, None]).__next__


@pytest.mark.parametrize("fate", ["request", "reply"])
async def test_each_kind_of_write_happens_once(wire, connect, fate):
    store, wire.losing = connect(wire.url, lease_seconds=3600), every_first_try(fate)
    await connect().put("ready", "", b"", expires_at=None)
    await store.scan("ready")
    lease = await store.create("r", "flow", [b"0"])
    await store.append(lease, 1, [b"1", b"2"], status="paused", sync=False)
    await store.release(lease)
    lease = await store.acquire("r")
    for _ in range(3):
        await store.update("s", "k", lambda old: (old or b"") + b"x", expires_at=None)
    assert (await store.read("r"), await store.get("s", "k")) == ([b"0", b"1", b"2"], b"xxx")
    await store.delete(lease)
    assert (await store.list_runs(status=None, limit=9, before=None), wire.lost) == ([], 8)


async def test_runs_go_on_while_a_third_of_their_commits_are_lost(wire, connect):
    effects, dice = [], random.Random(10)

    @step
    async def pay(name: str, n: int) -> int:
        effects.append((name, n))
        return n

    async def flow(name: str) -> int:
        return sum([await pay(name, n) for n in range(8)]) + await ask("More?")

    async def see_through(name):
        paused = await runner.run(flow, name, run_id=name)
        done = await runner.resume(flow, name, answers={paused.pending[0].id: 1})
        return done.output, len((await runner.journal(name)).records)

    await (runner := Runner(connect(wire.url))).list()
    wire.losing = lambda: dice.choice(["request", "reply", None, None, None, None])
    assert set(await asyncio.gather(*map(see_through, "abcdefghij"))) == {(29, 22)}
    assert (len(effects), len(set(effects)), wire.lost > 3) == (80, 80, True)
    wire.losing = None
    await runner.aclose()


@pytest.fixture
async def express(wire, connect, db):
    """A store whose appends have begun to skip the writer's thread, its lease and the length."""
    store = connect(wire.url, lease_seconds=3600)
    lease, length, groups = await store.create("r", "flow", [b"0"]), 1, [0]
    while len(groups) < 4 or groups[-1] != groups[-4]:
        assert length < 2000
        await store.append(lease, length, [b"%d" % length], status=None, sync=False)
        groups.append(db.execute("SELECT last_group FROM owners").fetchone())
        length += 1
    return store, lease, length


@pytest.mark.parametrize("fate", ["request", "reply", "cancel"])
async def test_an_append_that_skips_the_thread_is_as_safe(wire, express, fate):
    store, lease, length = express
    if fate == "cancel":
        wire.holding_replies = asyncio.Event()
        adding = asyncio.create_task(store.append(lease, length, [b"x"], status=None, sync=False))
        await wire.has_held.wait()
        adding.cancel()
        wire.holding_replies.set()
    else:
        wire.losing = itertools.chain([fate], itertools.repeat(None)).__next__
    await store.append(lease, length, [b"x", b"y"], status="done", sync=True)
    await store.append(lease, length, [b"x"], status=None, sync=False)  # As a late first try.
    assert (await store.read("r", length), (await store.info("r")).status) == ([b"x", b"y"], "done")
    assert wire.lost == (fate != "cancel")


async def test_an_append_that_skips_the_thread_is_fenced(express, db):
    store, lease, length = express
    db.execute("UPDATE runs SET epoch = epoch + 1")
    with pytest.raises(OwnershipLost):
        await store.append(lease, length, [b"late"], status=None, sync=False)


@pytest.mark.parametrize(("usual", "synced"), [("off", "on"), ("remote_apply", "remote_apply")])
async def test_a_commit_waits_for_the_disk_when_it_must(connect, db, schema, usual, synced):
    store = connect(options=f"-c%20synchronous_commit%3D{usual}")
    lease = await store.create("r", "flow", [b"0"])
    db.execute(f"""CREATE TABLE commits (position integer, mode text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO {schema}.commits
            VALUES (new.position, current_setting('synchronous_commit'));
            RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER note AFTER INSERT ON records INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION note()""")
    for position in range(1, 201):  # By the writer's thread at first, and then past it.
        await store.append(lease, position, [b"x"], status=None, sync=position % 2 == 0)
    modes = db.execute("SELECT DISTINCT position % 2, mode FROM commits ORDER BY 1").fetchall()
    assert modes == [(0, synced), (1, "off")]


async def test_reads_outlast_connections_that_the_server_has_dropped(wire, connect):
    store = connect(wire.url)
    await store.create("r", "flow", [b"0"])
    for _ in range(3):
        assert await asyncio.gather(*(store.read("r") for _ in range(8))) == [[b"0"]] * 8
        wire.cut()


async def test_a_run_that_was_granted_unheard_is_given_back(wire, connect, until):
    store, other = connect(wire.url, retry_seconds=0, lease_seconds=2), connect()
    await store.create("kept", "flow", [b"0"])
    await other.release(await other.create("r", "flow", [b"0"]))

    def lose_the_reply_and_go_down():
        wire.is_down, wire.losing = True, None
        return "reply"

    wire.holding_replies, wire.losing = None, lose_the_reply_and_go_down
    with pytest.raises(StoreError, match="Check that the server is up"):
        await store.acquire("r")
    wire.is_down = False
    await until(other, "r", "interrupted")
    await until(other, "kept", "running")
    assert (await other.acquire("r")).run_id == "r"


async def test_closing_ends_the_wait_for_a_server_that_is_gone(wire, connect):
    store = connect(wire.url, retry_seconds=3600)
    lease = await store.create("r", "flow", [b"0"])
    wire.is_down = True
    wire.cut()
    waiting = [store.append(lease, 1, [b"1"], status=None, sync=False), store.read("r")]
    outcomes = asyncio.gather(*waiting, return_exceptions=True)
    await asyncio.sleep(0)
    await store.aclose()
    assert [isinstance(outcome, StoreError) for outcome in await outcomes] == [True] * 2


class TestADatabaseThatIsSerializableByDefault(StoreConformance):
    @pytest.fixture(autouse=True)
    def _schema(self, pg_store_url):
        self.url = f"{pg_store_url}&options=-c%20default_transaction_isolation%3Dserializable"

    def connect(self):
        from troth.postgres import PostgresStore

        return PostgresStore(self.url)
