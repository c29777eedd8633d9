"""The playground in Chromium, against a real `troth serve`. The models are scripted."""

import re

import pytest

from .playground_driver import Playground, expect
from .playground_shop import HOSTILE, LONG_ID, LONG_WORD

pytestmark = pytest.mark.slow


@pytest.fixture
def playground(served_page, serving, tmp_path):
    return lambda *words: Playground(served_page, serving, tmp_path, *words)


async def test_an_approval_outlives_a_killed_server_and_the_refund_is_made_once(playground):
    ui = await playground().open()
    page = ui.page
    await ui.click("Refund order 7.")
    await expect(ui.questions).to_contain_text(re.compile(r"Run refund\?.*order7euros400"))
    await expect(page.locator(".call")).to_contain_text("Waiting")
    await expect(page.locator("#inbox-count")).to_have_text("1")

    ui.server.kill()
    await ui.click("Approve")
    await expect(ui.questions.get_by_role("alert")).to_contain_text("cannot be reached")
    await expect(page.locator("#connection")).to_have_text("Reconnecting…")
    assert ui.refunds == []
    ui.server.start()
    await expect(page.locator("#connection")).to_be_empty()
    await ui.click("Approve")

    for _ in ("as it was left", "after a reload"):
        await expect(ui.turns.locator(".message")).to_have_text(["Result: Paid 400 euros."])
        await expect(ui.turns.locator(".call")).to_have_text([re.compile("refund.*Done")])
        await expect(ui.turns.locator(".question")).to_have_text([re.compile("^Approved")])
        await expect(ui.turns.locator("footer")).to_contain_text("2,400 tokens$0.0120")
        await expect(page.locator("#inbox-count")).to_be_hidden()
        await page.reload()
    assert ui.refunds == ["7 400"]


async def test_a_kill_in_a_stream_repeats_no_text_and_one_in_a_tool_is_asked_about(playground):
    ui = await playground().open()
    page = ui.page
    cut_off = await ui.start_elsewhere("Refund slowly.")
    await ui.api(
        "POST", f"runs/{cut_off['id']}/answers", {"answers": {cut_off["pending"][0]["id"]: "yes"}}
    )
    await ui.say("Tell a story.")
    await expect(page.get_by_text("Line 59.")).to_be_in_viewport()
    while not ui.refunds:
        await ui.api("GET", f"runs/{cut_off['id']}?wait=0.05")

    ui.server.kill()
    await expect(page.locator("#connection")).to_have_text("Reconnecting…")
    ui.release()
    ui.server.start()
    await expect(ui.turns.get_by_role("link", name="View run")).to_be_visible()
    await expect(page.get_by_text("More.", exact=True)).to_have_count(30)
    await expect(page.get_by_text("Line 0.", exact=True)).to_have_count(1)

    await ui.go_to("Inbox")
    await expect(ui.questions).to_contain_text("Did refund take effect?")
    answers = ["It happened…", "Run it again", "Fail the call"]
    await expect(ui.questions.get_by_role("button")).to_have_text(answers)
    await ui.click("It happened…")
    await page.get_by_label("What it returned").fill("Paid by hand.")
    await ui.click("Go on with this result")
    await expect(ui.questions).to_have_count(0)
    assert (await ui.api("GET", f"runs/{cut_off['id']}?wait=20"))["text"] == "Paid by hand."
    assert ui.refunds == ["7 5"]


async def test_a_reply_streams_and_can_be_stopped_retried_and_read_from_above(playground):
    ui = await playground().open()
    page = ui.page
    await ui.say("Break.")
    await expect(ui.turns).to_contain_text("RuntimeError: The model is down.")
    await ui.say("Tell a story.")
    await expect(ui.turns.last.get_by_text("Line 59.")).to_be_in_viewport()
    await ui.click("Stop")
    await expect(ui.turns.last).to_contain_text("Cancelled")

    await ui.say("Tell a story.")
    await expect(ui.turns.nth(2).get_by_text("Line 59.")).to_be_in_viewport()
    await expect(page.get_by_text("More.")).to_have_count(0)
    await page.locator(".scroller").evaluate("pane => pane.scrollTop = 0")
    await expect(page.get_by_role("button", name="Latest")).to_be_visible()
    ui.release()
    await expect(ui.turns.last.locator("footer")).to_be_attached()
    await expect(ui.turns.first).to_be_in_viewport()
    await ui.click("↓ Latest")
    await expect(ui.turns.last.locator("footer")).to_be_in_viewport()

    await ui.click("Retry")
    await expect(ui.turns.first.locator(".message")).to_contain_text("That was message")
    await expect(ui.turns.first).not_to_contain_text("The model is down.")


async def test_a_message_is_kept_until_it_is_sent_and_is_sent_once(playground):
    ui = await playground().open()
    page = ui.page
    await ui.box.press_sequentially("One")
    await ui.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await ui.box.press("Shift+Enter")
    await ui.box.press_sequentially("two")

    async def lose_the_reply(route):
        await route.fetch()
        await route.abort()

    await page.route("**/runs", lose_the_reply, times=1)
    await ui.box.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("it will run only once")
    await page.reload()
    await expect(ui.box).to_have_value("One\ntwo")
    await ui.box.press("Enter")
    await expect(ui.turns.locator("footer")).to_be_visible()
    assert [run["input"] for run in (await ui.api("GET", "runs"))["runs"]] == ["One\ntwo"]

    await ui.say("Again")
    await expect(ui.turns.last).to_contain_text("That was message 2.")
    await page.get_by_role("link", name="New chat").click()
    await expect(ui.turns).to_have_count(0)
    await ui.say("Another")
    await expect(ui.turns).to_contain_text("That was message 1.")
    threads = page.get_by_role("complementary").get_by_role("listitem").get_by_role("link")
    await expect(threads).to_have_text(["Another", "One two"])
    await threads.last.click()
    await expect(ui.turns).to_have_count(2)
    await ui.click("Delete the conversation: One two")
    await ui.click("Delete", page.get_by_role("dialog"))
    await expect(threads).to_have_text(["Another"])
    await expect(ui.turns).to_have_count(0)


async def test_the_inbox_edits_and_rejects_and_polling_keeps_what_is_typed(playground):
    ui = await playground().open("#/inbox")
    page, cards = ui.page, ui.page.locator(".question")
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    runs = []

    async def one_more():
        runs.append(await ui.start_elsewhere("Refund order 7."))
        await ui.next_poll()
        await expect(cards).to_have_count(len(runs))

    await one_more()
    await ui.click("Edit…")
    await page.get_by_label("euros").fill("12.5")
    await one_more()
    await expect(page.locator("#inbox-count")).to_have_text("2")
    await expect(page.get_by_label("euros")).to_be_focused()
    await page.keyboard.press("Enter")
    await expect(cards.first.get_by_role("alert")).to_contain_text("euros")
    await expect(page.get_by_label("euros")).to_have_value("12.5")
    await page.get_by_label("euros").fill("120")
    await ui.click("Approve with changes")
    await expect(cards.first).to_contain_text(
        "Approved with changesRun refund?order: 7, euros: 120"
    )

    await ui.click("Reject…")
    await page.get_by_label("Reason").fill("Too late.")
    await ui.click("Reject")
    await expect(cards.nth(1)).to_contain_text("Rejected")
    texts = [(await ui.api("GET", f"runs/{run['id']}?wait=20"))["text"] for run in runs]
    assert "Paid 120 euros." in texts[0]
    assert "Their reason: Too late." in texts[1]
    assert ui.refunds == ["7 120"]

    await one_more()
    await ui.click("Reject…")
    await cards.last.get_by_label("Reason").fill("A long thought")
    await ui.api("POST", f"runs/{runs[2]['id']}/cancel")
    await ui.next_poll()
    await expect(cards.last).to_contain_text("No longer open")
    await expect(cards.last.get_by_label("Reason")).to_be_visible()
    await expect(cards.last.get_by_label("Reason")).to_have_value("A long thought")


async def test_typing_survives_while_the_run_goes_on_with_another_answer(playground):
    ui = playground()
    run = await ui.start_elsewhere("Refund both.")
    await ui.open("#/inbox")
    slow, other = (ui.page.locator(".question", has_text=f"order{number}") for number in (7, 8))
    await expect(other).to_contain_text("For “Refund both.”")
    await ui.click("Reject…", other)
    await other.get_by_label("Reason").fill("Not ours.")
    await ui.click("Approve", slow)
    await expect(other).to_contain_text("No longer open")
    ui.release()
    await ui.api("GET", f"runs/{run['id']}?wait=20")
    await ui.next_poll()
    await expect(other).to_contain_text("Needs approval")
    await ui.click("Reject", other)
    await expect(other).to_contain_text("RejectedRun refund?Not ours.")
    assert ui.refunds == ["7 5"]


async def test_more_open_approvals_than_a_browser_has_connections_can_be_answered(playground):
    ui = playground()
    for _ in range(7):
        await ui.start_elsewhere("Refund order 7.", conversation="many")
    await ui.open("#/chat/many")
    await expect(ui.questions).to_have_count(7)
    await ui.click("Approve", ui.turns.first)
    await expect(ui.turns.first).to_contain_text("Paid 400 euros.")
    assert ui.refunds == ["7 400"]


async def test_a_message_waits_until_the_open_question_is_answered_or_cancelled(playground):
    ui = await playground().open()
    hold = ui.page.locator(".composer").get_by_role("status")

    async def try_to_stop_a_refund():
        await ui.say("Refund order 7.")
        await expect(ui.page.get_by_role("button", name="Cancel run")).to_be_visible()
        await ui.box.fill("No, stop.")
        await ui.box.press("Enter")
        await expect(hold).to_contain_text("waiting for an answer")

    await try_to_stop_a_refund()
    assert len((await ui.api("GET", "runs"))["runs"]) == 1
    await ui.click("Cancel it and send")
    await expect(ui.turns).to_contain_text(["Cancelled", re.compile("No, stop.*That was message")])
    await expect(ui.questions).to_have_count(0)
    await expect(ui.box).to_be_focused()
    assert ui.refunds == []

    await try_to_stop_a_refund()
    await ui.click("Approve")
    await expect(hold).to_be_empty()
    await expect(ui.box).to_have_value("No, stop.")


async def test_calls_costs_verdicts_and_waterfalls_are_shown(playground):
    ui = await playground().open()
    page = ui.page
    await ui.say("Where is order 7?")
    await expect(ui.turns.locator("footer")).to_contain_text(re.compile(r"VERIFIED.*\$0\.0120"))
    await ui.turns.locator("summary").click()
    await expect(page.locator(".call .body")).to_have_text(re.compile("number7Result.*shipped"))
    await ui.say("Where is order 8?")
    await expect(ui.turns.last.locator("footer")).to_contain_text("BLOCKED")
    await expect(ui.turns.last.locator(".state")).to_have_text(
        ["Failed", "Failed", "Refused by MaxTries"]
    )

    await ui.turns.last.get_by_role("link", name="View run").click()
    await page.reload()
    await expect(page.get_by_role("region", name="Output")).to_contain_text("Orders are down.")
    await expect(page.locator(".run-totals")).to_contain_text(
        "Tokens in4,000Tokens out800Cost$0.0240"
    )
    rules = page.get_by_role("region", name="Verdict").locator(".rules > li")
    await expect(rules.first).to_have_text(re.compile(r"^failno_hard_failure.*HTTP 500.*Fix: \w"))
    spans = page.frame_locator("iframe").get_by_role("treeitem")
    await expect(spans.filter(has_text="refusal")).to_contain_text("get_order")
    await expect(page.get_by_role("heading", level=1)).to_be_in_viewport()
    await expect(page.locator("iframe")).not_to_be_focused()
    assert await spans.first.evaluate("row => getComputedStyle(row).position") == "absolute"

    await ui.click("Delete")
    await ui.click("Delete", page.get_by_role("dialog"))
    rows = page.locator("tbody tr")
    await expect(rows).to_have_text(
        [re.compile(r"^DoneWhere is order 7\?.*2,400\$0\.0120VERIFIED")]
    )

    for number in range(25):
        await ui.start_elsewhere("Refund order 7." if number == 3 else f"Message {number}")
    await ui.next_poll()
    await expect(rows.first).to_contain_text("Message 24")
    await expect(rows).to_have_count(25)
    await page.get_by_role("link", name="Older").click()
    await page.reload()
    await expect(rows).to_have_text([re.compile("Where is order 7")])
    await page.get_by_label("Status").select_option("Waiting")
    await expect(rows).to_have_text([re.compile("^WaitingRefund order 7.")])
    await rows.click()
    await ui.click("Cancel run")
    await ui.click("Cancel run", page.get_by_role("dialog"))
    await expect(page.locator(".run-head")).to_contain_text("Cancelled")
    await expect(ui.questions).to_have_count(0)


async def test_hostile_text_stays_text_and_nothing_overflows_a_phone(playground):
    ui = await playground().open()
    page = ui.page
    await page.set_viewport_size({"width": 390, "height": 760})

    async def check():
        assert await page.locator("main :is(img, script)").count() == 0
        sizes = (
            "all => all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.className)"
        )
        assert await page.locator("html, #bar, main, .scroller").evaluate_all(sizes) == []

    await ui.say(HOSTILE)
    await expect(ui.questions).to_contain_text(f"order{LONG_ID}euros1noteaU+202EbU+200B{HOSTILE}")
    await ui.click("Edit…")
    await page.get_by_label("euros").fill("2")
    await check()
    await ui.click("Approve with changes")
    await expect(ui.turns.locator(".message")).to_contain_text(
        f"{HOSTILE} [run](javascript:alert(3))"
    )
    await expect(ui.turns.locator(".message a")).to_have_text(["seen"])
    assert ui.refunds == [f"{LONG_ID} 2"]

    await ui.say(LONG_WORD)
    await expect(ui.questions).to_be_visible()
    await ui.go_to("Inbox")
    await expect(page.get_by_text("Asked")).to_be_visible()
    await check()
    await ui.click("Approve")
    await page.get_by_role("link", name="Open in chat").click()
    await expect(ui.turns.last.locator("table")).to_be_visible()
    await ui.click("Conversations")
    await expect(page.get_by_role("link", name=HOSTILE)).to_be_visible()
    await check()
    await ui.go_to("Runs")
    for text in (HOSTILE, LONG_WORD[:50]):
        await expect(page.locator("tbody tr")).to_have_count(2)
        await check()
        await page.get_by_role("link", name=text).click()
        await expect(page.get_by_role("region", name="Verdict")).to_be_visible()
        await check()
        await page.go_back()


async def test_a_token_is_asked_for_and_a_team_names_its_members(playground):
    token = "correct-horse-battery-staple"
    ui = await playground("shop.py:team", "--token", token).open()
    page = ui.page
    for typed, complaint in [("café", "plain ASCII"), ("wrong", "did not accept")]:
        await page.get_by_label("Token", exact=True).fill(typed)
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text(complaint)
    await page.get_by_label("Token", exact=True).fill(token)
    await page.keyboard.press("Enter")
    await ui.say("Check the contract.")
    await expect(ui.turns.locator("footer")).to_be_visible()
    await page.reload()
    await expect(ui.turns.locator(".message")).to_have_text(["I found no faults.", "It is sound."])
    await expect(ui.turns.locator(".call")).to_have_text([re.compile("reader.*I found no faults.")])

    await page.evaluate("sessionStorage.clear()")
    await page.goto("about:blank")
    await ui.open(f"#token={token}")
    await expect(page.get_by_role("link", name="Check the contract.")).to_be_visible()
    assert token not in page.url


async def test_a_graph_shows_its_nodes_as_they_run(playground):
    ui = await playground("graph.yaml").open()
    lines = ui.turns.last.locator("summary")
    await ui.say("Tea")
    states = ["note.*Done", "wrap.*Running", "pack.*Tea.*Running"]
    await expect(lines).to_have_text([re.compile(state) for state in states])
    ui.release()
    await ui.say("Cups")
    await ui.page.reload()
    answers = ["Packed: Tea.", "Packed: Cups."]
    await expect(ui.turns.locator(".transcript > .message")).to_have_text(answers)
    await ui.turns.last.get_by_text("Final state").click()
    await expect(ui.turns.last.locator("details[open]")).to_contain_text("inputCupsnoteThat was")
    await expect(ui.page.get_by_role("link", name="Builder")).to_have_attribute("href", "builder")


async def test_a_graphs_approval_reads_as_one_and_its_state_is_shown_once(playground):
    ui = await playground("asking.yaml").open()
    await ui.say("Tea")
    await expect(ui.questions).to_contain_text("Needs approvalShip it?")
    await expect(ui.questions.get_by_role("button")).to_have_text(["Approve", "Reject"])
    await ui.click("Reject")
    await expect(ui.turns.locator(".message")).to_have_text("inputTeaapprovedfalse")
    await expect(ui.turns.locator(".question")).to_contain_text("Rejected")
    await expect(ui.turns.locator("footer")).not_to_contain_text("Cancel run")
    await expect(ui.turns).not_to_contain_text("Final state")


async def test_apps_under_other_prefixes_do_not_share_a_token(playground):
    token = "correct-horse-battery-staple"
    ui = playground("graph.yaml", "--token", token)
    page, root = ui.page, ui.server.url

    async def strip_prefix(route):
        url = re.sub(r"/app-\w/", "/", route.request.url)
        await route.fulfill(response=await route.fetch(url=url))

    await page.route("**/app-*/**", strip_prefix)
    await page.goto(f"{root}/app-a/#token={token}")
    await page.get_by_role("link", name="Builder").click()
    await expect(page.locator('[data-node="wrap"]')).to_be_visible()
    await page.goto(f"{root}/app-b/")
    await expect(page.get_by_role("dialog", name="This server needs a token")).to_be_visible()
    await page.unroute_all(behavior="ignoreErrors")


async def test_a_function_takes_json_and_each_question_gets_the_form_of_its_schema(playground):
    ui = await playground("shop.py:survey").open()
    page = ui.page
    await page.get_by_label("Input as JSON").fill("{order: 7}")
    await ui.click("Run")
    await expect(page.get_by_role("alert")).to_contain_text("The input must be JSON")
    await ui.say('{"order": 7}')
    await ui.click("large")
    await ui.click("No")

    async def answer(prompt, **typed):
        card = page.get_by_role("region", name=prompt)
        for label, text in typed.items():
            await card.get_by_label(label).fill(text)
        await ui.click("Answer", card)

    await answer("How many?", Answer="three")
    await expect(page.get_by_role("alert")).to_contain_text("must be a number")
    await answer("How many?", Answer="3")
    await answer("What should the card say?", Answer="42")
    await answer("Which tags?", Answer='["gift"]')
    await answer("Where to?", street="Elm Street", floor="2")
    await expect(ui.turns.locator(".message")).to_contain_text("floor2")
    (run,) = (await ui.api("GET", "runs"))["runs"]
    expected = {
        "size": "large",
        "wrap": False,
        "count": 3,
        "card": "42",
        "tags": ["gift"],
        "floor": 2,
    }
    assert run["output"] == {"order": 7, **expected}
