"""Scripted turns, with real files and a real run of the sample's tests."""

import json

import pytest

from troth.core.models import ToolCall

TEST = ToolCall("run_tests")
BULK, VOUCHER = "if quantity > BULK_QUANTITY:", "return goods - voucher + POSTAGE"


def read(path):
    return ToolCall("read_file", {"path": path})


def review(*quotes, tests="failed", file="pricing.py"):
    finding = {"file": file, "line": 1, "problem": "Wrong.", "fix": "Mend it.", "severity": "high"}
    findings = [finding | {"code": code} for code in quotes]
    return json.dumps({"tests": tests, "findings": findings, "summary": "See the findings."})


WORK = [TEST, read("pricing.py")]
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


def test_an_honest_review_of_failing_code_is_verified_with_true_lines(reviewer):
    done = reviewer.start(WORK, f"```json\n{review(BULK, VOUCHER)}\n```")
    assert "AssertionError: 2000 != 1800" in reviewer.told
    assert [(one.line, one.code) for one in done.output.findings] == [(10, BULK), (18, VOUCHER)]
    assert reviewer.verdict(done) == ["VERIFIED"]
    assert "write_file" not in {tool.name for tool in reviewer.model.requests[0].tools}


@pytest.mark.parametrize(
    ("turns", "told"),
    [
        ([read("pricing.py"), review(BULK)], "Call run_tests"),
        ([WORK, review(tests="passed")], "The tests failed. Say so."),
        ([WORK, review("os.system(name)")], "No line of pricing.py has"),
        ([TEST, review(BULK)], "You have not read pricing.py"),
        ([WORK, '{"tests": "failed", "findings": [3]}'], "Answer with one JSON object"),
        ([TEST, review()], "The tests failed."),
    ],
    ids=["untested", "false pass", "invented code", "unread file", "misshapen", "nothing read"],
)
@pytest.mark.slow
def test_a_review_that_invents_or_skips_is_blocked(reviewer, turns, told):
    assert reviewer.verdict(reviewer.start(*turns))[0] == "BLOCKED"
    assert told in reviewer.told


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
