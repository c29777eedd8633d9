"""What the journal and the log hold of a call. Keys are a stored format: runs resume by them."""

import contextlib
import logging
import time
from dataclasses import dataclass

import pytest

from troth.core import Retry, ask, current, now, parallel, sleep, step, uuid
from troth.core.errors import Diverged, InvalidValue, TimedOut, UsageError
from troth.core.evidence import FileRead, attach
from troth.core.journal import Asked, CallFinished, CallsReopened, ValueRecorded
from troth.core.kernel import CallSpec, Codec, call, record_value
from troth.core.models import Usage

from .rig import answered, forever, nothing, of_type, recorded, to_the_end


async def test_keys_and_ids_never_change(memory, do, clock):
    async def flow():
        for _ in range(3):
            await recorded("bare")
            await recorded("other")
        await call(CallSpec(kind="step", name="bare", effect="none"), nothing, identity=b"1")
        for _ in range(2):
            await do("a")
        await recorded("do")
        await parallel(nothing, lambda: do("a"))
        now(), uuid(), await sleep(0)
        await ask("Go?", 1)

    (question,) = (await memory.run(flow, run_id="r")).pending
    journal = await memory.journal("r")
    assert [*journal.calls, *journal.values, question.id] == KEYS.split()
    assert journal.top_calls[0].input is None


KEYS = """
71866dac1211446e b8054b1d451f211b 71866dac1211446e.1 b8054b1d451f211b.1 71866dac1211446e.2
b8054b1d451f211b.2 84e9050d17241912 e874cc8e8627978d e874cc8e8627978d.1 64884c24d4ed875c
1cc8cadef1656760 80cb2183ab3e676f de4a52367c9c91af 33d446a3b87179d7 q-22de19d031d79f
"""


async def test_an_idempotency_key_is_made_of_the_run_its_start_and_the_call(memory, clock):
    @step
    async def key():
        return [current().idempotency_key, current().call_key]

    async def flow():
        return [current().run_id, current().call_key, *await key()]

    run_id, top, first, call_key = (await memory.run(flow, run_id="r")).output
    assert (run_id, top, first) == ("r", None, f"b9a2467c83d27c6b-{call_key}")
    assert list((await memory.journal("r")).calls) == [call_key]
    await memory.delete("r")
    clock(1)
    assert (await memory.run(flow, run_id="r")).output[2] != first


async def test_every_record_has_its_time(memory, do):
    @step(retry=Retry(2, delay=0))
    async def fails():
        raise OSError

    @step
    async def outer():
        attach(FileRead("a.py"))
        now()
        with contextlib.suppress(OSError):
            await fails()
        await ask("Go?")
        return await do("x" * 50)

    before = time.time()
    await to_the_end(memory, outer)
    times = [record.at for record in (await memory.journal("r")).records]
    assert [before, *times] == sorted([before, *times])


async def test_a_call_a_value_and_a_question_say_where_they_were(memory, do):
    async def branch():
        await recorded("free", kind="tool", effect="idempotent")
        await recorded("anchored", anchored=True)
        record_value("free", int)
        record_value("anchored", int, anchored=True)
        await do("a")
        await ask("Go?")

    async def flow():
        await recorded("outer", lambda: parallel(nothing, branch))

    await memory.run(flow, run_id="r")
    journal = await memory.journal("r")
    (outer,) = journal.top_calls
    top, inside = outer.key, f"{outer.key}~1"
    assert [(c.kind, c.name, c.scope, c.once) for c in outer.children] == [
        ("tool", "free", inside, False),
        ("step", "anchored", top, False),
        ("step", "do", inside, True),
    ]
    values = [(value.name, value.scope) for value in of_type(journal, ValueRecorded)]
    assert values == [("free", inside), ("anchored", top)]
    assert [asked.scope for asked in of_type(journal, Asked)] == [inside]


async def test_an_anchored_call_is_the_same_call_in_any_branch(memory, done):
    async def work():
        done.append("work")

    async def anchored():
        await recorded("work", work, anchored=True)

    branches = [anchored, nothing]

    async def flow():
        await parallel(*branches)
        branches.reverse()
        await ask("Go?")

    assert ((await to_the_end(memory, flow)).status, done) == ("done", ["work"])


async def test_an_input_is_described_only_when_the_call_first_starts(memory, done):
    async def flow():
        spec = CallSpec(kind="job", name="x", effect="none")
        await call(spec, lambda: ask("Go?"), describe=lambda: done.append("described"))

    assert ((await to_the_end(memory, flow)).status, done) == ("done", ["described"])


@pytest.mark.parametrize(
    ("inner", "outer", "is_shared"),
    [
        ("x" * 31, "x" * 31, True),
        ("x" * 30, "x" * 30, False),
        ("x" * 31, "y" * 31, False),
        ([1] * 20, [True] * 20, False),
    ],
)
async def test_a_large_result_that_is_passed_on_is_stored_once(memory, do, inner, outer, is_shared):
    async def body():
        await do("first")
        await do("second")
        await do(inner)
        return outer

    async def flow():
        await recorded("outer", body, usage=lambda result: Usage(input_tokens=len(result)))

    await memory.run(flow, run_id="r")
    journal = await memory.journal("r")
    (stored,), last = journal.top_calls, of_type(journal, CallFinished)[-1]
    assert (repr(stored.output), stored.usage.input_tokens) == (repr(outer), len(outer))
    assert last.same_as == (stored.children[-1].key if is_shared else None)


async def test_a_result_that_cannot_be_stored_halts_the_run_and_names_the_call(memory, do, done):
    async def body():
        return object()

    async def flow():
        with contextlib.suppress(Exception):
            await recorded("load", body, kind="big_job")
        await do("after")

    error = (await memory.run(flow)).error
    assert (type(error), done) == (InvalidValue, [])
    assert str(error).startswith("The result of big job 'load' ")


async def test_a_result_that_no_longer_fits_says_why(memory):
    kinds = [int, str]

    async def body():
        return "seven"

    async def flow():
        await recorded("load", body, output=Codec(kinds.pop()))
        await ask("Go?")

    error = (await to_the_end(memory, flow)).error
    assert type(error) is Diverged
    assert "has changed. The recorded result " in str(error)
    assert str(error).endswith("fork the run before it.")


async def test_failures_and_retries_are_logged_and_recorded(memory, caplog, waits):
    @step(retry=Retry(3, delay=8))
    async def flaky():
        raise KeyError("secret")

    caplog.set_level(logging.INFO, "troth")
    await memory.run(flaky, run_id="r")
    assert caplog.messages[1:-1] == [
        "event='call_retried' run_id='r' kind='step' name='flaky' retries=1",
        "event='call_retried' run_id='r' kind='step' name='flaky' retries=2",
        "event='call_failed' run_id='r' kind='step' name='flaky' error='KeyError'",
    ]
    reopened = of_type(await memory.journal("r"), CallsReopened)
    assert [record.failure.type_name for record in reopened] == ["KeyError"] * 2
    assert (6 <= waits[0] <= 8, 12 <= waits[1] <= 16) == (True, True)


async def test_a_failure_is_raised_from_the_original_once_however_deep(memory):
    original, seen = OSError("down"), []

    @step
    async def inner():
        raise original

    @step
    async def outer():
        try:
            await inner()
        except OSError as error:
            seen.append(error)
            raise

    error = (await memory.run(outer)).error
    assert (error is seen[0], error is original, error.__cause__ is original) == (True, False, True)


async def test_a_failure_keeps_its_own_class_among_namesakes(memory):
    first, _newer = (type("Declined", (Exception,), {}) for _ in range(2))

    @step
    async def charge():
        raise first

    assert type((await memory.run(charge)).error) is first


async def test_a_failure_from_another_run_is_no_cause_in_this_one(memory):
    @step
    async def inner():
        raise OSError("down")

    foreign = (await memory.run(inner)).error

    async def flow():
        try:
            raise foreign
        except OSError:
            return {}["a bug"]

    assert type((await memory.run(flow, run_id="r")).error) is KeyError
    assert (await memory.journal("r")).stopped.causes == ()


@pytest.mark.parametrize(("effect", "kind"), [("once", TimedOut), ("idempotent", TimeoutError)])
async def test_a_timeout_names_the_call_and_the_seconds(memory, effect, kind):
    async def flow():
        await recorded("hang", forever, effect=effect, timeout=0.001)

    error = (await memory.run(flow)).error
    assert type(error) is kind
    assert str(error).startswith("The step 'hang' timed out after 0.001 seconds.")


async def test_a_bodys_own_timeout_is_not_taken_for_the_steps(memory):
    @step(timeout=60)
    async def fetch():
        raise TimeoutError("the socket's")

    error = (await memory.run(fetch)).error
    assert (type(error), str(error)) == (TimeoutError, "the socket's")


@dataclass
class Point:
    x: int


async def test_a_value_is_computed_once_and_read_back_by_its_codec(memory, done):
    async def flow():
        done.append(record_value("where", lambda: Point(len(done)), codec=Codec(Point)))
        await ask("Go?")

    await to_the_end(memory, flow)
    assert done == [Point(0), Point(0)]
    assert record_value("where", lambda: 7) == 7


async def test_a_value_that_does_not_fit_is_named_live_and_replayed(memory):
    kinds = [int, str]

    async def flow():
        record_value("size", lambda: "big", codec=Codec(kinds[-1]))
        await ask("Go?")

    paused = await memory.run(flow)
    kinds.pop()
    for result in (await answered(memory, flow, paused), await memory.run(flow)):
        assert str(result.error).startswith("The value 'size' ")


async def test_a_value_cannot_wait_for_a_call_even_after_an_inner_value(memory, do):
    async def flow():
        record_value("route", lambda: [now().year, do("a")])

    error = (await memory.run(flow)).error
    assert type(error) is UsageError
    assert str(error).startswith("The function that decides 'route' calls step 'do', and")


async def test_times_and_ids_are_recorded_under_their_names(memory):
    async def flow():
        return [now().isoformat(), str(uuid())]

    moment, id = (await memory.run(flow, run_id="r")).output
    journal = await memory.journal("r")
    assert (journal.values_named("now"), journal.values_named("uuid")) == ([moment], [id])
    assert moment.endswith("+00:00")


async def test_a_resumed_sleep_waits_only_for_what_is_left(memory, clock, waits):
    async def flow():
        await sleep(60)
        await ask("Go?")

    await memory.run(flow, run_id="r")
    for _ in range(2):
        clock(30)
        await memory.resume(flow, "r")
    await sleep(5)  # Outside a run.
    assert waits == [60, 30, 5]
