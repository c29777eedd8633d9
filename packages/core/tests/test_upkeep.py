"""Copying runs between stores, and pruning old ones."""

import sqlite3
import time
from contextlib import closing

import pytest

from troth.core import Agent, Runner, ask, step
from troth.core.errors import RunNotFound, UsageError
from troth.core.stores import (
    CopyReport,
    MemoryStore,
    RunInfo,
    copy_runs,
    open_store,
    prune_runs,
    run_pages,
)
from troth.core.testing import ScriptedModel

DAY = 86_400
AGENT = Agent(ScriptedModel(lambda request: f"Message {len(request.messages)}."))


@pytest.fixture
async def source(tmp_path):
    yield (store := open_store(f"sqlite:///{tmp_path}/source.db"))
    await store.aclose()


@pytest.fixture
async def target(any_url):
    yield (store := open_store(any_url))
    await store.aclose()


@pytest.fixture
def paid():
    return []


@pytest.fixture
def checkout(paid):
    @step
    async def pay() -> None:
        paid.append(1)

    async def checkout():
        await pay()
        return [await ask("Receipt?"), await ask("Again?")]

    return checkout


async def answer(store, flow, value):
    question = (await Runner(store).journal("r")).pending[0]
    return await Runner(store).resume(flow, "r", answers={question.id: value})


async def everything(store):
    return [run async for page in run_pages(store) for run in page]


async def test_a_copy_has_the_same_bytes_order_times_and_conversations(source, target, checkout):
    for n in range(60):
        await Runner(source).run(
            AGENT, "Hi.", run_id=f"{99 - n}", conversation="c" if n < 3 else None
        )
    await Runner(source).run(checkout, run_id="r")
    await source.put("this store: fleet", "id", b"1", expires_at=None)
    assert await copy_runs(source, target) == CopyReport(copied=61, open_in_both=1, values=3)
    for old, new in zip(await everything(source), await everything(target), strict=True):
        assert (old.id, old.workflow, old.status) == (new.id, new.workflow, new.status)
        assert new.updated_at == pytest.approx(old.updated_at, abs=1e-5, rel=0)
        assert await target.read(new.id) == await source.read(old.id)
    assert (await Runner(target).run(AGENT, "Hi.", conversation="c")).output == "Message 7."
    assert await target.get("this store: fleet", "id") is None


async def test_a_second_copy_adds_what_is_new_and_changes_no_record(source, target, checkout, paid):
    await Runner(source).run(checkout, run_id="r")
    await copy_runs(source, target)
    await answer(source, checkout, "a")
    assert await copy_runs(source, target) == CopyReport(copied=1, open_in_both=1)
    assert ((await answer(target, checkout, "b")).output, paid) == (["a", "b"], [1])
    assert (await copy_runs(source, target)).present == 1
    await answer(source, checkout, "other")
    kept = await target.read("r")
    assert "went on in both" in (await copy_runs(source, target, move=True)).left["r"]
    assert (await target.read("r"), len(await everything(source))) == (kept, 1)


async def test_a_move_leaves_what_is_under_way_or_damaged(source, target, checkout, tmp_path):
    for id in ("damaged", "busy", "r"):
        await Runner(source).run(checkout, run_id=id)
    with closing(sqlite3.connect(tmp_path / "source.db")) as db, db:
        db.execute("UPDATE records SET body = x'00' WHERE id = (SELECT min(id) FROM records)")
    await source.acquire("busy")
    report = await copy_runs(source, target, move=True)
    assert (report.copied, report.open_in_both, set(report.left)) == (1, 0, {"busy", "damaged"})
    assert [[run.id for run in await everything(store)] for store in (source, target)] == [
        ["busy", "damaged"],
        ["r"],
    ]


async def test_one_run_is_copied_with_its_own_conversation_alone(source, target):
    for id in "ab":
        await Runner(source).run(AGENT, "Hi.", run_id=id, conversation=id)
    assert await copy_runs(source, target, run_ids=["a"]) == CopyReport(copied=1, values=1)
    assert [len(await Runner(target).conversation(id)) for id in "ab"] == [2, 0]
    with pytest.raises(RunNotFound):
        await copy_runs(source, target, run_ids=["b", "c"])
    assert len(await everything(target)) == 1


async def test_the_targets_own_values_are_kept_unless_that_is_asked():
    source, target = MemoryStore(), MemoryStore()
    await source.put("s", "k", b"theirs", expires_at=None)
    await target.put("s", "k", b"ours", expires_at=None)
    assert ((await copy_runs(source, target)).values_kept, await target.scan("s")) == (1, [b"ours"])
    await copy_runs(source, target, replace_values=True)
    assert await target.scan("s") == [b"theirs"]


async def test_a_move_onto_the_same_store_deletes_nothing(store_url):
    one, same = open_store(store_url), open_store(store_url)
    await Runner(one).run(AGENT, "Hi.")
    with pytest.raises(UsageError, match="same store"):
        await copy_runs(one, same, move=True)
    assert (len(await everything(one)), [value async for value in one.values()]) == (1, [])
    await one.aclose()
    await same.aclose()


async def test_only_old_runs_that_have_ended_are_pruned(target, monkeypatch):
    monkeypatch.setattr("troth.core._upkeep.listing._PAGE", 2)

    async def add(id, status, days, workflow="w"):
        at = time.time() - days * DAY
        info = RunInfo(id=id, workflow=workflow, status=status, created_at=0, updated_at=at)
        await target.insert(info, [b"0"])

    kept = ["paused", "queued", "sleeping", "interrupted", "failed"]
    for status in [*kept, "cancelled"]:
        await add(status, status, 31)
    for n in range(5):
        await add(f"old{n}", "done", 31, workflow=f"w{n}")
    await add("new", "done", 29)
    await add("held", "done", 31)
    await target.acquire("held")
    options = {"older_than": 30 * DAY}
    assert await prune_runs(target, workflow="w1", dry_run=True, **options) == {
        "done": 1,
        "cancelled": 0,
    }
    assert await prune_runs(target, **options) == {"done": 5, "cancelled": 1}
    assert {run.id for run in await everything(target)} == {*kept, "new", "held"}
    assert await prune_runs(target, statuses=["failed"], **options) == {"failed": 1}
    for bad in [{"statuses": ["paused"]}, {"older_than": -1}, {"older_than": float("nan")}]:
        with pytest.raises(UsageError):
            await prune_runs(target, **options | bad)
