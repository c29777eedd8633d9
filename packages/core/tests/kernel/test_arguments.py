"""Which arguments identify a step's call, what is stored of them, and what a step can wrap."""

import asyncio
import functools
import threading
from dataclasses import dataclass

import pytest

from troth.core import Runner, ask, cache_step, parallel, retry, step, tool
from troth.core.errors import DefinitionError, InvalidValue

from .rig import to_the_end


async def stored_input(make):
    async def flow():
        await make()

    runner = Runner()
    assert (await runner.run(flow, run_id="r")).error is None
    return (await runner.journal("r")).top_calls[0].input


@step
async def pair(a=0, b=2):
    return None


@step
async def rest(*items):
    return None


@step
async def lone(item):
    return None


class Shop:
    @classmethod
    @step
    async def open(cls, hour):
        return None

    @step(key=lambda self, order, client: [type(self).__name__, order])
    async def ship(self, order, client):
        return None


@step(key=lambda order, note, client=None: [order, note])
async def send(order, note, client=None):
    return None


@pytest.mark.parametrize(
    ("make", "stored"),
    [
        (lambda: pair(1, 3), {"a": 1, "b": 3}),
        (lambda: pair(b=3, a=1), {"a": 1, "b": 3}),
        (lambda: pair(1), {"a": 1}),
        (lambda: pair(), {}),
        (lambda: rest(1), {"items": [1]}),
        (lambda: rest(), {}),
        (lambda: Shop.open(9), {"hour": 9}),
        (lambda: step(int)("7"), {"value": "7"}),
        (lambda: send(1, note="x", client=object()), [1, "x"]),
        (lambda: retry(Shop().ship)(1, object()), ["Shop", 1]),
        (lambda: retry(functools.partial(send, 1, client=object()))("x"), [1, "x"]),
        (lambda: retry(functools.partial(send, note="x"))(1), [1, "x"]),
        (lambda: retry(functools.partial(pair, 1))(3), {"b": 3}),
        (lambda: lone("x" * 4085), {"item": "x" * 4085}),
        (lambda: lone("x" * 4086), {"cut": '{"item":"' + "x" * 247, "byte_count": 4097}),
        (lambda: lone("é" * 3000), {"cut": '{"item":"' + "é" * 123, "byte_count": 6011}),
    ],
)
async def test_what_is_stored_of_the_arguments(make, stored):
    assert await stored_input(make) == stored


async def test_a_wrapper_that_copies_a_steps_attributes_is_not_that_step():
    @functools.wraps(send)
    def wrapper(order, note):
        assert threading.current_thread() is not threading.main_thread()
        return send(order, note)

    assert await stored_input(lambda: step(wrapper)(1, "x")) == {"order": 1, "note": "x"}


@pytest.mark.parametrize("make", [lambda: pair(1, 2, a=3), lambda: lone(), lambda: lone(1, 2)])
async def test_arguments_that_do_not_fit_start_no_call(memory, make):
    async def flow():
        await make()

    assert type((await memory.run(flow, run_id="r")).error) is TypeError
    assert (await memory.journal("r")).calls == {}


async def test_an_argument_that_cannot_be_recorded_is_named(memory):
    async def flow():
        await lone(threading.Lock())

    said = str((await memory.run(flow)).error)
    assert said.startswith("The arguments of step 'lone' cannot be recorded: ")
    assert "lock" in said


async def test_keywords_reach_a_sync_step_inside_a_run_and_outside(memory):
    @step
    def minus(a, b):
        return a - b

    async def flow():
        return await minus(3, b=1)

    assert (await memory.run(flow)).output == 2
    assert await minus(3, b=1) == 2
    assert await asyncio.to_thread(minus, 3, b=1) == 2


def test_a_step_keeps_its_functions_name_and_is_plain_in_plain_code():
    @step
    def double(n):
        """Twice."""
        return 2 * n

    assert (double.__name__, double.__doc__, double(2)) == ("double", "Twice.", 4)


def test_a_step_in_the_main_thread_is_not_warned_of_while_a_run_goes_on_elsewhere(do):
    entered, release = threading.Event(), threading.Event()

    def flow():
        entered.set()
        release.wait(30)

    (thread := threading.Thread(target=Runner().run_sync, args=(flow,))).start()
    try:
        entered.wait(30)
        assert step(lambda: 1)() == 1
    finally:
        release.set()
        thread.join()


async def test_the_warning_of_a_lost_thread_names_the_step_and_the_calling_line(memory):
    pay = step(name="pay")(lambda: 1)

    def flow():
        (thread := threading.Thread(target=lambda: pay())).start()
        thread.join()

    with pytest.warns(RuntimeWarning, match="^The step 'pay' was called") as caught:
        await memory.run(flow)
    assert caught[0].filename == __file__


@step
async def early() -> "Late":
    return Late(1)


@dataclass
class Late:
    size: int


async def test_a_result_may_be_of_a_class_that_is_defined_further_on(memory, done):
    async def flow():
        done.append(await early())
        done.append(await step(Late)(2))
        await ask("Go?")

    await to_the_end(memory, flow)
    assert done == [Late(1), Late(2)] * 2


def test_a_type_that_cannot_be_stored_names_its_owner():
    def make() -> threading.Event: ...

    def take(event: threading.Event): ...

    with pytest.raises(DefinitionError, match=r"^The result of step 'make'"):
        step(make)
    with pytest.raises(DefinitionError, match=r"^The parameter 'event' of workflow 'take'"):
        Runner().run_sync(take)


async def test_a_workflows_input_is_read_by_its_annotation_if_it_has_one(memory):
    async def typed(size: int):
        return size

    async def untyped(size):
        return size

    assert (await memory.run(untyped, "big")).output == "big"
    with pytest.raises(InvalidValue):
        await memory.run(typed, "big")


def test_what_a_partial_fixes_is_not_shown_to_a_model():
    def search(query: str, key: str) -> str: ...

    fixed = functools.partial(search, key="secret")
    for function in (fixed, functools.wraps(fixed)(lambda **given: fixed(**given))):
        assert list(tool(function, name="search").schema.parameters["properties"]) == ["query"]


async def test_async_callables_of_every_shape_run_on_the_loop_without_a_thread(memory, monkeypatch):
    class Callable:
        async def __call__(self, n=1):
            return n

        @step
        def method(self, n=2):
            return n

    monkeypatch.setattr(threading.Thread, "start", None)
    shapes = [Callable(), functools.partial(Callable(), 2), functools.partial(lone, 1), Shop.open]

    async def flow():
        return await parallel(*shapes[:3], functools.partial(shapes[3], 9))

    assert (await memory.run(flow)).output == [1, 2, None, None]


async def test_an_async_function_behind_a_lambda_is_awaited(memory):
    async def seven():
        return 7

    assert (await memory.run(step(name="hidden")(lambda: seven()))).output == 7


async def test_a_cache_takes_a_default_for_the_value_that_it_stands_for(memory, done):
    async def fetch(*, page=1):
        done.append(page)

    async def flow():
        cached = cache_step(fetch, ttl=60)
        await cached(), await cached(page=1)

    assert ((await memory.run(flow)).error, done) == (None, [1])


async def test_a_partial_of_a_step_is_wrapped_as_that_step(memory):
    async def flow():
        await retry(functools.partial(pair, 1))(3)

    await memory.run(flow, run_id="r")
    assert [call.kind for call in (await memory.journal("r")).calls.values()] == [
        "pipeline",
        "step",
    ]
