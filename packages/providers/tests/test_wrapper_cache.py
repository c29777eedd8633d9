"""The models are scripted, and test only the wrapper's logic. The SQLite store is real."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from troth.core.errors import ModelError, UsageError
from troth.core.models import (
    AssistantMessage,
    Image,
    Native,
    Price,
    Reply,
    ToolCall,
    ToolSchema,
    Usage,
    UserMessage,
)
from troth.core.stores import MemoryStore, open_store
from troth.core.testing import ScriptedModel
from troth.providers import ResponseCache
from troth.providers._wrappers import cache

RICH = AssistantMessage(
    "Let me\n look. ", (ToolCall("find", {"b": 1, "a": [2.5]}, "c1"),), "Hm", Native("x", {"s": 1})
)


async def settle():
    """Run all that is ready. No time passes."""
    for _ in range(20):
        await asyncio.sleep(0)


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path / 'cache.db'}"


@pytest.fixture
def inner():
    return ScriptedModel(["Hello"])


@pytest.mark.parametrize("lasting", [False, True])
async def test_a_hit_streams_the_whole_message_for_nothing(lasting, url):
    inner, shown = ScriptedModel([RICH], price=Price(input=1_000, output=2_000)), []
    async with ResponseCache(inner, store=url if lasting else None) as model:
        paid = await model.generate("Hi")
        (await model.generate("Hi")).tool_calls[0].arguments.clear()
    async with ResponseCache(inner, store=url) if lasting else model as model:
        hit = await model.generate("Hi", on_delta=shown.append)
        assert (paid.usage.cost, hit, len(inner.requests)) == (0.02, Reply(RICH, Usage(cost=0)), 1)
        assert shown == ["Let ", "me\n ", "look. "]
        await model.clear()
        assert await model.generate("Hi") == paid


async def test_only_a_store_that_it_opened_is_closed(inner, url, tmp_path):
    model = ResponseCache(inner, store=url)
    for _ in range(2):
        async with model:
            await model.generate("Hi")
        assert [path.name for path in tmp_path.glob("cache.db-wal")] == []
    store = open_store(url)
    async with ResponseCache(inner, store=store) as model:
        await model.generate("Hi")
    assert (len(await store.scan("replies:scripted")), len(inner.requests)) == (1, 1)
    await store.aclose()


async def test_all_of_the_request_is_in_the_key_but_the_order_of_options(inner):
    ab, ba = {"properties": {"a": {}, "b": {}}}, {"properties": {"b": {}, "a": {}}}
    different = [
        {},
        {"prompt": "Hi "},
        {"prompt": UserMessage("Hi", images=(Image(b"1", "image/png"),))},
        {"prompt": UserMessage("Hi", images=(Image(b"2", "image/png"),))},
        {"instructions": "Be brief"},
        {"tool_choice": "none"},
        *({"output_schema": schema} for schema in (ab, ba, {})),
        *({"tools": [ToolSchema("t", "", schema)]} for schema in (ab, ba)),
        *({"options": {"format": schema}} for schema in (ab, ba)),
        {"options": {"seed": 1, "more": {"x": 1, "y": 2}}},
        {"options": {"seed": 2, "more": {"x": 1, "y": 2}}},
    ]
    model = ResponseCache(inner)
    for request in [*different, *different, {"options": {"more": {"y": 2, "x": 1}, "seed": 1}}]:
        await model.generate(**{"prompt": "Hi"} | request)
    assert len(inner.requests) == len(different)


async def test_models_of_one_name_and_other_settings_share_nothing():
    class Tuned(ScriptedModel):
        fingerprint = "scripted, with other settings"

    store = MemoryStore()
    await ResponseCache(ScriptedModel(["Plain"]), store=store).generate("Hi")
    assert (await ResponseCache(Tuned(["Tuned"]), store=store).generate("Hi")).text == "Tuned"


@pytest.mark.parametrize(
    "first",
    [
        ModelError("down"),
        Reply(AssistantMessage("Hal"), finish="length"),
        Reply(AssistantMessage(), finish="refusal", refusal="No"),
        Reply(AssistantMessage(native=Native("x", b"would come back as text"))),
    ],
)
async def test_what_should_not_be_repeated_is_not_kept(first):
    turns = iter([first, "Whole"])
    model = ResponseCache(ScriptedModel(lambda _: next(turns)))
    (outcome,) = await asyncio.gather(model.generate("Hi"), return_exceptions=True)
    assert outcome is first or outcome.message == first.message
    assert (await model.generate("Hi")).text == "Whole"


async def test_a_reply_expires_by_the_readers_ttl(inner, monkeypatch):
    store, began = MemoryStore(), cache.time()
    await ResponseCache(inner, store=store).generate("Hi")
    for age, calls in [(90, 1), (110, 2), (120, 2)]:
        monkeypatch.setattr(cache, "time", lambda age=age: began + age)
        await ResponseCache(inner, store=store, ttl=100).generate("Hi")
        assert len(inner.requests) == calls


async def test_memory_keeps_what_was_used_last():
    inner = ScriptedModel(lambda r: "x" * (9_000 if r.messages[0].text == "!" else 1_000))
    model = ResponseCache(inner, max_bytes=2_500)
    for prompt in "abac!!acb":
        await model.generate(prompt)
    assert "".join(request.messages[0].text for request in inner.requests) == "abc!!b"


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry[:-5],
        lambda entry: entry.replace(b"Hello", b"Jello"),
        lambda entry: entry.replace(b'"format":1', b'"format":2'),
        lambda _: b"\xff",
        lambda _: b'{"reply":' + b"[" * 100_000,
    ],
)
async def test_a_damaged_or_newer_entry_is_a_miss(inner, damage):
    class Damaging(MemoryStore):
        async def put(self, space, key, value, **expiry):
            await super().put(space, key, damage(value), **expiry)

    model = ResponseCache(inner, store=Damaging())
    assert [(await model.generate("Hi")).text for _ in range(2)] == ["Hello", "Hello"]
    assert len(inner.requests) == 2


async def test_a_broken_store_loses_no_reply(inner, url, tmp_path, caplog):
    (tmp_path / "cache.db").write_text("This is no database. " * 50)
    caplog.set_level("INFO", "troth")
    async with ResponseCache(inner, store=url) as model:
        assert (await model.generate("Hi")).text == "Hello"
    assert [message.split("'")[1] for message in caplog.messages] == [
        "response_cache_read_failed",
        "response_cache_write_failed",
    ]


async def three_at_once(turn, **first):
    release = asyncio.Event()

    async def held(_):
        await release.wait()
        return turn

    model = ResponseCache(inner := ScriptedModel(held))
    tasks = [asyncio.ensure_future(model.generate("Hi", **own)) for own in (first, {}, {})]
    await settle()

    async def finish():
        await settle()
        release.set()
        return await asyncio.gather(*tasks, return_exceptions=True), len(inner.requests)

    return tasks, finish


@pytest.mark.parametrize(("cancelled", "calls"), [(0, 2), (1, 1)])
async def test_cancelling_one_caller_leaves_the_others_one_call(cancelled, calls):
    tasks, finish = await three_at_once("Hello")
    tasks[cancelled].cancel()
    outcomes, made = await finish()
    assert isinstance(outcomes.pop(cancelled), asyncio.CancelledError)
    assert [(r.text, r.usage.total_tokens) for r in outcomes] == [("Hello", 15), ("Hello", 0)]
    assert made == calls


async def test_waiters_share_the_models_error():
    _, finish = await three_at_once(error := ModelError("down"))
    assert await finish() == ([error] * 3, 1)


async def test_waiters_do_not_share_the_error_of_anothers_listener():
    def listener(_):
        raise ModelError("the listener's own")

    _, finish = await three_at_once("Hello", on_delta=listener)
    (failed, *others), _ = await finish()
    assert (str(failed), [r.text for r in others]) == ("the listener's own", ["Hello", "Hello"])


def test_callers_on_other_loops_wait_for_one_call():
    all_waiting = threading.Event()
    arrived = threading.Barrier(4, action=all_waiting.set)

    async def held(_):
        await asyncio.to_thread(all_waiting.wait)
        return "Hello"

    model = ResponseCache(inner := ScriptedModel(held))

    async def ask():
        task = asyncio.ensure_future(model.generate("Hi"))
        await settle()
        await asyncio.to_thread(arrived.wait)
        return (await task).text

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: asyncio.run(ask()), range(4))) == ["Hello"] * 4
    assert len(inner.requests) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ttl": 0}, "seconds above zero"),
        ({"ttl": float("nan")}, "seconds above zero"),
        ({"max_bytes": 0}, "1 or more"),
        ({"max_bytes": 9, "store": "memory:"}, "only the cache in memory"),
        ({"store": "cache.db"}, "use 'sqlite:///cache.db'"),
        ({"store": {}}, "got a dict"),
    ],
)
def test_bad_arguments_are_refused(inner, settings, message):
    with pytest.raises(UsageError, match=message):
        ResponseCache(inner, **settings)


async def test_a_request_that_is_not_json_is_refused_before_it_is_paid_for(inner):
    deep = {}
    for _ in range(500):
        deep = {"a": deep}
    for options in ({"client": object()}, {"text": "\ud800"}, deep):
        with pytest.raises(UsageError, match="needs a request that is JSON"):
            await ResponseCache(inner).generate("Hi", options=options)
    assert inner.requests == []
