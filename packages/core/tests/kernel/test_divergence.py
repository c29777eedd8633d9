"""Which recorded call a changed one is taken for, and what an operator's ruling covers."""

import asyncio

import pytest

from troth.core import Runner, ask, compose, parallel, retry, workflow
from troth.core.errors import Diverged
from troth.core.journal import DivergenceAccepted
from troth.core.kernel import CallSpec, call
from troth.core.scheduling import RunQueue
from troth.core.stores import MemoryStore

from .rig import nothing, of_type, recorded, turns


def then_ask(work):
    @workflow(name="flow")
    async def flow():
        await ask("Go?", await work())

    return flow


async def edited(runner, old, new, **options):
    assert (await runner.run(then_ask(old), run_id="r")).status == "paused"
    return await runner.resume(then_ask(new), "r", **options)


def each(do, labels):
    async def work():
        return [await do(label) for label in labels]

    return work


async def test_both_arguments_are_shown_cut_to_a_readable_length(memory, do, waits):
    error = (await edited(memory, each(do, ["a" * 500]), each(do, ["b" * 500]))).error
    first, recorded, now, advice = str(error).splitlines()
    assert first.startswith("The replay calls step 'do' with other arguments")
    assert (recorded[12:23], len(recorded)) == ('{"label":"a', 412)
    assert (now[12:23], len(now)) == ('{"label":"b', 412)
    assert advice.startswith("Take changing values")
    assert advice.endswith("`diverged='rerun'` to make the new call.")


async def test_a_call_that_moved_is_named(memory, do, waits):
    said = str((await edited(memory, lambda: do("a"), lambda: retry(do)("a"))).error)
    assert said.startswith("The replay calls step 'do', and the journal holds the same call")
    assert said.endswith("`diverged='rerun'` to make the new call.")


@pytest.mark.parametrize(
    ("choice", "seen", "rulings"), [("reuse", ["a", "b"], [1, 1]), ("rerun", ["x", "y"], [2])]
)
async def test_a_ruling_is_stored_and_holds_on_later_resumes(
    memory, do, done, waits, choice, seen, rulings
):
    first = await edited(memory, each(do, "ab"), each(do, "xy"), diverged=choice)
    again = await memory.resume(then_ask(each(do, "xy")), "r")
    assert (first.pending[0].payload, again.pending) == (seen, first.pending)
    assert done == list(dict.fromkeys(["a", "b", *seen]))
    stored = of_type(await memory.journal("r"), DivergenceAccepted)
    assert [(len(ruling.keys), ruling.choice) for ruling in stored] == [
        (n, choice) for n in rulings
    ]


async def test_a_call_that_is_added_after_the_recorded_ones_just_runs(memory, do, done, waits):
    async def old():
        await do("a")
        await recorded("other")

    async def new():
        await do("a")
        await do("b")
        await recorded("other")

    assert ((await edited(memory, old, new)).status, done, waits) == ("paused", ["a", "b"], [])


async def test_a_record_is_given_a_moment_to_be_claimed_by_a_task_that_is_behind(
    memory, do, done, waits
):
    async def behind():
        while len(waits) < 3:
            await asyncio.sleep(0)
        await do("a")

    async def new():
        await asyncio.gather(behind(), do("b"))

    assert ((await edited(memory, each(do, "a"), new)).status, done) == ("paused", ["a", "b"])
    assert waits == [0.001, 0.01, 0.04]
    assert ((await memory.resume(then_ask(new), "r")).status, done) == ("paused", ["a", "b"])


async def test_a_task_that_is_a_few_turns_behind_costs_no_wait(memory, do, waits):
    async def behind():
        await turns(3)
        await do("a")

    async def new():
        await asyncio.gather(behind(), do("b"))

    assert ((await edited(memory, each(do, "a"), new)).status, waits) == ("paused", [])


def of_kind(kind):
    spec = CallSpec(kind=kind, name="x", effect="none")
    return lambda: call(spec, nothing, describe=lambda: "input")


@pytest.mark.parametrize(
    ("kind", "is_noticed"), [("step", True), ("tool", True), ("agent", True), ("model", False)]
)
async def test_only_calls_that_are_known_by_their_input_can_be_seen_to_move(
    memory, waits, kind, is_noticed
):
    work = of_kind(kind)
    result = await edited(memory, lambda: parallel(work), lambda: parallel(of_kind("new"), work))
    assert (type(result.error) is Diverged) is is_noticed


async def test_a_move_is_noticed_in_sync_code(memory, do, waits):
    def flow_with(work):
        return workflow(name="flow")(lambda: ask("Go?", work("a")))

    await memory.run(flow_with(do), run_id="r")
    assert type((await memory.resume(flow_with(retry(do)), "r")).error) is Diverged


async def test_a_move_is_noticed_through_wrappers_within_wrappers(memory, do, waits):
    deep = retry(compose(do, str.upper, name="chain"))
    assert type((await edited(memory, lambda: do("a"), lambda: deep("a"))).error) is Diverged
    await memory.delete("r")
    assert type((await edited(memory, lambda: deep("a"), lambda: do("a"))).error) is Diverged


async def test_a_call_inside_a_step_that_was_removed_is_no_rival(memory, do, done):
    result = await edited(memory, lambda: recorded("outer", lambda: do("a")), lambda: do("a"))
    assert (result.status, done) == ("paused", ["a", "a"])


async def test_a_call_that_moves_into_a_step_is_a_new_call(memory, do, done):
    result = await edited(memory, lambda: do("a"), lambda: recorded("outer", lambda: do("a")))
    assert (result.status, done) == ("paused", ["a", "a"])


@pytest.mark.parametrize("wrapped", [False, True])
async def test_a_record_that_was_claimed_is_no_rival_though_the_code_changed(
    memory, do, done, wrapped
):
    first = retry(do) if wrapped else do

    async def old():
        await first("a")
        await recorded("removed")

    async def new():
        await first("a")
        await do("a")

    assert ((await edited(memory, old, new)).status, done) == ("paused", ["a", "a"])


async def test_a_record_is_reused_only_once(memory, do, done, waits):
    async def new():
        await retry(do)("a")
        await retry(do)("a")

    result = await edited(memory, lambda: do("a"), new, diverged="reuse")
    assert (result.status, done) == ("paused", ["a", "a"])


def beside_a_late_twin(do, prelude):
    """A new call, while a record of a like call has yet to be reached by a later branch."""

    async def work():
        await prelude()
        await parallel(lambda: do("a"), lambda: do("a"), concurrency=1)

    return work


def late_twin(do, prelude):
    async def work():
        await prelude()
        await parallel(nothing, lambda: do("a"))

    return work


async def in_order(*names, **options):
    for name in names:
        await recorded(name, **options)


@pytest.mark.parametrize(
    ("old", "new", "is_disputed"),
    [
        (lambda: in_order(*"xyz"), lambda: in_order(*"xyz"), False),
        (lambda: in_order(*"xyz"), lambda: in_order(*"yxz"), False),
        (lambda: in_order(*"xy"), lambda: in_order("y"), True),
        (lambda: in_order(*"xyz"), lambda: in_order(*"xz"), True),
        (lambda: in_order(*"xy"), lambda: in_order("y", anchored=True), False),
        (lambda: in_order(*"xy"), lambda: asyncio.create_task(in_order("y")), False),
    ],
)
async def test_a_like_call_is_disputed_only_once_a_record_was_passed_over(
    memory, do, waits, old, new, is_disputed
):
    result = await edited(memory, late_twin(do, old), beside_a_late_twin(do, new))
    assert (type(result.error) is Diverged) is is_disputed


async def test_a_worker_follows_the_ruling_that_was_queued_with_the_run(do, done, waits):
    await Runner(store := MemoryStore()).run(then_ask(each(do, "a")), run_id="r")
    await (runs := RunQueue(store, then_ask(each(do, "b")))).resume("r", diverged="rerun")
    progress = await runs.advance("r", deps=None, longest_sleep=10, leave=asyncio.Event())
    assert (progress.journal.standing, done) == ("paused", ["a", "b"])


async def test_a_ruling_to_rerun_does_not_cover_a_later_change(memory, do, done, waits):
    await edited(memory, each(do, "a"), each(do, "b"), diverged="rerun")
    error = (await memory.resume(then_ask(each(do, "c")), "r")).error
    assert (type(error), done) == (Diverged, ["a", "b"])
