"""What clients ask is stored with the run, and a worker does it once."""

import asyncio
import sys

import pytest

from troth.core import (
    Budget,
    Runner,
    ask,
    parallel,
    step,
    workflow,
)
from troth.core._kernel.run import ADVANCING
from troth.core.errors import (
    AnswerRejected,
    Diverged,
    LimitReached,
    RunExists,
    StoreError,
    UsageError,
)
from troth.core.scheduling import RunQueue, due_at
from troth.core.stores import MemoryStore

from .bench import Bench


async def test_a_run_waits_in_the_queue_and_each_answer_puts_it_back(store, do, done):
    async def flow(name: str) -> list[str]:
        return await parallel(lambda: ask(f"{name}?"), lambda: ask("Sure?"), lambda: do("once"))

    bench = Bench(store, flow)
    assert (await bench.queue.add("Ada", run_id="r")).standing == "queued"
    assert ([run.id for run in await Runner(store).list(status="queued")], done) == (["r"], [])
    with pytest.raises(RunExists):
        await bench.queue.add("Ada", run_id="r")
    first, second = (paused := await bench.turn()).pending
    assert (due_at(paused), len((await bench.turn()).records)) == (None, len(paused.records))
    queued = await bench.queue.answer("r", {first.id: "a"})
    assert (queued.standing, queued.pending, due_at(queued)) == ("queued", (second,), 0)
    assert (await bench.queue.answer("r", {first.id: "a"})).records == queued.records
    with pytest.raises(AnswerRejected):
        await bench.queue.answer("r", {first.id: "b"})
    assert (await bench.turn()).pending == (second,)
    await Runner(store).answer("r", {second.id: "b"})
    result = await bench.queue.result(await bench.turn())
    assert (result.output, done) == (["a", "b", "once"], ["once"])


async def test_a_retry_is_stored_with_the_run_so_it_happens_once(store):
    tries = []

    @step
    async def pay() -> None:
        tries.append(1)
        raise ConnectionError("Down.")

    bench = Bench(store, pay)
    assert isinstance((await bench.queue.result(await bench.start())).error, ConnectionError)
    await bench.queue.resume("r", retry=True)
    assert [(await bench.turn()).standing for _ in range(3)] == ["failed"] * 3
    assert len(tries) == 2


async def test_a_larger_budget_is_stored_with_the_run(do):
    async def flow():
        return [await do("a"), await do("b")]

    bench = Bench(MemoryStore(), flow)
    assert (await bench.start(budget=Budget(steps=1))).standing == "limit"
    await bench.queue.resume("r", budget=Budget(steps=2))
    assert (await bench.turn()).stopped.output == ["a", "b"]
    assert (await bench.queue.resume("r")).standing == "done"


async def test_a_run_keeps_its_version_until_it_is_moved(do, done):
    def version(name):
        async def flow():
            return [await do(name), await ask("Go?")]

        return workflow(version=name)(flow)

    old = Bench(store := MemoryStore(), version("1"))
    new, answers = Bench(store, version("2")), {(await old.start()).pending[0].id: "yes"}
    assert (await new.queue.answer("r", answers)).version == "1"
    assert ((await new.queue.resume("r")).version, (await new.turn()).standing) == ("1", "queued")
    await new.queue.resume("r", diverged="reuse")
    assert (await old.turn()).standing == "queued"
    assert ((await new.turn()).stopped.output, done) == (["1", "yes"], ["1"])


async def test_code_that_no_longer_fits_fails_the_run_and_the_old_code_can_still_finish_it():
    async def flow(n: int):
        return n

    async def changed(n: list[str]): ...

    old = Bench(store := MemoryStore(), flow)
    await old.queue.add(7, run_id="r")
    failed = await Bench(store, workflow(name="flow")(changed)).turn()
    assert failed.stopped.failure.type_name == "InvalidValue"
    await old.queue.resume("r")
    assert (await old.turn()).stopped.output == 7
    with pytest.raises(Diverged):
        await RunQueue(store, changed).answer("r", {})
    with pytest.raises(Diverged, match="keeps its workflow's name"):
        await RunQueue(store, changed).resume("r", diverged="reuse")


@pytest.mark.parametrize("is_a_deploy", [False, True])
async def test_a_run_that_keeps_killing_its_workers_is_failed(is_a_deploy):
    entered = asyncio.Event()

    async def flow():
        entered.set()
        await release.wait()

    bench, release = Bench(MemoryStore(), flow), asyncio.Event()
    with pytest.raises(UsageError, match="no result yet"):
        await bench.queue.result(await bench.queue.add(run_id="r"))
    for _ in range(5):
        entered.clear()
        task = asyncio.create_task(bench.turn())
        await entered.wait()
        if is_a_deploy:
            bench.leave.set()
        task.cancel()
        await asyncio.wait([task])
        bench.leave.clear()
    release.set()
    failure = (await bench.turn()).stopped.failure
    assert failure is None if is_a_deploy else "5 workers in a row" in failure.message


@pytest.mark.parametrize("runs_out", [False, True])
async def test_a_worker_keeps_a_result_until_the_store_is_back(do, done, runs_out):
    class Flaky(MemoryStore):
        faults = 2

        async def append(self, *args, **options):
            if done and self.faults:
                self.faults -= 1
                for run in ADVANCING if runs_out else ():
                    run.stop(LimitReached("As the budget's timer does."))
                raise StoreError("It is down.")
            await super().append(*args, **options)

    journal = await Bench(store := Flaky(), do).start("x")
    assert (journal.standing, journal.top_calls[0].output) == ("limit" if runs_out else "done", "x")
    assert (done, store.faults) == (["x"], 0)


async def test_an_exit_in_the_code_fails_the_run_and_spares_the_worker():
    async def flow():
        sys.exit(3)

    assert "sys.exit(3)" in (await Bench(MemoryStore(), flow).start()).stopped.failure.message


async def test_a_plain_runner_can_take_over_a_queued_run(do):
    await RunQueue(store := MemoryStore(), do).add("x", run_id="r")
    assert (await Runner(store).resume(do, "r")).output == "x"
