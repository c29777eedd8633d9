"""A call that a crash cut off is put to a person, whose ruling stands in for its outcome."""

import asyncio
from dataclasses import dataclass

import pytest

from troth.core import Retry, current, parallel, step
from troth.core.errors import AnswerRejected, OutcomeUnknown

from .rig import answered, cut_off, forever, recorded


@dataclass
class Receipt:
    cents: int


class Till:
    def __init__(self, runner):
        self.runner, self.entered, self.keys, self.hangs = runner, asyncio.Event(), [], True

    @step
    async def charge(self, cents: int) -> Receipt:
        self.keys.append(current().idempotency_key)
        self.entered.set()
        if self.hangs:
            await forever()
        return Receipt(cents)

    async def flow(self):
        return (await self.charge(5)).cents

    async def rule(self, answer):
        return await answered(self.runner, self.flow, self.paused, answer)


@pytest.fixture
async def till(memory):
    till = Till(memory)
    await cut_off(memory.run(till.flow, run_id="r"), till.entered)
    till.paused = await memory.resume(till.flow, "r")
    return till


async def test_the_question_says_which_call_it_was_and_what_may_be_answered(memory, till):
    (question,), (key,) = till.paused.pending, (await memory.journal("r")).calls
    assert question.kind == "outcome_unknown"
    assert question.prompt.startswith("Outcome unknown: step 'charge' was cut off")
    shown = {"key": key, "name": "charge", "input": {"cents": 5}, "idempotency_key": till.keys[0]}
    assert question.payload == shown
    words, result, failure = question.schema["anyOf"]
    assert (words, failure["properties"]) == ({"enum": ["retry", "fail"]}, {"failure": {}})
    assert result["properties"]["result"]["required"] == ["cents"]


@pytest.mark.parametrize("answer", ["maybe", {"result": {"cents": "five"}}, {"other": 1}])
async def test_any_other_ruling_is_refused(till, answer):
    with pytest.raises(AnswerRejected):
        await till.rule(answer)


async def test_a_supplied_result_is_stored_and_read_as_the_calls_type(memory, till):
    assert ((await till.rule({"result": {"cents": 7}})).output, len(till.keys)) == (7, 1)
    (call,) = (await memory.journal("r")).calls.values()
    assert (call.output, call.ended_at >= call.started_at) == ({"cents": 7}, True)


async def test_fail_raises_in_the_calls_place(memory, till):
    error = (await till.rule("fail")).error
    assert (type(error), len(till.keys)) == (OutcomeUnknown, 1)
    assert "cut off step 'charge'" in str(error)
    (call,) = (await memory.journal("r")).calls.values()
    assert (call.state, call.ended_at >= call.started_at) == ("failed", True)


async def test_a_supplied_failure_is_raised(till):
    failure = {"types": ["builtins:OSError"], "message": "declined"}
    error = (await till.rule({"failure": failure})).error
    assert (type(error), str(error)) == (OSError, "declined")


async def test_a_malformed_failure_is_asked_for_again(till):
    (again,) = (await till.rule({"failure": {"types": ["builtins:OSError"]}})).pending
    assert again.id != till.paused.pending[0].id
    assert "malformed: Object missing required field `message`" in again.note


async def test_a_ruling_to_retry_holds_for_one_attempt(memory, till):
    await cut_off(till.rule("retry"), till.entered)
    till.hangs = False
    first, till.paused = till.paused, await memory.resume(till.flow, "r")
    assert till.paused.pending[0].id != first.pending[0].id
    assert (await till.rule("retry")).output == 5
    assert till.keys == [till.keys[0]] * 3


@dataclass
class Tree:
    leaves: list["Tree"]

    def __post_init__(self):
        if len(self.leaves) > 1:
            raise ValueError("too bushy")


async def test_a_result_of_a_recursive_type_is_checked_to_its_depths(memory):
    entered = asyncio.Event()

    @step
    async def grow() -> Tree:
        entered.set()
        await forever()

    await cut_off(memory.run(grow, run_id="r"), entered)
    paused, bare = await memory.resume(grow, "r"), {"leaves": []}
    assert list(paused.pending[0].schema["$defs"]) == ["Tree"]
    with pytest.raises(AnswerRejected):
        await answered(memory, grow, paused, {"result": {"leaves": [{"leaves": 1}]}})
    paused = await answered(memory, grow, paused, {"result": {"leaves": [bare, bare]}})
    assert paused.pending[0].note.startswith("The supplied result ")
    done = await answered(memory, grow, paused, {"result": {"leaves": [bare]}})
    assert done.output == Tree([Tree([])])


async def test_a_call_with_a_storage_of_its_own_takes_any_result(memory):
    entered = asyncio.Event()

    class Upper:
        def store(self, value, what):
            return value.upper(), value

        def load(self, stored, what):
            return stored

    async def body():
        entered.set()
        await forever()

    async def flow():
        return await recorded("shout", body, effect="once", output=Upper())

    await cut_off(memory.run(flow, run_id="r"), entered)
    paused = await memory.resume(flow, "r")
    assert paused.pending[0].schema["anyOf"][1]["properties"] == {"result": {}}
    assert (await answered(memory, flow, paused, {"result": "hi"})).output == "HI"


async def test_no_retry_policy_reopens_a_call_that_is_in_doubt(memory):
    till = Till(memory)

    async def fails():
        raise OSError("first in order")

    @step(idempotent=True, retry=Retry(2, delay=0))
    async def order():
        await parallel(fails, lambda: till.charge(5))

    await cut_off(memory.run(order, run_id="r"), till.entered)
    till.hangs = False
    failed = await answered(memory, order, await memory.resume(order, "r"), "fail")
    assert (str(failed.error), len(till.keys)) == ("first in order", 1)


async def test_each_call_that_was_cut_off_has_a_question_of_its_own(memory):
    till = Till(memory)

    async def flow():
        await parallel(lambda: till.charge(1), lambda: till.charge(2))

    await cut_off(memory.run(flow, run_id="r"), till.entered)
    pending = (await memory.resume(flow, "r")).pending
    assert [question.payload["input"] for question in pending] == [{"cents": 1}, {"cents": 2}]
