"""`Limits` around functions, with no framework."""

import asyncio
import inspect
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from troth.core.errors import AnswerRejected, UsageError
from troth.tool_guard import (
    Checks,
    CircuitBreaker,
    Limits,
    MaxResult,
    MaxTries,
    NoLoops,
    Policy,
    RateLimit,
    Rule,
    Timeout,
    ToolRefused,
    TriesExhausted,
    default_guards,
    mask_personal_data,
)


def test_a_wrapper_looks_like_its_function_and_gives_its_very_value():
    value = [object(), {(1, 2): b"\xff"}, "\ud800"]

    def find(name: str, *more: int, limit: int = 3, **rest: object) -> list:
        """Find things."""
        assert threading.current_thread() is threading.main_thread()
        return value

    guarded = Limits(default_guards())(find)
    assert (inspect.signature(guarded), guarded.__doc__) == (
        inspect.signature(find),
        "Find things.",
    )
    with Limits.scope():
        assert guarded("a", 1, 2, other=value) is value


def test_each_scope_has_its_count_and_the_functions_own_guard_wins(shop):
    limits = Limits(MaxTries(2))
    for guarded, total in [(limits(shop.get_order), 2), (limits(shop.get_order, MaxTries(3)), 5)]:
        with Limits.scope():
            said = [guarded(7) for _ in range(4)]
        assert (said[0], len(shop.hits)) == ("ConnectionError: HTTP 500", total)
        assert "is unavailable" in said[-1]


def test_a_count_needs_a_scope(shop):
    with pytest.raises(UsageError, match=r"with Limits\.scope"):
        Limits(MaxTries(2))(shop.get_order)(7)
    assert shop.hits == []


@pytest.mark.parametrize("count", ["calls", "failures"])
def test_a_stored_count_holds_across_threads_and_restarts(shop, tmp_path, count):
    for _ in range(2):
        url, scope = f"sqlite:///{tmp_path}/limits.db", lambda arguments: arguments["number"]
        with (
            Limits(MaxTries(3, count=count), store=url, scope=scope) as limits,
            ThreadPoolExecutor(8) as pool,
        ):
            list(pool.map(limits(shop.get_order), [7, 8] * 8))
    assert sorted(shop.hits) == ["/orders/7"] * 3 + ["/orders/8"] * 3


async def test_async_calls_at_once_share_the_count():
    ran = []

    @Limits(MaxTries(2, count="failures"))
    async def lookup(works: bool) -> str:
        ran.append(works)
        await asyncio.sleep(0)
        return "found" if works else 1 / 0

    with Limits.scope():
        assert await asyncio.gather(*(lookup(True) for _ in range(6))) == ["found"] * 6
        await asyncio.gather(*(lookup(False) for _ in range(6)))
    assert ran.count(False) == 2


def test_without_tell_everything_raises(shop):
    guarded = Limits(MaxTries(1), tell=False)(shop.get_order)
    with Limits.scope():
        with pytest.raises(ConnectionError):
            guarded(7)
        with pytest.raises(ToolRefused, match=r"^The tool 'get_order' is unavailable") as caught:
            guarded(7)
        with pytest.raises(TriesExhausted, match="after call 1"):
            Limits(MaxTries(1, on_limit="stop"))(shop.get_order)(7)
    assert (caught.value.refused_by, len(shop.hits)) == ("MaxTries", 1)


def test_a_ping_pong_between_two_functions_is_refused():
    limits = Limits(NoLoops())
    ping, pong = limits(lambda: "a", name="ping"), limits(lambda: "b", name="pong")
    with Limits.scope():
        said = [function() for function in (ping, pong) * 4]
    assert said[:6] == ["a", "b"] * 3
    assert all("keep giving the same results" in text for text in said[6:])


@pytest.mark.parametrize("guard", [CircuitBreaker(2, on=ConnectionError), RateLimit(2, max_wait=0)])
async def test_shared_limits_need_no_scope_and_work_on_a_running_loop(shop, guard):
    guarded = Limits(guard)(shop.get_order)
    assert ([guarded(7)[:8] for _ in range(3)][-1], len(shop.hits)) == ("The tool", 2)


async def test_timeouts():
    async def hang() -> None:
        await asyncio.Event().wait()

    limits, released = Limits(Timeout(0.01)), threading.Event()
    assert "hang timed out after 0.01" in await limits(hang)()
    assert "wait timed out after 0.01" in limits(released.wait)()
    released.set()


def test_a_changed_result_keeps_its_shape_where_it_can():
    limits = Limits(MaxResult(200), Checks(tool_results=mask_personal_data))
    echo = limits(lambda value: value, name="echo")
    assert echo({"to": ["ada@example.com"]}) == {"to": ["[email]"]}
    assert "is cut here" in echo(list(range(500)))


def test_a_person_is_asked_and_an_edit_is_typed():
    asked, answers = [], ["no", {"arguments": {"day": "2027-01-02"}}, {"arguments": {}}, "maybe"]

    def person(question):
        asked.append(question)
        return answers[len(asked) - 1]

    @Limits(Policy(ask=Rule("book", {"seats": lambda n: n > 1})), ask=person)
    def book(day: date, seats: int = 1) -> tuple:
        return day, seats

    day = date(2027, 1, 1)
    assert book(day) == (day, 1)
    assert "declined" in book(day, 2)
    assert asked == [
        {"prompt": "Run book?", "tool": "book", "arguments": {"day": "2027-01-01", "seats": 2}}
    ]
    assert book(day, 2).endswith('["2027-01-02",1]')
    for message in ("lack 'day'", "does not fit"):
        with pytest.raises(AnswerRejected, match=message):
            book(day, 2)


def test_an_ask_with_nobody_to_answer_runs_nothing(shop):
    with pytest.raises(UsageError, match="nobody to ask"):
        Limits(Policy(default="ask"))(shop.get_order)(7)
    assert shop.hits == []


def test_a_loop_lapses_after_a_lull_and_a_polling_function_has_none(monkeypatch):
    limits, real = Limits(NoLoops(2)), time.time
    status, poll = (
        limits(lambda: "a", name="status"),
        limits(lambda: "b", name="poll", polling=True),
    )
    with Limits.scope():
        assert [poll() for _ in range(4)] == ["b"] * 4
        assert [status() == "a" for _ in range(3)] == [True, True, False]
        monkeypatch.setattr(time, "time", lambda: real() + 61)
        assert status() == "a"


def test_a_misspelt_rule_is_warned_of_and_a_renamed_function_keeps_its_rule(shop):
    with pytest.warns(UserWarning, match="Is it 'get_order'"):
        Limits(Policy(deny="get_orders"))(shop.get_order)
    assert "not allowed" in Limits(Policy(deny=shop.get_order))(shop.get_order, name="look")(7)


def test_a_long_result_is_checked_with_no_loop():
    long = Limits(Checks(tool_results=str.upper))(lambda: "x" * 60_000, name="long")
    assert long() == "X" * 60_000


def test_a_rule_takes_the_function_itself_and_a_key_in_an_error_is_masked():
    def refund(euros: int) -> str:
        raise ConnectionError("https://api.example/o?api_key=sk_live_" + "a1B2" * 6)

    guarded = Limits(Policy(deny=Rule(refund, {"euros": 100}, reason="Too much.")))(refund)
    assert "Too much." in guarded(100)
    assert guarded(1) == "ConnectionError: https://api.example/o?api_key=[masked]"
