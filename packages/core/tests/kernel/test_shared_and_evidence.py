"""What a call can put beside its result: evidence, and values that runs share."""

import asyncio
import threading
import time

import pytest

from troth.core import Runner, current, step
from troth.core.errors import InvalidValue, StoreDamaged, UsageError
from troth.core.evidence import FileRead, Passage, Retrieved, attach
from troth.core.kernel import SharedValues
from troth.core.stores import MemoryStore


def add_one(old):
    return (old or 0) + 1, old


async def test_an_update_gives_its_result_and_keeps_the_value_in_its_own_place():
    store = MemoryStore()
    values = SharedValues(store, "a")
    assert [await values.update(key, add_one) for key in "kkkj"] == [None, 1, 2, None]
    assert await SharedValues(store, "b").update("k", add_one) is None
    assert {(value.space, value.expires_at) async for value in store.values()} == {
        ("a", None),
        ("b", None),
    }


async def test_a_value_lasts_for_its_ttl_after_its_last_change(clock):
    values = SharedValues(MemoryStore(), "a", ttl=10)
    await values.update("k", add_one)
    clock(9)
    assert await values.update("k", lambda old: (old, old)) == 1
    clock(1)
    assert await values.update("k", add_one) is None


async def test_the_last_try_at_an_update_gives_the_result():
    class Contended(MemoryStore):
        async def update(self, space, key, change, *, expires_at):
            change(None), change(None)
            await super().update(space, key, change, expires_at=expires_at)

    tries = iter("abc")
    assert await SharedValues(Contended(), "a").update("k", lambda old: (1, next(tries))) == "c"


async def test_a_conversations_values_are_its_own_and_are_deleted_with_it():
    store = MemoryStore()
    first, second = (SharedValues.of_conversation(store, id) for id in "ab")
    assert [await values.update("k", add_one) for values in (first, second)] == [None, None]
    await Runner(store).delete_conversation("a")
    assert [await values.update("k", add_one) for values in (first, second)] == [None, 1]


async def test_a_damaged_value_is_named_and_is_no_failure_of_the_call():
    await (store := MemoryStore()).put("a", "k", b"damaged", expires_at=None)

    @step
    async def count():
        await SharedValues(current().store, "a").update("k", add_one)

    for work in (
        SharedValues(store, "a").update("k", add_one),
        Runner(store).run(count, run_id="r"),
    ):
        with pytest.raises(StoreDamaged, match=r"^The shared value 'k' is unreadable"):
            await work
    assert [call.state for call in (await Runner(store).journal("r")).top_calls] == ["started"]


async def attached(runner, evidence):
    @step
    async def read():
        attach(evidence)
        return [repr(record.evidence) for record in current().journal.evidence]

    return await runner.run(read)


async def test_evidence_is_made_fit_to_store(memory):
    passages = (Passage("a.md", "line", 1, 2),)
    (shown,) = (await attached(memory, Retrieved("a\udc80", ["b\udc80"], passages))).output
    assert shown == repr(Retrieved(r"a\udc80", (r"b\udc80",), passages))


async def test_evidence_of_the_wrong_type_is_refused_at_once(memory):
    error = (await attached(memory, FileRead("a.py", byte_count="three"))).error
    assert (type(error), str(error).startswith("The evidence ")) == (InvalidValue, True)


async def test_evidence_needs_a_call_but_is_harmless_outside_a_run(memory):
    async def flow():
        attach(FileRead("a.py"))

    await flow()
    error = (await memory.run(flow)).error
    assert (type(error), "belongs inside" in str(error)) == (UsageError, True)


async def test_a_task_that_outlives_its_call_attaches_nothing(memory):
    tasks = []

    async def late():
        attach(FileRead("a.py"))

    @step
    async def start():
        tasks.append(asyncio.create_task(late()))

    async def flow():
        await start()
        await tasks[0]

    assert (await memory.run(flow, run_id="r")).status == "done"
    assert (await memory.journal("r")).evidence == []


async def test_a_threads_evidence_is_written_by_the_loop(memory, monkeypatch):
    threads, real = [], time.time

    def flow():
        step(lambda: attach(FileRead("a.py")))()

    monkeypatch.setattr(time, "time", lambda: threads.append(threading.current_thread()) or real())
    await memory.run(flow, run_id="r")
    assert set(threads) == {threading.current_thread()}
    assert len((await memory.journal("r")).evidence) == 1
