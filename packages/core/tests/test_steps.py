import asyncio
import itertools
import random
import threading
from dataclasses import dataclass
from datetime import UTC

import pytest

from troth.core import Retry, ask, current, now, parallel, sleep, step, uuid, workflow
from troth.core.errors import DefinitionError, Diverged, InvalidValue, UsageError
from troth.core.evidence import FileRead, attach


async def run_through(runner, flow, input=None, **options):
    """Run, and answer every question with "yes"."""
    result = await runner.run(flow, input, **options)
    while result.pending:
        answers = {question.id: "yes" for question in result.pending}
        result = await runner.resume(flow, result.run_id, answers=answers, **options)
    return result


async def test_equal_calls_are_separate_calls(runner):
    numbers = itertools.count()

    @step
    async def draw() -> int:
        return next(numbers)

    async def flow():
        drawn = [await draw(), await draw()]
        await ask("Go?")
        return [*drawn, await draw()]

    assert (await run_through(runner, flow)).output == [0, 1, 2]


@pytest.mark.parametrize("together", [parallel, lambda *fs: asyncio.gather(*(f() for f in fs))])
async def test_results_follow_their_calls_whatever_the_timing(memory, together):
    jitter, calls = random.Random(1), []

    @step
    async def square(n: int) -> int:
        calls.append(n)
        return n * n

    async def branch(n):
        for _ in range(jitter.randrange(10)):
            await asyncio.sleep(0)
        return await square(n)

    async def flow():
        squares = await together(*(lambda n=n: branch(n) for n in range(30)))
        await ask("Go?")
        return squares

    assert (await run_through(memory, flow)).output == [n * n for n in range(30)]
    assert len(calls) == 30


async def test_sync_code_runs_in_a_thread_and_can_call_steps_ask_and_branch(runner):
    calls = []

    @step
    async def fetch(n: int) -> int:
        calls.append(n)
        return n

    @step
    def total() -> int:
        assert threading.current_thread() is not threading.main_thread()
        return sum(parallel(lambda: fetch(1), lambda: fetch(2)))

    def flow(n: int) -> str:
        return f"{total() + fetch(n)} {ask('Go?')}"

    assert (await run_through(runner, flow, 4)).output == "7 yes"
    assert sorted(calls) == [1, 2, 4]


async def test_more_nested_threads_than_the_pool_holds(memory):
    @step
    def inner(n: int) -> int:
        return n

    @step
    def outer(n: int) -> int:
        return inner(n)

    async def flow():
        return sum(await parallel(*(lambda n=n: outer(n) for n in range(100))))

    assert (await memory.run(flow)).output == 4950


async def test_outside_a_run_a_step_is_a_plain_function():
    @step
    async def double(n: int) -> int:
        return 2 * n

    assert await double(2) == 4
    with pytest.raises(UsageError, match="only inside a run"):
        ask("Go?")


async def test_methods_are_steps_without_their_instance(memory):
    class Client:
        connection = threading.Lock()

        @step
        async def get(self, path: str) -> str:
            return path.upper()

    async def flow():
        return await Client().get("a")

    assert (await memory.run(flow)).output == "A"


class Declined(Exception):
    def __init__(self, *, code):
        super().__init__(f"declined with {code}")
        self.code = code


@pytest.mark.parametrize(
    "error",
    [
        Declined(code=51),
        KeyError("k"),
        FileNotFoundError(2, "No such file", "a.txt"),
        UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad byte"),
        ValueError("lone \udc80", object),
        ExceptionGroup("several", [ValueError(1)]),
        StopAsyncIteration(),
    ],
    ids=lambda error: type(error).__name__,
)
async def test_an_exception_raises_the_same_way_live_and_replayed(runner, error):
    seen, calls = [], []

    @step
    async def charge() -> None:
        calls.append(1)
        raise error

    async def flow():
        with pytest.raises(type(error)) as caught:
            await charge()
        seen.append((caught.typename, str(caught.value), getattr(caught.value, "code", None)))
        await ask("Go?")

    result = await run_through(runner, flow)
    assert (result.status, result.error) == ("done", None)
    assert seen[0] == seen[1]
    assert (seen[0][0], seen[0][2]) == (type(error).__name__, getattr(error, "code", None))
    assert calls == [1]


async def test_the_members_of_an_exception_group_are_replayed(memory):
    @step
    async def charge_all() -> None:
        raise ExceptionGroup("several", [Declined(code=51), Declined(code=5)])

    async def flow():
        try:
            await charge_all()
        except* Declined as group:
            codes = [error.code for error in group.exceptions]
        await ask("Go?")
        return codes

    assert (await run_through(memory, flow)).output == [51, 5]


async def test_a_timeout_is_recorded(runner):
    calls = []

    @step(timeout=0.01)
    async def hang() -> None:
        calls.append(1)
        await asyncio.Event().wait()

    async def flow():
        with pytest.raises(TimeoutError, match=r"'hang' timed out after 0\.01"):
            await hang()
        await ask("Go?")

    assert ((await run_through(runner, flow)).status, calls) == ("done", [1])


async def test_a_failed_run_can_be_retried_from_the_failed_call(runner):
    calls, broken = [], True

    @step
    async def work(name: str) -> str:
        calls.append(name)
        if broken and name == "b":
            raise ConnectionError("down")
        return name

    @step
    async def both() -> str:
        return await work("a") + await work("b")

    failed = await runner.run(both, run_id="r")
    broken = False
    again = await runner.resume(both, "r")
    assert [type(r.error) for r in (failed, again)] == [ConnectionError] * 2
    assert (await runner.resume(both, "r", retry=True)).output == "ab"
    assert calls == ["a", "b", "b"]


@pytest.mark.parametrize(("on", "tries"), [(Exception, 3), (KeyError, 1)])
async def test_a_retry_policy_is_bounded_and_choosy(memory, on, tries):
    calls = []

    @step(retry=Retry(3, on=on, delay=0))
    async def flaky() -> None:
        calls.append(current().idempotency_key)
        raise ValueError

    assert (await memory.run(flaky)).status == "failed"
    assert (len(calls), len(set(calls))) == (tries, 1)


async def test_a_failing_branch_lets_its_siblings_finish(memory):
    done = []

    @step
    async def work(n: int) -> None:
        await asyncio.sleep(0.01 * n)
        if n < 2:
            raise ValueError(n)
        done.append(n)

    async def flow():
        await parallel(lambda: work(1), lambda: work(0), lambda: work(2))

    assert (str((await memory.run(flow)).error), done) == ("1", [2])


async def test_parallel_refuses_coroutines_by_name():
    with pytest.raises(UsageError, match="lambda"):
        parallel(asyncio.sleep(0))


class TestDivergence:
    @pytest.fixture
    async def paused(self, memory):
        self.sent, stamps = [], itertools.count()

        @step
        async def send(stamp: int) -> int:
            self.sent.append(stamp)
            return stamp

        async def flow():
            stamp = await send(next(stamps))
            await ask("Go?")
            return stamp

        question = (await memory.run(flow, run_id="r")).pending[0]
        return lambda **options: memory.resume(flow, "r", answers={question.id: 1}, **options)

    async def test_changed_arguments_stop_the_run_and_show_both(self, paused):
        error = (await paused()).error
        assert isinstance(error, Diverged)
        assert '{"stamp":0}' in str(error)
        assert '{"stamp":1}' in str(error)
        assert self.sent == [0]

    @pytest.mark.parametrize(("choice", "sent"), [("reuse", [0]), ("rerun", [0, 2])])
    async def test_an_operator_can_accept_it(self, paused, choice, sent):
        await paused()
        assert ((await paused(diverged=choice)).output, self.sent) == (sent[-1], sent)

    async def test_a_key_leaves_arguments_out(self, memory):
        calls = []

        @step(key=lambda order, client: order)
        async def send(order: int, client: object) -> None:
            calls.append(order)

        async def flow():
            await send(1, object())
            await ask("Go?")

        assert ((await run_through(memory, flow)).status, calls) == ("done", [1])

    async def test_another_version_is_refused(self, memory):
        async def flow():
            await ask("Go?")

        await memory.run(workflow(version="1")(flow), run_id="r")
        with pytest.raises(Diverged, match=r"version '1'.*version '2'"):
            await memory.resume(workflow(version="2")(flow), "r")

    async def test_a_changed_result_type_is_named(self, memory):
        def flow_with(kind, value):
            @step(name="load")
            async def load() -> kind:
                return value

            async def flow():
                await load()
                await ask("Go?")

            return flow

        await memory.run(flow_with(str, "a"), run_id="r")
        assert "type of step 'load' has changed" in str(
            (await memory.resume(flow_with(int, 1), "r")).error
        )


async def test_time_ids_and_sleep_are_recorded(runner):
    seen = []

    async def flow():
        seen.append((now(), uuid(), uuid()))
        await sleep(0.001)
        await ask("Go?")

    result = await run_through(runner, flow)
    assert seen[0] == seen[1]
    assert (seen[0][0].tzinfo, seen[0][1] != seen[0][2]) == (UTC, True)
    assert len((await runner.journal(result.run_id)).values_named("sleep")) == 1


async def test_deps_reach_steps_and_never_the_journal(memory):
    @step
    def key_length() -> int:
        return len(current().deps["key"])

    result = await memory.run(key_length, deps={"key": "hunter2"})
    assert result.output == 7
    assert "hunter2" not in await memory.export(result.run_id, mask=False)


async def test_evidence_belongs_to_the_innermost_call(runner):
    @step
    def read() -> None:
        attach(FileRead("a.py", byte_count=3))

    journal = await runner.journal((await runner.run(read)).run_id)
    ((key, evidence),) = [(record.key, record.evidence) for record in journal.evidence]
    assert (journal.calls[key].name, evidence) == ("read", FileRead("a.py", byte_count=3))


async def test_changing_a_result_does_not_change_its_record(memory):
    @step
    async def load() -> dict:
        return {"items": [1]}

    async def flow():
        (loaded := await load())["items"].append(2)
        await ask("Go?")
        return loaded

    assert (await run_through(memory, flow)).output == {"items": [1, 2]}


def test_a_bad_annotation_fails_at_decoration():
    @dataclass
    class Holder:
        event: threading.Event

    with pytest.raises(DefinitionError, match="Event"):

        @step
        def make() -> Holder: ...


async def test_an_unstorable_argument_is_refused_before_the_effect(memory):
    calls = []

    @step
    async def send(client: object) -> None:
        calls.append(1)

    async def flow():
        await send(threading.Lock())

    error = (await memory.run(flow)).error
    assert (type(error), "deps" in str(error), calls) == (InvalidValue, True, [])
