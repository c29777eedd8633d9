"""Runs on workers, through the client."""

import asyncio
import dataclasses

import pytest

from troth.core import Agent, Budget, Runner, ask, current, sleep, step, workflow
from troth.core.errors import AnswerRejected, Diverged, RunExists, RunNotFound, UsageError
from troth.core.testing import ScriptedModel

pytestmark = pytest.mark.slow  # Importing Temporal's SDK takes half a second.


@dataclasses.dataclass
class Receipt:
    cents: int
    note: str


class Shop:
    def __init__(self):
        self.charges = []

        @step
        async def charge(cents: int) -> int:
            self.charges.append(cents)
            if cents < 0:
                raise ValueError("No negative charge.")
            return cents

        async def checkout(cents: int) -> Receipt:
            return Receipt(await charge(cents), await ask("Note?", expect=str))

        self.checkout = checkout


@pytest.fixture
def shop():
    return Shop()


async def test_a_run_is_started_answered_and_awaited(working, shop, handle_of):
    fleet = await working(shop.checkout)
    paused = await fleet.result(run_id := await fleet.start(500))
    with pytest.raises(AnswerRejected):
        await fleet.answer(run_id, {paused.pending[0].id: 7})
    for _ in range(2):
        await fleet.answer(run_id, {paused.pending[0].id: "Thanks"})
    assert ((await fleet.result(run_id)).output, shop.charges) == (Receipt(500, "Thanks"), [500])
    assert await (await handle_of(fleet, run_id)).result() == "done"
    assert len(await fleet.workers(run_id)) == 1
    with pytest.raises(RunExists):
        await fleet.start(500, run_id=run_id)
    with pytest.raises(RunNotFound):
        await fleet.result("other")


async def test_of_racing_answers_one_is_taken(working, fleet_of, shop):
    fleet = await working(shop.checkout)
    (question,) = (await fleet.result(await fleet.start(1, run_id="r"))).pending
    notes = ["a", "b", "a", "b", "c"]
    racers = [fleet_of(shop.checkout).answer("r", {question.id: note}) for note in notes]
    outcomes = await asyncio.gather(*racers, return_exceptions=True)
    taken = (await fleet.result("r")).output.note
    assert [type(o) for o in outcomes] == [
        type(None) if n == taken else AnswerRejected for n in notes
    ]


async def test_a_failure_is_logged_on_the_worker_and_can_be_retried(working, shop, caplog):
    fleet = await working(shop.checkout)
    failed = await fleet.result(await fleet.start(-1, run_id="r"))
    assert (failed.status, repr(failed.error)) == ("failed", "ValueError('No negative charge.')")
    await fleet.resume("r", retry=True)
    assert ((await fleet.result("r")).status, shop.charges) == ("failed", [-1, -1])
    assert ("test_fleet.py" in caplog.text, "negative" in caplog.text) == (True, False)


async def test_an_agent_keeps_its_conversation_budget_and_deps(working):
    def script(request):
        return f"{current().deps} {len(request.messages)}"

    fleet = await working(Agent(ScriptedModel(script)), deps="Message")
    for expected in ("Message 1", "Message 3"):
        assert (await fleet.result(await fleet.start("Hi", conversation="c"))).output == expected
    limited = await fleet.result(await fleet.start("Hi", budget=Budget(steps=0)))
    await fleet.resume(limited.run_id, budget=Budget(steps=9))
    assert (limited.status, (await fleet.result(limited.run_id)).status) == ("limit", "done")


async def test_paused_and_sleeping_runs_hold_no_worker(working, until, handle_of):
    async def flow(how: str):
        return await {"ask": lambda: ask("Go?"), "sleep": lambda: sleep(86_400 * 30)}.get(
            how, lambda: sleep(0.2)
        )()

    fleet = await working(flow, runs=1, longest_sleep=0)
    for how in ("ask", "sleep", "nap"):
        await fleet.start(how, run_id=how)
    assert (await fleet.result("nap")).status == "done"
    await until(fleet, "ask", "paused")
    await until(fleet, "sleep", "sleeping")
    with pytest.raises(TimeoutError, match="still sleeping"):
        await fleet.result("sleep", timeout=0)
    for id in ("ask", "sleep"):
        assert await fleet.cancel(id)
        assert await (await handle_of(fleet, id)).result() == "cancelled"
    assert not await fleet.cancel("nap")


async def test_a_cancel_reaches_a_run_on_a_worker_or_in_the_queue(working):
    entered = []

    async def flow(name: str):
        entered.append(name)
        is_in.set()
        await asyncio.Event().wait()

    fleet, is_in = await working(flow, runs=1), asyncio.Event()
    await fleet.start("first", run_id="first")
    await is_in.wait()
    await fleet.start("second", run_id="second")
    for id in ("second", "first"):
        await fleet.cancel(id)
        assert (await fleet.result(id)).status == "cancelled"
    assert entered == ["first"]


async def test_a_worker_that_stops_finishes_its_call_and_another_does_the_rest(fleet_of, working):
    from troth.temporal import Worker

    entered, release, by = asyncio.Event(), asyncio.Event(), []

    @step
    async def pay(n: int) -> None:
        by.append(current().deps)
        entered.set()
        await release.wait()

    async def flow():
        await pay(1)
        await pay(2)

    async with Worker(fleet := fleet_of(flow), deps="old"):
        await fleet.start(run_id="r")
        await entered.wait()
        asyncio.get_running_loop().call_soon(release.set)
    assert (await fleet.store.info("r")).status == "queued"
    await working(flow, deps="new")
    assert ((await fleet.result("r")).status, by) == ("done", ["old", "new"])


async def test_a_call_that_outlasts_the_drain_is_asked_about(fleet_of, working):
    from troth.temporal import Worker

    entered = asyncio.Event()

    @step
    async def pay() -> None:
        entered.set()
        await asyncio.Event().wait()

    async with Worker(fleet := fleet_of(pay), drain_seconds=0):
        await fleet.start(run_id="r")
        await entered.wait()
    await working(pay)
    assert (await fleet.result("r")).pending[0].kind == "outcome_unknown"


async def test_each_run_goes_to_the_workers_of_its_own_version(fleet_of, working):
    from troth.temporal import Worker

    def version(name):
        async def flow():
            return [await ask("Go?"), name]

        return workflow(version=name)(flow)

    new = await working(version("2"))
    async with Worker(old := fleet_of(version("1"))):
        paused = [await old.result(await old.start(run_id=id)) for id in ("stays", "moves")]
        await new.answer("stays", {paused[0].pending[0].id: "yes"})
        assert (await new.result("stays")).output == ["yes", "1"]
    await new.answer("moves", {paused[1].pending[0].id: "yes"})
    await new.resume("moves", diverged="reuse")
    assert (await new.result("moves")).output == ["yes", "2"]
    with pytest.raises(Diverged):
        await fleet_of(Shop().checkout).cancel("moves")


async def test_a_worker_on_another_store_gets_no_run(fleet_of, stack, shop, tmp_path):
    from troth.temporal import Worker

    stray = fleet_of(shop.checkout, store=f"sqlite:///{tmp_path}/runs.db")
    await stack.enter_async_context(Worker(stray))
    await (fleet := fleet_of(shop.checkout)).start(1)
    await stray.result(await stray.start(2))
    assert (await fleet.workers(), shop.charges) == ([], [2])


async def test_runs_that_began_without_workers_are_adopted(working, shop, pg_store_url):
    async with Runner(pg_store_url) as runner:
        for id in ("answered", "open"):
            (question,) = (await runner.run(shop.checkout, 1, run_id=id)).pending
        await runner.answer("answered", {question.id: "x"})
        await runner.run(lambda: ask("Another workflow's?"))
    fleet = await working(shop.checkout)
    assert await fleet.adopt() == 2
    assert [(await fleet.result(id)).status for id in ("answered", "open")] == ["done", "paused"]


async def test_a_run_whose_dead_owner_still_has_its_lease_is_adopted(working, fleet_of, shop):
    from troth.core.scheduling import RunQueue

    store = fleet_of(shop.checkout).store
    await RunQueue(store, shop.checkout).add(1, run_id="r")
    await store.append(lease := await store.acquire("r"), 2, [], status=None, sync=True)
    fleet = await working(shop.checkout)
    assert await fleet.adopt() == 1
    await store.release(lease)
    assert (await fleet.result("r")).status == "paused"


async def test_the_id_of_a_deleted_run_serves_another_workflow(fleet_of, working, shop):
    await (old := fleet_of(shop.checkout)).start(1, run_id="r")
    await old.runner.delete("r")
    fleet = await working(workflow(name="other/one@2")(shop.checkout))
    assert (await fleet.result(await fleet.start(2, run_id="r"))).status == "paused"


async def test_an_answer_that_temporal_was_not_told_of_is_found_by_the_timer(working, shop):
    fleet = await working(shop.checkout, recheck_seconds=0.2)
    (question,) = (await fleet.result(await fleet.start(1, run_id="r"))).pending
    await fleet.runner.answer("r", {question.id: "Late"})
    assert (await fleet.result("r")).output.note == "Late"


async def test_a_run_that_temporal_was_not_told_of_is_found_by_the_sweep(
    fleet_of, working, shop, monkeypatch
):
    from troth.core.scheduling import RunQueue

    monkeypatch.setattr("troth.temporal._sweeping._GRACE_SECONDS", -60)
    monkeypatch.setattr("troth.temporal._sweeping._PAGE", 2)
    queue = RunQueue(fleet_of(shop.checkout).store, shop.checkout)
    ids = [(await queue.add(n)).run_id for n in range(5)]
    fleet = await working(shop.checkout)
    assert {(await fleet.result(id)).status for id in ids} == {"paused"}
    assert sorted(shop.charges) == list(range(5))


def test_sync_code_needs_no_event_loop(temporal_address, pg_store_url, shop):
    from troth.temporal import Fleet

    with Fleet(shop.checkout, temporal=temporal_address, store=pg_store_url) as fleet:
        assert fleet.cancel_sync(run_id := fleet.start_sync(1))
        assert fleet.result_sync(run_id).status == "cancelled"


def test_bad_options_are_refused_before_anything_connects(shop, tmp_path):
    import troth.temporal
    from troth.temporal import Fleet, Worker

    assert troth.temporal.__all__ == ["Fleet", "FleetError", "Worker"]
    assert {getattr(troth.temporal, name).__stability__ for name in troth.temporal.__all__} == {
        "beta"
    }
    store = f"sqlite:///{tmp_path}/runs.db"
    for address in ("postgresql://u:hunter2@db/app", "host:99999", "", None):
        with pytest.raises(UsageError, match="HOST:PORT") as caught:
            Fleet(shop.checkout, temporal=address, store=store)
        assert "hunter2" not in str(caught.value)
    with pytest.raises(UsageError, match="memory store"):
        Fleet(shop.checkout, temporal="localhost", store="memory:")
    with Fleet(shop.checkout, temporal=" [::1]:7233 ", store=store) as fleet:
        for name, value in [("runs", 0), ("longest_sleep", -1), ("durability", "most")]:
            with pytest.raises(UsageError, match=name):
                Worker(fleet, **{name: value})
    with pytest.raises(UsageError, match="takes a Fleet"):
        Worker(shop.checkout)


async def test_a_worker_is_started_once_and_before_it_is_awaited(fleet_of, shop):
    from troth.temporal import Worker

    worker = Worker(fleet_of(shop.checkout), drain_seconds=0)
    with pytest.raises(UsageError, match="Start the Worker first"):
        await worker.wait()
    async with worker:
        with pytest.raises(UsageError, match="started already"):
            await worker.__aenter__()


async def test_a_fleet_leaves_a_given_store_open_and_a_done_run_as_it_is(working, fleet_of):
    fleet = await working(flow := workflow(name="one")(lambda: 1))
    await fleet.result(run_id := await fleet.start())
    async with fleet_of(flow, store=fleet.store) as guest:
        await guest.resume(run_id)
        with pytest.raises(UsageError, match="0 or more seconds"):
            await guest.result(run_id, timeout=-1)
    assert (await fleet.result(run_id)).output == 1
