"""Each fault gives a clear error, and loses no committed record."""

import asyncio
import contextlib
import json
import os
import sqlite3
import stat
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import pytest

from troth.core import Runner, ask, step
from troth.core.errors import (
    FormatTooNew,
    InvalidValue,
    RunNotFound,
    StoreDamaged,
    StoreError,
    StoreFull,
)
from troth.core.stores import MemoryStore, SQLiteStore


@step
async def note(n: int) -> str:
    return f"note {n} " + "x" * 1000


async def notes():
    for n in range(50):
        await note(n)
    return await ask("Go?")


@pytest.fixture
def db(tmp_path, db_url):
    with Runner(db_url) as runner:
        for run_id in ("r", "other"):
            runner.run_sync(notes, run_id=run_id)
    return tmp_path / "runs.db"


def sql(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def refusal(db, error):
    """The error's message, once it is certain that the file was left as it was."""
    before = db.read_bytes()
    with Runner(f"sqlite:///{db}") as runner, pytest.raises(error) as caught:
        runner.journal_sync("r")
    assert db.read_bytes() == before
    return str(caught.value)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"This is a letter, and no database.\n" * 100,
        lambda data: data[: len(data) // 3],
        lambda data: data[:4096] + b"\xff" * 20_000 + data[24_096:],
        lambda data: data.replace(b"note 7 ", b"note 8 ", 1),
    ],
    ids=["not sqlite", "cut short", "overwritten pages", "one changed byte"],
)
def test_a_damaged_file_is_named_and_left_alone(db, damage):
    db.write_bytes(damage(db.read_bytes()))
    message = refusal(db, StoreDamaged)
    assert str(db) in message
    assert "backup" in message


@pytest.mark.parametrize("position", [0, 40, 102])
def test_a_missing_record_is_noticed_and_other_runs_go_on(db, db_url, position):
    sql(db, "DELETE FROM records WHERE id = ?", (1 << 32) + position)
    assert "of its 103 records" in refusal(db, StoreDamaged)
    with Runner(db_url) as runner:
        assert runner.resume_sync(notes, "other").status == "paused"
        runner.delete_sync("r")


def test_a_newer_database_is_refused_by_name(db):
    sql(db, "PRAGMA user_version = 2")
    assert "database format 2" in refusal(db, FormatTooNew)


def test_a_newer_journal_is_refused_by_name(db):
    body = b'{"format": 2, "type": "something new"}'
    sql(db, "UPDATE records SET body = ?, crc32 = ? WHERE id = 1 << 32", body, zlib.crc32(body))
    assert "journal format 2" in refusal(db, FormatTooNew)


def test_another_programs_database_is_left_alone(tmp_path):
    sql(tmp_path / "app.db", "CREATE TABLE runs (miles)")
    assert "another program's" in refusal(tmp_path / "app.db", StoreError)


async def test_a_mistyped_path_leaves_nothing_behind(tmp_path):
    async with Runner(f"sqlite:///{tmp_path}/typo/runs.db") as runner:
        assert await runner.list() == []
        with pytest.raises(RunNotFound, match="typo"):
            await runner.resume(notes, "r")
    assert list(tmp_path.iterdir()) == []


def test_a_folder_is_no_database(tmp_path):
    with Runner(f"sqlite:///{tmp_path}") as runner, pytest.raises(StoreError, match="a file"):
        runner.list_sync()


@pytest.mark.skipif(os.name != "posix", reason="File modes are POSIX.")
async def test_the_files_are_private_and_none_is_left_beside_the_database(tmp_path, db_url):
    async with Runner(db_url) as runner:
        await runner.run(notes)
        assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}
    assert [path.name for path in tmp_path.iterdir()] == ["runs.db"]


def test_a_deleted_run_leaves_no_text_in_the_file(db, db_url):
    with Runner(db_url) as runner:
        runner.delete_sync("r")
        runner.delete_sync("other")
    assert b"note 7" not in db.read_bytes()


async def test_a_full_database_stops_the_run_and_it_resumes_once_there_is_room(
    tmp_path, monkeypatch
):
    """SQLite's page limit gives the very error of a full disk."""
    connect, effects = sqlite3.connect, []

    def with_little_room(path, **options):
        connection = connect(path, **options)
        if not options.get("uri"):
            connection.execute("PRAGMA max_page_count = 20")
        return connection

    @step
    async def effect(n: int) -> str:
        effects.append(n)
        return "x" * 3000

    async def flow():
        for n in range(40):
            with contextlib.suppress(Exception):
                await effect(n)

    url = f"sqlite:///{tmp_path}/runs.db"
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", with_little_room)
        async with Runner(url) as runner:
            with pytest.raises(StoreFull, match="free some space"):
                await runner.run(flow, run_id="r")
    assert 0 < len(effects) < 40
    async with Runner(url) as runner:
        result = await runner.resume(flow, "r")
        answers = {question.id: {"result": "x"} for question in result.pending}
        assert (await runner.resume(flow, "r", answers=answers)).status == "done"
    assert effects == list(range(40))


@pytest.mark.skipif(os.name != "posix", reason="It needs a limit on file size.")
def test_a_system_that_refuses_writes_loses_nothing(tmp_path):
    program = Path(__file__).parent / "programs" / "no_room.py"
    ran = subprocess.run([sys.executable, program], cwd=tmp_path, capture_output=True, check=True)
    report = json.loads(ran.stdout)
    assert "not full" in report["error"]
    assert 0 < report["effects_before"] < 100
    assert (report["status"], report["effects"]) == ("done", list(range(100)))


async def test_a_result_that_cannot_be_stored_stops_the_run_without_repeating_the_effect(runner):
    calls = []

    @step(retry=3)
    async def connect():
        calls.append(1)
        return {"lock": threading.Lock()}

    async def flow():
        await note(1)
        with contextlib.suppress(Exception):
            await connect()

    result = await runner.run(flow, run_id="r")
    assert isinstance(result.error, InvalidValue)
    assert "step 'connect' cannot be stored: a lock" in str(result.error)
    assert next(iter((await runner.journal("r")).calls.values())).state == "finished"
    assert ((await runner.resume(flow, "r")).pending[0].kind, calls) == ("outcome_unknown", [1])


async def test_an_input_that_cannot_be_stored_starts_no_run(runner):
    with pytest.raises(InvalidValue, match="input of 'note'"):
        await runner.run(note, "seven")
    assert await runner.list() == []


async def test_a_locked_database_does_not_block_the_event_loop(db):
    with contextlib.closing(sqlite3.connect(db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        store = SQLiteStore(db)
        waiting = asyncio.create_task(Runner(store).run(note, 1))
        assert len(await Runner(store).list()) == 2
        assert not waiting.done()
    assert (await waiting).status == "done"
    await store.aclose()


@pytest.mark.parametrize(
    ("durability", "synced"),
    [("default", {"answered", "call_started pay"}), ("full", None)],
)
async def test_what_is_synced_to_disk(durability, synced):
    class Watched(MemoryStore):
        async def append(self, lease, position, entries, *, status, sync):
            records = [json.loads(entry) for entry in entries]
            appends.append(({f"{r['type']} {r.get('name', '')}".strip() for r in records}, sync))
            await super().append(lease, position, entries, status=status, sync=sync)

    @step
    async def pay() -> None: ...

    @step(idempotent=True)
    async def look() -> None: ...

    async def flow():
        await look()
        await ask("Pay?")
        await pay()

    appends, runner = [], Runner(Watched(), durability=durability)
    question = (await runner.run(flow, run_id="r")).pending[0]
    await runner.resume(flow, "r", answers={question.id: "yes"})
    assert [sync for _, sync in appends] == [
        labels != {"call_started look"} if synced is None else bool(labels & synced)
        for labels, _ in appends
    ]


async def test_a_damaged_schema_is_named(db_url):
    async with Runner(db_url) as runner:
        await runner.run(note, 1)
    path = Path(db_url.removeprefix("sqlite:///"))
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE runs", b"CREATE T\xffBLE runs"))
    async with Runner(db_url) as runner:
        with pytest.raises(StoreDamaged, match="backup"):
            await runner.list()
