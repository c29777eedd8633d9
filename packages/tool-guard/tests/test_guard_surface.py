import pytest

import troth.tool_guard
from troth.core.errors import DefinitionError
from troth.tool_guard import (
    Checks,
    CircuitBreaker,
    Limits,
    MaxResult,
    MaxTries,
    NoLoops,
    Policy,
    RateLimit,
    Rule,
    Timeout,
)

EXPORTS = """CheckFailed Checks CircuitBreaker Limits MaxResult MaxTries NoLoops Policy RateLimit
    Rule Spread Timeout ToolRefused ToolStats TriesExhausted default_guards mask_personal_data
    mask_secrets tool_stats"""


def test_exports_are_pinned_and_marked():
    assert troth.tool_guard.__all__ == EXPORTS.split()
    for name in troth.tool_guard.__all__:
        assert vars(getattr(troth.tool_guard, name))["__stability__"] == "stable"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NoLoops(1), "2 or more"),
        (lambda: Timeout("5"), "number of seconds"),
        (lambda: MaxResult(10), "200 or more"),
        (lambda: CircuitBreaker(on="timeout"), "exception class"),
        (lambda: CircuitBreaker(service=""), "service must be a name"),
        (lambda: RateLimit(5, per=0), "per must be"),
        (lambda: RateLimit(5, max_wait=-1), "max_wait"),
        (lambda: Policy(default="block"), "default must be"),
        (lambda: Policy(allow="read_file"), "change nothing"),
        (lambda: Policy(allow={"run_command": "ls"}, default="deny"), "A rule is a Rule"),
        (lambda: Policy(deny=lambda arguments: True), "when="),
        (lambda: Rule("refund", lambda arguments: True), "goes in `when=`"),
        (lambda: Checks(), "needs a function"),
        (lambda: Checks(input="secrets"), "functions of one text"),
        (lambda: Limits(print), "As a decorator"),
        (lambda: Limits(Checks(output=str.strip)), "only a function's calls"),
        (lambda: Limits(MaxTries(1), MaxTries(2)), "Keep one"),
    ],
)
def test_what_cannot_work_fails_at_construction(make, message):
    with pytest.raises(DefinitionError, match=message):
        make()
