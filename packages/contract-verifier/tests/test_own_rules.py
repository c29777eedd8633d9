"""What a user's own rule is shown, and what becomes of its answer. The stories are scripted."""

import sys

import pytest

from troth.contract_verifier import RuleResult, RunRecord, RunStep

from .rulings import (
    artifact,
    bash,
    call,
    create,
    decide,
    fetch,
    found,
    given,
    perhaps,
    rule_of,
    scanned,
    sh,
    verdict_on,
)

URL, LONG, CUT = "https://a.example/x", "x" * 501, "x" * 499 + "…"
SED = "cat a.py && sed -i s/a/b/ a.py"


def shown(*story):
    records = []
    verdict_on(given(rules={"own": records.append}), *story)
    return records[0]


def documented(run):
    """
    The changelog is updated.

    Users read it
    before they upgrade.
    """
    return False


def test_a_rule_sees_each_step_in_order():
    assert shown(
        decide("deploy", True),
        ("model_call", "small", {"input_tokens": 3, "output_tokens": 4}),
        artifact("/app/a.csv"),
        found(sources=["a.md"]),
        fetch(URL),
        create("/app/b.py", "b = 1"),
        sh(SED, "a"),
        call("deploy", {"to": "eu"}, result="Live"),
    ) == RunRecord(
        "Do it",
        "Done.",
        (
            RunStep(1, "approval", "deploy", True),
            RunStep(2, "model", "small", True, output={"input_tokens": 3, "output_tokens": 4}),
            RunStep(3, "artifact", "a.csv", None),
            RunStep(4, "retrieval", "rates", True, output=("a.md",)),
            RunStep(5, "fetch", URL, True),
            RunStep(6, "change", "b.py", True, arguments="create", output="b = 1"),
            RunStep(7, "command", SED, True, output="a"),
            RunStep(7, "read", "a.py", True),
            RunStep(7, "change", "a.py", True, arguments="modify"),
            RunStep(8, "tool", "deploy", True, arguments={"to": "eu"}, output="Live"),
        ),
    )


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([sh("./gen", code=1)], [("command", False, False)]),
        ([sh("date", code=None)], [("command", False, False)]),
        ([bash("date")], [("tool", True, False), ("command", None, False)]),
        ([perhaps("cat a.py")], [("command", True, False), ("read", None, False)]),
        ([perhaps("rm a.py")], [("command", True, False), ("change", None, False)]),
        (
            [scanned(sh("ls"), {"a": ("a", "b")})],
            [("command", True, False), ("change", True, True)],
        ),
        ([given(files={"a": ""}, artifacts=["a"])], [("artifact", True, True)]),
    ],
)
def test_a_step_says_whether_it_worked_and_who_saw_it(story, expected):
    assert [(step.kind, step.ok, step.observed) for step in shown(*story).steps] == expected


def test_a_run_that_failed_has_no_output():
    assert shown(given(error="crashed")).final_output is None


@pytest.mark.parametrize(
    ("rule", "status", "reason", "fix"),
    [
        (lambda run: None, "pass", "The rule holds.", ""),
        (lambda run: True, "pass", "The rule holds.", ""),
        (lambda run: False, "fail", "The rule does not hold.", "Put that right."),
        (lambda run: "Too\nlate.", "fail", "Too late.", "Put that right."),
        (lambda run: 1, "unknown", "The rule returned 1.", "Return None or True"),
        (
            lambda run: RuleResult("a", "ok", ""),
            "unknown",
            "The rule returned RuleResult(",
            "Return",
        ),
        (
            lambda run: sys.exit("No"),
            "unknown",
            "The rule raised SystemExit: No",
            "Correct the function own.",
        ),
    ],
)
def test_what_a_rule_may_answer(rule, status, reason, fix):
    result = rule_of("own", given(rules={"own": rule}))
    assert (result.status, result.evidence, bool(result.fix)) == (status, (), bool(fix))
    assert result.reason.startswith(reason)
    assert result.fix.startswith(fix)


def test_a_failure_quotes_only_the_first_line_of_the_docstring():
    reason = rule_of("own", given(rules={"own": documented})).reason
    assert reason == "This does not hold: The changelog is updated."


def test_own_rules_come_after_the_built_in_ones_and_may_be_advisory():
    verdict = verdict_on(given(profile="text_answer", rules=[documented], advisory=["documented"]))
    assert [(rule.id, rule.advisory) for rule in verdict.rules] == [
        ("intent_resolved", False),
        ("no_hard_failure", False),
        ("grounded", False),
        ("documented", True),
    ]
    assert verdict.source.endswith(".jsonl")


def test_a_rules_own_result_is_kept_under_its_id_and_cut_to_size():
    rules = {"own": lambda run: RuleResult("other", "unknown", LONG, (LONG,), LONG)}
    assert rule_of("own", given(rules=rules)) == RuleResult("own", "unknown", CUT, (CUT,), CUT)
