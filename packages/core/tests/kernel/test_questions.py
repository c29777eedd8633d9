"""How a question is put, and what its pause does to the code around it."""

import asyncio
import contextlib
import threading
from dataclasses import dataclass

import pytest

from troth.core import ask, current, parallel, step
from troth.core.errors import InvalidValue, LimitReached, Stalled, UsageError
from troth.core.journal import Asked, CallSuspended
from troth.core.kernel import record_value

from .rig import answered, nothing, of_type, recorded, turns


async def asked(runner, *args, **options):
    async def flow():
        return await ask(*args, **options)

    return await runner.run(flow)


async def test_a_question_shows_its_payload_and_offers_its_choices_in_order(memory):
    (plain,) = (await asked(memory, "Go?", {"n": 1})).pending
    assert (plain.prompt, plain.payload, plain.schema, plain.note) == ("Go?", {"n": 1}, None, None)
    (choice,) = (await asked(memory, "Go?", choices=["yes", "no", "yes"])).pending
    assert choice.schema["enum"] == ["yes", "no"]
    (typed,) = (await asked(memory, "Go?", expect=int)).pending
    assert typed.schema == {"type": "integer"}


@pytest.mark.parametrize(
    ("args", "options", "kind", "said"),
    [
        ([7], {}, UsageError, "must be text, not int."),
        (["Go?", threading.Lock()], {}, InvalidValue, "The question 'Go?' cannot be stored: "),
        (["Go?", threading.Lock()], {}, InvalidValue, "lock"),
        (["Go?"], {"choices": "yes"}, UsageError, "needs a list"),
        (["Go?"], {"choices": []}, UsageError, "needs a list"),
        (["Go?"], {"choices": ["yes"], "expect": str}, UsageError, "replaces `expect`"),
    ],
)
async def test_a_bad_question_is_refused(memory, args, options, kind, said):
    error = (await asked(memory, *args, **options)).error
    assert (type(error), said in str(error)) == (kind, True)


@pytest.mark.parametrize("options", [{"expect": threading.Event}, {"choices": [1.5]}])
async def test_an_answer_that_could_not_be_stored_is_refused_beforehand(memory, options):
    assert str((await asked(memory, "Go?", **options)).error).startswith("The answer")


@dataclass
class Even:
    n: int

    def __post_init__(self):
        if self.n % 2:
            raise ValueError("it is odd")


async def test_an_answer_that_its_type_refuses_is_asked_for_again_each_time(memory):
    async def flow():
        return (await ask("Which?", expect=Even)).n

    result, ids = await memory.run(flow), set()
    for n in (1, 3):
        ids.add(result.pending[0].id)
        result = await answered(memory, flow, result, {"n": n})
        note = result.pending[0].note
        assert (note.startswith("The answer "), "it is odd" in note) == (True, True)
    assert len(ids | {result.pending[0].id}) == 3
    assert (await answered(memory, flow, result, {"n": 2})).output == 2


async def test_only_a_question_whose_payload_changed_says_that_it_did(memory):
    payloads = iter([1, 2, 2])

    async def flow():
        await parallel(lambda: ask("Go?", next(payloads)), same_twice)

    async def same_twice():
        await ask("Go?")
        await ask("Go?")

    changed, second = (await answered(memory, flow, await memory.run(flow))).pending
    assert ("payload changed" in changed.note, second.note) == (True, None)


async def test_an_open_question_is_stored_once_and_its_call_is_not_entered_again(memory, done):
    @step
    async def review():
        done.append("entered")
        await ask("Inner?")

    async def flow():
        await parallel(review, lambda: ask("Outer?"))

    first = await memory.run(flow, run_id="r")
    assert ((await memory.resume(flow, "r")).pending, done) == (first.pending, ["entered"])
    journal = await memory.journal("r")
    assert len(of_type(journal, Asked)) == 2
    (suspended,) = of_type(journal, CallSuspended)
    assert (suspended.waits, suspended.has_more) == ((first.pending[0].id,), False)


async def test_questions_come_in_the_order_of_their_branches_and_then_of_their_asking(memory):
    async def late():
        await turns()
        await asyncio.gather(*map(ask, "abcdef"))

    async def flow():
        await parallel(lambda: parallel(late, lambda: ask("g")), lambda: ask("h"))

    assert "".join(q.prompt for q in (await memory.run(flow)).pending) == "abcdefgh"


@pytest.mark.parametrize(
    "work", [lambda: recorded("x"), lambda: parallel(nothing), lambda: record_value("x", int)]
)
async def test_nothing_is_recorded_by_code_that_a_pause_unwinds(memory, done, work):
    async def flow():
        with pytest.raises(BaseException) as caught:  # noqa: PT011
            await ask("Go?")
        with pytest.raises(caught.type):
            await work()
        done.append("refused")

    result = await memory.run(flow, run_id="r")
    journal = await memory.journal("r")
    assert (result.status, journal.calls, journal.values, done) == ("paused", {}, {}, ["refused"])


async def test_a_step_that_swallows_a_pause_is_paused_all_the_same(memory):
    @step
    async def review():
        with contextlib.suppress(BaseException):
            await ask("Go?")

    await memory.run(review, run_id="r")
    assert [call.state for call in (await memory.journal("r")).top_calls] == ["suspended"]


@pytest.mark.parametrize("then", [int, lambda: 1 / 0])
async def test_a_step_that_swallows_a_halt_neither_finishes_nor_fails(memory, then):
    async def unstorable():
        return object()

    @step
    async def outer():
        with contextlib.suppress(BaseException):
            await recorded("inner", unstorable)
        then()

    assert type((await memory.run(outer, run_id="r")).error) is InvalidValue
    assert [call.state for call in (await memory.journal("r")).top_calls] == ["started"]


async def test_a_body_waits_for_calls_that_it_started_and_left_behind(memory, done):
    tasks = []

    async def slow():
        await turns()
        done.append("slow")

    async def flow():
        tasks.extend(asyncio.create_task(recorded("slow", slow)) for _ in range(2))
        await turns(2)

    assert ((await memory.run(flow)).status, done) == ("done", ["slow"] * 2)


@pytest.mark.parametrize("work", [lambda: ask("Late?"), lambda: recorded("late")])
async def test_a_task_that_outlives_its_step_records_nothing(memory, work):
    release, tasks = asyncio.Event(), []

    async def late():
        await release.wait()
        try:
            await work()
        except BaseException as error:  # noqa: BLE001
            return type(error).__name__

    @step
    async def start():
        tasks.append(asyncio.create_task(late()))

    async def flow():
        await start()
        release.set()
        return await tasks[0]

    assert (await memory.run(flow, run_id="r")).output == "Halted"
    journal = await memory.journal("r")
    assert (len(journal.calls), journal.questions) == (1, {})


async def test_stop_ends_the_run_with_the_first_reason_and_fails_no_call(memory):
    @step
    async def stop(n):
        current().stop([LimitReached("First."), Stalled("Second.")][n])

    async def flow():
        await parallel(lambda: stop(0), lambda: stop(1), nothing)

    for result in (await memory.run(flow, run_id="r"), await memory.resume(flow, "r")):
        assert (result.status, str(result.error)) == ("limit", "First.")
    assert {call.state for call in (await memory.journal("r")).top_calls} == {"suspended"}
