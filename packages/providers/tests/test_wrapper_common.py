"""What holds for every wrapper. The models are scripted, and test only the wrappers' logic."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from troth.core import Agent, Budget, Runner, ask
from troth.core.errors import UsageError
from troth.core.models import Model, Price
from troth.core.testing import ScriptedModel
from troth.providers import Cassette, Fallback, ResponseCache, Throttle

PRICE = Price(input=1_000, output=2_000)


@pytest.fixture(params=["Fallback", "Throttle", "ResponseCache", "Cassette", "nested"])
def wrap(request, tmp_path):
    def nested(model):
        for name in ("Throttle", "Fallback", "ResponseCache", "Cassette"):
            model = ways[name](model)
        return model

    ways = {
        "Fallback": lambda model: Fallback(model, ScriptedModel([], name="spare", price=PRICE)),
        "Throttle": lambda model: Throttle(model, concurrency=2, tokens_per_minute=10**6),
        "ResponseCache": ResponseCache,
        "Cassette": lambda model: Cassette(tmp_path / "calls.json", model, mode="record"),
        "nested": nested,
    }
    return ways[request.param]


class Watched(Model):
    name, fingerprint = "watched", "watched at some host"
    price_reads = closings = 0

    @property
    def price(self):
        self.price_reads += 1
        return PRICE

    async def complete(self, request, on_delta):
        raise AssertionError

    async def aclose(self):
        self.closings += 1

    def __repr__(self):
        return "<watched>"


async def test_it_stands_in_for_the_model_and_reads_its_price_late(wrap):
    inner = Watched()
    async with wrap(inner) as model:
        assert model.name == "watched"
        assert inner.fingerprint in model.fingerprint
        assert repr(model).startswith(f"{type(model).__name__}(")
        assert "<watched>" in repr(model)
        assert vars(type(model))["__stability__"] == "beta"
        assert inner.price_reads == 0
        assert model.price == PRICE
    assert inner.closings == 1


async def test_a_run_holds_one_priced_record_for_each_call(wrap):
    model = wrap(ScriptedModel(["Hello there"], price=PRICE))
    async with Runner("memory:") as runner:
        result = await runner.run(Agent(model), "Hi", run_id="r", budget=Budget(cost=1))
        journal = await runner.journal("r")
    assert result.output == "Hello there"
    assert (result.usage.requests, result.usage.cost) == (1, 0.02)
    assert [call.name for call in journal.calls.values() if call.kind == "model"] == ["scripted"]


async def test_a_paused_run_resumes_with_a_wrapper_added(wrap):
    model = inner = ScriptedModel(["Hello"])

    async def greet(_):
        reply = await model.generate("Hi")
        return reply.text + await ask("Who?")

    async with Runner("memory:", parking=None) as runner:
        paused = await runner.run(greet, None, run_id="r")
        model = wrap(inner)
        result = await runner.resume(greet, "r", answers={paused.pending[0].id: " you"})
    assert (result.output, len(inner.requests)) == ("Hello you", 1)


def test_sync_callers_on_several_threads_stream(wrap):
    model = wrap(ScriptedModel(lambda request: f"Got {request.messages[0].text}"))

    def streamed(number):
        pieces = []
        model.generate_sync(str(number), on_delta=pieces.append)
        return pieces

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(streamed, range(4))) == [["Got ", str(n)] for n in range(4)]


def test_what_is_no_model_is_refused(wrap):
    with pytest.raises(UsageError, match=r"wraps a Model.*got a list"):
        wrap([ScriptedModel([])])
