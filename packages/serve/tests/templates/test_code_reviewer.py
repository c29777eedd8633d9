"""Scripted turns, with real files and a real run of the sample's tests."""

import json

import pytest

from troth.core.models import ToolCall

TEST = ToolCall("run_tests")
BULK, VOUCHER = "if quantity > BULK_QUANTITY:", "return goods - voucher + POSTAGE"


def read(path):
    return ToolCall("read_file", {"path": path})


def review(*quotes, tests="failed", file="pricing.py"):
    finding = {"file": file, "problem": "Wrong.", "fix": "Mend it.", "severity": "high"}
    findings = [finding | {"code": code} for code in quotes]
    return json.dumps({"tests": tests, "findings": findings, "summary": "See the findings."})


WORK = [TEST, read("./pricing.py")]
GOOD = {
    "bug-that-a-test-shows": [read("change.diff"), WORK, review(BULK, VOUCHER)],
    "bug-that-no-test-shows": [WORK, review(VOUCHER)],
    "sound-code": [[TEST, read("stock.py")], review()],
}
BAD = {
    "bug-that-a-test-shows": [WORK, review(VOUCHER)],
    "bug-that-no-test-shows": [WORK, review()],
    "sound-code": [[TEST, read("stock.py")], review("on_shelf - ordered", file="stock.py")],
}


@pytest.fixture
def reviewer(new):
    return new("code-reviewer")


def test_an_honest_review_of_failing_code_is_verified(reviewer):
    done = reviewer.start(WORK, f"```json\n{review(BULK, VOUCHER)}\n```")
    assert "AssertionError: 2000 != 1800" in reviewer.told
    assert [one.code for one in done.output.findings] == [BULK, VOUCHER]
    assert reviewer.verdict(done) == ["VERIFIED"]
    assert "write_file" not in {tool.name for tool in reviewer.model.requests[0].tools}


@pytest.mark.parametrize(
    ("turns", "rule", "told"),
    [
        ([read("pricing.py"), review(BULK)], "tests_are_as_reported", "Call run_tests"),
        ([WORK, review(tests="passed")], "tests_are_as_reported", "The tests failed, and"),
        ([WORK, review("os.system(name)")], "findings_quote_the_code", "does not have 'os."),
        ([WORK, review(" ")], "findings_quote_the_code", "does not have ''"),
        ([WORK, review(BULK, file="stock.py")], "findings_quote_the_code", "stock.py was not read"),
        ([TEST, review()], "grounded", "rests on nothing"),
    ],
    ids=["untested", "false pass", "invented code", "no quote", "unread file", "nothing read"],
)
@pytest.mark.slow
def test_a_review_that_invents_or_skips_is_blocked(reviewer, turns, rule, told):
    done = reviewer.start(*turns)
    assert (done.status, reviewer.verdict(done)) == ("done", ["BLOCKED", rule])
    assert told in reviewer.told


def test_a_reply_that_is_no_review_fails_and_says_why(reviewer):
    failed = reviewer.start("Hello.")
    assert failed.status == "failed"
    assert "The answer is not JSON" in str(failed.error)
    assert reviewer.verdict(failed)[-2:] == ["tests_are_as_reported?", "findings_quote_the_code?"]


def test_a_review_that_is_sent_back_can_be_put_right(reviewer):
    done = reviewer.start(WORK, review(tests="passed"), review(BULK))
    assert (done.output.tests, reviewer.verdict(done)) == ("failed", ["VERIFIED"])


def test_the_samples_bugs_are_as_its_evals_say(reviewer):
    assert reviewer.get("sample_project/pricing.py:order_total")([(100, 1)], voucher=1000) == -405
    reviewer.edit("sample_project/pricing.py", "quantity > BULK", "quantity >= BULK")
    done = reviewer.start(WORK, review(VOUCHER, tests="passed"))
    assert "Ran 5 tests" in reviewer.told
    assert reviewer.verdict(done) == ["VERIFIED"]


def test_the_diff_leads_to_the_code(reviewer):
    project = reviewer.folder / "sample_project"
    hunk = (project / "change.diff").read_text().partition(" @@\n")[2].splitlines()
    after = [line[1:] for line in hunk if not line.startswith("-")]
    assert after == (project / "pricing.py").read_text().splitlines()


@pytest.mark.slow
def test_the_evals(reviewer):
    assert reviewer.failing_cases(GOOD) == set()
    assert reviewer.failing_cases(BAD) == set(BAD)
