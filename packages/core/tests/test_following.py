"""Following a run that another owner advances."""

import asyncio
import json

import pytest

from troth.core import Agent, Runner, ask, step
from troth.core.errors import RunNotFound, StoreClosed, StoreError
from troth.core.journal import CallStarted, TextDelta
from troth.core.models import AssistantMessage, Model, Reply, Usage
from troth.core.scheduling import RunQueue, Tail
from troth.core.stores import MemoryStore, open_store


class Dictated(Model):
    """Scripted: it says each piece that is put in `pieces`, until None."""

    name, price = "dictated", None

    def __init__(self):
        self.pieces, self.is_listening = asyncio.Queue(), asyncio.Event()

    async def complete(self, request, on_delta):
        self.is_listening.set()
        said = []
        while (piece := await self.pieces.get()) is not None:
            said.append(piece)
            on_delta(piece)
        return Reply(AssistantMessage("".join(said)), Usage())


async def test_another_runner_gets_every_record_up_to_the_pause(store_url):
    entered, release = asyncio.Event(), asyncio.Event()

    @step
    async def hold():
        entered.set()
        await release.wait()

    async def flow():
        await hold()
        await ask("Go?")

    async with Runner(store_url) as owner, Runner(store_url) as other:
        running, seen = asyncio.create_task(owner.run(flow, run_id="r")), []
        await entered.wait()
        async for record in other.follow("r"):
            seen.append(record)
            if isinstance(record, CallStarted):
                release.set()
        await running
        assert seen == (await owner.journal("r")).records
        with pytest.raises(RunNotFound):
            await anext(other.follow("other"))


@pytest.fixture
async def speaking(pg_store_url):
    """A watched run on a worker, whose model has been called."""
    here, there, model = open_store(pg_store_url), open_store(pg_store_url), Dictated()
    queue = RunQueue(there, Agent(model))
    await queue.add("Hi.", run_id="r")
    async with Tail(here, "r") as tail:
        await tail.news(0)
        options = {"deps": None, "longest_sleep": 1, "leave": asyncio.Event()}
        turn = asyncio.create_task(queue.advance("r", **options))
        await model.is_listening.wait()
        yield here, tail, model
        model.pieces.put_nowait(None)
        await turn
    await here.aclose()
    await there.aclose()


async def text_from(tail, length):
    text = ""
    while len(text) < length:
        text += "".join(item.text for item in await tail.news(60) if isinstance(item, TextDelta))
    return text


async def test_a_models_text_crosses_processes_and_is_never_stored(speaking):
    store, tail, model = speaking
    for piece in ["Hello", "\n\0é'", "😀" * 3000]:
        model.pieces.put_nowait(piece)
        assert await text_from(tail, len(piece)) == piece
    assert b"Hello" not in b"".join(await store.read("r"))


async def test_one_who_joins_in_the_middle_of_a_reply_gets_none_of_its_pieces(speaking):
    store, early, model = speaking
    model.pieces.put_nowait("One")
    await text_from(early, 3)
    async with Tail(store, "r") as late:
        await late.news(0)
        late._hear(json.dumps({"from": "a later release"}))
        model.pieces.put_nowait("two")
        await text_from(early, 3)
        assert await late.news(0) == []


async def test_a_patient_tail_outwaits_an_outage_but_not_a_closed_store(monkeypatch, caplog):
    class Flaky(MemoryStore):
        async def read(self, run_id, start=0):
            if start and faults:
                raise faults.pop()
            return await super().read(run_id, start)

    monkeypatch.setattr("troth.core._runner.tail._POLL_SECONDS", 0)
    faults = [StoreError("Down."), StoreError("Down.")]
    await RunQueue(store := Flaky(), lambda: 1).add(run_id="r")
    async with Tail(store, "r", patient=True) as tail:
        await Runner(store).cancel("r")
        assert ([rec.status for rec in await tail.news(60)], len(caplog.records)) == (
            ["cancelled"],
            1,
        )
        faults.append(StoreClosed())
        with pytest.raises(StoreClosed):
            await tail.news(60)


@pytest.mark.parametrize("is_sent_again", [True, False])
async def test_a_tail_outlasts_records_that_a_crash_took_back(is_sent_again):
    await RunQueue(store := MemoryStore(), lambda: 1).add(run_id="r")
    stored = store._runs["r"].entries
    async with Tail(store, "r") as tail:
        lost = stored.pop()
        tail.nudge()
        assert await tail.news(0) == []
        stored += [lost] * is_sent_again
        await Runner(store).cancel("r")
        tail.nudge()
        assert [record.status for record in await tail.news(0)] == ["cancelled"]
        assert tail.journal.records == (await Runner(store).journal("r")).records
