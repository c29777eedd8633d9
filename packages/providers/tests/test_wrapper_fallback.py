"""The models are scripted, and test only the wrapper's logic."""

import asyncio
import logging

import pytest

from troth.core import Agent, Budget, Runner, ask
from troth.core.errors import ModelError, UsageError
from troth.core.models import Model, Price
from troth.core.testing import ScriptedModel
from troth.providers import Fallback, errors
from troth.providers.errors import AllModelsFailed

CHEAP, DEAR = Price(input=100, output=200), Price(input=1_000, output=2_000)


def failing(error, name="first", **settings):
    return ScriptedModel([error], name=name, **settings)


@pytest.fixture
def spare():
    return ScriptedModel(["From the spare"], name="spare")


class Cut(Model):
    def __init__(self, text):
        self.text = text

    async def complete(self, request, on_delta):
        if on_delta:
            on_delta(self.text)
        raise errors.StreamCut("cut")


@pytest.mark.parametrize(
    "error",
    [
        errors.Overloaded("busy", status=529),
        errors.RateLimited("slow down", status=429),
        errors.Unreachable("no route"),
        errors.StreamCut("cut"),
        errors.AuthenticationFailed("bad key", status=401),
        errors.ContextOverflow("too long", status=400),
        errors.BadRequest("no such model", status=404),
        ModelError("from a user's own model"),
    ],
    ids=str,
)
async def test_the_next_model_answers(error, spare):
    reply = await Fallback(failing(error), spare).generate("Hi")
    assert (reply.text, reply.model, reply.usage.requests) == ("From the spare", "spare", 1)


@pytest.mark.parametrize(
    "error", [errors.BadRequest("malformed", status=400), UsageError("misuse"), KeyError("bug")]
)
async def test_the_callers_own_faults_pass_through(error, spare):
    with pytest.raises(type(error)) as raised:
        await Fallback(failing(error), spare).generate("Hi")
    assert (raised.value, spare.requests) == (error, [])


@pytest.mark.parametrize(
    "on", [errors.BadRequest, (errors.StreamCut, errors.BadRequest), lambda e: e.status == 400]
)
async def test_on_chooses_the_errors(on, spare):
    malformed, busy = errors.BadRequest("no", status=400), errors.Overloaded("busy", status=503)
    assert (await Fallback(failing(malformed), spare, on=on).generate("Hi")).model == "spare"
    with pytest.raises(errors.Overloaded):
        await Fallback(failing(busy), spare, on=on).generate("Hi")


async def test_no_text_is_shown_twice(spare):
    shown = []
    with pytest.raises(errors.StreamCut):
        await Fallback(Cut("Half"), spare).generate("Hi", on_delta=shown.append)
    assert (shown, spare.requests) == (["Half"], [])
    await Fallback(Cut(""), spare).generate("Hi", on_delta=shown.append)
    assert shown == ["Half", "From ", "the ", "spare"]
    assert (await Fallback(Cut("Unseen"), spare).generate("Hi")).model == "spare"


async def test_an_error_from_on_delta_passes_through(spare):
    def listener(_):
        raise errors.Overloaded("the listener's own")

    with pytest.raises(errors.Overloaded, match="listener's own"):
        await Fallback(ScriptedModel(["Hello"]), spare).generate("Hi", on_delta=listener)
    assert spare.requests == []


async def test_cancellation_asks_no_other_model(spare):
    model = Fallback(ScriptedModel(lambda _: asyncio.Event().wait()), spare)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(model.generate("Hi"), 0.001)
    assert spare.requests == []


@pytest.mark.parametrize(("price", "cost"), [(CHEAP, 0.002), (None, None)])
async def test_the_cost_is_that_of_the_model_that_answered(price, cost):
    first = failing(errors.Overloaded("busy"), price=DEAR)
    reply = await Fallback(first, ScriptedModel(["Hello"], price=price)).generate("Hi")
    assert reply.usage.cost == cost


async def test_a_cost_budget_refuses_a_member_with_no_price(spare):
    first = ScriptedModel(["Hello"], price=DEAR)
    async with Runner("memory:") as runner:
        result = await runner.run(Agent(Fallback(first, spare)), "Hi", budget=Budget(cost=1))
    assert "has a cost budget, but the price" in str(result.error)
    assert (result.status, first.requests) == ("failed", [])


async def test_the_failure_of_all_names_each_and_survives_a_replay():
    first = failing(errors.RateLimited("slow down", retryable=True, retry_after=7))
    second = failing(errors.Unreachable("x" * 50_000), "second")
    model = Fallback(Fallback(first, second), failing(errors.BadRequest("no"), "third"))
    caught = []

    async def work(_):
        try:
            await model.generate("Hi")
        except AllModelsFailed as error:
            caught.append((type(error), str(error), error.failures, error.retry_after))
        await ask("Go on?")

    async with Runner("memory:", parking=None) as runner:
        paused = await runner.run(work, None, run_id="r")
        await runner.resume(work, "r", answers={paused.pending[0].id: "yes"})
    live, replayed = caught
    assert live == replayed
    assert len(first.requests) == 1
    kind, message, failures, retry_after = replayed
    assert (kind, retry_after) == (AllModelsFailed, 7)
    assert message.startswith("All 3 models failed.\n  first: RateLimited: slow down\n  second: ")
    assert message.endswith("\n  third: BadRequest: no")
    assert [failure["model"] for failure in failures] == ["first", "second", "third"]


async def test_the_log_names_the_models_and_not_the_prompt(spare, caplog):
    with caplog.at_level(logging.INFO, "troth"):
        await Fallback(failing(errors.Overloaded("Private")), spare).generate("Private")
    assert caplog.messages == [
        "event='model_fallback' model='first' next='spare' error='Overloaded'"
    ]


async def test_every_model_is_closed_though_one_cannot_be():
    closed = []

    class Stuck(ScriptedModel):
        async def aclose(self):
            closed.append(self.name)
            raise OSError("stuck")

    with pytest.raises(OSError, match="stuck"):
        await Fallback(Stuck([], name="a"), Stuck([], name="b")).aclose()
    assert sorted(closed) == ["a", "b"]


def test_bad_arguments_are_refused(spare):
    with pytest.raises(UsageError, match="two or more"):
        Fallback(spare)
    for on in (Exception, (), "Overloaded", [errors.Overloaded]):
        with pytest.raises(UsageError, match="must be a kind of ModelError"):
            Fallback(spare, spare, on=on)


async def test_over_http_each_model_is_asked_once(server, chat):
    server.will_send({"error": {"message": "busy"}}, status=503)
    server.will_send(chat.plain(content="Hello"))
    model = Fallback(server.model(chat.prefix, "a"), server.model(chat.prefix, "b"))
    reply = await model.generate("Hi")
    assert (reply.text, reply.model) == ("Hello", f"{chat.prefix}:b")
    assert [seen.body["model"] for seen in server.seen] == ["a", "b"]
