"""How a verdict cites its steps and shows itself. The stories are scripted."""

import dataclasses

import pytest

from troth.contract_verifier import ExecutionContract, RuleResult, Verdict, verify

from .rulings import (
    FIX,
    GAP,
    PASS,
    UNFINISHED,
    artifact,
    bash,
    call,
    create,
    decide,
    delete,
    disk,
    edit,
    fails,
    fetch,
    found,
    given,
    perhaps,
    rule_of,
    ruling,
    rulings,
    says,
    scanned,
    sh,
    verdict_on,
)

URL, LONG = "https://a.example/x", "x" * 600
RESEARCH = given(profile="research")
ORDER = given(tool_order=["review", "deploy"])
TASK = given(profile="file_task", artifacts=["a.csv"], files={})


def probe(path, **options):
    return "probe_file", path, options


@pytest.mark.parametrize(
    ("rule_id", "story", "expected"),
    [
        ("checks_pass", [PASS], ["`pytest` passed"]),
        ("files_changed", [sh("ls"), create("a.py"), FIX], ["created a.py", "changed src/calc.py"]),
        ("files_changed", [sh("rm a.py")], ["`rm a.py` deleted a.py"]),
        ("files_changed", [sh("cp a setup.py")], ["`cp a setup.py` wrote setup.py"]),
        ("files_changed", [sh("./gen")], ["`./gen` may have changed files"]),
        ("grounded", [RESEARCH, sh("cat a.md")], ["read a.md"]),
        ("grounded", [RESEARCH, perhaps("cat a.md")], ["may have read a.md"]),
        ("grounded", [RESEARCH, sh("date", code=2)], ["`date` exited with 2"]),
        ("grounded", [RESEARCH, bash("date")], ["`date` ran"]),
        ("grounded", [RESEARCH, sh("date", code=None)], ["`date` did not finish"]),
        ("grounded", [RESEARCH, fetch(URL)], [f"fetched {URL} (200)"]),
        ("grounded", [RESEARCH, fetch(URL, None)], [f"failed to fetch {URL}"]),
        ("grounded", [RESEARCH, sh(f"curl {URL}")], [f"requested {URL}"]),
        ("grounded", [RESEARCH, found(sources=["a.md"])], ["looked up 'rates'"]),
        ("artifact_exists", [TASK, disk({"a.csv": ""})], ["found a.csv"]),
        ("artifact_exists", [TASK], ["did not find a.csv"]),
        ("artifact_exists", [given(profile="file_task"), artifact("a.csv")], ["produced a.csv"]),
        ("tool_order", [ORDER, call("deploy")], ["the tool deploy succeeded"]),
        ("tool_order", [ORDER, call("deploy", status="error")], ["the tool deploy failed"]),
        (
            "tool_order",
            [ORDER, call("deploy", status="unfinished")],
            ["the tool deploy did not finish"],
        ),
        (
            "no_hard_failure",
            [decide("a.py", False), edit("a.py")],
            ["a.py was refused", "changed a.py"],
        ),
        ("probes_pass", [TASK, probe("a.csv", exists=False)], ["a.csv was as expected"]),
        ("probes_pass", [TASK, probe("a.csv")], ["a.csv does not exist"]),
        ("log_intact", [GAP], ["Line 2 is not a record."]),
    ],
)
def test_a_line_of_evidence_says_what_happened(rule_id, story, expected):
    assert [line.partition("): ")[2] for line in rule_of(rule_id, *story).evidence] == expected


def test_a_line_of_evidence_names_its_place_and_who_vouches_for_it():
    assert rule_of("files_changed", FIX).evidence == (
        "step 1 (line 2, reported): changed src/calc.py",
    )
    seen = rule_of("files_changed", scanned(sh("./gen"), {"a.py": ("a", "b")}))
    assert seen.evidence == ("step 1 (observed): `./gen` changed a.py",)


@pytest.mark.parametrize(("count", "more"), [(5, ""), (6, " and 1 more"), (21, " and 16 more")])
def test_long_lists_are_cut(count, more):
    edits = [edit(f"{number}.py") for number in range(count)]
    changed = rule_of("files_changed", *edits)
    assert changed.reason == f"Changed 0.py, 1.py, 2.py, 3.py, 4.py{more}."
    outside = rule_of("paths_allowed", given(allowed_paths=["src/"]), *edits)
    assert len(changed.evidence) == len(outside.evidence) == min(count, 20)


@pytest.mark.parametrize(
    ("rule_id", "story", "field", "start", "limit"),
    [
        ("no_hard_failure", [given(error=LONG)], "reason", "failed (", 300),
        ("citations_fetched", [RESEARCH, says(URL + LONG)], "reason", URL, 300),
        ("citations_fetched", [RESEARCH, says(f"[doc:{LONG[:296]}a]")], "reason", "doc:", 300),
        ("checks_pass", [given(checks=[f"make {LONG}"])], "fix", "make ", 500),
        ("checks_pass", [fails(f"pytest {LONG}")], "fix", "pytest ", 500),
        ("own", [given(rules={"own": lambda run: LONG})], "reason", "", 500),
        ("own", [given(rules={"own": lambda run: {}[LONG]})], "reason", "'", 300),
    ],
)
def test_long_text_is_cut(rule_id, story, field, start, limit):
    assert (start + LONG)[: limit - 1] + "…" in getattr(rule_of(rule_id, *story), field)
    assert (start + LONG)[:limit] not in getattr(rule_of(rule_id, *story), field)


@rulings(
    (
        "pass 4 5: Every probe found what it should.",
        [probe("a"), probe("b"), disk({"a": "", "b": ""})],
    ),
    (
        "fail 6 7: A probe found that b does not exist.",
        [probe("a"), probe("b"), probe("c"), disk({"a": ""})],
    ),
    (
        "fail 4: A probe found that a does not hold the expected text.",
        [probe("a", contains="x"), probe("a"), disk({"a": ""})],
    ),
)
def test_the_latest_answer_to_each_probe_counts(expected, story):
    assert ruling("probes_pass", given(files={}), *story).startswith(expected)


@rulings(
    ("fail 1 3: Line 2 is not a record.", [GAP, FIX, GAP, FIX]),
    ("fail 1 3: Line 2 is not a record.", [GAP, FIX, GAP, UNFINISHED]),
    ("unknown 2: Line 3 is cut short. Anything may have happened there.", [FIX, GAP, UNFINISHED]),
)
def test_a_damaged_record_is_never_verified(expected, story):
    assert ruling("log_intact", *story).startswith(expected)


def test_the_account_of_a_gap_is_cut():
    log = [{"role": "assistant", "content": [{"type": "tool" + "\u200b" * 60}]}]
    rule = verify(log, ExecutionContract.text_answer("Do it")).rules[-1]
    account = rule.evidence[0].partition("): ")[2]
    assert (rule.id, len(account), account[-1]) == ("log_intact", 300, "…")
    assert rule.reason == f"{account} Anything may have happened there."


@pytest.mark.parametrize(
    ("story", "rule_ids"),
    [
        ([FIX], ["read_before_write", "checks_pass"]),
        ([create("a.py"), delete("a.py"), PASS], ["files_changed"]),
        ([RESEARCH, says(URL)], ["citations_fetched"]),
    ],
)
def test_a_failure_that_may_be_blindness_names_the_unknown_tools(story, rule_ids):
    others = [call("told", explained=True), call("read_file", {"path": "b.py"})]
    rules = verdict_on(call("zap"), *others, *story).rules
    note = "not understood: zap; name them in the contract's `tools`"
    assert [rule.id for rule in rules if note in rule.evidence] == rule_ids


def test_a_verdict_as_text_and_as_data():
    verdict = Verdict(
        "log",
        (
            RuleResult("a", "pass", "Good.", ("1",)),
            RuleResult("b", "fail", "Bad.", tuple("12345"), "Mend it.", advisory=True),
            RuleResult("c", "unknown", "Unsure.", tuple("1234")),
        ),
    )
    steps = [f"           {number}" for number in "1234"]
    assert str(verdict).split("\n") == [
        "PARTIAL",
        "  pass     a: Good.",
        "  fail     b (advisory): Bad.",
        *steps,
        "           and 1 more",
        "           Fix: Mend it.",
        "  unknown  c: Unsure.",
        *steps,
    ]
    good = {"id": "a", "status": "pass", "reason": "Good.", "evidence": ["1"], "fix": ""}
    bad = {"id": "b", "status": "fail", "reason": "Bad.", "evidence": [*"12345"], "fix": "Mend it."}
    again = Verdict("log", verdict.rules[:2], previous="BLOCKED")
    data = {"source": "log", "outcome": "PARTIAL", "rules": [good, bad | {"advisory": True}]}
    assert again.to_dict() == data | {"previous": "BLOCKED"}
    assert Verdict("log", again.rules).to_dict() == data
    assert Verdict("log", again.rules) == again


@pytest.mark.parametrize(
    ("statuses", "outcome", "exit_code"),
    [
        (["pass", "pass"], "VERIFIED", 0),
        (["pass", "unknown"], "PARTIAL", 3),
        ([], "PARTIAL", 3),
        (["unknown", "fail"], "BLOCKED", 1),
    ],
)
def test_the_outcome_follows_from_the_rules(statuses, outcome, exit_code):
    verdict = Verdict("log", tuple(RuleResult("a", status, "") for status in statuses))
    assert (verdict.outcome, verdict.exit_code) == (outcome, exit_code)
    assert bool(verdict) == (outcome == "VERIFIED")


@pytest.mark.parametrize("record", [Verdict("log", ()), RuleResult("a", "fail", "Bad.")])
def test_a_result_cannot_be_altered(record):
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(record, dataclasses.fields(record)[0].name, "b")
    assert not hasattr(record, "__dict__")
