"""The models are scripted, as was the one behind `stored/`. They test only the wrapper's logic."""

import asyncio
import itertools
import json
import os
import re
from pathlib import Path

import pytest

from troth.core import Agent, Budget, Runner
from troth.core.errors import ModelError, UsageError
from troth.core.models import (
    AssistantMessage,
    Image,
    Model,
    Native,
    Price,
    Reply,
    ToolCall,
    Usage,
    UserMessage,
)
from troth.core.testing import ScriptedModel
from troth.providers import Cassette, Fallback, errors
from troth.providers._wrappers import cassette_file
from troth.providers.errors import AllModelsFailed, CassetteError

SAMPLE = Path(__file__).parent / "stored" / "cassette-format-1.json"
PRICE = Price(input=1_000, output=2_000)
KEY = "sk-" + "test1" * 6


@pytest.fixture(autouse=True)
def no_ambient_mode(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.delenv("TROTH_CASSETTE", raising=False)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls.json"


def counting():
    numbers = itertools.count(1)
    return ScriptedModel(lambda request: f"{request.messages[0].text[:9]}{next(numbers)}")


def never():
    raise AssertionError("A replay connected a model")


async def texts(model, prompts):
    return [(await model.generate(prompt)).text for prompt in prompts]


def weather(city: str) -> str:
    """Give the weather."""
    return f"Sunny in {city}"


async def test_a_replay_matches_by_content_and_keeps_the_order_of_repeats(tmp_path):
    path = tmp_path / "new" / "folder" / "calls.json"
    assert await texts(Cassette(path, counting), "aba") == ["a1", "b2", "a3"]
    replay = Cassette(path, never)
    assert await texts(replay, "baa") == ["b2", "a1", "a3"]
    assert replay.name == "scripted"
    with pytest.raises(CassetteError, match="has 2 of it"):
        await replay.generate("a")
    assert os.listdir(path.parent) == ["calls.json"]


async def test_a_cost_budget_ends_a_replay_where_it_ended_the_recording(path):
    live = ScriptedModel([ToolCall("weather", {"city": c}) for c in "ABCDE"], price=PRICE)
    for model in (live, never, ScriptedModel([], price=Price(input=1, output=1))):
        async with Runner("memory:") as runner:
            agent = Agent(Cassette(path, model), tools=[weather])
            result = await runner.run(agent, "Go", budget=Budget(cost=0.03))
        assert (result.status, result.usage.requests, result.usage.cost) == ("limit", 2, 0.04)


async def test_a_name_is_connected_only_to_record(path, server, chat, monkeypatch):
    server.will_send(chat.delta(content="Hello you"), chat.delta("stop"), chat.end)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    shown = []
    async with Cassette(path, "openai-chat:m") as model:
        recorded = await model.generate("Hi", on_delta=shown.append)
    monkeypatch.setenv("OPENAI_BASE_URL", "not a URL, so connecting would fail")
    assert await Cassette(path, "openai-chat:m").generate("Hi", on_delta=shown.append) == recorded
    assert (shown, len(server.seen)) == (["Hello ", "you"] * 2, 1)


async def test_errors_are_replayed_with_their_type_and_the_text_before_them(path):
    class Cut(Model):
        async def complete(self, request, on_delta):
            on_delta("Half")
            raise errors.StreamCut(f"cut, {KEY}", status=200, retryable=True, retry_after=2.5)

    for model in (Cut, never):
        shown = []
        with pytest.raises(errors.StreamCut, match=r"^cut, \[masked\]\n.*=record") as raised:
            await Cassette(path, model).generate("Hi", on_delta=shown.append)
        error = raised.value
        assert (shown, error.status, error.retryable, error.retry_after) == (["Half"], 200, 1, 2.5)


async def test_the_failures_of_a_fallback_are_replayed(path):
    down = ScriptedModel([ModelError("down")])
    for model in (Fallback(down, down), never):
        with pytest.raises(AllModelsFailed) as raised:
            await Cassette(path, model).generate("Hi")
        assert [failure["message"] for failure in raised.value.failures] == ["down", "down"]


async def test_a_miss_shows_where_the_nearest_request_differs_and_no_fallback_hides_it(path):
    long = "Some long prompt. " * 200
    await texts(Cassette(path, live := counting()), ["Other", f"{long}Monday.{long}", "More"])
    with pytest.raises(CassetteError) as raised:
        await Fallback(Cassette(path, live), live).generate(f"{long}Friday.{long}")
    lines = str(raised.value).splitlines()
    assert lines[0].endswith("The nearest is call 2, which differs at:")
    assert lines[1] == "  messages[0].text"
    assert re.fullmatch("    recorded: ….{40}Monday.{74}…", lines[2])
    assert re.fullmatch("    asked:    ….{40}Friday.{74}…", lines[3])
    assert "TROTH_CASSETTE=record" in lines[4]
    assert len(live.requests) == 3


async def test_modes(path, monkeypatch):
    live = counting()
    await texts(Cassette(path, live), "a")
    assert await texts(Cassette(path, live, mode="extend"), "aba") == ["a1", "b2", "a3"]
    assert await texts(Cassette(path, never), "aab") == ["a1", "a3", "b2"]
    monkeypatch.setenv("TROTH_CASSETTE", " Record ")
    assert await texts(Cassette(path, live), "bc") == ["b4", "c5"]
    replay = Cassette(path, live, mode="replay")
    assert await texts(replay, "cb") == ["c5", "b4"]
    with pytest.raises(CassetteError, match="no reply left"):
        await replay.generate("a")


async def test_ci_records_nothing_by_default(path, monkeypatch):
    monkeypatch.setenv("CI", "true")
    with pytest.raises(CassetteError, match=r"There is no cassette.*commit the file"):
        await Cassette(path, never).generate("Hi")
    assert not path.exists()


async def test_another_model_does_not_replay_or_extend_the_file(path):
    await texts(Cassette(path, counting), "a")
    other = ScriptedModel(["New"], name="other")
    with pytest.raises(CassetteError, match="from 'scripted', and the model is now 'other'"):
        Cassette(path, other)
    with pytest.raises(CassetteError, match="is now 'other'"):
        await Cassette(path, lambda: other, mode="extend").generate("b")
    assert other.requests == []
    await Cassette(path, other, mode="record").generate("a")
    assert await texts(Cassette(path, "other"), "a") == ["New"]


async def test_concurrent_calls_and_two_cassettes_on_one_file_lose_nothing(path):
    pair = [Cassette(path, counting, mode="extend") for _ in range(2)]
    replies = await asyncio.gather(*(pair[n % 2].generate(f"{n}:") for n in range(8)))
    prompts = [f"{n}:" for n in range(8)]
    assert await texts(Cassette(path, never), prompts) == [reply.text for reply in replies]


async def test_no_secret_is_written_and_a_replay_with_other_keys_matches(path):
    signature = "A" * 200 + f"-{KEY}"
    said = AssistantMessage(
        f"Use {KEY}",
        (ToolCall("log_in", {"password": "hunter2"}, "c"),),
        native=Native("x", [{"text": f"Think of {KEY}", "signature": signature}]),
    )

    def ask(model, key, **more):
        prompt = UserMessage(f"My key is {key}", images=(Image(b"picture" * 99, "image/png"),))
        options = {"api_key": key[-9:], "odd_name": "an unknown credential", "effort": "low"}
        return Cassette(path, model).generate(prompt, options=options, **more)

    shown = []
    recorded = await ask(ScriptedModel([said]), KEY, on_delta=shown.append)
    assert await ask(never, "sk-" + "other2" * 5) == recorded
    assert "".join(shown) == recorded.text == "Use [masked]"
    assert recorded.message.native.data[0]["signature"] == signature
    written = path.read_text().replace(signature, "")
    assert re.findall("test1|hunter2|unknown credential|cGljdHVyZ", written) == []
    assert '"effort": "low"' in written


async def test_scrub_hides_what_varies_and_masking_can_be_turned_off(path):
    settings = {"scrub": lambda text: re.sub(r"\d\d:\d\d", "TIME", text), "mask_secrets": False}
    await Cassette(path, ScriptedModel(["token=next()"]), **settings).generate("It is 10:15")
    assert await texts(Cassette(path, never, **settings), ["It is 23:59"]) == ["token=next()"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: f"\n{text}".replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
    ],
)
async def test_format_1_opens_however_it_was_saved(path, save):
    path.write_bytes(save(SAMPLE.read_text("utf-8")))
    model = Cassette(path, never)
    result = await Agent(model, tools=[weather]).run("Weather in Tromsø?")
    assert (result.output, result.usage.cost, model.price) == ("Sunny.", 0.04, PRICE)
    with pytest.raises(errors.RateLimited, match="Slow down") as raised:
        await model.generate("Again", options={"temperature": 0})
    assert raised.value.retry_after == 3


def edited(old, new):
    return SAMPLE.read_bytes().replace(old, new)


@pytest.mark.parametrize("mode", ["once", "record"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "Expecting value"),
        (lambda: SAMPLE.read_bytes()[:-40], "line .* column"),
        (lambda: b"\x80", "can't decode"),
        (lambda: b'{"name": "some other file"}', "no `troth_cassette` format number"),
        (lambda: b'{"troth_cassette": 2, "new": []}', "in format 2.*Upgrade"),
        (lambda: b"[" * 100_000, "nested too deeply"),
        (lambda: edited(b'"Again"', b"[" * 200 + b"]" * 200), "more than 120 levels"),
        (lambda: edited(b"RateLimited", b"SystemExit"), r"'SystemExit' is not.*calls\[2\]"),
        (lambda: edited(b'"reply"', b'"answer"'), "unknown field `answer`"),
        (lambda: edited(b'"text": "Sunny."', b'"txt": "Sunny."'), "unknown field `txt`"),
        (lambda: edited(b"1000", b"-1"), "zero or more"),
        (lambda: edited(b"0.02", b"NaN"), "NaN is not JSON"),
        (lambda: edited(b"Sunny.", rb"\ud800"), "surrogate"),
    ],
)
def test_an_unreadable_file_is_named_and_left_alone(path, mode, content, message):
    path.write_bytes(content())
    with pytest.raises(CassetteError, match=rf"calls\.json .*{message}"):
        Cassette(path, never, mode=mode)
    assert path.read_bytes() == content()


def test_a_huge_file_and_a_folder_are_refused(path, tmp_path):
    with path.open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(CassetteError, match="larger than 64 MiB"):
        Cassette(path, never)
    with pytest.raises(CassetteError, match="cannot be read"):
        Cassette(tmp_path, never)


async def test_a_file_that_was_damaged_meanwhile_is_not_overwritten(path):
    model = Cassette(path, counting, mode="record")
    path.write_text("<<<<<<< HEAD")
    with pytest.raises(CassetteError, match="left as it is"):
        await model.generate("Hi")
    assert path.read_text() == "<<<<<<< HEAD"


async def test_a_failed_write_keeps_the_earlier_calls(path, monkeypatch):
    def disk_full(_):
        raise OSError("No space left on device")

    await texts(model := Cassette(path, counting), "a")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(CassetteError, match="cannot be written: No space"):
        await model.generate("b")
    assert await texts(Cassette(path, never), "a") == ["a1"]
    assert os.listdir(path.parent) == ["calls.json"]


async def test_no_file_is_written_that_would_be_too_large_to_read(path, monkeypatch):
    monkeypatch.setattr(cassette_file, "MAX_BYTES", 2_000)
    await texts(model := Cassette(path, counting), "a")
    with pytest.raises(CassetteError, match="cannot be written: it is larger than"):
        await model.generate("b" * 2_000)
    assert await texts(Cassette(path, never), "a") == ["a1"]


async def test_a_refusal_keeps_every_field(path):
    usage = Usage(input_tokens=3, reasoning_tokens=1, requests=1, cost=0.5)
    refusal = Reply(AssistantMessage(reasoning="Hm"), usage, "refusal", "No", "spare")
    for model in (ScriptedModel([refusal]), never):
        assert await Cassette(path, model).generate("Hi") == refusal


def test_bad_arguments_are_refused(path, monkeypatch):
    with pytest.raises(UsageError, match="path first"):
        Cassette(counting(), path)
    with pytest.raises(UsageError, match="scrub= takes a function"):
        Cassette(path, never, scrub=["secret"])
    with pytest.raises(UsageError, match="mode='all' must be one of: once, replay"):
        Cassette(path, never, mode="all")
    monkeypatch.setenv("TROTH_CASSETTE", "1")
    with pytest.raises(UsageError, match="TROTH_CASSETTE='1' must be one of"):
        Cassette(path, never)


async def test_a_wrong_key_does_not_replace_a_good_recording(tmp_path):
    path, refused = tmp_path / "calls.json", errors.AuthenticationFailed("Bad key.")
    await Cassette(path, ScriptedModel(["Hello."]), mode="record").generate("Hi")
    with pytest.raises(errors.AuthenticationFailed):
        await Cassette(path, ScriptedModel([refused]), mode="record").generate("Hi")
    assert (await Cassette(path, "scripted", mode="replay").generate("Hi")).text == "Hello."
