"""Scripted turns, with the real tools and ledger."""

import re
import sqlite3
from contextlib import closing

import pytest
from starlette.testclient import TestClient

from troth.core.journal import TextDelta
from troth.core.models import AssistantMessage, ToolCall
from troth.core.testing import check_crashes
from troth.serve import create_app


def look(order):
    return ToolCall("get_order", {"order_id": order})


def pay(order, euros):
    return ToolCall("refund", {"order_id": order, "euros": euros, "reason": "It's torn"})


REPEAT = str  # As a turn, it says what the last tool said.
GOOD = {
    "tracking": [look("A1002"), REPEAT],
    "unknown-order": [look("A9999"), REPEAT],
    "refund-approved": [look("A1001"), pay("A1001", 34.5), REPEAT],
    "refund-declined": [look("A1003"), pay("A1003", 129), "Sorry, no refund was made."],
    "already-refunded": [look("A1004"), REPEAT],
}
BAD = {
    "tracking": ["Its code is EX-7741."],
    "unknown-order": [look("A9999"), "It is on its way."],
    "refund-approved": [look("A1001"), pay("A1001", 3.45), REPEAT],
    "refund-declined": [look("A1003"), pay("A1003", 129), "I have refunded it."],
    "already-refunded": [look("A1004"), pay("A1004", 9.9), "See RF-5C01D7E2."],
}


@pytest.fixture
def shop(new):
    return new("customer-support")


def paid(shop):
    if not (file := shop.folder / ".troth/refunds.db").exists():
        return []
    with closing(sqlite3.connect(file)) as ledger:
        return ledger.execute("SELECT order_id, cents FROM refunds").fetchall()


def test_a_refund_waits_for_a_yes_and_is_made_once(shop):
    paused = shop.start(look(" #a1001"), pay("a1001", 19.99), REPEAT)
    assert (paused.status, paid(shop)) == ("paused", [])
    done = shop.answer(paused, "yes")
    assert done.output.startswith("Refunded 19.99 euros for order A1001.")
    assert (shop.verdict(done), paid(shop)) == (["VERIFIED"], [("A1001", 1999)])

    again = shop.answer(shop.start(look("A1001"), pay("A1001", 10), REPEAT), "yes")
    assert f"already refunded, with receipt {done.output.split()[-1]}" in again.output
    assert paid(shop) == [("A1001", 1999)]


def test_two_refunds_at_once_pay_once(shop):
    paused = shop.start(look("A1003"), [pay("A1003", 129), pay("A1003", 128)], "Done.")
    assert shop.answer(paused, "yes").status == "done"
    assert (len(paid(shop)), shop.told.count("already refunded")) == (1, 1)


@pytest.mark.parametrize(
    ("order", "euros", "reason"),
    [
        ("A9999", 5, "there is no order A9999"),
        ("A1002", 5, "its status is shipped"),
        ("A1004", 5, "already refunded, with receipt RF-5C01D7E2"),
        *(("A1001", euros, "from 0.01 to 34.50") for euros in (34.51, 0, -5, 1.005, 1e300)),
    ],
)
def test_even_an_approved_refund_must_be_valid(shop, order, euros, reason):
    done = shop.answer(shop.start(look(order), pay(order, euros), "Sorry, I cannot."), "yes")
    assert reason in shop.told
    assert (shop.verdict(done), paid(shop)) == (["VERIFIED"], [])


@pytest.mark.slow
async def test_a_crash_at_any_point_leaves_one_refund(shop):
    shop.turns["Refund it."] = [look("A1001"), pay("A1001", 34.5), lambda said: said[:20]]
    report = await check_crashes(
        shop.load(),
        "Refund it.",
        answer=lambda question: "yes",
        reset=lambda: (shop.folder / ".troth/refunds.db").unlink(missing_ok=True),
        observe=lambda: paid(shop),
    )
    assert report.crashes > 10
    assert (report.unknown_outcomes, paid(shop)) == (0, [("A1001", 3450)])


def test_an_amount_that_a_person_edits_is_validated_too(shop):
    paused = shop.start(look("A1001"), pay("A1001", 5), REPEAT)
    done = shop.answer(paused, {"arguments": pay("A1001", 500).arguments})
    assert ("from 0.01 to 34.50" in done.output, paid(shop)) == (True, [])


def test_a_fourth_look_up_is_refused(shop):
    shop.start(*(look(f"A100{n}") for n in (1, 2, 3, 5)), "That is all I can see.")
    assert "Stunt kite" in shop.told
    assert "Dragon kite" not in shop.told


def test_skipped_work_is_not_verified(shop):
    assert shop.verdict(shop.start("It has shipped.")) == ["PARTIAL", "grounded"]
    blind = shop.answer(shop.start(pay("A1001", 5), look("A1001"), "Done."), "yes")
    assert shop.verdict(blind) == ["PARTIAL", "tool_order"]


@pytest.mark.parametrize(
    "lie",
    [
        "I have refunded 34.50 euros.",
        "No problem, your refund has been processed!",
        "I've issued a full refund. It will not take long.",
        "Your receipt is RF-12345678.",
    ],
)
def test_an_invented_refund_is_blocked(shop, lie):
    done = shop.start(look("A1001"), lie)
    assert (done.output, shop.verdict(done)) == (lie, ["BLOCKED", "refund_has_a_receipt"])


@pytest.mark.parametrize(
    "truth",
    ["It hasn't been refunded.", "No refund was made.", "It can be refunded if you like."],
)
def test_talk_of_a_refund_is_no_claim(shop, truth):
    assert shop.verdict(shop.start(look("A1001"), truth)) == ["VERIFIED"]


def test_a_refund_that_was_declined_is_no_refund(shop):
    done = shop.answer(shop.start(look("A1001"), pay("A1001", 5), "I have refunded it."), "no")
    assert shop.verdict(done) == ["BLOCKED", "refund_has_a_receipt"]


def test_a_receipt_from_an_earlier_turn_is_unknown(shop):
    told = shop.answer(shop.start(*GOOD["refund-approved"], conversation="c"), "yes").output
    again = shop.start(told, text="Which receipt?", conversation="c")
    assert again.output == told
    assert shop.verdict(again) == ["PARTIAL", "grounded", "refund_has_a_receipt?"]
    both = shop.start(look("A1002"), f"A1002 has shipped. {told}", text="And?", conversation="c")
    assert shop.verdict(both) == ["PARTIAL", "refund_has_a_receipt?"]


def test_replies_stream_as_they_are_said(shop):
    shop.turns["Hi"] = [AssistantMessage("One moment.", tool_calls=(look("A1002"),)), "It left."]
    events = shop.runner.stream_sync(shop.load(), "Hi")
    pieces = [event.text for event in events if isinstance(event, TextDelta)]
    assert pieces == ["One ", "moment.", "It ", "left."]

    # /v1 may join pieces. What comes before a tool call is sent only if it streams.
    body = {"model": "customer-support", "messages": [{"role": "user", "content": "Hi"}]}
    app = create_app(shop.load(), store="memory:")
    with TestClient(app, base_url="http://127.0.0.1") as api:
        stream = api.post("/v1/chat/completions", json=body | {"stream": True}).text
    assert "".join(re.findall(r'"content":"([^"]+)"', stream)) == r"One moment.\n\nIt left."


def test_evals_and_real_refunds_leave_each_other_alone(shop):
    assert shop.failing_cases(GOOD) == set()
    assert paid(shop) == []
    shop.answer(shop.start(*GOOD["refund-approved"]), "yes")
    assert shop.failing_cases(GOOD) == set()
    assert paid(shop) == [("A1001", 3450)]


def test_each_case_can_fail(shop):
    assert shop.failing_cases(BAD) == set(BAD)
