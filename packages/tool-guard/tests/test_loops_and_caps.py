"""`NoLoops`, `Timeout` and `MaxResult`, with scripted models."""

import asyncio
import itertools

import pytest

from troth.core import Agent, Runner, tool
from troth.core.models import Image, ToolCall
from troth.core.testing import ScriptedModel, check_crashes
from troth.tool_guard import MaxResult, NoLoops, Timeout, default_guards


def looking(turns, ran, *, results=None, **options):
    """Each letter of a turn is one call. `!` is a call whose result is always new."""

    async def look(at: str) -> str:
        ran.append(at)
        return str(len(ran)) if at == "!" else results or at

    script = [[ToolCall("look", {"at": at}) for at in turn] for turn in turns.split()]
    model = ScriptedModel([*script, "Done."])
    return Agent(model, tools=[tool(look, **options)], middleware=[NoLoops()])


@pytest.mark.parametrize("results", [None, "ok"])
@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ("a a a a a", "aaa"),
        ("a b a b a b a b a b", "ababab"),
        ("a b c a b c a b c a", "abcabca"),
        ("ab ab ab ab", "ababab"),
        ("aaaaa b", "aaaaab"),
        ("a a a a b a a", "aaabaa"),
        ("a b a c a d a e a", "abacadaea"),
        ("a ! a ! a ! a ! a", "a!a!a!a!a"),
        ("! ! ! ! !", "!!!!!"),
    ],
)
async def test_only_calls_that_bring_nothing_new_are_refused(turns, expected, results):
    ran = []
    assert (await looking(turns, ran, results=results).run("Go")).output == "Done."
    assert "".join(ran) == expected


async def test_a_polling_tool_may_repeat():
    ran = []
    await looking("a a a a a", ran, polling=True).run("Go")
    assert len(ran) == 5


async def test_a_loop_is_seen_across_crashes():
    ran = []
    agent = looking("a b a b a b a", ran)
    await check_crashes(agent, "Go", reset=ran.clear, observe=lambda: "".join(ran))
    assert "".join(ran) == "ababab"
    assert "keep giving the same results" in agent.model.requests[-1].messages[-1].text


async def test_a_user_may_ask_the_same_again():
    ran = []
    model = ScriptedModel([ToolCall("look", {"at": "a"}), "Done."] * 5)
    agent = Agent(model, tools=looking("", ran).tools, middleware=[NoLoops()])
    async with Runner() as runner:
        for _ in range(5):
            await runner.run(agent, "And now?", conversation="c")
    assert len(ran) == 5


async def test_a_model_that_keeps_looping_still_answers():
    ran, calls = [], itertools.cycle(ToolCall("look", {"at": at}) for at in "ab")
    model = ScriptedModel(lambda request: next(calls) if request.tools else "Sorry.")
    result = await Agent(model, tools=looking("", ran).tools, middleware=[NoLoops()]).run("Go")
    assert (result.output, len(ran)) == ("Sorry.", 6)
    assert [r.tool_choice for r in model.requests[-3:]] == ["auto", "none", "none"]


@pytest.mark.parametrize(("numbers", "hits"), [(itertools.repeat(7), 3), (itertools.count(), 5)])
async def test_the_default_guards_end_the_calls_of_a_failing_tool(shop, numbers, hits):
    def turn(request):
        asked = ToolCall("get_order", {"number": next(numbers)})
        return "Sorry." if request.tool_choice == "none" else asked

    agent = Agent(ScriptedModel(turn), tools=[shop.get_order], middleware=default_guards())
    assert ((await agent.run("Go")).output, len(shop.hits)) == ("Sorry.", hits)


async def told(function, *middleware):
    model = ScriptedModel([ToolCall(function.__name__), "Done."])
    await Agent(model, tools=[function], middleware=middleware).run("Go")
    return model.requests[-1].messages[-1]


async def hang() -> None:
    await asyncio.Event().wait()


async def test_a_timeout_is_told_and_the_nearest_one_wins():
    assert "timed out after 0.01 seconds" in (await told(hang, Timeout(0.01))).text
    assert "after 0.02 seconds" in (await told(tool(hang, timeout=0.02), Timeout(0.01))).text
    own = tool(hang, middleware=[Timeout(0.03)])
    assert "after 0.03 seconds" in (await told(own, Timeout(0.01))).text


@pytest.mark.parametrize("text", ["start " + "word " * 999 + "end", "start" + "é" * 5000 + "end"])
async def test_a_long_result_keeps_its_ends_and_says_that_it_is_cut(text):
    result = await told(tool(lambda: text, name="long"), MaxResult(300))
    assert 250 < len(result.text) <= 300
    assert (result.text[:5], result.text[-3:]) == ("start", "end")
    assert f"has {len(text):,} characters" in result.text
    assert not {"w", "wo", "wor", "ord", "rd", "d"} & set(result.text.split())


async def test_a_result_at_the_limit_is_whole_and_images_are_capped():
    assert (await told(tool(lambda: "x" * 300, name="full"), MaxResult(300))).text == "x" * 300
    photos = tool(lambda: [Image(b"x" * 40, "image/png")] * 3, name="photos")
    result = await told(photos, MaxResult(image_bytes=100))
    assert (len(result.images), "Only 2 of 3 images" in result.text) == (2, True)
