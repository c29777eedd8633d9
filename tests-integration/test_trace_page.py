"""The trace page in Chromium. The runs are real, and their models are scripted."""

import asyncio
import runpy
from pathlib import Path

import pytest
from msgspec.structs import replace

from troth.contract_verifier import ExecutionContract, Gate, verify
from troth.core import Agent, Runner, parallel, sleep, step, tool
from troth.core.evidence import Passage, Retrieved, attach
from troth.core.journal import Journal
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.trace import Trace, trace_to_html

from .team_server import cast, serving
from .team_shapes import WITH_A_CONCLUSION, team_of

expect = pytest.importorskip("playwright.async_api").expect
PICTURE = Path(__file__).parent.parent / "tools/pictures/trace.py"


@pytest.fixture(scope="module")
def support():
    """The run in the manual's picture."""
    return asyncio.run(runpy.run_path(str(PICTURE))["support_trace"]())


@pytest.fixture
def show(page, tmp_path):
    async def opened(trace):
        (file := tmp_path / "trace.html").write_text(trace_to_html(trace), encoding="utf-8")
        await page.goto(file.as_uri())

    return opened


async def journal_of(workflow, *input, run_id="r"):
    async with Runner() as runner:
        await runner.run(workflow, *input, run_id=run_id)
        return await runner.journal(run_id)


def row(page, text):
    return page.get_by_role("treeitem").filter(has_text=text)


def selected(page):
    return page.get_by_role("treeitem", selected=True)


async def share_of_the_axis(page):
    bars = selected(page).locator(".bar")
    first, last = await bars.first.bounding_box(), await bars.last.bounding_box()
    axis = await page.locator("#axis").bounding_box()
    return (last["x"] + last["width"] - first["x"]) / axis["width"]


async def press(page, *keys):
    for key in keys:
        await page.keyboard.press(key)


async def test_clicks_open_the_verdict_values_and_state_changes(page, show, support):
    await show(support)
    detail = page.locator("#detail")
    await expect(page.locator("header")).to_contain_text("VERIFIED")
    await expect(page.locator("header")).to_contain_text(f"${support.usage.cost:.4f}")
    await expect(detail).to_contain_text("citations_fetched")
    for name, shown in {
        "sets topic": "State changestopicrefund",
        "by Policy": "Argumentsorder7euros4200",
        "attempt 1": "ConnectionError503 from the order service",
        "Run refund?": "Waited3 h 12 min",
        "url: https": "Evidencefetched",
    }.items():
        await row(page, name).click()
        await expect(detail).to_contain_text(shown)
    await row(page, "We are sorry").last.click()
    roles = ["user", "assistant", "tool · refund · error", "assistant", "tool · refund"]
    await expect(detail.locator(".chat .role")).to_have_text(roles)

    async def share_of_the_pause():
        bar = await row(page, "Run refund?").locator(".bar").bounding_box()
        return bar["width"] / (await page.locator("#axis").bounding_box())["width"]

    await expect(page.locator("#axis .wait").first).to_have_text("3 h 12 min")
    assert await share_of_the_pause() < 0.1
    await page.get_by_role("button", name="Unfold waits").click()
    assert await share_of_the_pause() > 0.95


async def test_retrieved_passages_are_shown_with_their_places(page, show):
    @step
    def look_up() -> None:
        passages = Passage("<b>a</b>.md", "line", 3, 9), Passage("b.pdf", "page", 2, 2)
        attach(Retrieved("rates", ("<b>a</b>.md", "b.pdf"), passages))

    await show(Trace.from_journal(await journal_of(look_up)))
    await row(page, "look_up").last.click()
    for shown in ("<b>a</b>.md, lines 3-9", "b.pdf, page 2"):
        await expect(page.locator("#detail").get_by_text(shown)).to_be_visible()


async def test_the_keyboard_and_the_search(page, show, support):
    await show(support)
    await press(page, "ArrowDown", "ArrowLeft")
    await expect(selected(page)).to_have_attribute("aria-expanded", "false")
    await press(page, "ArrowRight", "ArrowRight")
    await expect(selected(page)).to_have_attribute("aria-level", "3")
    active = await page.get_by_role("tree").get_attribute("aria-activedescendant")
    assert active == await selected(page).get_attribute("id")
    await press(page, "Enter")
    await expect(page.locator("#detail")).to_be_focused()
    await press(page, "Escape", "End")
    await expect(selected(page)).to_contain_text("after a crash")
    await press(page, "Home", "c", "e")
    await expect(selected(page)).to_contain_text("ConnectionError")
    await press(page, "e")
    await expect(selected(page)).to_contain_text("by Policy")

    await press(page, "c", "/")
    await expect(row(page, "url: https")).to_have_count(0)
    await page.keyboard.type("WITHIN 30 days")
    await expect(page.get_by_role("status")).to_have_text("1 of 2")
    await expect(selected(page)).to_contain_text("url: https")
    await press(page, "Enter")
    await expect(page.locator("#detail .message mark")).to_have_text("within 30 days")
    await page.get_by_role("searchbox").fill("(.*")
    await expect(page.get_by_role("status")).to_have_text("No match")


async def test_dark_mode_and_a_narrow_screen(page, show, support):
    await page.emulate_media(color_scheme="dark")
    await page.set_viewport_size({"width": 400, "height": 760})
    await show(support)
    await expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 27)")
    await page.get_by_role("button", name="light and dark").click()
    await expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert await page.evaluate("document.documentElement.scrollWidth") == 400
    await expect(page.locator("#detail")).to_be_hidden()
    await row(page, "get_order").last.click()
    await expect(page.get_by_text("Espresso machine")).to_be_in_viewport()
    await page.get_by_role("button", name="Close").click()
    await expect(page.get_by_role("tree")).to_be_focused()


async def test_markup_shows_as_text_and_values_as_they_are(page, show):
    markup = '</title></script><!--<script><img src=x onerror="alert(1)">{{ 7*7 }}'
    odd = {
        "__proto__": 1,
        "id": 2**63 + 1,
        "role": "user",
        "text": {"a": None},
        "tool_calls": [None],
    }

    async def flow():
        await step(name="odd")(lambda: odd)()
        return (await ScriptedModel(f"{markup}\u2028\u202egpj", name=markup).generate("Hi")).text

    await show(await journal_of(flow, run_id=markup))
    detail = page.locator("#detail")
    assert markup in await page.title()
    await expect(detail).to_contain_text("No verdict was asked for.")
    await expect(page.locator("#totals")).to_contain_text("Costunknown")
    await row(page, "odd").click()
    await expect(detail).to_contain_text(f"__proto__1id{2**63 + 1}")
    await press(page, "End")
    await expect(detail.locator(".assistant .text")).to_have_text(f"{markup}\\u2028\\u202egpj")
    assert await page.locator("img").count() == 0
    policy = await page.locator("meta[http-equiv]").get_attribute("content")
    assert policy.startswith("default-src 'none'; style-src 'sha256-")
    assert "unsafe" not in policy


async def test_ten_thousand_spans(page, show):
    @step
    async def item(n: int) -> str:
        return f"result-{n}."

    @step
    async def batch(first: int) -> None:
        for n in range(first, first + 99):
            await item(n)

    async def flow():
        await parallel(*(lambda n=n: batch(n * 100) for n in range(100)), concurrency=4)

    # Even times, since a stall of the machine would widen whichever bar it fell in.
    records = (await journal_of(flow)).records
    evenly = (replace(one, at=records[0].at + n / 1000) for n, one in enumerate(records))
    await show(Journal("r", evenly))
    await expect(page.locator("#totals")).to_contain_text("Spans10,000")
    await press(page, "End")
    await expect(selected(page)).to_contain_text("n: 9998")
    await expect(selected(page)).to_be_in_viewport()
    await press(page, "c", "/")
    await page.keyboard.type("result-5017.")
    await expect(selected(page)).to_contain_text("n: 5017")
    await expect(selected(page)).to_be_in_viewport()
    assert await page.get_by_role("treeitem").count() < 60
    await press(page, "ArrowDown", "ArrowLeft")
    assert await share_of_the_axis(page) < 0.1
    await press(page, "z")
    assert await share_of_the_axis(page) > 0.2


async def test_the_axis_zooms_to_a_span_and_back(page, show, support):
    await show(support)
    await expect(page.get_by_role("button", name="Zoom in")).to_be_disabled()
    await row(page, "sets reply").click()
    whole = await share_of_the_axis(page)
    await press(page, "z")
    assert whole < 0.9 < await share_of_the_axis(page) < 1.05
    await expect(row(page, "sets topic").locator(".bar")).to_have_count(0)
    await expect(page.locator("#axis .wait").first).to_have_text("3 h 12 min")
    await press(page, "z")
    assert await share_of_the_axis(page) == whole
    await row(page, "Run refund?").click()
    await page.get_by_role("button", name="Zoom in").click()
    assert await share_of_the_axis(page) > 0.95
    await press(page, "Home")
    await page.get_by_role("button", name="Zoom out").click()
    await expect(page.locator("#axis .wait")).to_have_count(2)


async def test_a_row_deeper_than_the_deepest_indent_says_its_level(page, show):
    @step
    async def down(left: int) -> int:
        return await down(left - 1) if left else 0

    await show(await journal_of(down, 13))
    await expect(page.locator(".level")).to_have_text(["13", "14"])


async def test_a_long_prompt_is_rebuilt_on_demand_and_a_sleep_is_folded(page, show):
    async def read(number: int) -> str:
        await sleep(1.1 if number == 3 else 0)
        return f"Page {number}."

    script = [*(ToolCall("read", {"number": n}) for n in range(10)), "Read."]
    gate = Gate(ExecutionContract.code_change("Fix it"), max_blocks=0)
    agent = Agent(ScriptedModel(script), tools=[read], max_turns=20, middleware=[gate])
    journal = await journal_of(agent, "Go")
    await show(Trace.from_journal(journal, verdict=verify(journal)))
    await expect(page.locator("#detail h3").first).to_have_text("VerdictBLOCKED")
    await expect(page.locator("#axis .wait")).to_have_count(1)
    await press(page, "End")
    await expect(page.locator("#detail .chat .message")).to_have_count(4)
    await page.get_by_text("17 earlier messages").click()
    await expect(page.locator("#detail .chat .message")).to_have_count(21)


def team_at(server, shape, **middleware):
    async def track(parcel: str) -> str:
        return "Found."

    return team_of(shape, *cast(server.url, tool(track), **middleware))


async def test_a_teams_ledgers_and_answer_are_readable(page, show):
    with serving() as server:
        journal = await journal_of(team_at(server, "magentic"), "Go.")
    await show(journal)
    detail = page.locator("#detail")
    await expect(detail).to_contain_text(f"Answer{journal.stopped.output['answer']}")
    ledger = next(call for call in journal.top_calls if "progress" in call.name)
    await row(page, ledger.name).first.click()
    for field in ledger.output:
        await expect(detail.get_by_text(field, exact=True)).to_be_visible()


@pytest.mark.parametrize("shape", WITH_A_CONCLUSION)
async def test_a_teams_trace_has_its_whole_bill_and_its_leads_contract(shape):
    contract = ExecutionContract.research("Find it")
    gates = {
        "on_lead": [Gate(contract, max_blocks=0)],
        "on_members": [Gate(contract.with_profile("text_answer"), max_blocks=0)],
    }
    with serving() as server:
        gates["on_members"] *= shape != "planning"  # Its one agent is both lead and member.
        journal = await journal_of(team_at(server, shape, **gates), "Go.")
    trace = Trace.from_journal(journal, verdict=verify(journal))
    assert trace.verdict == verify(journal, contract).to_dict()
    assert sum(span.kind == "model" for span in trace.walk()) == len(server.seen)
    assert sum(span.usage.cost for span in trace.spans) == pytest.approx(
        sum(one.cost for one in server.seen)
    )
