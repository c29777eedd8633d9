"""Options are checked where they are given, and each refusal names the thing and the value."""

import dataclasses
import math
import random

import pytest

from troth.core import InterruptRequest, Retry, ask, current, parallel, sleep, step
from troth.core.diagnostics import check_count, check_seconds
from troth.core.errors import DefinitionError, MemberFailed, ModelError, TrothError, UsageError
from troth.core.evidence import attach
from troth.core.journal import TextDelta
from troth.core.kernel import CallSpec, SharedValues, run_generator
from troth.core.stores import MemoryStore

from .rig import nothing, recorded


def spec(**options):
    return CallSpec(**{"kind": "big_job", "name": "x", "effect": "none"} | options)


def counting():
    yield 1


async def streaming():
    yield 1


class Counter:
    def __call__(self):
        yield 1


def hidden():
    return counting()


hidden.__wrapped__ = counting


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: Retry(0), r"^Retry\(attempts=…\) must be a whole number, 1 or more; got 0\.$"),
        (lambda: Retry(True), "got True"),
        (lambda: Retry(on=7), r"^Retry\(on=7\) needs exception"),
        (lambda: Retry(on=(OSError, KeyboardInterrupt)), "needs exception classes"),
        (lambda: Retry(delay=-1), "zero or more"),
        (lambda: Retry(max_delay=-1), "zero or more"),
        (lambda: Retry(delay=math.nan), "zero or more"),
        (lambda: check_count("n", 2, least=3), r"^n must be a whole number, 3 or more; got 2\."),
        (lambda: check_seconds("t", 0), r"^t must be a number of seconds above zero; got 0\."),
        (lambda: check_seconds("t", math.inf), "got inf"),
        (lambda: check_seconds("t", "1"), "got '1'"),
        (lambda: spec(timeout=-1), "^The timeout of big job 'x' must be"),
        (lambda: spec(name=""), r"^A big_job's name must be 1 to 200 .*; got ''\.$"),
        (lambda: spec(name="a\n"), "printable"),
        (lambda: spec(name=7), "got 7"),
        (lambda: spec(name="a" * 201), r"got 'a{79}\.$"),
        (lambda: step(name="seven")(7), r"^step 'seven' must be a function; got 7\.$"),
        (lambda: step(counting), "^counting is a generator, and a step cannot"),
        (lambda: step(streaming), "^streaming is a generator"),
        (lambda: step(Counter()), "is a generator"),
        (lambda: step(hidden), "is a generator"),
        (lambda: step(retry=0)(nothing), "attempts.*got 0"),
        (lambda: parallel(nothing, concurrency=0), r"^parallel\(concurrency=…\) must be.*got 0"),
    ],
)
def test_a_bad_definition_is_refused(make, said):
    with pytest.raises(DefinitionError, match=said):
        make()


def test_options_at_their_bounds_are_taken():
    assert Retry(1, on=(OSError, KeyError), delay=0, max_delay=0).wait(5) == 0
    assert [len(spec(name="a" * size).name) for size in (1, 200)] == [1, 200]
    assert spec(timeout=0.5).timeout == 0.5


@pytest.mark.parametrize(
    ("misuse", "said"),
    [
        (lambda: sleep("1"), r"takes a number of seconds; got '1'\."),
        (lambda: sleep(True), "got True"),
        (lambda: sleep(math.inf), "cannot wait for inf seconds"),
        (lambda: parallel(nothing, 7), "got a int"),
        (lambda: attach("a.py"), "such as FileRead; got 'a.py'"),
        (lambda: ask("Go?"), r"^ask\(\) works only inside a run"),
        (current, r"^current\(\) works only inside a run"),
        (lambda: recorded("x").send(None), "^A recorded call works only"),
        (lambda: run_generator(counting).send(None), r"^run_generator\(\) works only"),
    ],
)
def test_misuse_is_named(misuse, said):
    with pytest.raises(UsageError, match=said):
        misuse()


@pytest.mark.parametrize(
    ("value", "field"),
    [
        (Retry(), "attempts"),
        (spec(), "name"),
        (InterruptRequest("Go?"), "prompt"),
        (SharedValues(MemoryStore(), "s"), "space"),
        (TextDelta("k", "t"), "text"),
    ],
)
def test_public_records_cannot_be_changed_or_added_to(value, field):
    with pytest.raises(AttributeError):
        setattr(value, field, "other")
    assert not hasattr(value, "__dict__")


def test_a_call_spec_takes_only_keywords():
    with pytest.raises(TypeError, match="positional"):
        CallSpec("step", "x", "none")


def test_a_retry_waits_twice_as_long_each_time_up_to_its_limit(monkeypatch):
    assert dataclasses.astuple(Retry()) == (3, Exception, 0.2, 30)
    monkeypatch.setattr(random, "uniform", lambda least, most: most)
    assert [Retry().wait(n) for n in (0, 1, 3, 8, 10_000)] == [0.2, 0.4, 1.6, 30, 30]
    assert Retry(delay=1, max_delay=math.inf).wait(10_000) == 2**32
    monkeypatch.setattr(random, "uniform", lambda least, most: least)
    assert Retry(delay=4).wait(0) == 3


def member_failed(cause):
    error = MemberFailed("A member failed.")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "allowed"),
    [
        (OSError(), True),
        (ModelError("Busy."), True),
        (TrothError(), False),
        (member_failed(ModelError("Busy.")), True),
        (member_failed(TrothError()), False),
        (member_failed(None), False),
    ],
)
def test_of_troths_own_errors_only_a_models_is_retried(error, allowed):
    assert [Retry(2).allows(error, retries) for retries in (0, 1)] == [allowed, False]


def test_an_ordinary_error_is_judged_by_itself_and_not_by_its_cause():
    error = OSError()
    error.__cause__ = KeyError()
    assert Retry(on=OSError).allows(error, 0)
