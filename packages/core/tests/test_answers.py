import itertools
from dataclasses import dataclass
from datetime import date

import pytest

from troth.core import Runner, ask, parallel
from troth.core.errors import AnswerRejected


async def two_questions():
    return await parallel(lambda: ask("n?", expect=int), lambda: ask("c?", choices=["yes", "no"]))


@pytest.fixture
async def ids(runner):
    return [question.id for question in (await runner.run(two_questions, run_id="r")).pending]


async def test_answers_can_come_one_at_a_time_without_running(runner, ids):
    await runner.answer("r", {ids[1]: "no"})
    assert [question.id for question in (await runner.journal("r")).pending] == ids[:1]
    assert (await runner.list())[0].status == "paused"
    await runner.answer("r", {ids[0]: 3})
    assert (await runner.resume(two_questions, "r")).output == [3, "no"]


async def test_the_same_answer_again_is_a_no_op_and_another_is_refused(runner, ids):
    await runner.answer("r", {ids[0]: 1})
    before = await runner.export("r")
    await runner.answer("r", {ids[0]: 1})
    for other in (2, True, 1.0, "1"):
        with pytest.raises(AnswerRejected, match="already answered 1"):
            await runner.resume(two_questions, "r", answers={ids[0]: other})
    assert await runner.export("r") == before


@pytest.mark.parametrize(
    ("number", "choice", "reason"),
    [
        ("3", "yes", "expected integer"),
        (3.7, "yes", "expected integer"),
        (True, "yes", "expected integer"),
        (3, "maybe", "one of 'no', 'yes'|one of 'yes', 'no'"),
        (3, object(), "cannot be stored"),
        (float("nan"), "yes", "NaN"),
    ],
)
async def test_one_bad_answer_refuses_them_all(runner, ids, number, choice, reason):
    before = await runner.export("r")
    with pytest.raises(AnswerRejected, match=reason):
        await runner.resume(two_questions, "r", answers={ids[0]: number, ids[1]: choice})
    assert await runner.export("r") == before


async def test_an_answer_without_an_id_is_told_the_ids(runner, ids):
    with pytest.raises(AnswerRejected, match=ids[0]):
        await runner.resume(two_questions, "r", answers="yes")


async def test_a_cancelled_run_takes_no_answers(runner, ids):
    await runner.cancel("r")
    with pytest.raises(AnswerRejected, match="no longer asks"):
        await runner.answer("r", {ids[0]: 1})


async def test_an_answer_never_applies_to_another_payload(memory):
    amounts = itertools.count(10)

    async def flow():
        return await ask("Pay?", payload=next(amounts))

    first = (await memory.run(flow, run_id="r")).pending[0]
    (second,) = (await memory.resume(flow, "r", answers={first.id: "yes"})).pending
    assert (first.payload, second.payload) == (10, 11)
    assert "payload changed" in second.note


@dataclass
class Booking:
    day: date


async def test_an_answer_that_fits_only_the_schema_is_asked_again(memory):
    async def flow() -> Booking:
        return await ask("When?", expect=Booking)

    first = (await memory.run(flow, run_id="r")).pending[0]
    (second,) = (await memory.resume(flow, "r", answers={first.id: {"day": "soon"}})).pending
    assert "$.day" in second.note
    booking = Booking(date(2027, 1, 2))
    assert (await memory.resume(flow, "r", answers={second.id: booking})).output == booking


@pytest.mark.parametrize("answer", [None, False, 0, "", [], {}])
async def test_an_empty_answer_is_an_answer(runner, answer):
    async def flow():
        return [await ask("Anything?")]

    question = (await runner.run(flow, run_id="r")).pending[0]
    await runner.answer("r", {question.id: answer})
    assert repr((await runner.resume(flow, "r")).output) == repr([answer])


async def test_choices_are_offered_in_the_order_given():
    async def pick():
        return await ask("Size?", choices=["small", "large", "small", "huge"])

    (question,) = (await Runner().run(pick)).pending
    assert question.schema["enum"] == ["small", "large", "huge"]
