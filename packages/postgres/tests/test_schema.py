"""The schema: migrations, rights, damage, and the format that each release must still open."""

import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from troth.core import Runner, ask, step
from troth.core.errors import FormatTooNew, RunNotFound, StoreDamaged, StoreError
from troth.postgres import _layout, _settings

STARTER = """
import asyncio, sys
from troth.core.stores import open_store
store = open_store(sys.argv[1])
print(flush=True), input()
asyncio.run(store.create(sys.argv[2], "flow", [b"0"]))
"""


def tables(db, schema):
    sql = "SELECT count(*) FROM pg_tables WHERE schemaname = %s"
    return db.execute(sql, [schema]).fetchone()[0]


def test_processes_that_start_at_once_make_the_schema_once(pg_store_url, db):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    starters = [
        subprocess.Popen([sys.executable, "-c", STARTER, pg_store_url, str(n)], **pipes)
        for n in range(5)
    ]
    for starter in starters:
        starter.stdout.readline()
    for starter in starters:
        os.write(starter.stdin.fileno(), b"\n")
    assert [starter.communicate() and starter.returncode for starter in starters] == [0] * 5
    assert db.execute("SELECT count(*) FROM runs").fetchone() == (5,)
    assert db.execute("SELECT version FROM troth_migrations").fetchall() == [(1,)]


async def test_a_later_migration_is_applied_once_or_not_at_all(connect, pg_store_url, db):
    old, settings = connect(), _settings.read_url(pg_store_url)
    lease = await old.create("r", "flow", [b"0"])

    def upgrade(step):
        with settings.connect() as connection:
            layout = _layout.Layout(settings, [*_layout.migrations(), step])
            return layout.prepare(connection, create=False)

    with pytest.raises(Exception, match="division by zero"):
        upgrade("ALTER TABLE SCHEMA.runs ADD extra text; SELECT 1 / 0")
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(upgrade, ["ALTER TABLE SCHEMA.runs ADD extra text"] * 4))
    assert db.execute("SELECT max(version), count(*) FROM troth_migrations").fetchone() == (2, 2)
    await old.append(lease, 1, [b"1"], status=None, sync=True)  # One that is running goes on.
    for use in (connect().read("r"), connect().create("s", "flow", [b"0"])):
        with pytest.raises(FormatTooNew, match=r"format 2.*Upgrade troth-postgres"):
            await use


async def test_reading_makes_no_schema(connect, db, schema):
    runner = Runner(store := connect())
    assert (await runner.list(), await runner.conversation("c")) == ([], [])
    for use in (runner.journal, runner.cancel, runner.delete, store.request_cancel):
        with pytest.raises(RunNotFound, match=schema):
            await use("r")
    assert db.execute("SELECT to_regnamespace(%s)", [schema]).fetchone() == (None,)
    await connect().create("r", "flow", [b"0"])
    assert await store.read("r") == [b"0"]


async def test_another_programs_schema_is_left_alone(connect, db, schema):
    db.execute(f"CREATE SCHEMA {schema}; CREATE TABLE runs (mine text)")
    with pytest.raises(StoreError, match="another program's tables"):
        await connect().create("r", "flow", [b"0"])
    assert tables(db, schema) == 1


@pytest.fixture
def guest(pg_store_url, db, schema):
    """The URL of a user with no rights."""
    db.execute(f"CREATE ROLE {schema} LOGIN PASSWORD 'guest-secret'")
    yield f"postgresql://{schema}:guest-secret@{pg_store_url.partition('@')[2]}"
    db.execute(f"DROP OWNED BY {schema} CASCADE; DROP ROLE {schema}")


async def test_a_user_needs_only_a_schema_of_its_own(guest, connect, db, schema):
    with pytest.raises(StoreError, match=r"permission denied.*make the schema"):
        await connect(guest).create("r", "flow", [b"0"])
    db.execute(f"CREATE SCHEMA {schema} AUTHORIZATION {schema}")
    await connect(guest).create("r", "flow", [b"0"])
    assert await connect().read("r") == [b"0"]


async def test_a_user_who_may_only_read_can_follow_a_run(guest, connect, db, schema, monkeypatch):
    monkeypatch.setattr("troth.core._runner.tail._BACKUP_POLL_SECONDS", 0.02)
    entered, release = asyncio.Event(), asyncio.Event()

    async def flow():
        entered.set()
        await release.wait()

    running = asyncio.create_task(Runner(connect()).run(flow, run_id="r"))
    await entered.wait()
    db.execute(f"GRANT USAGE ON SCHEMA {schema} TO {schema}")
    db.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {schema}")
    seen = [release.set() or record async for record in Runner(connect(guest)).follow("r")]
    assert seen[-1].status == (await running).status == "done"


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (
            "UPDATE records SET body = 'x' WHERE body = '1'",
            "record 1 of run 'r' fails its checksum",
        ),
        ("DELETE FROM records WHERE body = '1'", "has 2 of its 3 records"),
        ("DROP TABLE records", "does not exist"),
    ],
)
async def test_damage_is_named(connect, db, harm, said):
    await (store := connect()).create("r", "flow", [b"0", b"1", b"2"])
    db.execute(harm)
    with pytest.raises(StoreDamaged, match=f"{said}.*Restore a backup"):
        await store.read("r")


async def test_one_runs_refused_write_fails_no_other(connect, db):
    store = connect()
    leases = [await store.create(id, "flow", [b"0"]) for id in "abc"]
    db.execute("ALTER TABLE records ADD CHECK (body <> 'b')")
    adds = [store.append(it, 1, [it.run_id.encode()], status=None, sync=True) for it in leases]
    outcomes = await asyncio.gather(*adds, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [type(None), StoreError, type(None)]


async def test_expired_values_and_deleted_runs_leave_no_rows(connect, db):
    store = connect()
    await store.put("s", "k", b"", expires_at=1.0)
    await store.delete(await store.create("r", "flow", [b"0", b"1"]))
    counts = [f"(SELECT count(*) FROM {table})" for table in ("shared", "runs", "records")]
    assert db.execute(f"SELECT {', '.join(counts)}").fetchone() == (0, 0, 0)


async def test_a_database_in_format_1_opens(connect, db, schema):
    """Add a sample for a new format, and never change an old one."""

    @step
    async def quote() -> int:
        raise AssertionError("It is recorded.")

    async def checkout():
        return [await quote(), await ask("Pay?")]

    sample = (Path(__file__).parent / "stored" / "format-1.sql").read_text()
    layout = [f"CREATE SCHEMA {schema}", _layout._VERSIONS, _layout.migrations()[0], sample]
    db.execute(";".join(layout).replace("SCHEMA.", f"{schema}."))
    runner = Runner(store := connect())
    answers = {(await runner.journal("order-1")).pending[0].id: "yes"}
    assert (await runner.resume(checkout, "order-1", answers=answers)).output == [30, "yes"]
    assert (await store.get("é", "k"), await store.scan("é")) == (b"v", [b"v"])
