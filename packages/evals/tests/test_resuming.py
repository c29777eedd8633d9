"""An interrupted suite goes on without paying twice. Every model here is scripted."""

import asyncio
from collections import Counter
from dataclasses import dataclass

import pytest

from troth.core import Agent, step
from troth.core.errors import FormatTooNew, ModelError
from troth.core.models import ToolCall
from troth.core.stores import MemoryStore
from troth.core.sync import block_on
from troth.core.testing import ScriptedModel
from troth.evals import Case, EvalError, Evaluator, Score, Suite
from troth.evals.deterministic import Contains, ExactMatch
from troth.evals.judges import Judge, Rubric

CASES = [Case(f"q{n}", expected="fine") for n in range(4)]


@pytest.fixture
def store(tmp_path):
    return f"sqlite:///{tmp_path}/evals.db"


class Trap:
    """Holds the first caller for good, so that the suite can be interrupted at that point."""

    def __init__(self):
        self.sprung = asyncio.Event()

    async def hold(self):
        if not self.sprung.is_set():
            self.sprung.set()
            await asyncio.Event().wait()

    async def interrupt(self, suite, store):
        task = asyncio.create_task(suite.run(store=store, concurrency=1))
        await self.sprung.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task


def grader(model):
    async def graded(sample):
        return (await model.generate(f"{sample.case.input} {sample.text}")).text == "good"

    return graded


async def test_no_finished_call_of_a_target_or_a_judge_is_made_again(store):
    trap, paid = Trap(), Counter()

    async def script(request):
        prompt, turn = request.messages[0].text, len(request.messages)
        if (prompt, turn) == ("q2", 3):
            await trap.hold()
        paid[prompt, turn] += 1
        return ToolCall("look", {}) if turn == 1 else "fine"

    def look() -> str:
        paid["tool"] += 1
        return "seen"

    judge = ScriptedModel(["good"])
    suite = Suite(Agent(ScriptedModel(script), tools=[look]), CASES, [ExactMatch(), grader(judge)])
    await trap.interrupt(suite, store)
    run_id = suite.interrupted(store)
    report = await suite.run(store=store, resume=True)
    assert (report.ok, report.reused, report.run_id) == (True, 2, run_id)
    assert paid == {(f"q{n}", turn): 1 for n in range(4) for turn in (1, 3)} | {"tool": 4}
    assert len(judge.requests) == 4
    assert (report.summary.usage.requests, report.summary.judge_usage.requests) == (8, 4)
    assert suite.interrupted(store) is None


async def test_an_effect_that_was_cut_off_runs_again_only_when_asked(store):
    trap, begun = Trap(), []

    @step
    async def pay(text: str) -> str:
        begun.append(text)
        await trap.hold()
        return "fine"

    async def target(text):
        return await pay(text)

    suite = Suite(target, CASES[:1], [ExactMatch()], on_question="retry")
    await trap.interrupt(suite, store)
    doubted = await suite.run(store=store, resume=True)
    assert "cut off 'pay'" in doubted.results[0].trials[0].error
    assert begun == ["q0"]
    assert (await suite.run(store=store, resume=True, retry=True)).ok


async def test_a_failure_stands_until_it_is_retried(store):
    calls = []

    def flaky(text):
        calls.append(text)
        if len(calls) == 1:
            raise ConnectionError("down")
        return "fine"

    suite = Suite(flaky, CASES[:2], [ExactMatch()], concurrency=1)
    assert (await suite.run(store=store, run_id="e")).summary.errors == 1
    assert (await suite.run(store=store, run_id="e")).summary.errors == 1
    assert calls == ["q0", "q1"]
    assert (await suite.run(store=store, run_id="e", retry=True)).ok
    assert calls == ["q0", "q1", "q0"]


async def test_a_judges_error_is_asked_again_and_its_score_is_not(store):
    replies = iter([ModelError("down"), "bad", "good"])
    judge = ScriptedModel(lambda request: next(replies))
    suite = Suite(str, CASES[:2], [grader(judge)], concurrency=1)
    first = await suite.run(store=store)
    second = await suite.run(store=store, resume=True)
    assert [result.outcome for result in first.results] == ["error", "failed"]
    assert [result.outcome for result in second.results] == ["passed", "failed"]


async def test_new_evaluators_and_cases_are_applied_to_the_finished_runs(store):
    calls = []

    def mentions(word):
        return lambda sample: word in sample.text

    def target(text):
        calls.append(text)
        return "fine"

    await Suite(target, CASES[:1], [mentions("fine")]).run(store=store)
    edited = [Case("other", id=CASES[1].id), CASES[0]]
    report = await Suite(target, edited, [mentions("bad"), Contains("f")]).run(
        store=store, resume=True
    )
    assert [grade.outcome for grade in report.results[1].trials[0].grades] == ["failed", "passed"]
    assert calls == ["q0", "other"]


async def test_your_own_evaluator_runs_again_and_only_its_paid_calls_are_replayed(store):
    model, accepted = ScriptedModel(["good"]), ["good"]

    async def graded(sample):
        return (await model.generate(sample.text)).text in accepted

    suite = Suite(str, CASES[:1], [graded])
    assert (await suite.run(store=store)).ok
    accepted.clear()
    assert not (await suite.run(store=store, resume=True)).ok
    assert len(model.requests) == 1


async def test_a_judge_is_asked_again_only_if_its_rubric_has_changed(store):
    model = ScriptedModel(['{"reason": "Fine.", "verdict_mark": 5}'])
    for wording in ("Is it kind?", "Is it kind?", "Is it true?"):

        class Own(Judge):
            rubric = wording

        assert (await Suite(str, CASES[:1], [Own()], judge=model).run(store=store, run_id="e")).ok
    assert len(model.requests) == 2


WORDING = ""


async def test_an_evaluator_asks_again_only_if_a_global_that_it_uses_has_changed(
    store, monkeypatch
):
    model = ScriptedModel(["good"])

    async def graded(sample):
        return (await model.generate(sample.text, instructions=WORDING)).text == "good"

    for wording in ("Be kind.", "Be kind.", "Be strict."):
        monkeypatch.setitem(globals(), "WORDING", wording)
        assert (await Suite(str, CASES[:1], [graded]).run(store=store, run_id="e")).ok
    assert [request.instructions for request in model.requests] == ["Be kind.", "Be strict."]


async def test_an_evaluators_own_counts_and_caches_do_not_make_it_pay_again(store):
    model, spent, cache = ScriptedModel(["good"]), 0.0, {}
    cache.update(left=cache, right=cache)

    @dataclass(frozen=True)
    class Counting(Evaluator):
        seen: dict

        async def score(self, sample):
            nonlocal spent
            spent, self.seen[len(self.seen)] = spent + 0.01, sample.text
            return Score((await model.generate(sample.text)).text == "good")

    for _ in range(2):
        assert (await Suite(str, CASES[:1], [Counting(cache)]).run(store=store, run_id="e")).ok
    assert len(model.requests) == 1


async def test_dropping_a_judge_does_not_ask_its_namesake_again(store):
    model = ScriptedModel(['{"reason": "Fine.", "verdict_mark": 5}'])
    for judges in ([Rubric("Kind?"), Rubric("True?")], [Rubric("True?")]):
        await Suite(str, CASES[:1], judges, judge=model).run(store=store, run_id="e")
    assert len(model.requests) == 2


async def test_a_new_evaluation_reuses_nothing(store):
    calls = []
    suite = Suite(lambda text: calls.append(text) or "fine", CASES[:1], [ExactMatch()])
    reports = [await suite.run(store=store) for _ in range(2)]
    assert (calls, reports[1].reused) == (["q0", "q0"], 0)
    assert reports[0].journal(reports[0].results[0].trials[0]).stopped.output == "fine"


async def test_only_what_the_store_has_can_go_on():
    store = MemoryStore()
    with pytest.raises(EvalError, match="no earlier evaluation of 'str'"):
        await Suite(str, CASES, [ExactMatch()]).run(store=store, resume=True)
    await Suite(str, CASES, [ExactMatch()]).run(store=store, run_id="e")
    with pytest.raises(EvalError, match="tested 'str', and this suite tests 'repr'"):
        await Suite(repr, CASES, [ExactMatch()], name="str").run(store=store, run_id="e")
    await store.put("troth.evals", "later", b'{"format": 2}', expires_at=None)
    with pytest.raises(FormatTooNew, match="format 2"):
        await Suite(str, CASES, [ExactMatch()]).run(store=store, run_id="later")


def test_an_evaluation_listed_in_format_1_can_go_on():
    store = MemoryStore()
    entry = b"""{"format":1,"id":"e","suite":"str","target":"'str'","started_at":5.0,
        "finished":false}"""
    block_on(lambda: store.put("troth.evals", "e", entry, expires_at=None))
    suite = Suite(str, CASES, [ExactMatch()])
    assert suite.interrupted(store) == "e"
    assert suite.run_sync(store=store, resume=True).started_at == 5


def test_a_keyboard_interrupt_in_the_target_stops_the_suite(store):
    calls = []

    def target(text):
        calls.append(text)
        if calls == ["q0", "q1"]:
            raise KeyboardInterrupt
        return "fine"

    suite = Suite(target, CASES, [ExactMatch()], concurrency=1)
    with pytest.raises(KeyboardInterrupt):
        suite.run_sync(store=store)
    assert suite.run_sync(store=store, resume=True).ok
    assert calls == ["q0", "q1", "q1", "q2", "q3"]
